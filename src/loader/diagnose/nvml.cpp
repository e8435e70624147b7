#include "loader/diagnose/nvml.hpp"

#include "loader/common/settings.hpp"
#include "loader/common/versions.hpp"

namespace cushim::loader {
namespace {

constexpr unsigned longest_text = 95, most_gpus = 4096;

}  // namespace

Nvml::Nvml() {
  if (settings()[Library::nvml].disabled_by) return;
  const std::string module = kernel_module_release();
  search(Library::nvml, names_with_driver(Library::nvml, module), [&](const std::string& path, Origin origin) {
    const Result<Candidate> file = examine(Library::nvml, path, origin);
    if (!file || (!file->is_mapped() && releases_differ(release_in_name(file->real_path), module))) return false;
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

std::optional<std::vector<Nvml::Device>> Nvml::devices() const {
  unsigned count = 0;
  if (call("nvmlDeviceGetCount_v2", &count) != success || count > most_gpus) return std::nullopt;
  std::vector<Device> found(count);
  for (unsigned i = 0; i < count; ++i) {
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

}  // namespace cushim::loader
