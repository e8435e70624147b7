#include "loader/search/search.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "loader/search/patterns.hpp"
#include "loader/search/python.hpp"
#include "loader/settings.hpp"
#include "loader/versions.hpp"
#include "platform/child.hpp"
#include "platform/files.hpp"
#include "platform/process.hpp"
#include "platform/system.hpp"

namespace cushim::loader {
namespace {

using platform::is_windows;
using platform::join;
using platform::parent;

constexpr bool on_arm = platform::native_cpu == platform::Cpu::arm64;
constexpr const char* well_known = "a well-known folder";

constexpr const char* linux_layout =
    on_arm ? "lib64 lib targets/sbsa-linux/lib targets/aarch64-linux/lib" : "lib64 lib targets/x86_64-linux/lib";
constexpr const char* windows_layout = "bin/x64 bin/arm64 bin Library/bin/x64 Library/bin/arm64 Library/bin";
constexpr const char* toolkit_layout = is_windows ? windows_layout : linux_layout;
/// cuDNN's installer has a folder for each CUDA.
constexpr const char* per_cuda_layout = is_windows ? "bin/1*/x64 bin/1*/arm64 bin/1*" : "";
constexpr const char* wheel_layout = is_windows ? "bin/x86_64 bin/arm64 bin" : "lib";
constexpr const char* toolkit_homes = "usr/local/cuda usr/local/cuda-* opt/cuda opt/nvidia/hpc_sdk/Linux_*/2*/cuda/1*";
constexpr const char* driver_homes =
    "run/opengl-driver/lib "                                                         // NixOS
    "usr/local/nvidia/lib64 usr/local/nvidia/lib home/kubernetes/bin/nvidia/lib64 "  // GKE
    "usr/lib/aarch64-linux-gnu/tegra usr/lib/aarch64-linux-gnu/nvidia "              // Jetson
    "usr/lib/x86_64-linux-gnu/nvidia/current "                                       // Debian
    ".singularity.d/libs "                                                           // Apptainer
    "var/lib/snapd/lib/gl "                                                          // Snap
    "usr/lib/x86_64-linux-gnu/GL/nvidia-*/lib";                                      // Flatpak

/// The HPC SDK keeps what belongs with cuda/12.5 in math_libs/12.5 and comm_libs/12.5/nccl.
std::vector<std::string> hpc_sdk_neighbours(const std::string& toolkit) {
  const bool versioned = platform::file_name(parent(toolkit)) == "cuda";
  const std::string sdk = versioned ? parent(parent(toolkit)) : parent(toolkit);
  const std::string version = versioned ? "/" + platform::file_name(toolkit) : "";
  if (!platform::exists(join(sdk, "math_libs"))) return {};
  return {join(sdk, "math_libs" + version), join(sdk, cat("comm_libs", version, "/nccl"))};
}

/// Each step returns true once the visitor has stopped the search.
class Search {
 public:
  Search(const Names& names, Visit visit) : names_(names), visit_(visit) {}

  bool folder(const std::string& path, const char* via) const {
    // One look answers for every name in a folder that is not there.
    if (!platform::exists(path)) return false;
    const auto visit = [&](const std::string& file) { return visit_(file, via); };
    return std::any_of(names_.begin(), names_.end(), [&](const auto& name) { return each_match(path, name, visit); });
  }

  bool folders(const std::vector<platform::SearchFolder>& list) const {
    return std::any_of(list.begin(), list.end(), [this](const auto& place) { return folder(place.path, place.via); });
  }

  bool under(const std::string& base, std::string_view patterns, const char* via) const {
    return each_of(base, patterns, [&](const std::string& path) { return folder(path, via); });
  }

  bool process() const {
    return std::any_of(names_.begin(), names_.end(), [this](const std::string& name) {
      const std::optional<std::string> path = platform::mapped_library(name);
      return path && visit_(*path, via_process);
    });
  }

  /// An audit module may answer a name with any file. A child asks, since the OS would load that file unchecked.
  bool audit() const {
    if (!typed_value("LD_AUDIT")) return false;
    for (const std::string& name : names_) {
      if (name.ends_with('*')) continue;
      const auto answer = platform::ask_child([&] { return platform::load_by_name(name); }, std::chrono::seconds(10));
      if (answer.ending != platform::ChildAnswer::Ending::answered || answer.text.empty()) continue;
      const bool redirected = platform::file_name(answer.text) != name || !platform::is_on_startup_path(answer.text);
      if (redirected && visit_(answer.text, "LD_AUDIT")) return true;
    }
    return false;
  }

  bool beside_executable() const {
    const std::string home = parent(platform::executable_path());
    return !home.empty() && folder(home, "the executable's folder");
  }

  bool system() const {
    const std::vector<std::string> cached = platform::cached_library_paths(settings().system_root, names_);
    for (const std::string& path : cached) {
      if (visit_(path, via_ld_cache)) return true;
    }
    // ldconfig lists only the newest of a folder's files that share a soname.
    for (const std::string& path : cached) {
      if (folder(parent(path), via_ld_cache)) return true;
    }
    return folders(platform::system_library_folders(settings().system_root));
  }

  bool toolkit(const std::string& home, const char* via) const {
    if (under(home, toolkit_layout, via)) return true;
    for (const std::string& neighbour : hpc_sdk_neighbours(home)) {
      if (under(neighbour, toolkit_layout, via)) return true;
    }
    return false;
  }

  bool wheels(const std::string& site, const Entry& known, const char* via) const {
    return each_of(join(site, "nvidia"), cat("cu1* ", known.wheel),
                   [&](const std::string& package) { return under(package, wheel_layout, via); });
  }

  bool first_places() const { return process() || folders(settings().search_paths); }

  bool driver_places() const {
    if (is_windows) return system() || under(program_files(), "NVIDIA*/NVSMI", well_known);
    // WSL's driver is the only one that works there, whatever else is installed.
    return folder(system_path("/usr/lib/wsl/lib"), via_wsl) || audit() || beside_executable() ||
           folders(platform::user_library_folders()) || system() || driver_in_toolkits() ||
           under(system_path("/"), driver_homes, well_known) || compat_driver();
  }

  bool toolkit_places(const Entry& known) const {
    // The interpreter's wheels come before the system's, since PyTorch loads them whatever else is mapped.
    return (known.needs_driver && audit()) || beside_executable() || folders(platform::user_library_folders()) ||
           wheels(interpreter_sites(), known) || system() || own_homes(known) || named_toolkits() ||
           wheels(environment_sites(), known) || installed_toolkits();
  }

 private:
  static constexpr const char* toolkit_variables[] = {"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"};

  static std::string program_files() {
    if (!settings().system_root.empty()) return system_path("/Program Files");
    return typed_path("ProgramFiles").value_or("C:\\Program Files");
  }

  bool wheels(const std::vector<platform::SearchFolder>& sites, const Entry& known) const {
    return std::any_of(sites.begin(), sites.end(),
                       [&](const auto& site) { return wheels(site.path, known, site.via); });
  }

  bool own_homes(const Entry& known) const {
    for (const std::string& variable : split(known.home_variables, " ")) {
      const std::optional<std::string> home = typed_path(variable.c_str());
      const char* via = variable.c_str();
      if (home && (under(*home, toolkit_layout, via) || under(*home, per_cuda_layout, via) || folder(*home, via)))
        return true;
    }
    return false;
  }

  bool named_toolkits() const {
    for (const char* variable : toolkit_variables) {
      const std::optional<std::string> home = typed_path(variable);
      if (home && toolkit(*home, variable)) return true;
    }
    const std::optional<std::string> sdk = typed_path("NVHPC_ROOT");
    return sdk && toolkit(join(*sdk, "cuda"), "NVHPC_ROOT");
  }

  bool driver_in_toolkits() const {
    return std::any_of(std::begin(toolkit_variables), std::end(toolkit_variables), [this](const char* variable) {
      const std::optional<std::string> home = typed_path(variable);
      return home && under(*home, "lib64 lib", variable);
    });
  }

  bool installed_toolkits() const {
    const auto in_toolkit = [this](const std::string& home) { return toolkit(home, well_known); };
    if (!is_windows) return each_of(system_path("/"), toolkit_homes, in_toolkit);
    const auto in_cudnn = [this](const std::string& home) { return under(home, per_cuda_layout, well_known); };
    return each_match(program_files(), "NVIDIA GPU Computing Toolkit/CUDA/v*", in_toolkit) ||
           each_match(program_files(), "NVIDIA/CUDNN/v*", in_cudnn);
  }

  // An image may carry it onto a host that has no GPU at all.
  bool compat_driver() const {
    const std::string home = system_path("/usr/local/cuda/compat");
    return platform::exists(home) && !kernel_module_release().empty() && folder(home, well_known);
  }

  const Names& names_;
  Visit visit_;
};

}  // namespace

bool search_driver_places(Library library, const Names& names, Visit visit) {
  if (const auto& path = settings()[library].path) return search_only(*path, names, visit);
  const Search steps(names, visit);
  return steps.first_places() || steps.driver_places();
}

bool search_toolkit_places(Library library, const Names& names, Visit visit) {
  if (const auto& path = settings()[library].path) return search_only(*path, names, visit);
  const Search steps(names, visit);
  return steps.first_places() || steps.toolkit_places(entry(library));
}

bool search_named_folders(Library library, const Names& names, Visit visit) {
  if (const auto& path = settings()[library].path) return search_only(*path, names, visit);
  const Search steps(names, visit);
  return steps.folders(settings().search_paths) ||
         (!is_windows && steps.folders(platform::user_library_folders()));  // no driver comes from PATH
}

bool search_only(const platform::SearchFolder& place, const Names& names, Visit visit) {
  if (platform::status(place.path).kind != platform::FileKind::folder) return visit(place.path, place.via);
  const Search steps(names, visit);
  return steps.folder(place.path, place.via) || steps.toolkit(place.path, place.via);
}

bool search_beside(Library library, const std::string& neighbour, const Names& names, Visit visit) {
  constexpr const char* via = "the library that uses it";
  const Search steps(names, visit);
  // A link may gather one file of a set into a folder such as /usr/lib, and leave the rest at home.
  if (steps.folder(parent(neighbour), via) || steps.folder(parent(platform::real_path(neighbour)), via)) return true;
  const std::string site = site_of_wheel_file(neighbour);
  return !site.empty() && steps.wheels(site, entry(library), via);
}

bool search_system(const Names& names, Visit visit) { return Search(names, visit).system(); }

bool is_system_folder(const std::string& folder) {
  for (const std::string& root : {settings().system_root, std::string()}) {
    for (const platform::SearchFolder& system : platform::system_library_folders(root)) {
      if (platform::real_path(system.path) == platform::real_path(folder)) return true;
    }
  }
  return false;
}

}  // namespace cushim::loader
