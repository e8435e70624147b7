#include "loader/diagnose/nvml.hpp"

#include <algorithm>

#include "loader/common/settings.hpp"
#include "loader/common/versions.hpp"

namespace cushim::loader {
namespace {

constexpr unsigned longest_text = 95, most_gpus = 4096;

}  // namespace

Nvml::Nvml() {
  const std::optional<Candidate> driver = mapped_copy(Library::driver);
  if (settings()[Library::nvml].disabled_by || (driver && driver->binary.simulated)) return;
  const std::string module = kernel_module_release();
  search(Library::nvml, names_with_driver(Library::nvml, module), [&](const std::string& path, Origin origin) {
    const Result<Candidate> file = examine(Library::nvml, path, origin);
    if (!file || (!file->is_mapped() && releases_differ(release_in_name(file->real_path), module))) return false;
    if (file->binary.simulated) return true;
    LoadedFiles files(Library::nvml);
    library_ = files.load(*file).value_or(nullptr);
    files.keep();
    return true;
  });
  if (call("nvmlInit_v2") != success) library_ = nullptr;
}

std::optional<std::string> Nvml::driver_release() const {
  char text[longest_text + 1] = "";
  if (call("nvmlSystemGetDriverVersion", text, longest_text) != success) return std::nullopt;
  return text;
}

std::optional<unsigned> Nvml::device_count() const {
  unsigned count = 0;
  if (call("nvmlDeviceGetCount_v2", &count) != success || count > most_gpus) return std::nullopt;
  return count;
}

std::optional<std::vector<Nvml::Device>> Nvml::devices() const {
  const std::optional<unsigned> count = device_count();
  if (!count) return std::nullopt;
  std::vector<Device> found(*count);
  for (unsigned i = 0; i < *count; ++i) {
    if (call("nvmlDeviceGetHandleByIndex_v2", i, &found[i]) != success) return std::nullopt;
  }
  return found;
}

std::optional<std::string> Nvml::uuid(Device device) const {
  char text[longest_text + 1] = "";
  if (call("nvmlDeviceGetUUID", device, text, longest_text) != success) return std::nullopt;
  return text;
}

std::optional<bool> Nvml::in_mig_mode(Device device) const {
  unsigned current = 0, pending = 0;
  const int status = call("nvmlDeviceGetMigMode", device, &current, &pending);
  if (status != success && status != not_supported) return std::nullopt;
  return current != 0;
}

std::optional<bool> Nvml::fabric_is_up(Device device) const {
  constexpr unsigned char no_fabric = 0, completed = 3;
  struct {
    unsigned char cluster[16];
    int status;
    unsigned clique;
    unsigned char state;
  } fabric{};  // nvmlGpuFabricInfo_t
  if (call("nvmlDeviceGetGpuFabricInfo", device, &fabric) != success || fabric.state == no_fabric) return std::nullopt;
  return fabric.state == completed && fabric.status == success;
}

bool Nvml::has_lost_gpu() const {
  const unsigned count = device_count().value_or(0);
  for (unsigned i = 0; i < count; ++i) {
    Device device = nullptr;
    if (call("nvmlDeviceGetHandleByIndex_v2", i, &device) == gpu_is_lost) return true;
  }
  return false;
}

bool Nvml::awaits_attestation() const {
  struct {
    unsigned environment, enabled, tools_mode;
  } state{};  // nvmlConfComputeSystemState_t
  if (call("nvmlSystemGetConfComputeState", &state) == success && state.enabled == 0) return false;
  unsigned accepts_work = 1;
  return call("nvmlSystemGetConfComputeGpusReadyState", &accepts_work) == success && accepts_work == 0;
}

bool Nvml::lacks_mig_instance(Device device) const {
  if (in_mig_mode(device) != true) return false;
  unsigned slots = 0;
  call("nvmlDeviceGetMaxMigDeviceCount", device, &slots);
  for (unsigned i = 0; i < std::min(slots, most_gpus); ++i) {
    Device instance = nullptr;
    if (call("nvmlDeviceGetMigDeviceHandleByIndex", device, i, &instance) == success) return false;
  }
  return true;
}

bool Nvml::has_ecc_error(Device device) const {
  constexpr int uncorrected = 1, since_driver_load = 0;
  unsigned long long count = 0;
  return call("nvmlDeviceGetTotalEccErrors", device, uncorrected, since_driver_load, &count) == success && count > 0;
}

bool Nvml::is_vgpu(Device device) const {
  constexpr int vgpu_guest = 2;
  int mode = 0;
  return call("nvmlDeviceGetVirtualizationMode", device, &mode) == success && mode == vgpu_guest;
}

bool Nvml::has_licence(Device device) const {
  struct Feature {
    int code;
    unsigned licensed;
    char information[128], product[128];
    unsigned enabled;
    unsigned expiry[4];
  };
  struct {
    int supported;
    unsigned count;
    Feature features[3];
  } licences{};  // nvmlGridLicensableFeatures_t
  return call("nvmlDeviceGetGridLicensableFeatures_v4", device, &licences) == success &&
         std::ranges::any_of(licences.features, [](const Feature& feature) { return feature.licensed != 0; });
}

}  // namespace cushim::loader
