// Counting and choosing devices.
#include "cushim/cushim.h"
#include "loader/host.hpp"
#include "loader/inventory.hpp"

namespace {

/// Three GPUs in /proc. The driver counts seven, so an answer shows where it came from.
struct ThreeGpus : Host {
  static constexpr int asked_the_driver = 7;

  ThreeGpus() {
    kernel_module("580.65.06");
    released_driver("b", "580.65.06", cat("devices=", asked_the_driver));
    for (const int gpu : {0, 1, 2}) {
      write_bytes(
          cat("root/proc/driver/nvidia/gpus/0000:0", gpu, ":00.0/information"),
          cat("Model: \t\t Fake\nGPU UUID: \t GPU-", gpu, "abc\nDevice Minor: \t ", gpu, "\nGPU Excluded:\t No\n"));
      write_bytes(cat("root/dev/nvidia", gpu), "");
      fs::create_directories(cat("root/proc/driver/nvidia/capabilities/gpu", gpu, "/mig"));
    }
  }

  static int peek() {
    const int count = peek_device_count().value();
    CHECK_FALSE(is_mapped(driver_name));
    return count;
  }
};

}  // namespace

TEST_CASE_FIXTURE(ThreeGpus, "a peek reads the kernel's list, and follows CUDA_VISIBLE_DEVICES as it changes") {
  on_threads(4, [](int) { CHECK(peek() == 3); });
  for (const auto& [value, count] : {std::pair{"2,0", 2}, {"GPU-1a", 1}, {"", 0}, {"1,1", 0}}) {
    set_env("CUDA_VISIBLE_DEVICES", value);
    CHECK(peek() == count);
  }
  CHECK(events().empty());
}

TEST_CASE_FIXTURE(ThreeGpus, "in a container a peek counts only the GPUs that were passed in") {
  fs::remove("root/dev/nvidia1");
  CHECK(peek() == asked_the_driver);  // which may make the node
  write_bytes("root/.dockerenv", "");
  CHECK(peek() == 2);
}

#define UNSURE(name, ...)                                           \
  TEST_CASE_FIXTURE(ThreeGpus, "a peek asks a child about " name) { \
    __VA_ARGS__;                                                    \
    CHECK(peek() == asked_the_driver);                              \
    CHECK(in_fork(device_count_as_text) == "7");                    \
  }

static std::string device_count_as_text() { return cat(device_count()); }

UNSURE("MIG", fs::create_directories("root/proc/driver/nvidia/capabilities/gpu1/mig/gi3"))
UNSURE("a MIG instance's name", set_env("CUDA_VISIBLE_DEVICES", "MIG-1abc"))
UNSURE("MPS", set_env("CUDA_MPS_PIPE_DIRECTORY", "/run/mps"))
UNSURE("a driver of another release", kernel_module("550.54.15"))
UNSURE("a missing uvm node", fs::remove("root/dev/nvidia-uvm"))
UNSURE("a mistyped order of devices", set_env("CUDA_DEVICE_ORDER", "PCI_BUS_ID "))
UNSURE("the proprietary module on Blackwell", pci_gpu(rtx_5090))
UNSURE("a B200 whose fabric is not up", pci_gpu(b200); open_kernel_module("580.65.06"); nvml("b", "fabric=2"))
UNSURE("a confidential VM that is not ready", write_bytes("root/dev/tdx_guest", ""); nvml("b", "confidential=1"))
UNSURE("GPUs behind a switch", write_bytes("root/proc/driver/nvidia-nvswitch/devices/0000:05:00.0", ""))

TEST_CASE_FIXTURE(ThreeGpus, "without the kernel's list a peek asks NVML, unless that sees MIG") {
  fs::remove_all("root/proc/driver/nvidia/gpus");
  put("b", loader::file_name_of(Library::nvml), "devices=2 mig=1");
  CHECK(in_fork([] { return cat(peek()); }) == "7");
  put("b", loader::file_name_of(Library::nvml), "devices=2");
  CHECK(peek() == 2);
  set_env("CUDA_VISIBLE_DEVICES", "GPU-22");
  CHECK(peek() == 1);
}

TEST_CASE_FIXTURE(ThreeGpus, "of Blackwell GPUs, only those with NVLink need NVML's word") {
  open_kernel_module("580.65.06");
  nvml("b", "devices=2 fabric=3");
  pci_gpu(rtx_5090);
  CHECK(peek() == 3);
  pci_gpu(b200);
  CHECK(peek() == 2);
}

TEST_CASE_FIXTURE(ThreeGpus, "a peek gives 0 where CUDA is disabled") {
  set_env("CUSHIM_DISABLE", "all");
  CHECK(peek() == 0);
}

TEST_CASE_FIXTURE(ThreeGpus, "once the driver has started a peek is its count") {
  REQUIRE(is_available());
  CHECK(peek_device_count().value() == asked_the_driver);
}

TEST_CASE_FIXTURE(Host, "a peek gives 0 with no driver, and an error for one that crashes") {
  CHECK(cushim_peek_device_count() == 0);
  skip_on_windows("Windows asks in this process");
  driver("a", "crash=1");
  CHECK(outcome(peek_device_count()) == "crashed");
  CHECK(cushim_peek_device_count() == -1);
}

TEST_CASE_FIXTURE(Host, "a peek counts simulated GPUs") {
  set_env("CUSHIM_DRIVER_PATH", built("STUBS"));
  set_env("CUSHIM_SIM_COUNT", "4");
  set_env("CUDA_VISIBLE_DEVICES", "3,1");
  CHECK(peek_device_count().value() == 2);
}

// The sure answers for one GPU are those of driver 580.
TEST_CASE("CUDA_VISIBLE_DEVICES is read as the driver reads it, or not at all") {
  const std::vector<std::string> one{"GPU-57c59561-aea8"}, two{"GPU-57c59561-aea8", "GPU-5800"};
  for (const char* value :
       {"0", " 0", "0 ", "0,", "0,1", "0,-1", "0,1,0", "0,abc", "GPU-5", "GPU-57C59561aea8", "GPU-57,GPU-ff"})
    CHECK_MESSAGE(loader::count_visible(value, one) == 1, std::string(value));
  for (const char* value :
       {"", ",0", "1,0", "-1", "all", "none", "0,0", "0, 0", "0,0,abc", "GPU-ff,GPU-57", "GPU-5,GPU-57"})
    CHECK_MESSAGE(loader::count_visible(value, one) == 0, std::string(value));
  for (const char* value : {"00", "+0", "0x0", "0;1", "4294967296", "GPU-57x", "0,GPU-58", "GPU-5", "0,MIG-x"})
    CHECK_MESSAGE(!loader::count_visible(value, two), std::string(value));
}

TEST_CASE_FIXTURE(Host, "the best device is the newest that is large enough, and needs no context") {
  driver("a", "devices=3 sm=80 gib=40 second_sm=89 second_gib=24");
  CHECK(best_device().value() == 1);
  CHECK(best_device({.min_memory = std::size_t{30} << 30}).value() == 0);
  CHECK_HAS(explanation(best_device({.min_sm = 90})), "unsupported_device: no device has sm_90");
  CHECK(cushim_best_device(89, 0) == 1);
  CHECK(cushim_best_device(90, 0) == -1);
  CHECK(events() == "init ");
}
