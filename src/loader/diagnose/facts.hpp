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
/// A GPU in MIG mode, or a setting that names an instance.
Fact uses_mig();
/// The folder of an MPS daemon's pipes.
Fact uses_mps();

Fact visible_devices();
/// An entry of the library path that is a file.
Fact file_on_library_path();
/// In MiB.
Fact address_space_limit();

}  // namespace cushim::loader::facts
