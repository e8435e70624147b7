#include "loader/devices.hpp"

#include "loader/bindings.hpp"
#include "loader/diagnosis.hpp"
#include "platform/text.hpp"

namespace cushim::loader {
namespace {

constexpr int most_devices = 4096;

std::string uuid_of(int device) {
  std::array<unsigned char, 16> bytes{};
  if (nv::cuDeviceGetUuid_v2.status(bytes.data(), device) != 0) return {};
  std::string text = "GPU";
  for (std::size_t i = 0; i < bytes.size(); ++i)
    text += (i % 2 == 0 && i != 2 && i <= 10 ? "-" : "") + hex(bytes[i], 2);
  return text;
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
  nv::cuDeviceGetAttribute.status(&info.compute_capability.major, nv::compute_capability_major, device);
  nv::cuDeviceGetAttribute.status(&info.compute_capability.minor, nv::compute_capability_minor, device);
  nv::cuDeviceGetAttribute.status(&info.multiprocessors, nv::multiprocessor_count, device);
  nv::cuDeviceTotalMem_v2.status(&info.total_memory, device);
  return info;
}

}  // namespace

Result<std::vector<DeviceInfo>> start_driver(const Finding& loaded) {
  const std::string& path = loaded.info->path;
  if (const int code = nv::cuInit.status(0)) return init_error("cuInit", code, path, loaded.handle);
  int count = 0;
  if (const int code = nv::cuDeviceGetCount.status(&count))
    return init_error("cuDeviceGetCount", code, path, loaded.handle);
  if (count == 0) return no_device_error("cuDeviceGetCount gave 0", 0);
  if (count < 0 || count > most_devices) {
    return Error(Reason::init_failed, Library::driver, cat(path, " counts ", count, " devices, which is nonsense"),
                 "reinstall the NVIDIA driver");
  }
  std::vector<DeviceInfo> devices;
  devices.reserve(static_cast<std::size_t>(count));
  for (int ordinal = 0; ordinal < count; ++ordinal) devices.push_back(describe_device(ordinal));
  return devices;
}

}  // namespace cushim::loader
