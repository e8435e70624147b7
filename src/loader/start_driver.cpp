#include "loader/start_driver.hpp"

#include <chrono>

#include "base/immortal.hpp"
#include "base/text.hpp"
#include "loader/bindings.hpp"
#include "loader/common/log.hpp"
#include "loader/diagnose/errors.hpp"
#include "loader/fork_state.hpp"
#include "platform/lifetime.hpp"

namespace cushim::loader {
namespace {

/// The loader's lock guards it.
struct BackOff {
  static constexpr int free_tries = 4;

  VerdictPtr last_failure;
  int tries = 0;
  std::chrono::steady_clock::time_point when;
};

constinit Immortal<BackOff> back_off;

std::string uuid_of(int device) {
  std::array<unsigned char, 16> bytes{};
  if (nv::cuDeviceGetUuid_v2.status(bytes.data(), device) != 0) return {};
  std::string text = "GPU";
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    if (i == 0 || i == 4 || i == 6 || i == 8 || i == 10) text += '-';
    text += hex(bytes[i], 2);
  }
  return text;
}

int attribute_of(int device, nv::DeviceAttribute attribute) {
  int value = 0;
  nv::cuDeviceGetAttribute.status(&value, attribute, device);
  return value;
}

// What the driver will not tell stays empty: the device is there all the same.
DeviceInfo describe_device(int ordinal) {
  DeviceInfo info;
  info.ordinal = ordinal;
  int device = ordinal;
  nv::cuDeviceGet.status(&device, ordinal);
  char name[256] = "";
  nv::cuDeviceGetName.status(name, sizeof name - 1, device);
  info.name = name;
  info.uuid = uuid_of(device);
  info.compute_capability.major = attribute_of(device, nv::compute_capability_major);
  info.compute_capability.minor = attribute_of(device, nv::compute_capability_minor);
  info.multiprocessors = attribute_of(device, nv::multiprocessor_count);
  nv::cuDeviceTotalMem_v2.status(&info.total_memory, device);
  char bus_id[32] = "";
  nv::cuDeviceGetPCIBusId.status(bus_id, sizeof bus_id - 1, device);
  info.pci_bus_id = bus_id;
  const auto bytes = [device](nv::DeviceAttribute limit) {
    return static_cast<std::size_t>(attribute_of(device, limit));
  };
  info.shared_memory_per_block = bytes(nv::max_shared_memory_per_block);
  info.shared_memory_per_block_optin = bytes(nv::max_shared_memory_per_block_optin);
  info.shared_memory_per_multiprocessor = bytes(nv::max_shared_memory_per_multiprocessor);
  return info;
}

Result<std::vector<DeviceInfo>> init_and_list_devices(const LoadedDriver& driver) {
  if (const int code = nv::cuInit.status(0)) return init_error("cuInit", code, driver);
  int count = 0;
  if (const int code = nv::cuDeviceGetCount.status(&count)) return init_error("cuDeviceGetCount", code, driver);
  if (count == 0) return no_device_error("cuDeviceGetCount gave 0", 0);
  if (count < 0 || count > most_devices) {
    return Error(Reason::init_failed, Library::driver,
                 cat(driver.path, " counts ", count, " devices, which is nonsense"), "reinstall the NVIDIA driver");
  }
  std::vector<DeviceInfo> devices;
  devices.reserve(static_cast<std::size_t>(count));
  for (int ordinal = 0; ordinal < count; ++ordinal) devices.push_back(describe_device(ordinal));
  return devices;
}

}  // namespace

VerdictPtr start_driver(LoaderLock& lock, const Verdict& loaded) {
  fork_state.begin_start();
  announce_entering(loaded.info->path);
  Result<std::vector<DeviceInfo>> devices =
      init_and_list_devices({loaded.info->path, loaded.origin, loaded.handle, fork_state.driver_may_be_inherited()});
  platform::watch_for_exit();

  Verdict verdict = loaded;
  if (devices) {
    lock.log(Library::driver, cat("started, with ", devices->size(), " device(s)"));
    verdict.devices = std::move(*devices);
    return remember(Library::driver, Stage::usable, std::move(verdict));
  }
  const Error& error = devices.error();
  lock.log(Library::driver, error.message());
  const bool not_yet = error.reason() == Reason::no_device || error.code() == nv::system_not_ready;
  verdict.error = error;
  verdict.transient = not_yet || error.code() == nv::out_of_memory || error.reason() == Reason::device_busy;
  VerdictPtr failure = remember(Library::driver, Stage::usable, std::move(verdict));
  if (not_yet) {
    *back_off = {failure, std::min(back_off->tries + 1, BackOff::free_tries), std::chrono::steady_clock::now()};
  }
  return failure;
}

VerdictPtr last_failure_to_start() { return back_off.peek() ? back_off->last_failure : nullptr; }

bool is_too_soon_to_retry_start() {
  if (!back_off.peek() || back_off->tries < BackOff::free_tries) return false;
  return std::chrono::steady_clock::now() - back_off->when < std::chrono::seconds(1);
}

}  // namespace cushim::loader
