// What can be observed of the host. Each gives a detail for a hint if it holds, and nothing otherwise.
#pragma once

#include <optional>
#include <string>

namespace cushim::loader::facts {

using Fact = std::optional<std::string>;

/// Any device node of a GPU.
Fact gpu_node();
Fact missing_control_node();
Fact missing_uvm_node();
Fact missing_jetson_node();
/// One that this user may not open.
Fact node_denied_by_mode();
/// One that a scheduler or a container withholds.
Fact node_denied_by_cgroup();

Fact in_container();
Fact in_flatpak();
Fact in_snap();
Fact in_apptainer();
Fact slurm_job_without_gpu();
/// MIG instances, or a setting that names one.
Fact uses_mig();
/// The folder of an MPS daemon's pipes.
Fact uses_mps();

// These give the GPU's address on the PCI bus.
Fact blackwell_with_proprietary_module();
Fact blackwell_with_older_driver();
Fact before_turing_with_open_module();
/// A GPU that the driver's branch has dropped.
Fact kepler_or_older();
Fact before_turing_with_newer_driver();
/// Names the GPU as well as it can.
Fact gpu_off_the_bus();

Fact mig_without_instance();
Fact ecc_error();
/// A vGPU that is not known to have a licence.
Fact vgpu_without_licence();
Fact confidential_vm_not_ready();
Fact fabric_not_up();

Fact visible_devices();
/// A value of CUDA_DEVICE_ORDER that the driver refuses.
Fact mistyped_device_order();
/// An entry of the library path that is a file.
Fact file_on_library_path();
/// In MiB.
Fact address_space_limit();

}  // namespace cushim::loader::facts
