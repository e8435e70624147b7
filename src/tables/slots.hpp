// What the generated tables are made of.
#pragma once

#include <atomic>
#include <memory>
#include <type_traits>

#include "base/exceptions.hpp"
#include "loader/exports.hpp"
#include "tables/status_names.hpp"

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
void bind(Function*& slot, const loader::Exports& exports, const char* name, std::type_identity_t<Function*> missing) {
  void* symbol = exports.find(name);
  slot = symbol ? reinterpret_cast<Function*>(symbol) : missing;
}

/// Loads the library and publishes its table, unless the verdict is one to ask for again.
template <class Table>
const Table& load_table(Library library, std::atomic<const Table*>& published, const Table& absent,
                        void (*fill)(Table&, const loader::Exports&)) noexcept {
  const Table* table = &absent;
  ignore_exceptions([&] {
    const loader::VerdictPtr verdict = loader::loaded(library);
    if (verdict->transient) return;
    // A library that is not simulated is unavailable, and yet has a stand-in that refuses each call by name.
    std::unique_ptr<Table> filled = verdict->handle ? std::make_unique<Table>(absent) : nullptr;
    if (filled) fill(*filled, loader::Exports(library, *verdict));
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
