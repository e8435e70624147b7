// The functions of simulator/hooks.h.
#include "hooks.h"

#include "device/verdict.hpp"
#include "driver/api.hpp"

namespace cushim::sim {
namespace {

template <class Function>
void with_driver_locked(const Function& function) noexcept {
  if (is_forked_child()) return;
  const DriverLock lock;
  attempt(function);
}

}  // namespace

CUSHIM_SIM_EXPORT int cushimSimProvides(const char* library) { return services().provides(library) ? 1 : 0; }

CUSHIM_SIM_EXPORT int cushimSimLastMessage(const char** message) {
  store(message, this_thread().message);
  return CUDA_SUCCESS;
}

CUSHIM_SIM_EXPORT int cushimSimOwnedScope(int step) { return this_thread().owned_depth += step; }

CUSHIM_SIM_EXPORT const char* cushimSimMistake() { return gpu().config.mistake.c_str(); }

CUSHIM_SIM_EXPORT void* cushimSimControl() { return &test_controls(); }

CUSHIM_SIM_EXPORT void cushimSimHoldProblems(int hold) {
  with_driver_locked(hold != 0 ? hold_problems : stop_holding_problems);
}

CUSHIM_SIM_EXPORT const char* cushimSimTakeProblems() {
  static constinit Immortal<std::string> lines;
  lines->clear();
  with_driver_locked([] {
    for (const Problem& problem : take_problems()) *lines += to_json_line(problem);
  });
  return lines->c_str();
}

CUSHIM_SIM_EXPORT void cushimSimRecover() { with_driver_locked(recover); }

CUSHIM_SIM_EXPORT void* cushimSimServices() { return &driver_services(); }

CUSHIM_SIM_EXPORT const char* cushimSimRuntimeFunction(const char* name) {
  return std::exchange(this_thread().runtime_function, name);
}

CUSHIM_SIM_EXPORT void cushimSimGpuDenied(const char* why) {
  with_driver_locked([why] { note_gpu_denied(why); });
}

CUSHIM_SIM_EXPORT uint64_t cushimSimScopeChanges() {
  if (is_forked_child()) return 0;
  const DriverLock lock;
  return gpu().scope_changes;
}

}  // namespace cushim::sim
