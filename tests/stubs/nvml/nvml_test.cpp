// NVML agrees with the driver, on a real GPU and on the simulated one.
#include "cushim/config.h"
#include "support/gpu.hpp"

#if CUSHIM_HAVE_NVML
#include <nvml.h>

namespace {

std::string uuid_text(const CUuuid& uuid) {
  std::string text = "GPU";
  for (std::size_t i = 0; i < sizeof uuid.bytes; ++i) {
    if (i == 0 || i == 4 || i == 6 || i == 8 || i == 10) text += "-";
    text += lowercase(hex(static_cast<unsigned char>(uuid.bytes[i]), 2));
  }
  return text;
}

nvmlDevice_t handle_of(int ordinal) {
  CUuuid uuid;
  MUST(cu().cuDeviceGetUuid(&uuid, ordinal));
  nvmlDevice_t handle = nullptr;
  MUST(nvmlDeviceGetHandleByUUID(uuid_text(uuid).c_str(), &handle));
  return handle;
}

}  // namespace

TEST_CASE_FIXTURE(Gpu, "NVML describes each device as the driver does") {
  MUST(nvmlInit());
  for (int ordinal = 0; ordinal < device_count(); ++ordinal) {
    const DeviceInfo info = device_info(ordinal).value();
    nvmlDevice_t handle = handle_of(ordinal), other = nullptr;
    char text[NVML_DEVICE_NAME_V2_BUFFER_SIZE] = "";
    MUST(nvmlDeviceGetName(handle, text, sizeof text));
    CHECK(text == info.name);
    int major = 0, minor = 0;
    MUST(nvmlDeviceGetCudaComputeCapability(handle, &major, &minor));
    CHECK(major * 10 + minor == info.sm());
    MUST(cu().cuDeviceGetPCIBusId(text, sizeof text, ordinal));
    nvmlPciInfo_t pci;
    MUST(nvmlDeviceGetPciInfo(handle, &pci));
    CHECK(pci.busId == cat("0000", text));
    MUST(nvmlDeviceGetHandleByPciBusId(text, &other));
    CHECK(other == handle);
    unsigned index = 0;
    MUST(nvmlDeviceGetIndex(handle, &index));
    MUST(nvmlDeviceGetHandleByIndex(index, &other));
    CHECK(other == handle);
  }
  int of_nvml = 0, of_driver = 0;
  MUST(nvmlSystemGetCudaDriverVersion(&of_nvml));
  MUST(cu().cuDriverGetVersion(&of_driver));
  CHECK(of_nvml == of_driver);
}

TEST_CASE_FIXTURE(Gpu, "NVML counts the memory that is allocated") {
  MUST(nvmlInit());
  constexpr std::size_t size = 64 << 20;
  const Buffer held = Buffer::allocate(size).value();
  nvmlMemory_v2_t memory{};
  CHECK(nvmlDeviceGetMemoryInfo_v2(handle_of(0), &memory) == NVML_ERROR_FUNCTION_NOT_FOUND);
  memory.version = nvmlMemory_v2;
  MUST(nvmlDeviceGetMemoryInfo_v2(handle_of(0), &memory));
  CHECK(memory.used >= size);
  CHECK(memory.free + memory.used <= memory.total);
}

TEST_CASE_FIXTURE(Gpu, "NVML tells how a GPU is linked") {
  MUST(nvmlInit());
  unsigned generation = 0, best_generation = 0, lanes = 0, most_lanes = 0;
  MUST(nvmlDeviceGetCurrPcieLinkGeneration(handle_of(0), &generation));
  MUST(nvmlDeviceGetMaxPcieLinkGeneration(handle_of(0), &best_generation));
  MUST(nvmlDeviceGetCurrPcieLinkWidth(handle_of(0), &lanes));
  MUST(nvmlDeviceGetMaxPcieLinkWidth(handle_of(0), &most_lanes));
  CHECK((generation >= 1 && generation <= best_generation));
  CHECK((lanes >= 1 && lanes <= most_lanes));
  nvmlEnableState_t state{};
  if (is_simulated()) CHECK(nvmlDeviceGetNvLinkState(handle_of(0), 0, &state) == NVML_ERROR_NOT_SUPPORTED);
}

TEST_CASE_FIXTURE(Gpu, "NVML refuses bad calls") {
  unsigned count = 0;
  CHECK(nvmlDeviceGetCount(&count) == NVML_ERROR_UNINITIALIZED);
  MUST(nvmlInit());
  MUST(nvmlDeviceGetCount(&count));
  nvmlDevice_t handle = nullptr;
  char text[4];
  CHECK(nvmlDeviceGetCount(nullptr) == NVML_ERROR_INVALID_ARGUMENT);
  CHECK(nvmlDeviceGetHandleByIndex(count, &handle) == NVML_ERROR_INVALID_ARGUMENT);
  CHECK(nvmlDeviceGetHandleByUUID("GPU-00000000-0000-0000-0000-000000000000", &handle) == NVML_ERROR_NOT_FOUND);
  CHECK(nvmlDeviceGetUUID(handle_of(0), text, sizeof text) == NVML_ERROR_INSUFFICIENT_SIZE);
  CHECK(std::string(nvmlErrorString(NVML_ERROR_NOT_FOUND)) == "Not Found");
  MUST(nvmlShutdown());
  CHECK(nvmlDeviceGetCount(&count) == NVML_ERROR_UNINITIALIZED);
}
#else
TEST_CASE("NVML") { skip("the build has no nvml.h"); }
#endif
