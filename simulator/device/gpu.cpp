#include "device/gpu.hpp"

#include <atomic>

#include "device/verdict.hpp"
#include "platform/process.hpp"

namespace cushim::sim {
namespace {

Outcome install_devices(Gpu& state) {
  const Config& config = state.config;
  if (!config.mistake.empty()) {
    report_problem({ProblemKind::setup, config.mistake});
    return {CUDA_ERROR_INVALID_VALUE, config.mistake};
  }
  const std::optional<std::vector<int>> visible = config.visible_gpus();
  if (!visible || visible->empty()) {
    const std::string list = platform::untrusted_environment("CUDA_VISIBLE_DEVICES").value_or("");
    note_gpu_denied(cat("CUDA_VISIBLE_DEVICES is \"", list, "\""));
  }
  if (!visible) return {CUDA_ERROR_INVALID_DEVICE, "CUDA_VISIBLE_DEVICES repeats a device"};
  if (visible->empty()) return {CUDA_ERROR_NO_DEVICE, "no simulated GPU is visible"};
  for (const int index : *visible) {
    Device& device = state.devices.emplace_back();
    device.index = index;
    device.profile = &config.profile_at(index);
    device.capacity = config.capacity_at(index);
    if (state.overrides.memory_limit) device.limit = std::min(*state.overrides.memory_limit, device.capacity);
  }
  note_gpu_granted();
  return {};
}

}  // namespace

Gpu& gpu() {
  static Gpu& state = *new Gpu;  // never destroyed, since a program may call the driver from its own destructors
  return state;
}

void start_driver() {
  Gpu& state = gpu();
  if (!state.started) {
    state.config_fixed = true;
    state.started = install_devices(state);
    if (!is_scope_open()) start_detecting(state.config.detect);
  }
  check(*state.started, state.started->status);
}

void start_detecting(const std::set<testing::Detect>& detect) {
  Gpu& state = gpu();
  state.monitor.reset();
  state.detect = detect;
  state.monitor = make_monitor(detect);
}

ThreadState& this_thread() {
  static constinit thread_local ThreadState state{};
  if (state.id == 0) state.id = next_id();
  return state;
}

std::uint64_t next_id() {
  static constinit std::atomic<std::uint64_t> last = 0x1000;
  return last += 16;
}

DriverLock::DriverLock() {
  if (this_thread().lock_depth++ == 0) gpu().mutex.lock();
}

DriverLock::~DriverLock() {
  if (--this_thread().lock_depth == 0) gpu().mutex.unlock();
}

}  // namespace cushim::sim
