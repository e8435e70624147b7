// The simulated host's GPUs. Like the real NVML, it lists them all, whatever CUDA_VISIBLE_DEVICES says.
// codegen/stand_ins.py lists the functions that share a definition here.
#include <cstdint>
#include <cstdio>
#include <cstring>

#include "nvml/nvml.hpp"

namespace cushim::sim::nvml {
namespace {

// A handle is a GPU's index plus 1.
Device handle_of(std::size_t index) { return reinterpret_cast<Device>(index + 1); }
std::size_t index_of(Device device) { return reinterpret_cast<std::uintptr_t>(device) - 1; }

std::vector<InstalledDevice> installed() {
  require_initialized();
  return services().installed_devices();
}

InstalledDevice find(Device device) {
  const std::vector<InstalledDevice> all = installed();
  require(index_of(device) < all.size(), invalid_argument, "there is no such GPU");
  return all[index_of(device)];
}

template <class Predicate>
void find_handle(Device* device, const Predicate& matches) {
  const std::vector<InstalledDevice> all = installed();
  for (std::size_t index = 0; index < all.size(); ++index) {
    if (matches(all[index])) return answer(device, handle_of(index));
  }
  fail(not_found, "no GPU matches");
}

/// For what is the same on every simulated GPU.
template <class T, class Value>
void answer_for(Device device, T* result, const Value& value) {
  find(device);
  answer(result, value);
}

PciInfo pci_info(Device device) {
  PciInfo info{};
  info.bus = static_cast<unsigned>(find(device).pci_bus);
  std::snprintf(info.short_bus_id, sizeof info.short_bus_id, "0000:%02X:00.0", info.bus & 0xfff);
  std::snprintf(info.bus_id, sizeof info.bus_id, "00000000:%02X:00.0", info.bus);
  return info;
}

/// The simulated GPUs are joined by PCIe alone, and this is what such a GPU says.
void answer_without_nvlink(Device device) {
  find(device);
  fail(not_supported, "the GPU has no NVLink");
}

}  // namespace

void nvmlDeviceGetCount_v2(unsigned* count) { answer(count, installed().size()); }

void nvmlDeviceGetHandleByIndex_v2(unsigned index, Device* device) {
  answer_for(handle_of(index), device, handle_of(index));
}

void nvmlDeviceGetHandleByUUID(const char* uuid, Device* device) {
  require(uuid != nullptr, invalid_argument, "the UUID is null");
  find_handle(device, [uuid](const InstalledDevice& gpu) { return gpu.uuid == uuid; });
}

void nvmlDeviceGetHandleByPciBusId_v2(const char* id, Device* device) {
  unsigned domain = 0, bus = 0, slot = 0;
  require(id && std::sscanf(id, "%8x:%8x:%8x", &domain, &bus, &slot) == 3, invalid_argument,
          "a PCI bus ID is such as 00000000:01:00.0");
  find_handle(device, [&](const InstalledDevice& gpu) {
    return domain == 0 && bus == static_cast<unsigned>(gpu.pci_bus) && slot == 0;
  });
}

void nvmlDeviceGetIndex(Device device, unsigned* index) { answer_for(device, index, index_of(device)); }

void nvmlDeviceGetName(Device device, char* name, unsigned size) {
  answer_text(name, size, find(device).profile->name);
}

void nvmlDeviceGetUUID(Device device, char* uuid, unsigned size) { answer_text(uuid, size, find(device).uuid); }

void nvmlDeviceGetPciInfo_v3(Device device, PciInfo* info) { answer(info, pci_info(device)); }

// The first revisions of the structure end before the long bus ID.
void nvmlDeviceGetPciInfo_v2(Device device, PciInfo* result) {
  const PciInfo info = pci_info(device);
  require(result != nullptr, invalid_argument, "a pointer argument is null");
  std::memcpy(result, &info, offsetof(PciInfo, bus_id));
}

void nvmlDeviceGetMaxPcieLinkGeneration(Device device, unsigned* generation) {
  const int sm = find(device).profile->sm;
  if (sm >= 90) return answer(generation, 5);
  answer(generation, sm >= 80 ? 4 : 3);
}

void nvmlDeviceGetMaxPcieLinkWidth(Device device, unsigned* lanes) { answer_for(device, lanes, 16); }

void nvmlDeviceGetNvLinkState(Device device, unsigned, unsigned*) { answer_without_nvlink(device); }

void nvmlDeviceGetGpuFabricInfo(Device device, void*) { answer_without_nvlink(device); }

void nvmlDeviceGetCudaComputeCapability(Device device, int* major, int* minor) {
  const int sm = find(device).profile->sm;
  answer(major, sm / 10);
  answer(minor, sm % 10);
}

void nvmlDeviceGetArchitecture(Device device, unsigned* architecture) {
  enum Architecture { volta = 5, turing, ampere, ada, hopper, blackwell };
  constexpr std::pair<int, Architecture> first_sm[] = {
      {100, blackwell}, {90, hopper}, {89, ada}, {80, ampere}, {75, turing}};
  const int sm = find(device).profile->sm;
  for (const auto& [first, name] : first_sm) {
    if (sm >= first) return answer(architecture, name);
  }
  answer(architecture, volta);
}

void nvmlDeviceGetNumGpuCores(Device device, unsigned* cores) {
  const Profile& profile = *find(device).profile;
  answer(cores, profile.multiprocessors * (profile.sm <= 80 ? 64 : 128));
}

void nvmlDeviceGetMemoryInfo(Device device, Memory* memory) {
  const InstalledDevice gpu = find(device);
  answer(memory, Memory{gpu.total_bytes, gpu.free_bytes, gpu.total_bytes - gpu.free_bytes});
}

void nvmlDeviceGetMemoryInfo_v2(Device device, VersionedMemory* memory) {
  constexpr unsigned version = sizeof(VersionedMemory) | 2U << 24;
  const InstalledDevice gpu = find(device);
  // Not the version mismatch that one would expect: this is driver 580's answer.
  require(!memory || memory->version == version, function_not_found, "the version field is not nvmlMemory_v2");
  answer(memory, VersionedMemory{version, gpu.total_bytes, 0, gpu.free_bytes, gpu.total_bytes - gpu.free_bytes});
}

void nvmlDeviceGetMemoryBusWidth(Device device, unsigned* bits) { answer(bits, find(device).profile->memory_bus_bits); }

void nvmlDeviceGetMaxClockInfo(Device device, unsigned clock, unsigned* megahertz) {
  constexpr unsigned memory_clock = 2, clock_count = 4;
  const Profile& profile = *find(device).profile;
  require(clock < clock_count, invalid_argument, "there is no such clock");
  answer(megahertz, (clock == memory_clock ? profile.memory_clock_khz : profile.clock_khz) / 1000);
}

void nvmlDeviceGetComputeMode(Device device, unsigned* mode) {
  constexpr unsigned shared_by_processes = 0;
  answer_for(device, mode, shared_by_processes);
}

void nvmlDeviceGetMultiGpuBoard(Device device, unsigned* is_multi) { answer_for(device, is_multi, false); }

void nvmlDeviceIsMigDeviceHandle(Device device, unsigned* is_mig) { answer_for(device, is_mig, false); }

void nvmlDeviceGetMigMode(Device device, unsigned* current, unsigned* pending) {
  const int sm = find(device).profile->sm;
  require(sm == 80 || sm == 90, not_supported, "the GPU cannot be partitioned");
  answer(current, false);
  answer(pending, false);
}

}  // namespace cushim::sim::nvml
