// Start-up, look-up by name, and devices.
#include <cstdio>
#include <cstring>

#include "common/exports.hpp"
#include "driver/gpu.hpp"

namespace cushim::sim {
namespace {

/// What is not listed is a feature that the simulated device lacks, and so is 0.
int attribute_value(CUdevice_attribute attribute, CUdevice device) {
  const Profile& profile = *gpu().config.profile;
  // clang-format off
  const std::pair<CUdevice_attribute, int> values[] = {
      {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 1024},
      {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, 1024},
      {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y, 1024},
      {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z, 64},
      {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, 2147483647},
      {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y, 65535},
      {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z, 65535},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, 49152},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, profile.shared_per_block_opt_in()},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, profile.shared_kib * 1024},
      {CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK, profile.reserved_shared()},
      {CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY, 65536},
      {CU_DEVICE_ATTRIBUTE_WARP_SIZE, 32},
      {CU_DEVICE_ATTRIBUTE_MAX_PITCH, 2147483647},
      {CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK, 65536},
      {CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR, 65536},
      {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, profile.threads_per_multiprocessor},
      {CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR, profile.blocks_per_multiprocessor},
      {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, profile.multiprocessors},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, profile.sm / 10},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, profile.sm % 10},
      {CU_DEVICE_ATTRIBUTE_CLOCK_RATE, profile.clock_khz},
      {CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, profile.memory_clock_khz},
      {CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, profile.memory_bus_bits},
      {CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, profile.l2_kib * 1024},
      {CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT, 512},
      {CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT, 32},
      {CU_DEVICE_ATTRIBUTE_PCI_BUS_ID, device + 1},
      {CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT, 3},
      {CU_DEVICE_ATTRIBUTE_GPU_OVERLAP, 1},
      {CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY, 1},
      {CU_DEVICE_ATTRIBUTE_CONCURRENT_KERNELS, 1},
      {CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING, 1},
      {CU_DEVICE_ATTRIBUTE_STREAM_PRIORITIES_SUPPORTED, 1},
      {CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY, 1},
      {CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED, 1},
      {CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM, 1},
      {CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, 1},
  };
  // clang-format on
  for (const auto& [known, value] : values) {
    if (known == attribute) return value;
  }
  return 0;
}

CUresult write_text(char* buffer, int length, CUdevice device, const std::string& value) {
  check_device(device);
  require(buffer && length > 0, CUDA_ERROR_INVALID_VALUE, "there is no room for the text");
  std::snprintf(buffer, static_cast<std::size_t>(length), "%s", value.c_str());
  return CUDA_SUCCESS;
}

CUresult write_uuid(CUuuid* uuid, CUdevice device) {
  check_device(device);
  std::memcpy(out(uuid).bytes, "cushim-simulated", sizeof uuid->bytes);
  uuid->bytes[14] = static_cast<char>(device >> 8);
  uuid->bytes[15] = static_cast<char>(device);
  return CUDA_SUCCESS;
}

CUresult write_name(CUresult status, const char** name) {
  out(name) = status_name(status);
  return *name ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUdriverProcAddressQueryResult look_up(const char* symbol, void** function, int version, cuuint64_t flags) {
  require(symbol && version <= gpu().config.driver_version, CUDA_ERROR_INVALID_VALUE,
          "the version is above the driver's");
  const bool per_thread = (flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM) != 0;
  const Export* best = nullptr;
  bool known = false;
  for (const Export& candidate : driver_exports()) {
    const Entry& entry = candidate.entry;
    if (std::strcmp(entry.name, symbol) != 0 || entry.since > gpu().config.driver_version) continue;
    known = true;
    if (entry.since > version || (entry.per_thread && !per_thread)) continue;
    if (!best || entry.per_thread || !best->entry.per_thread) best = &candidate;
  }
  out(function) = best ? reinterpret_cast<void*>(best->address) : nullptr;
  return best    ? CU_GET_PROC_ADDRESS_SUCCESS
         : known ? CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT
                 : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
}

}  // namespace

void check_device(CUdevice device) {
  require(device >= 0 && device < gpu().device_count, CUDA_ERROR_INVALID_DEVICE, "there is no such device");
}

namespace driver {

CUresult cuInit(unsigned flags) {
  require(flags == 0, CUDA_ERROR_INVALID_VALUE, "the flags must be 0");
  start_driver();
  return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int* version) {
  gpu().config_fixed = true;
  return give(version, gpu().config.driver_version);
}

CUresult cuGetErrorName(CUresult status, const char** name) { return write_name(status, name); }

CUresult cuGetErrorString(CUresult status, const char** name) { return write_name(status, name); }

CUresult cuGetProcAddress_v2(const char* symbol, void** function, int version, cuuint64_t flags,
                             CUdriverProcAddressQueryResult* status) {
  const CUdriverProcAddressQueryResult result = look_up(symbol, function, version, flags);
  return status ? give(status, result) : CUDA_SUCCESS;
}

CUresult cuGetProcAddress(const char* symbol, void** function, int version, cuuint64_t flags) {
  return look_up(symbol, function, version, flags) == CU_GET_PROC_ADDRESS_SUCCESS ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

CUresult cuDeviceGetCount(int* count) { return give(count, gpu().device_count); }

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  check_device(ordinal);
  return give(device, ordinal);
}

CUresult cuDeviceGetName(char* name, int length, CUdevice device) {
  return write_text(name, length, device, gpu().config.profile->name);
}

CUresult cuDeviceGetPCIBusId(char* id, int length, CUdevice device) {
  char digits[16];
  std::snprintf(digits, sizeof digits, "%02X", static_cast<unsigned>(device) + 1);
  return write_text(id, length, device, text("0000:", digits, ":00.0"));
}

CUresult cuDeviceGetUuid(CUuuid* uuid, CUdevice device) { return write_uuid(uuid, device); }

CUresult cuDeviceGetUuid_v2(CUuuid* uuid, CUdevice device) { return write_uuid(uuid, device); }

CUresult cuDeviceTotalMem_v2(size_t* bytes, CUdevice device) {
  check_device(device);
  return give(bytes, gpu().config.capacity());
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  check_device(device);
  require(attribute > 0 && attribute < CU_DEVICE_ATTRIBUTE_MAX, CUDA_ERROR_INVALID_VALUE, "there is no such attribute");
  return give(value, attribute_value(attribute, device));
}

CUresult cuDeviceComputeCapability(int* major, int* minor, CUdevice device) {
  check_device(device);
  out(major) = gpu().config.profile->sm / 10;
  return give(minor, gpu().config.profile->sm % 10);
}

CUresult cuDeviceCanAccessPeer(int* can, CUdevice device, CUdevice peer) {
  check_device(device);
  check_device(peer);
  return give(can, 0);
}

}  // namespace driver
}  // namespace cushim::sim
