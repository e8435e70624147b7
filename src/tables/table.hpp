// What the generated tables are made of. It includes little, since each of NVIDIA's libraries compiles it.
#pragma once

#include <atomic>
#include <new>
#include <type_traits>

#include "cushim/export.h"
#include "tables/status_names.hpp"

namespace cushim {
enum class Library;
namespace loader {
class Exports;
}
}  // namespace cushim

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

/// Gets a library's major and its functions, before any call reaches it.
using OnLoad = void (*)(int major, const loader::Exports& exports);

enum class Binding { bound, absent, absent_for_now };

/// Loads the library, and points each slot of `table` at the export of that name, if there is one.
/// `names` has one for each slot, in order, and then a null.
Binding bind_slots(Library library, void* table, const char* const* names, OnLoad on_load) noexcept;

/// Publishes the library's table, unless its failure to load may pass. `missing` has what a slot does when the
/// loaded library lacks its function.
template <class Table>
const Table& load_table(Library library, std::atomic<const Table*>& published, const Table* absent,
                        const Table& missing, const char* const* names, OnLoad on_load) noexcept {
  Table slots = missing;
  const Binding binding = bind_slots(library, &slots, names, on_load);
  if (binding == Binding::absent_for_now) return *absent;
  const Table* table = binding == Binding::bound ? new (std::nothrow) Table(slots) : absent;
  if (!table) return *absent;
  const Table* earlier = nullptr;
  if (published.compare_exchange_strong(earlier, table)) return *table;
  if (table != absent) delete table;
  return *earlier;
}

}  // namespace cushim::api
