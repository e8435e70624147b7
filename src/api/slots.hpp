// What the generated tables are made of.
#pragma once

#include <atomic>
#include <memory>
#include <span>
#include <type_traits>

#include "loader/try.hpp"
#include "loader/verdicts.hpp"

namespace cushim::api {

/// Fits a slot of any signature. The generated code takes its address, and the slot's type picks the instance.
template <int value, class R, class... Parameters>
R returning(Parameters...) {
  if constexpr (std::is_same_v<R, const char*>) {
    return "unavailable";
  } else if constexpr (std::is_enum_v<R>) {
    return static_cast<R>(value);
  } else {
    return R();
  }
}

template <class Function>
void bind(Function*& slot, platform::LibraryHandle library, const char* name, std::type_identity_t<Function*> missing) {
  void* symbol = platform::find_symbol(library, name);
  slot = symbol ? reinterpret_cast<Function*>(symbol) : missing;
}

struct StatusName {
  int status;
  const char* name;
};

/// Null for a status that the header does not name.
inline const char* find_name(std::span<const StatusName> names, int status) {
  for (const StatusName& known : names) {
    if (known.status == status) return known.name;
  }
  return nullptr;
}

/// Loads the library and publishes its table, unless the verdict is one to ask for again.
template <class Table>
const Table& load_table(Library library, std::atomic<const Table*>& published, const Table& absent,
                        void (*fill)(Table&, platform::LibraryHandle)) noexcept {
  const Table* table = &absent;
  ignore_exceptions([&] {
    const loader::VerdictPtr verdict = loader::loaded(library);
    if (verdict->transient) return;
    std::unique_ptr<Table> filled = verdict->error ? nullptr : std::make_unique<Table>(absent);
    if (filled) fill(*filled, verdict->handle);
    const Table* first = nullptr;
    if (!published.compare_exchange_strong(first, filled ? filled.get() : &absent)) {
      table = first;
    } else if (filled) {
      table = filled.release();
    }
  });
  return *table;
}

}  // namespace cushim::api
