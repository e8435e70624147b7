#include "loader/diagnose/facts.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "loader/common/settings.hpp"
#include "loader/common/versions.hpp"
#include "loader/diagnose/kernel.hpp"
#include "loader/diagnose/nvml.hpp"
#include "platform/files.hpp"
#include "platform/host.hpp"
#include "platform/process.hpp"
#include "platform/system.hpp"

namespace cushim::loader::facts {
namespace {

using kernel::Generation;
using platform::NodeAccess;

Fact when(bool holds) { return holds ? Fact("") : Fact(); }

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

Fact variable_or_path(const char* variable, std::initializer_list<const char*> paths) {
  const Fact value = platform::typed_value(variable);
  return value ? value : first_existing(paths);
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

Fact first_gpu_of(Generation generation) {
  for (std::string& address : kernel::pci_addresses()) {
    if (kernel::generation_at(address) == generation) return std::move(address);
  }
  return std::nullopt;
}

/// 0 where it is unknown. A module that supports none of the GPUs does not stay loaded, but its library still tells.
int driver_branch() {
  std::string release = kernel_module_release();
  const std::optional<Candidate> driver = mapped_copy(Library::driver);
  if (release.empty() && driver) release = release_in_name(driver->real_path);
  return last_version_in(release).major;
}

Fact any_device(bool (Nvml::*holds)(Nvml::Device) const) {
  const Nvml nvml;
  const std::vector<Nvml::Device> devices = nvml.devices().value_or(std::vector<Nvml::Device>{});
  return when(std::ranges::any_of(devices, [&](Nvml::Device device) { return (nvml.*holds)(device); }));
}

/// A vGPU's name ends in its profile, as NVIDIA A10-24Q does.
bool is_vgpu_name(std::string_view name) {
  const std::string_view profile = name.substr(name.rfind('-') + 1);
  if (!contains(name, "-") || profile.empty() || !contains("ABCQ", profile.substr(profile.size() - 1))) return false;
  return parse_number(profile.substr(0, profile.size() - 1)).has_value();
}

/// What a real driver in this process calls its first device. Empty unless it has started.
std::string first_device_name() {
  const std::optional<Candidate> file = mapped_copy(Library::driver);
  if (!file || file->binary.simulated) return {};
  LoadedFiles files(Library::driver);
  const Result<platform::LibraryHandle> driver = files.load(*file);
  char name[256] = "";
  const auto get_name = driver ? function_in<int(char*, int, int)>(*driver, "cuDeviceGetName") : nullptr;
  if (get_name) get_name(name, sizeof name - 1, 0);
  return name;
}

}  // namespace

Fact gpu_node() { return first_existing({"/dev/nvidiactl", "/dev/dxg"}); }
Fact missing_control_node() { return uses_nvidia_nodes() ? if_missing("/dev/nvidiactl") : Fact(); }

Fact missing_uvm_node() {
  return uses_nvidia_nodes() && !missing_control_node() ? if_missing("/dev/nvidia-uvm") : Fact();
}

Fact missing_jetson_node() { return is_jetson() ? if_missing("/dev/nvmap") : Fact(); }
Fact node_denied_by_mode() { return node_with(NodeAccess::denied_by_mode); }
Fact node_denied_by_cgroup() { return node_with(NodeAccess::denied_by_cgroup); }

Fact in_container() { return variable_or_path("KUBERNETES_SERVICE_HOST", {"/.dockerenv", "/run/.containerenv"}); }
Fact in_flatpak() { return variable_or_path("FLATPAK_ID", {"/.flatpak-info"}); }
Fact in_snap() { return first_set({"SNAP_NAME"}); }
Fact in_apptainer() { return first_set({"APPTAINER_CONTAINER", "SINGULARITY_CONTAINER"}); }

Fact slurm_job_without_gpu() {
  const bool has_gpu = first_set({"SLURM_JOB_GPUS", "SLURM_STEP_GPUS", "SLURM_GPUS_ON_NODE"}).has_value();
  return has_gpu ? Fact() : first_set({"SLURM_JOB_ID"});
}

Fact uses_mig() { return when(contains(visible_devices().value_or(""), "MIG-") || kernel::has_mig_instances()); }
Fact uses_mps() { return variable_or_path("CUDA_MPS_PIPE_DIRECTORY", {"/tmp/nvidia-mps"}); }

Fact blackwell_with_proprietary_module() {
  return kernel::loaded_module() == kernel::Module::proprietary ? first_gpu_of(Generation::blackwell_or_newer) : Fact();
}

Fact blackwell_with_older_driver() {
  constexpr int first_branch_for_blackwell = 570;
  const int branch = driver_branch();
  return branch != 0 && branch < first_branch_for_blackwell ? first_gpu_of(Generation::blackwell_or_newer) : Fact();
}

Fact before_turing_with_open_module() {
  return kernel::loaded_module() == kernel::Module::open ? first_gpu_of(Generation::maxwell_to_volta) : Fact();
}

Fact kepler_or_older() { return first_gpu_of(Generation::kepler_or_older); }

Fact before_turing_with_newer_driver() {
  constexpr int first_branch_without_volta = 590;
  return driver_branch() >= first_branch_without_volta ? first_gpu_of(Generation::maxwell_to_volta) : Fact();
}

Fact gpu_off_the_bus() {
  for (const std::string& address : kernel::pci_addresses()) {
    if (kernel::is_off_the_bus(address)) return "the GPU at " + address;
  }
  return Nvml().has_lost_gpu() ? Fact("a GPU") : Fact();
}

Fact mig_without_instance() { return kernel::has_mig_instances() ? Fact() : any_device(&Nvml::lacks_mig_instance); }
Fact ecc_error() { return any_device(&Nvml::has_ecc_error); }

Fact vgpu_without_licence() {
  if (any_device(&Nvml::has_licence)) return std::nullopt;
  if (is_vgpu_name(first_device_name())) return "";
  return any_device(&Nvml::is_vgpu);
}

Fact confidential_vm_not_ready() { return when(Nvml().awaits_attestation()); }
Fact fabric_not_up() { return any_device(&Nvml::fabric_is_down); }

Fact mistyped_device_order() {
  const Fact order = platform::untrusted_environment("CUDA_DEVICE_ORDER");
  return order == "FASTEST_FIRST" || order == "PCI_BUS_ID" ? Fact() : order;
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
