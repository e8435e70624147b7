#include "loader/diagnose/kernel.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/text.hpp"
#include "loader/common/settings.hpp"
#include "loader/search/patterns.hpp"
#include "platform/files.hpp"

namespace cushim::loader::kernel {
namespace {

std::string proc_path(std::string_view name) { return system_path(cat("/proc/driver/nvidia/", name)); }

std::string read_text(const std::string& path) { return platform::read_file(path, 4096).value_or(""); }

/// The value of a line such as "Device Minor: 0".
std::string field_of(const std::string& text, std::string_view name) {
  for (const std::string& line : split(text, "\n")) {
    if (line.starts_with(cat(name, ":"))) return cat(tidy(std::string_view(line).substr(name.size() + 1)));
  }
  return {};
}

std::string pci_path(std::string_view name) { return system_path(cat("/sys/bus/pci/devices/", name)); }

/// 0 where there is no such file.
unsigned long pci_number(const std::string& address, const char* file) {
  return std::strtoul(read_text(pci_path(cat(address, "/", file))).c_str(), nullptr, 16);
}

/// From the B100 on, the switches are managed over InfiniBand, and /proc does not list them.
bool has_unlisted_switches(const Gpu& gpu) {
  constexpr unsigned long first_gb20x = 0x2b80, last_gb20x = 0x2fff;  // the chips without NVLink
  if (generation_at(gpu.address) == Generation::blackwell_or_newer) {
    const unsigned long device = pci_number(gpu.address, "device");
    return device < first_gb20x || device > last_gb20x;
  }
  // A container may hide /sys.
  return contains(gpu.model, "B100") || contains(gpu.model, "B200") || contains(gpu.model, "B300");
}

}  // namespace

std::vector<Gpu> gpus() {
  std::vector<Gpu> found;
  for (const std::string& address : platform::list_folder(proc_path("gpus"))) {
    const std::string text = read_text(proc_path(cat("gpus/", address, "/information")));
    found.push_back({.address = address,
                     .model = field_of(text, "Model"),
                     .uuid = field_of(text, "GPU UUID"),
                     .minor = field_of(text, "Device Minor"),
                     .excluded = field_of(text, "GPU Excluded") == "Yes"});
  }
  return found;
}

std::vector<std::string> pci_addresses() {
  constexpr unsigned long nvidia = 0x10de, display_controller = 0x03;
  std::vector<std::string> addresses = platform::list_folder(pci_path(""));
  std::erase_if(addresses, [](const std::string& address) {
    return pci_number(address, "vendor") != nvidia || pci_number(address, "class") >> 16 != display_controller;
  });
  std::ranges::sort(addresses);
  return addresses;
}

Generation generation_at(const std::string& address) {
  constexpr unsigned long first_maxwell = 0x1340, first_turing = 0x1e00, first_blackwell = 0x2900;
  const unsigned long device = pci_number(address, "device");
  if (device >= first_blackwell) return Generation::blackwell_or_newer;
  if (device >= first_turing) return Generation::turing_to_hopper;
  if (device >= first_maxwell) return Generation::maxwell_to_volta;
  return device != 0 ? Generation::kepler_or_older : Generation::unknown;
}

bool is_off_the_bus(const std::string& address) {
  std::array<char, 16> header{};  // more than the ids, which a healthy virtual function gives as ones too
  const platform::File config(pci_path(address + "/config"));
  if (config) config.read(0, header);
  return std::ranges::count(header, '\xff') == std::ssize(header);
}

Module loaded_module() {
  const std::string version = read_text(proc_path("version"));
  if (contains(version, "Open Kernel Module")) return Module::open;
  return contains(version, "Kernel Module") ? Module::proprietary : Module::none;
}

bool would_show_mig_instances(const Gpu& gpu) { return platform::exists(proc_path("capabilities/gpu" + gpu.minor)); }

bool has_mig_instances() {
  return each_match(proc_path("capabilities"), "gpu*/mig/gi*", [](const std::string&) { return true; });
}

bool may_have_fabric() {
  return !platform::list_folder(system_path("/proc/driver/nvidia-nvswitch/devices")).empty() ||
         std::ranges::any_of(gpus(), has_unlisted_switches);
}

bool is_confidential_vm() {
  return platform::exists(system_path("/dev/tdx_guest")) || platform::exists(system_path("/dev/sev-guest"));
}

bool makes_device_nodes() { return field_of(read_text(proc_path("params")), "ModifyDeviceFiles") != "0"; }

}  // namespace cushim::loader::kernel
