#include "loader/diagnose/facts.hpp"

#include "base/text.hpp"
#include "loader/common/settings.hpp"
#include "loader/diagnose/kernel.hpp"
#include "loader/diagnose/nvml.hpp"
#include "platform/files.hpp"
#include "platform/host.hpp"
#include "platform/process.hpp"
#include "platform/system.hpp"

namespace cushim::loader::facts {
namespace {

using platform::NodeAccess;

Fact first_existing(std::initializer_list<const char*> paths) {
  for (const char* path : paths) {
    if (platform::exists(system_path(path))) return path;
  }
  return std::nullopt;
}

Fact first_set(std::initializer_list<const char*> variables) {
  for (const char* variable : variables) {
    if (Fact value = platform::typed_value(variable)) return value;
  }
  return std::nullopt;
}

Fact if_missing(const char* node) { return platform::exists(system_path(node)) ? Fact() : node; }

Fact node_with(NodeAccess access) {
  for (const char* node : {"/dev/nvidiactl", "/dev/nvidia-uvm", "/dev/nvidia0", "/dev/nvmap", "/dev/dxg"}) {
    if (platform::node_access(system_path(node)) == access) return node;
  }
  return std::nullopt;
}

bool is_jetson() {
  return first_existing({"/etc/nv_tegra_release", "/usr/lib/aarch64-linux-gnu/tegra", "/dev/nvmap"}).has_value();
}

/// Windows, WSL and Jetson reach the GPU in other ways.
bool uses_nvidia_nodes() { return platform::is_linux && !is_jetson() && !first_existing({"/dev/dxg"}); }

}  // namespace

Fact gpu_node() { return first_existing({"/dev/nvidiactl", "/dev/dxg"}); }
Fact missing_control_node() { return uses_nvidia_nodes() ? if_missing("/dev/nvidiactl") : Fact(); }

Fact missing_uvm_node() {
  return uses_nvidia_nodes() && !missing_control_node() ? if_missing("/dev/nvidia-uvm") : Fact();
}

Fact missing_jetson_node() { return is_jetson() ? if_missing("/dev/nvmap") : Fact(); }
Fact node_denied_by_mode() { return node_with(NodeAccess::denied_by_mode); }
Fact node_denied_by_cgroup() { return node_with(NodeAccess::denied_by_cgroup); }

Fact in_container() {
  const Fact mark = first_set({"KUBERNETES_SERVICE_HOST"});
  return mark ? mark : first_existing({"/.dockerenv", "/run/.containerenv"});
}

Fact in_flatpak() {
  const Fact id = first_set({"FLATPAK_ID"});
  return id ? id : first_existing({"/.flatpak-info"});
}

Fact in_snap() { return first_set({"SNAP_NAME"}); }
Fact in_apptainer() { return first_set({"APPTAINER_CONTAINER", "SINGULARITY_CONTAINER"}); }

Fact slurm_job_without_gpu() {
  const bool has_gpu = first_set({"SLURM_JOB_GPUS", "SLURM_STEP_GPUS", "SLURM_GPUS_ON_NODE"}).has_value();
  return has_gpu ? Fact() : first_set({"SLURM_JOB_ID"});
}

Fact uses_mig() {
  if (contains(visible_devices().value_or(""), "MIG-") || kernel::has_mig_instances()) return "";
  const Nvml nvml;
  for (const Nvml::Device device : nvml.devices().value_or(std::vector<Nvml::Device>{})) {
    if (nvml.in_mig_mode(device) == true) return "";
  }
  return std::nullopt;
}

Fact uses_mps() {
  const Fact folder = first_set({"CUDA_MPS_PIPE_DIRECTORY"});
  return folder ? folder : first_existing({"/tmp/nvidia-mps"});
}

Fact visible_devices() { return platform::untrusted_environment("CUDA_VISIBLE_DEVICES"); }

Fact file_on_library_path() {
  const std::string list = platform::environment(platform::library_path_variable).value_or("");
  for (const std::string& path : split(list, platform::list_separator)) {
    if (platform::is_file(path)) return cat(platform::library_path_variable, " names the file ", path);
  }
  return std::nullopt;
}

Fact address_space_limit() {
  const std::optional<std::uint64_t> bytes = platform::address_space_limit();
  return bytes ? Fact(cat(*bytes >> 20)) : Fact();
}

}  // namespace cushim::loader::facts
