#include "loader/verdicts/inventory.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "loader/checks/selection.hpp"
#include "loader/rules/host_facts.hpp"
#include "loader/search/patterns.hpp"
#include "loader/settings.hpp"
#include "loader/versions.hpp"
#include "platform/host.hpp"

namespace cushim::loader {
namespace {

using platform::NodeAccess;

std::string proc_path(std::string_view name) { return system_path(cat("/proc/driver/nvidia/", name)); }

/// The value of a line such as "Device Minor: 0".
std::string field_of(const std::string& text, std::string_view name) {
  for (const std::string& line : split(text, "\n")) {
    if (line.starts_with(cat(name, ":"))) return cat(tidy(std::string_view(line).substr(name.size() + 1)));
  }
  return {};
}

/// A missing node is otherwise one that the driver would make.
bool nodes_are_final() {
  const std::string parameters = platform::read_file(proc_path("params"), 4096).value_or("");
  return field_of(parameters, "ModifyDeviceFiles") == "0" || facts::in_container();
}

bool is_well_formed(std::string_view uuid) {
  return uuid.starts_with("GPU-") && uuid.size() > 4 &&
         uuid.find_first_not_of("0123456789abcdefABCDEF-", 4) == std::string_view::npos;
}

/// NVML, started for as long as this lives.
class Nvml {
 public:
  using Device = void*;
  static constexpr int not_supported = 3, missing = 13;

  Nvml() {
    if (settings()[Library::nvml].disabled_by) return;
    const Result<Plan> plan = find_plan(nvml_rules, Library::nvml, {.module = kernel_module_release()});
    if (!plan) return;
    LoadedFiles files(Library::nvml);
    library_ = files.load(plan->file).value_or(nullptr);
    files.keep();
    if (call("nvmlInit_v2") != 0) library_ = nullptr;
  }
  Nvml(const Nvml&) = delete;
  Nvml& operator=(const Nvml&) = delete;
  ~Nvml() { call("nvmlShutdown"); }

  template <class... Arguments>
  int call(const char* name, Arguments... arguments) const {
    const auto function = library_ ? function_in<int(Arguments...)>(library_, name) : nullptr;
    return function ? function(arguments...) : missing;
  }

  std::optional<std::vector<Device>> devices() const {
    constexpr unsigned most = 4096;
    unsigned count = 0;
    if (call("nvmlDeviceGetCount_v2", &count) != 0 || count > most) return std::nullopt;
    std::vector<Device> found(count);
    for (unsigned i = 0; i < count; ++i) {
      if (call("nvmlDeviceGetHandleByIndex_v2", i, &found[i]) != 0) return std::nullopt;
    }
    return found;
  }

  std::optional<bool> in_mig_mode(Device device) const {
    unsigned current = 0, pending = 0;
    const int status = call("nvmlDeviceGetMigMode", device, &current, &pending);
    if (status != 0 && status != not_supported) return std::nullopt;
    return current != 0;
  }

  /// Behind an NVSwitch, cuInit fails until the fabric manager has set the GPU up.
  bool waits_for_fabric(Device device) const {
    struct {
      unsigned char cluster[16];
      int status;
      unsigned clique;
      unsigned char state;
    } fabric{};
    constexpr unsigned char no_fabric = 0, completed = 3;
    if (call("nvmlDeviceGetGpuFabricInfo", device, &fabric) != 0) fabric = {};
    if (fabric.state == no_fabric) return has_switches();
    return fabric.state != completed || fabric.status != 0;
  }

  static bool has_switches() {
    return !platform::list_folder(system_path("/proc/driver/nvidia-nvswitch/devices")).empty();
  }

 private:
  platform::LibraryHandle library_ = nullptr;
};

/// The index that one entry of CUDA_VISIBLE_DEVICES names, or the number of GPUs if it names none.
std::optional<std::size_t> index_named(std::string_view entry, const std::vector<std::string>& uuids) {
  if (entry.starts_with("GPU-")) {
    const auto digits = [](std::string_view uuid) {
      std::string text = lowercase(uuid);
      std::erase(text, '-');
      return text;
    };
    const auto fits = [&](const std::string& uuid) { return digits(uuid).starts_with(digits(entry)); };
    const bool comparable = is_well_formed(entry) && std::all_of(uuids.begin(), uuids.end(), is_well_formed);
    if (!comparable || std::count_if(uuids.begin(), uuids.end(), fits) > 1) return std::nullopt;
    return static_cast<std::size_t>(std::find_if(uuids.begin(), uuids.end(), fits) - uuids.begin());
  }
  entry.remove_prefix(std::min(entry.find_first_not_of(' '), entry.size()));
  entry = entry.substr(0, entry.find_last_not_of(' ') + 1);
  const std::optional<std::uint64_t> number = parse_number(entry);
  if (number && entry == cat(*number) && *number < 10000) return std::min<std::size_t>(*number, uuids.size());
  // The driver reads numbers as strtol does, and has more spellings than are worth copying here.
  const bool names_nothing = entry == "-1" || entry.find_first_of("0123456789") == std::string_view::npos;
  return names_nothing ? std::optional(uuids.size()) : std::nullopt;
}

}  // namespace

bool has_mig_instances() {
  return each_match(proc_path("capabilities"), "gpu*/mig/gi*", [](const std::string&) { return true; });
}

bool nvml_sees_mig_mode() {
  const Nvml nvml;
  const std::vector<Nvml::Device> devices = nvml.devices().value_or(std::vector<Nvml::Device>{});
  return std::any_of(devices.begin(), devices.end(), [&](auto device) { return nvml.in_mig_mode(device) == true; });
}

std::optional<Inventory> inventory_from_kernel() {
  Inventory found{kernel_module_release(), {}};
  const std::vector<std::string> gpus = platform::list_folder(proc_path("gpus"));
  if (found.release.empty() || gpus.empty() || has_mig_instances() || Nvml::has_switches()) return std::nullopt;
  for (const std::string& gpu : gpus) {
    const std::string text = platform::read_file(proc_path(cat("gpus/", gpu, "/information")), 4096).value_or("");
    const std::string minor = field_of(text, "Device Minor");
    if (!parse_number(minor)) return std::nullopt;
    const NodeAccess access = platform::node_access(system_path("/dev/nvidia" + minor));
    const bool withheld =
        access == NodeAccess::denied_by_cgroup || (access == NodeAccess::missing && nodes_are_final());
    if (withheld || field_of(text, "GPU Excluded") == "Yes") continue;
    // A container may hide the folder in which MIG instances would show.
    if (access != NodeAccess::granted || !platform::exists(proc_path("capabilities/gpu" + minor))) return std::nullopt;
    found.uuids.push_back(field_of(text, "GPU UUID"));
  }
  return found;
}

std::optional<Inventory> inventory_from_nvml() {
  const Nvml nvml;
  const std::optional<std::vector<Nvml::Device>> devices = nvml.devices();
  char text[96] = "";
  constexpr unsigned room = sizeof text - 1;
  if (!devices || nvml.call("nvmlSystemGetDriverVersion", text, room) != 0) return std::nullopt;
  Inventory found{text, {}};
  for (Nvml::Device device : *devices) {
    if (nvml.in_mig_mode(device) != false || nvml.waits_for_fabric(device)) return std::nullopt;
    if (nvml.call("nvmlDeviceGetUUID", device, text, room) != 0) return std::nullopt;
    found.uuids.emplace_back(text);
  }
  return found;
}

// The first entry that names no GPU ends the list, and one that is repeated fails cuInit.
std::optional<int> count_visible(const std::string& value, const std::vector<std::string>& uuids) {
  if (contains(value, "MIG-")) return std::nullopt;
  std::vector<std::size_t> listed;
  for (std::size_t start = 0; start < value.size();) {
    const std::size_t end = std::min(value.find(',', start), value.size());
    const std::string_view entry = std::string_view(value).substr(start, end - start);
    const std::optional<std::size_t> index = index_named(entry, uuids);
    if (!index) return std::nullopt;
    if (*index == uuids.size()) break;
    if (entry.starts_with("GPU-") != value.starts_with("GPU-")) return std::nullopt;  // only the driver knows its order
    if (std::count(listed.begin(), listed.end(), *index) > 0) return 0;
    listed.push_back(*index);
    start = end + 1;
  }
  return static_cast<int>(listed.size());
}

}  // namespace cushim::loader
