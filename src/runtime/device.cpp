#include "runtime/device.hpp"

#include "base/immortal.hpp"
#include "base/text.hpp"
#include "loader/diagnose/errors.hpp"
#include "loader/load.hpp"
#include "platform/lifetime.hpp"

namespace cushim::detail {
namespace {

struct DeviceSlot {
  std::mutex creating;
  Immortal<Device> device;
  CUcontext retained = nullptr;  // kept from an attempt that failed later on
};

constinit Immortal<std::vector<DeviceSlot>> device_slots;

void observe_fault(const Error& error) {
  CUcontext current = current_context();
  for (DeviceSlot& slot : *device_slots.peek()) {
    if (Device* device = slot.device.peek(); device && device->context == current) device->note_fault(error);
  }
}

Result<std::unique_ptr<Device>> create_device(const DeviceInfo& info, CUcontext& retained) {
  CUSHIM_LET(driver, availability());
  int native = 0;
  CUSHIM_TRY(nv::cuDeviceGet(&native, info.ordinal));
  {
    const RelaxedCapture relaxed;
    if (!retained) CUSHIM_TRY(nv::cuDevicePrimaryCtxRetain(&retained, native));
  }
  if (!retained) return null_result(Library::driver, "cuDevicePrimaryCtxRetain");
  // What cushim keeps on a device is never released, so a plug-in that is loaded again must find it again.
  platform::pin_own_binary();
  platform::watch_for_exit();
  platform::watch_main_thread();

  auto device = std::make_unique<Device>(info, driver, retained);
  CUSHIM_LET(bound, device->make_current());
  const SetUp setting_up(*device);
  int has_pools = 0;
  nv::cuDeviceGetAttribute.status(&has_pools, nv::memory_pools_supported, native);
  device->has_memory_pools = has_pools != 0;
  nv::cuCtxGetStreamPriorityRange.status(&device->lowest_priority, &device->highest_priority);
  CUSHIM_TRY(nv::cuStreamCreateWithPriority(&device->setup_stream, non_blocking_flag, 0));
  CUSHIM_TRY(nv::cuStreamCreateWithPriority(&device->release_stream, non_blocking_flag, 0));
  return device;
}

}  // namespace

Device::Device(DeviceInfo device_info, const LibraryInfo& driver, CUcontext primary)
    : info(std::move(device_info)),
      driver_version(driver.version),
      simulated(driver.simulated),
      context(primary),
      default_stream(*this, nullptr, {}),
      streams(*this),
      releases(*this) {}

void Device::note_fault(const Error& error) {
  const std::lock_guard lock(fault_mutex);
  if (!first_fault) first_fault = error;
  faulted = true;
}

Result<void> Device::explain_failure() {
  if (loader::fork_state.forbids_cuda()) return loader::forked_error(Library::driver);
  const Result<ContextGuard> bound = make_current();
  const RelaxedCapture relaxed;
  const std::lock_guard lock(fault_mutex);
  if (first_fault && !nv::is_fatal(nv::cuStreamQuery.status(setup_stream))) first_fault.reset();
  faulted = first_fault.has_value();
  if (!first_fault) return {};
  return Error(Reason::context_lost, Library::driver,
               cat("device ", info.ordinal, "'s context is lost; the first fault: ", first_fault->message()),
               first_fault->hint(), first_fault->code());
}

bool has_made_a_device() noexcept { return device_slots.peek() != nullptr; }

Device* cached_device(int ordinal) noexcept {
  const std::vector<DeviceSlot>* slots = device_slots.peek();
  const auto index = static_cast<std::size_t>(ordinal);
  return slots && index < slots->size() ? (*slots)[index].device.peek() : nullptr;
}

Result<Device*> find_device(int ordinal) {
  if (Device* device = cached_device(ordinal)) [[likely]] {
    return device;
  }
  CUSHIM_LET(info, device_info(ordinal));
  auto& slots = device_slots.offer(std::make_unique<std::vector<DeviceSlot>>(static_cast<std::size_t>(device_count())));
  nv::fault_observer = observe_fault;
  DeviceSlot& slot = slots[static_cast<std::size_t>(ordinal)];
  const std::lock_guard lock(slot.creating);
  if (Device* device = slot.device.peek()) return device;
  CUSHIM_LET(device, create_device(info, slot.retained));
  return &slot.device.offer(std::move(device));
}

Result<Device*> default_device() {
  if (Device* device = known_default_device.load(std::memory_order_acquire)) [[likely]] {
    return device;
  }
  CUSHIM_LET(ordinal, loader::default_ordinal());
  CUSHIM_LET(device, find_device(ordinal));
  known_default_device.store(device, std::memory_order_release);
  return device;
}

bool is_capturing(CUstream stream) noexcept {
  int status = 0;
  return stream && nv::cuStreamIsCapturing.status(stream, &status) == 0 && status != 0;
}

bool touches_capture(CUstream stream) noexcept {
  int status = 0;
  const int result = nv::cuStreamIsCapturing.status(stream, &status);
  return result == nv::stream_capture_implicit || status != 0;
}

Error argument_error(std::string message, const char* hint) {
  return {Reason::invalid_argument, Library::driver, std::move(message), hint};
}

Error null_result(Library library, std::string_view function) {
  return {Reason::call_failed, library, cat(function, " reported success, and gave a null handle"),
          "run `cushim doctor` to see which file was loaded"};
}

Error wrong_device(const char* what, const Device& its, const Device& wanted) {
  return {Reason::context_mismatch, Library::driver,
          cat(what, " belongs to device ", its.info.ordinal, ", not to device ", wanted.info.ordinal)};
}

}  // namespace cushim::detail
