#include "loader/diagnose/hints.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "loader/common/status.hpp"
#include "loader/diagnose/facts.hpp"

namespace cushim::loader {
namespace {

template <class... Moments>
constexpr unsigned at(Moments... moments) {
  return (static_cast<unsigned>(moments) | ...);
}

constexpr unsigned driver_search = at(Moment::driver_search, Moment::driver_search_without_gpu);
constexpr unsigned any_search = driver_search | at(Moment::library_search);
constexpr unsigned driver_start = at(Moment::driver_start);
constexpr unsigned driver_call = at(Moment::driver_call);
constexpr unsigned nvml_start = at(Moment::nvml_start);
constexpr unsigned allocation = at(Moment::allocation);

using Codes = std::array<nv::DriverStatus, 6>;
constexpr Codes any_code{};
/// What cuInit gives when it cannot reach a GPU, whatever the cause.
constexpr Codes unreachable{nv::not_initialized, nv::no_device, nv::operating_system, nv::not_permitted, nv::unknown};
constexpr Codes lost_gpu_codes{nv::not_initialized,    nv::no_device,     nv::invalid_device,
                               nv::device_unavailable, nv::launch_failed, nv::unknown};
constexpr Codes mps_codes{nv::mps_connection_failed, nv::mps_rpc_failure, nv::mps_server_not_ready,
                          nv::mps_max_clients_reached, nv::mps_max_connections_reached};

struct HintRule {
  unsigned moments;
  Codes codes;
  facts::Fact (*observed)();  ///< null for what the code alone suggests
  const char* text;           ///< "#" stands for the fact's detail
  bool explains = false;      ///< the fact is enough for the failure, so what the code alone suggests is left out
};

constexpr bool is_the_cause = true;

constexpr HintRule hint_rules[] = {
    {driver_start,
     {nv::invalid_device},
     facts::mistyped_device_order,
     "CUDA_DEVICE_ORDER is \"#\": set it to exactly PCI_BUS_ID or FASTEST_FIRST, or unset it",
     is_the_cause},
    {driver_start, unreachable, facts::blackwell_with_proprietary_module,
     "the GPU at # is a Blackwell or newer, and the proprietary kernel module is loaded: install the open kernel "
     "module (nvidia-open)",
     is_the_cause},
    {driver_start, unreachable, facts::blackwell_with_older_driver,
     "the GPU at # is a Blackwell or newer: upgrade the driver to 570 or later", is_the_cause},
    {driver_start, unreachable, facts::kepler_or_older,
     "the GPU at # is a Kepler or older, which no driver after the legacy 470 branch supports, and so CUDA 12 cannot "
     "use",
     is_the_cause},
    {driver_start, unreachable, facts::before_turing_with_newer_driver,
     "the GPU at # is a Maxwell, Pascal or Volta, which this driver's branch has dropped: install the legacy 580 "
     "branch",
     is_the_cause},
    {driver_start, unreachable, facts::before_turing_with_open_module,
     "the GPU at # is older than Turing, and the open kernel module is loaded: install the proprietary one",
     is_the_cause},
    {driver_start | driver_call, lost_gpu_codes, facts::gpu_off_the_bus,
     "# has fallen off the bus (dmesg shows Xid 79): reboot, and check its power and cooling", is_the_cause},
    {driver_start,
     {nv::no_device, nv::not_initialized, nv::invalid_device, nv::unknown},
     facts::mig_without_instance,
     "MIG mode is on and the GPU has no instance: make one (nvidia-smi mig -cgi PROFILE -C), or turn MIG off",
     is_the_cause},
    {driver_start | driver_call,
     {nv::system_not_ready},
     facts::confidential_vm_not_ready,
     "this is a confidential VM whose GPUs are not yet ready: attest them, and run nvidia-smi conf-compute -srs 1",
     is_the_cause},
    {driver_start | driver_call,
     {nv::system_not_ready},
     facts::fabric_not_up,
     "NVML says that the NVLink fabric is not up"},
    {driver_start | driver_call,
     {nv::device_unavailable, nv::unknown},
     facts::ecc_error,
     "a GPU has had an uncorrectable ECC error: see nvidia-smi -q -d ECC, and reset it or reboot"},
    {driver_start | driver_call,
     {nv::device_unavailable, nv::not_supported, nv::device_not_licensed},
     facts::vgpu_without_licence,
     "this is a vGPU, and no licence for it was seen: check the License Status of nvidia-smi -q, and the log of "
     "nvidia-gridd"},

    {any_search, any_code, facts::file_on_library_path, "#, and takes only folders"},
    {driver_search | driver_start, any_code, facts::slurm_job_without_gpu,
     "Slurm job # was given no GPU: ask for one with --gres=gpu:1 or --gpus=1"},
    {driver_search | driver_start, any_code, facts::in_flatpak,
     "this is a Flatpak: install the org.freedesktop.Platform.GL.nvidia runtime of the host's driver version (flatpak "
     "update), and allow --device=dri"},
    {driver_search | driver_start, any_code, facts::in_snap, "this is a snap: connect its opengl interface"},
    {driver_search | driver_start, any_code, facts::in_apptainer, "this is Apptainer, which needs --nv for a GPU"},
    {at(Moment::driver_search), any_code, facts::gpu_node,
     "# is there, so this host has a GPU but not its driver's library; in a container, run with --gpus all and "
     "NVIDIA_DRIVER_CAPABILITIES=compute,utility"},

    {driver_start | nvml_start, any_code, facts::node_denied_by_mode,
     "this user may not open #: join the group that owns it (often video), or mend its permissions"},
    {driver_start | nvml_start, any_code, facts::node_denied_by_cgroup,
     "the cgroup of this job or container denies #: ask the scheduler for a GPU, or restart the container"},
    {driver_start | nvml_start, any_code, facts::missing_control_node,
     "# is missing: load the kernel module and make its nodes with nvidia-modprobe -u -c=0, or pass them into the "
     "container"},
    {driver_start, any_code, facts::missing_jetson_node,
     "this is a Jetson and # is missing: in a container, run with --runtime nvidia"},
    {driver_start,
     {nv::no_device, nv::invalid_device},
     facts::visible_devices,
     "check that CUDA_VISIBLE_DEVICES=\"#\" names GPUs that nvidia-smi lists, each once"},
    {driver_start,
     {nv::no_device, nv::invalid_device, nv::unknown},
     facts::uses_mig,
     "MIG is in use: name an instance as nvidia-smi -L does, or turn MIG off"},
    {driver_start, unreachable, facts::missing_uvm_node,
     "# is missing: make it with nvidia-modprobe -u -c=0, or pass it into the container"},
    {driver_start,
     {nv::no_device},
     facts::in_container,
     "this is a container, which needs --gpus all or a GPU resource"},
    {driver_start | driver_call, mps_codes, facts::uses_mps, "MPS is set up in #"},
    {driver_start | allocation,
     {nv::out_of_memory},
     facts::address_space_limit,
     "`ulimit -v` is # MiB, and CUDA reserves far more address space than it uses: raise it"},

    {driver_search, any_code, nullptr, "if this host has an NVIDIA GPU, install its driver"},
    {driver_start,
     {nv::out_of_memory},
     nullptr,
     "the driver could not reserve address space, as happens under `ulimit -v`, and under ASan without "
     "ASAN_OPTIONS=protect_shadow_gap=0"},
    {driver_start,
     {nv::not_initialized},
     nullptr,
     "a likely cause is the open kernel module's fault with HMM: reload nvidia_uvm with uvm_disable_hmm=1, or upgrade "
     "the driver"},
    {driver_start | driver_call,
     {nv::device_unavailable, nv::context_in_use},
     nullptr,
     "another process may hold the GPU in exclusive mode; see nvidia-smi"},
    {driver_start,
     {nv::no_device},
     nullptr,
     "check that nvidia-smi lists a GPU; where GPUs appear late in the boot, poll probe_isolated() first, or restart "
     "the program"},
    {driver_start,
     {nv::operating_system},
     nullptr,
     "a sandbox (seccomp, AppArmor, SELinux) may be blocking /dev/nvidia* or /proc"},
    {driver_start,
     {nv::not_found},
     nullptr,
     "under WSL, upgrade the NVIDIA Container Toolkit (1.14.4 or later) or Docker Desktop"},
    {driver_start,
     {nv::system_not_ready},
     nullptr,
     "start nvidia-fabricmanager (from the B100 on, with nvlsm), in the driver's own version, and wait for it; the "
     "driver may remember this failure, so poll probe_isolated() first, or restart the program"},
    {driver_start | driver_call, mps_codes, nullptr,
     "the MPS server turned this process away: read the log of nvidia-cuda-mps-control, run as its user, or stop MPS"},
    {driver_start,
     {nv::unknown},
     nullptr,
     "after a suspend, reload the nvidia_uvm module; otherwise check the permissions of /dev/nvidia*"},
    {driver_call,
     {nv::jit_compiler_not_found},
     nullptr,
     "the driver could not open its PTX JIT, libnvidia-ptxjitcompiler.so.1 or nvptxJitCompiler64.dll: put the copy of "
     "its own release beside it"},
    {driver_start | driver_call,
     {nv::ecc_uncorrectable},
     nullptr,
     "the GPU's memory has an uncorrectable ECC error: see nvidia-smi -q -d ECC, and reset the GPU or reboot"},
    {driver_start | driver_call, {nv::device_not_licensed}, nullptr, "this GPU needs a licence from NVIDIA for CUDA"},
    {nvml_start, any_code, nullptr, "see whether nvidia-smi works"},
};

}  // namespace

std::string hint_for(Moment moment, int code) {
  std::string hint;
  bool is_explained = false;
  for (const HintRule& rule : hint_rules) {
    const bool has_code = rule.codes == any_code || (code != 0 && std::ranges::count(rule.codes, code) > 0);
    if ((rule.moments & at(moment)) == 0 || !has_code || (is_explained && !rule.observed)) continue;
    const facts::Fact fact = rule.observed ? rule.observed() : "";
    if (!fact) continue;
    append_item(hint, "; ", replaced(rule.text, "#", *fact));
    is_explained |= rule.explains;
  }
  return hint;
}

}  // namespace cushim::loader
