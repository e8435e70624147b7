#include "loader/search/search.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "loader/common/settings.hpp"
#include "loader/common/versions.hpp"
#include "loader/search/patterns.hpp"
#include "loader/search/python.hpp"
#include "platform/child.hpp"
#include "platform/files.hpp"
#include "platform/process.hpp"
#include "platform/system.hpp"

namespace cushim::loader {
namespace {

using platform::is_windows;
using platform::join;
using platform::parent;
using Patterns = Words;

constexpr Origin well_known{Step::well_known, "a well-known folder"};

// Where each kind of installation keeps its libraries, beneath its home.
constexpr const char* x86_layout[] = {"lib64", "lib", "targets/x86_64-linux/lib"};
constexpr const char* arm_layout[] = {"lib64", "lib", "targets/sbsa-linux/lib", "targets/aarch64-linux/lib"};
constexpr const char* windows_layout[] = {"bin/x64",         "bin/arm64",         "bin",
                                          "Library/bin/x64", "Library/bin/arm64", "Library/bin"};
constexpr Patterns linux_layout = platform::native_cpu == platform::Cpu::arm64 ? Patterns(arm_layout) : x86_layout;
constexpr Patterns toolkit_layout = is_windows ? windows_layout : linux_layout;
constexpr const char* cudnn_installer_layout[] = {"bin/1*/x64", "bin/1*/arm64", "bin/1*"};  // one for each CUDA
constexpr const char* windows_wheel_layout[] = {"bin/x86_64", "bin/arm64", "bin"};

constexpr const char* toolkit_variables[] = {"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"};
constexpr const char* toolkit_homes[] = {"usr/local/cuda", "usr/local/cuda-*", "opt/cuda",
                                         "opt/nvidia/hpc_sdk/Linux_*/2*/cuda/1*"};
constexpr const char* driver_folders[] = {
    "run/opengl-driver/lib",                     // NixOS
    "usr/local/nvidia/lib64",                    // GKE
    "usr/local/nvidia/lib",                      //
    "home/kubernetes/bin/nvidia/lib64",          //
    "usr/lib/aarch64-linux-gnu/tegra",           // Jetson
    "usr/lib/aarch64-linux-gnu/nvidia",          //
    "usr/lib/x86_64-linux-gnu/nvidia/current",   // Debian
    ".singularity.d/libs",                       // Apptainer
    "var/lib/snapd/lib/gl",                      // Snap
    "usr/lib/x86_64-linux-gnu/GL/nvidia-*/lib",  // Flatpak
};

/// The HPC SDK keeps what belongs with cuda/12.5 in math_libs/12.5 and comm_libs/12.5/nccl.
std::vector<std::string> hpc_sdk_neighbours(const std::string& toolkit) {
  const bool versioned = platform::file_name(parent(toolkit)) == "cuda";
  const std::string sdk = versioned ? parent(parent(toolkit)) : parent(toolkit);
  const std::string version = versioned ? "/" + platform::file_name(toolkit) : "";
  if (!platform::exists(join(sdk, "math_libs"))) return {};
  return {join(sdk, "math_libs" + version), join(sdk, cat("comm_libs", version, "/nccl"))};
}

std::string program_files() {
  if (!settings().system_root.empty()) return system_path("/Program Files");
  return typed_path("ProgramFiles").value_or("C:\\Program Files");
}

/// Visits the folder that each of the variables names, if it is set.
bool each_home(Words variables, Visit visit) {
  for (const char* variable : variables) {
    const std::optional<std::string> home = typed_path(variable);
    if (home && visit(*home, {Step::home_variable, variable})) return true;
  }
  return false;
}

/// Each function returns true once the visitor has stopped the search.
class Search {
 public:
  Search(const Names& names, Visit visit) : names_(names), visit_(visit) {}

  /// For what comes with the driver.
  bool driver_order() const {
    if (process() || search_paths()) return true;
    if (is_windows) return system() || under(program_files(), "NVIDIA*/NVSMI", well_known);
    // WSL's driver is the only one that works there, whatever else is installed.
    return folder(system_path("/usr/lib/wsl/lib"), {Step::wsl, "WSL"}) || audit() || beside_executable() ||
           library_path() || system() || driver_in_toolkits() || under(system_path("/"), driver_folders, well_known) ||
           compat_driver();
  }

  /// For what comes with a toolkit.
  bool toolkit_order(const Entry& known) const {
    // The interpreter's wheels come before the system's, since PyTorch loads them whatever else is mapped.
    return process() || search_paths() || (known.needs_driver && audit()) || beside_plugin() || beside_executable() ||
           library_path() || wheels(bundle_sites(), known) || wheels(interpreter_sites(), known) || system() ||
           own_homes(known) || named_toolkits() || wheels(environment_sites(), known) || installed_toolkits();
  }

  bool folder(const std::string& path, Origin origin) const {
    // One look answers for every name in a folder that is not there.
    if (!platform::exists(path)) return false;
    const auto visit = [&](const std::string& file) { return visit_(file, origin); };
    return std::ranges::any_of(names_, [&](const std::string& name) { return each_match(path, name, visit); });
  }

  bool search_paths() const { return folders(settings().search_paths, Step::setting); }
  bool library_path() const { return folders(platform::user_library_folders(), Step::library_path); }

  bool system() const {
    constexpr Origin ld_cache{Step::ld_cache, "ld.so.cache"};
    const std::vector<std::string> cached = platform::cached_library_paths(settings().system_root, names_);
    for (const std::string& path : cached) {
      if (visit_(path, ld_cache)) return true;
    }
    // ldconfig lists only the newest of a folder's files that share a soname.
    for (const std::string& path : cached) {
      if (folder(parent(path), ld_cache)) return true;
    }
    return folders(platform::system_library_folders(settings().system_root), Step::system);
  }

  bool toolkit(const std::string& home, Origin origin) const {
    if (under(home, toolkit_layout, origin)) return true;
    for (const std::string& neighbour : hpc_sdk_neighbours(home)) {
      if (under(neighbour, toolkit_layout, origin)) return true;
    }
    return false;
  }

  /// From CUDA 13 on, most wheels share one folder. PyTorch's wheels for Windows carry their own copies.
  bool wheels(const std::string& site, const Entry& known, Origin origin) const {
    const auto in_package = [&](const std::string& package) {
      return is_windows ? under(package, windows_wheel_layout, origin) : under(package, "lib", origin);
    };
    return each_match(site, "nvidia/cu1*", in_package) || in_package(join(site, cat("nvidia/", known.wheel))) ||
           folder(join(site, "torch/lib"), origin);
  }

 private:
  bool folders(const std::vector<platform::SearchFolder>& list, Step step) const {
    return std::ranges::any_of(list, [&](const auto& place) { return folder(place.path, {step, place.via}); });
  }

  bool under(const std::string& base, const char* pattern, Origin origin) const {
    return each_match(base, pattern, [&](const std::string& path) { return folder(path, origin); });
  }

  bool under(const std::string& base, Patterns patterns, Origin origin) const {
    return std::ranges::any_of(patterns, [&](const char* pattern) { return under(base, pattern, origin); });
  }

  bool process() const {
    for (const std::string& name : names_) {
      const std::optional<std::string> path = platform::mapped_library(name);
      if (path && visit_(*path, in_process)) return true;
    }
    return false;
  }

  /// An audit module may answer a name with any file. A child asks, since the OS would load that file unchecked.
  bool audit() const {
    if (!platform::typed_value("LD_AUDIT")) return false;
    for (const std::string& name : names_) {
      if (name.ends_with('*')) continue;
      const auto answer = platform::ask_child([&] { return platform::load_by_name(name); }, std::chrono::seconds(10));
      if (answer.ending != platform::ChildAnswer::Ending::answered || answer.text.empty()) continue;
      const bool redirected = platform::file_name(answer.text) != name || !platform::is_on_startup_path(answer.text);
      if (redirected && visit_(answer.text, {Step::audit, "LD_AUDIT"})) return true;
    }
    return false;
  }

  bool beside_executable() const {
    const std::string home = parent(platform::executable_path());
    return !home.empty() && folder(home, {Step::neighbour, "the executable's folder"});
  }

  /// Windows looks beside a DLL for what that links. Elsewhere a plug-in has a run path for this.
  bool beside_plugin() const {
    if (!is_windows || platform::own_binary_path() == platform::executable_path()) return false;
    return folder(parent(platform::own_binary_path()), {Step::neighbour, "the plug-in's folder"});
  }

  bool wheels(const std::vector<platform::SearchFolder>& sites, const Entry& known) const {
    return std::ranges::any_of(sites,
                               [&](const auto& site) { return wheels(site.path, known, {Step::python, site.via}); });
  }

  bool own_homes(const Entry& known) const {
    return each_home(known.home_variables, [this](const std::string& home, Origin origin) {
      return under(home, toolkit_layout, origin) || (is_windows && under(home, cudnn_installer_layout, origin)) ||
             folder(home, origin);
    });
  }

  bool named_toolkits() const {
    const auto in_toolkit = [this](const std::string& home, Origin origin) { return toolkit(home, origin); };
    if (each_home(toolkit_variables, in_toolkit)) return true;
    const std::optional<std::string> sdk = typed_path("NVHPC_ROOT");
    return sdk && toolkit(join(*sdk, "cuda"), {Step::home_variable, "NVHPC_ROOT"});
  }

  bool driver_in_toolkits() const {
    return each_home(toolkit_variables, [this](const std::string& home, Origin origin) {
      return under(home, "lib64", origin) || under(home, "lib", origin);
    });
  }

  bool installed_toolkits() const {
    const auto in_toolkit = [this](const std::string& home) { return toolkit(home, well_known); };
    const auto in_homes = [&](const char* homes) { return each_match(system_path("/"), homes, in_toolkit); };
    if (!is_windows) return std::ranges::any_of(toolkit_homes, in_homes);
    const auto in_cudnn = [this](const std::string& home) { return under(home, cudnn_installer_layout, well_known); };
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

bool search(Library library, const Names& names, Visit visit) {
  if (const auto& named = settings()[library].path) {
    return search_only(named->path, {Step::setting, named->via}, names, visit);
  }
  const Search steps(names, visit);
  return entry(library).comes_with_driver ? steps.driver_order() : steps.toolkit_order(entry(library));
}

bool search_named_folders(Library library, const Names& names, Visit visit) {
  if (settings()[library].path) return search(library, names, visit);
  const Search steps(names, visit);
  return steps.search_paths() || (!is_windows && steps.library_path());  // no driver comes from PATH
}

bool search_only(const std::string& place, Origin origin, const Names& names, Visit visit) {
  if (platform::status(place).kind != platform::FileKind::folder) return visit(place, origin);
  const Search steps(names, visit);
  return steps.folder(place, origin) || steps.toolkit(place, origin);
}

bool search_beside(Library library, const std::string& neighbour, const Names& names, Visit visit) {
  const Search steps(names, visit);
  if (steps.folder(parent(neighbour), beside_its_user)) return true;
  // A link may gather one file of a set into a folder such as /usr/lib, and leave the rest at home.
  if (steps.folder(parent(platform::real_path(neighbour)), beside_its_user)) return true;
  const std::string site = site_of_wheel_file(neighbour);
  return !site.empty() && steps.wheels(site, entry(library), beside_its_user);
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

std::string way_to_avoid(const std::string& path, Origin origin) {
  const std::string folder = parent(path);
  if (is_system_folder(folder)) return "remove " + platform::real_path(path);
  switch (origin.step) {
    case Step::ld_cache: return cat("take ", folder, " out of ld.so.conf, and run ldconfig");
    case Step::setting:
    case Step::library_path:
    case Step::home_variable: return cat("take ", folder, " out of ", origin.name);
    default: return cat("take ", folder, " out of the library path");
  }
}

bool SeenFiles::add(const std::string& path) {
  const auto identity = [](const std::string& of) {
    return cat(platform::real_path(of), "\n", platform::real_path(parent(of)));
  };
  if (first_path_.empty()) {
    first_path_ = path;  // usually the only one, so its identity is not worked out yet
    return true;
  }
  if (identities_.empty()) identities_.push_back(identity(first_path_));
  identities_.push_back(identity(path));
  return std::ranges::count(identities_, identities_.back()) == 1;
}

}  // namespace cushim::loader
