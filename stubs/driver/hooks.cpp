// The functions of simulator/hooks.h.
#include "hooks.h"

#include "driver/api.hpp"

namespace cushim::sim {

CUSHIM_SIM_EXPORT int cushimSimProvides(const char* library) { return services().provides(library) ? 1 : 0; }

CUSHIM_SIM_EXPORT int cushimSimLastMessage(const char** message) { return give(message, this_thread().message); }

CUSHIM_SIM_EXPORT int cushimSimOwnedScope(int step) { return this_thread().owned_depth += step; }

CUSHIM_SIM_EXPORT const char* cushimSimMistake() { return gpu().config.mistake.c_str(); }

CUSHIM_SIM_EXPORT void* cushimSimControl() { return &test_controls(); }

CUSHIM_SIM_EXPORT void* cushimSimServices() { return &driver_services(); }

CUSHIM_SIM_EXPORT const char* cushimSimRuntimeFunction(const char* name) { return std::exchange(this_thread().runtime_function, name); }

CUSHIM_SIM_EXPORT uint64_t cushimSimScopeChanges() {
  if (is_forked_child()) return 0;
  const DriverLock lock;
  return gpu().scope_changes;
}

}  // namespace cushim::sim
