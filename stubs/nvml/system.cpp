// Start-up, errors and versions. Nothing in NVML's stand-in starts the driver.
#include <cstring>
#include <utility>

#include "nvml/nvml.hpp"

namespace cushim::sim::nvml {
namespace {

constinit int init_count = 0;

/// The branch of the driver that came with the simulated version of CUDA.
std::string driver_release() {
  constexpr std::pair<int, int> branches[] = {{13020, 595}, {13010, 590}, {13000, 580}, {12090, 575}, {12080, 570},
                                              {12060, 560}, {12050, 555}, {12040, 550}, {12030, 545}, {12020, 535},
                                              {12010, 530}, {12000, 525}, {0, 520}};
  for (const auto& [cuda, branch] : branches) {
    if (services().driver_version() >= cuda) return cat(branch, ".0.0");
  }
  return {};
}

}  // namespace

void require_initialized() { require(init_count > 0, uninitialized, "nvmlInit has not been called"); }

void answer_text(char* buffer, unsigned size, const std::string& value) {
  require(buffer != nullptr, invalid_argument, "the buffer is null");
  require(size > value.size(), insufficient_size, "the buffer is too small");
  std::memcpy(buffer, value.c_str(), value.size() + 1);
}

void nvmlInit_v2() { ++init_count; }

void nvmlInitWithFlags(unsigned) { nvmlInit_v2(); }

void nvmlShutdown() {
  require_initialized();
  --init_count;
}

const char* nvmlErrorString(Status status) {
  switch (status) {
    case success: return "Success";
    case uninitialized: return "Uninitialized";
    case invalid_argument: return "Invalid Argument";
    case not_supported: return "Not Supported";
    case not_found: return "Not Found";
    case insufficient_size: return "Insufficient Size";
    case out_of_memory: return "Insufficient Memory";
    case function_not_found: return "Function Not Found";
    default: return "Unknown Error";
  }
}

void nvmlSystemGetDriverVersion(char* version, unsigned size) {
  require_initialized();
  answer_text(version, size, driver_release());
}

void nvmlSystemGetNVMLVersion(char* version, unsigned size) {
  answer_text(version, size, cat(services().driver_version() / 1000, ".", driver_release()));
}

void nvmlSystemGetCudaDriverVersion_v2(int* version) { answer(version, services().driver_version()); }

}  // namespace cushim::sim::nvml
