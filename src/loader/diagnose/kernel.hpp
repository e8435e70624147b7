// What Linux tells of the GPUs and their kernel module. That takes microseconds, and wakes nothing.
#pragma once

#include <string>
#include <vector>

namespace cushim::loader::kernel {

/// The groups of architectures that drivers and toolkits treat alike, as a PCI device id tells them.
enum class Generation { unknown, kepler_or_older, maxwell_to_volta, turing_to_hopper, blackwell_or_newer };

/// A GPU that the kernel module drives, as /proc/driver/nvidia/gpus describes it. What that leaves out is empty.
struct Gpu {
  std::string address;  ///< on the PCI bus
  std::string model;
  std::string uuid;
  std::string minor;  ///< the N of /dev/nvidiaN
  bool excluded = false;
};

std::vector<Gpu> gpus();
/// The addresses of NVIDIA's GPUs on the PCI bus, whether or not a module drives them.
std::vector<std::string> pci_addresses();
Generation generation_at(const std::string& address);
/// A device that no longer answers reads as ones. Asking wakes one that sleeps, so this is for after a failure.
bool is_off_the_bus(const std::string& address);

enum class Module { none, proprietary, open };
Module loaded_module();

/// A container may hide the folder in which a GPU's MIG instances would show.
bool would_show_mig_instances(const Gpu& gpu);
bool has_mig_instances();
/// Whether the GPUs may be behind NVSwitches, and so need a fabric manager.
bool may_have_fabric();
bool is_confidential_vm();
/// Whether the driver makes the device nodes that are missing.
bool makes_device_nodes();

}  // namespace cushim::loader::kernel
