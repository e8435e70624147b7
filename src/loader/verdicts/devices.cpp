#include "loader/verdicts/devices.hpp"

#include "base/text.hpp"
#include "loader/bindings.hpp"
#include "loader/verdicts/verdicts.hpp"

namespace cushim::loader {
namespace {

std::string uuid_of(int device) {
  std::array<unsigned char, 16> bytes{};
  if (nv::cuDeviceGetUuid_v2.status(bytes.data(), device) != 0) return {};
  std::string text = "GPU";
  for (std::size_t i = 0; i < bytes.size(); ++i)
    text += (i % 2 == 0 && i != 2 && i <= 10 ? "-" : "") + hex(bytes[i], 2);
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

}  // namespace

Result<std::vector<DeviceInfo>> start_driver(const LoadedDriver& driver) {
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

}  // namespace cushim::loader
