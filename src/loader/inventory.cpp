#include "loader/inventory.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "loader/common/settings.hpp"
#include "loader/common/versions.hpp"
#include "loader/diagnose/facts.hpp"
#include "loader/diagnose/kernel.hpp"
#include "loader/diagnose/nvml.hpp"
#include "platform/host.hpp"

namespace cushim::loader {
namespace {

using platform::NodeAccess;

bool is_well_formed(std::string_view uuid) {
  return uuid.starts_with("GPU-") && uuid.size() > 4 &&
         uuid.find_first_not_of("0123456789abcdefABCDEF-", 4) == std::string_view::npos;
}

/// The index that one entry of CUDA_VISIBLE_DEVICES names, or the number of GPUs if it names none.
std::optional<std::size_t> index_named(std::string_view entry, const std::vector<std::string>& uuids) {
  if (entry.starts_with("GPU-")) {
    const auto digits = [](std::string_view uuid) {
      std::string text = lowercase(uuid);
      std::erase(text, '-');
      return text;
    };
    const auto fits = [&](const std::string& uuid) { return digits(uuid).starts_with(digits(entry)); };
    const bool comparable = is_well_formed(entry) && std::ranges::all_of(uuids, is_well_formed);
    if (!comparable || std::ranges::count_if(uuids, fits) > 1) return std::nullopt;
    return static_cast<std::size_t>(std::ranges::find_if(uuids, fits) - uuids.begin());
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

std::optional<Inventory> inventory_from_kernel() {
  Inventory found{kernel_module_release(), {}};
  const std::vector<kernel::Gpu> gpus = kernel::gpus();
  if (found.release.empty() || gpus.empty()) return std::nullopt;
  if (kernel::has_mig_instances() || kernel::may_have_fabric() || kernel::is_confidential_vm()) return std::nullopt;
  for (const kernel::Gpu& gpu : gpus) {
    const bool needs_open_module = kernel::generation_at(gpu.address) == kernel::Generation::blackwell_or_newer;
    if (needs_open_module && kernel::loaded_module() != kernel::Module::open) return std::nullopt;
    if (!parse_number(gpu.minor)) return std::nullopt;
    const NodeAccess access = platform::node_access(system_path("/dev/nvidia" + gpu.minor));
    const bool stays_missing =
        access == NodeAccess::missing && (!kernel::makes_device_nodes() || facts::in_container());
    if (gpu.excluded || stays_missing || access == NodeAccess::denied_by_cgroup) continue;
    if (access != NodeAccess::granted || !kernel::would_show_mig_instances(gpu)) return std::nullopt;
    found.uuids.push_back(gpu.uuid);
  }
  return found;
}

std::optional<Inventory> inventory_from_nvml() {
  const Nvml nvml;
  const std::optional<std::vector<Nvml::Device>> devices = nvml.devices();
  const std::optional<std::string> release = nvml.driver_release();
  if (!devices || !release || nvml.awaits_attestation()) return std::nullopt;
  const bool may_have_fabric = kernel::may_have_fabric();
  Inventory found{*release, {}};
  for (const Nvml::Device device : *devices) {
    const bool is_ready = nvml.fabric_is_up(device).value_or(!may_have_fabric);
    const std::optional<std::string> uuid = nvml.uuid(device);
    if (nvml.in_mig_mode(device) != false || !is_ready || !uuid) return std::nullopt;
    found.uuids.push_back(*uuid);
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
    if (std::ranges::count(listed, *index) > 0) return 0;
    listed.push_back(*index);
    start = end + 1;
  }
  return static_cast<int>(listed.size());
}

}  // namespace cushim::loader
