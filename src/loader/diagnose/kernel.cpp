#include "loader/diagnose/kernel.hpp"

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

}  // namespace

std::vector<Gpu> gpus() {
  std::vector<Gpu> found;
  for (const std::string& address : platform::list_folder(proc_path("gpus"))) {
    const std::string text = read_text(proc_path(cat("gpus/", address, "/information")));
    found.push_back({.uuid = field_of(text, "GPU UUID"),
                     .minor = field_of(text, "Device Minor"),
                     .excluded = field_of(text, "GPU Excluded") == "Yes"});
  }
  return found;
}

bool would_show_mig_instances(const Gpu& gpu) { return platform::exists(proc_path("capabilities/gpu" + gpu.minor)); }

bool has_mig_instances() {
  return each_match(proc_path("capabilities"), "gpu*/mig/gi*", [](const std::string&) { return true; });
}

bool has_nvswitches() { return !platform::list_folder(system_path("/proc/driver/nvidia-nvswitch/devices")).empty(); }

bool makes_device_nodes() { return field_of(read_text(proc_path("params")), "ModifyDeviceFiles") != "0"; }

}  // namespace cushim::loader::kernel
