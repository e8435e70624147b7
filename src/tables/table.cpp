#include "tables/table.hpp"

#include <cstring>

#include "base/exceptions.hpp"
#include "loader/exports.hpp"

namespace cushim::api {

Binding bind_slots(Library library, void* table, const char* const* names, OnLoad on_load) noexcept {
  Binding binding = Binding::absent_for_now;
  ignore_exceptions([&] {
    const loader::VerdictPtr verdict = loader::loaded(library);
    if (verdict->transient) return;
    // A library that is not simulated is unavailable, and yet has a stand-in that refuses each call by name.
    if (!verdict->handle) {
      binding = Binding::absent;
      return;
    }
    const loader::Exports exports(library, *verdict);
    for (std::size_t slot = 0; names[slot]; ++slot) {
      void* function = exports.find(names[slot]);
      if (function) std::memcpy(static_cast<char*>(table) + slot * sizeof function, &function, sizeof function);
    }
    if (on_load) on_load(verdict->info->version.major, exports);
    binding = Binding::bound;
  });
  return binding;
}

}  // namespace cushim::api
