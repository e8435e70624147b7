// What Linux tells of the GPUs and their kernel module. That takes microseconds, and wakes nothing.
#pragma once

#include <string>
#include <vector>

namespace cushim::loader::kernel {

/// As /proc/driver/nvidia/gpus describes it. What that leaves out is empty.
struct Gpu {
  std::string uuid;
  std::string minor;  ///< the N of /dev/nvidiaN
  bool excluded = false;
};

std::vector<Gpu> gpus();
/// A container may hide the folder in which a GPU's MIG instances would show.
bool would_show_mig_instances(const Gpu& gpu);
bool has_mig_instances();
bool has_nvswitches();
/// Whether the driver makes the device nodes that are missing.
bool makes_device_nodes();

}  // namespace cushim::loader::kernel
