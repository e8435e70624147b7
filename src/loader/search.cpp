#include "loader/search.hpp"

#include <algorithm>

#include "loader/diagnosis.hpp"
#include "loader/settings.hpp"
#include "platform/files.hpp"
#include "platform/process.hpp"
#include "platform/system.hpp"
#include "platform/text.hpp"

namespace cushim::loader {
namespace {

using platform::is_windows;
using platform::join;

constexpr bool on_arm = platform::native_cpu == platform::Cpu::arm64;
constexpr const char* well_known = "a well-known folder";

// In these lists of folders, a name that ends in "*" stands for all that start so, the highest version first.
constexpr const char* toolkit_layout = is_windows ? "bin/x64 bin Library/bin/x64 Library/bin"
                                       : on_arm   ? "lib64 lib targets/sbsa-linux/lib targets/aarch64-linux/lib"
                                                  : "lib64 lib targets/x86_64-linux/lib";
constexpr const char* python_layout = is_windows ? "Lib/site-packages" : "lib/python3*/site-packages";
constexpr const char* wheel_layout = is_windows ? "bin/x86_64 bin" : "lib";
constexpr const char* toolkit_homes = "usr/local/cuda usr/local/cuda-* opt/cuda";
constexpr const char* driver_homes =
    "run/opengl-driver/lib "                                                         // NixOS
    "usr/local/nvidia/lib64 usr/local/nvidia/lib home/kubernetes/bin/nvidia/lib64 "  // GKE
    "usr/lib/aarch64-linux-gnu/tegra usr/lib/aarch64-linux-gnu/nvidia "              // Jetson
    "usr/lib/x86_64-linux-gnu/nvidia/current";                                       // Debian

using FolderStep = detail::FunctionRef<bool(const std::string&)>;

/// Calls `step` on each folder that `pattern` names under `base`, until it returns true.
bool each_match(const std::string& base, std::string_view pattern, FolderStep step) {
  const std::size_t star = pattern.find('*');
  if (star == std::string_view::npos) return step(pattern.empty() ? base : join(base, pattern));
  const std::string stem = join(base, pattern.substr(0, star + 1));
  const std::string above = platform::parent(stem), start = platform::file_name(stem);
  std::vector<std::string> names = platform::list_folder(above, start.substr(0, start.size() - 1));
  while (!names.empty()) {
    const auto newest = std::max_element(names.begin(), names.end(), [](const std::string& a, const std::string& b) {
      const Version of_a = last_version_in(a), of_b = last_version_in(b);
      return of_a == of_b ? a > b : of_a < of_b;  // a tie goes by name, since a listing has no order
    });
    if (each_match(join(above, *newest), pattern.substr(star + 1), step)) return true;
    names.erase(newest);
  }
  return false;
}

bool each_folder(const std::string& base, std::string_view patterns, FolderStep step) {
  for (const std::string& pattern : split(patterns, " ")) {
    if (each_match(base, pattern, step)) return true;
  }
  return false;
}

/// Each step returns true once the visitor has stopped the search.
class Search {
 public:
  Search(const std::vector<std::string>& names, Visit visit) : names_(names), visit_(visit) {}

  bool folder(const std::string& path, const char* via) const {
    // One look answers for every name in a folder that is not there.
    if (!platform::exists(path)) return false;
    return std::any_of(names_.begin(), names_.end(), [&](const auto& name) { return visit_(join(path, name), via); });
  }

  bool folders(const std::vector<platform::SearchFolder>& list) const {
    return std::any_of(list.begin(), list.end(), [this](const auto& place) { return folder(place.path, place.via); });
  }

  bool under(const std::string& base, std::string_view patterns, const char* via) const {
    return each_folder(base, patterns, [&](const std::string& path) { return folder(path, via); });
  }

  bool process() const {
    return std::any_of(names_.begin(), names_.end(), [this](const std::string& name) {
      const std::optional<std::string> path = platform::mapped_library(name);
      return path && visit_(*path, via_process);
    });
  }

  bool beside_executable() const {
    const std::string home = platform::parent(platform::executable_path());
    return !home.empty() && folder(home, "the executable's folder");
  }

  bool system() const {
    for (const std::string& path : platform::cached_library_paths(settings().system_root, names_)) {
      if (visit_(path, "ld.so.cache")) return true;
    }
    return folders(platform::system_library_folders(settings().system_root));
  }

  bool prefixes(std::initializer_list<const char*> variables, const char* layout = toolkit_layout) const {
    return std::any_of(variables.begin(), variables.end(), [&](const char* variable) {
      const std::optional<std::string> prefix = typed_path(variable);
      return prefix && under(*prefix, layout, variable);
    });
  }

  bool wheels(const std::string& site_packages, const char* wheel, const char* via) const {
    return each_folder(join(site_packages, "nvidia"), cat("cu13 ", wheel),
                       [&](const std::string& package) { return under(package, wheel_layout, via); });
  }

  bool python(const char* wheel) const {
    for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
      const std::optional<std::string> prefix = typed_path(variable);
      const auto look = [&](const std::string& packages) { return wheels(packages, wheel, variable); };
      if (prefix && each_folder(*prefix, python_layout, look)) return true;
    }
    // An extension module's own environment, which need not be the active one.
    const std::string own = platform::own_binary_path();
    const std::size_t at = own.rfind("-packages");
    return at != std::string::npos && wheels(own.substr(0, at) + "-packages", wheel, "this module's site-packages");
  }

  bool installed_toolkits() const {
    const auto toolkit = [this](const std::string& home) { return under(home, toolkit_layout, well_known); };
    if (!is_windows) return each_folder(system_path("/"), toolkit_homes, toolkit);
    const std::string programs =
        settings().system_root.empty() ? typed_path("ProgramFiles").value_or("") : system_path("/Program Files");
    return !programs.empty() && (each_match(programs, "NVIDIA GPU Computing Toolkit/CUDA/v*", toolkit) ||
                                 under(programs, "NVIDIA/CUDNN/v*/bin/1*/x64 NVIDIA/CUDNN/v*/bin/1*", well_known));
  }

  // An image may carry it onto a host that has no GPU at all.
  bool compat_driver() const {
    const std::string home = system_path("/usr/local/cuda/compat");
    return platform::exists(home) && kernel_module_version() && folder(home, well_known);
  }

  bool driver() const {
    if (is_windows) return system();
    // WSL's driver is the only one that works there, whatever else is installed.
    return folder(system_path("/usr/lib/wsl/lib"), "WSL") || beside_executable() ||
           folders(platform::user_library_folders()) || system() ||
           prefixes({"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"}, "lib64 lib") ||
           under(system_path("/"), driver_homes, well_known) || compat_driver();
  }

  bool toolkit_library(const char* wheel) const {
    return beside_executable() || folders(platform::user_library_folders()) || system() ||
           prefixes({"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"}) || python(wheel) || installed_toolkits();
  }

 private:
  const std::vector<std::string>& names_;
  Visit visit_;
};

}  // namespace

bool search(Library library, const std::vector<std::string>& names, Visit visit) {
  if (const auto& path = settings()[library].path) return search_only(*path, names, visit);
  const Search steps(names, visit);
  return steps.process() || steps.folders(settings().search_paths) ||
         (library == Library::driver ? steps.driver() : steps.toolkit_library(entry(library).wheel));
}

bool search_only(const platform::SearchFolder& place, const std::vector<std::string>& names, Visit visit) {
  if (platform::status(place.path).kind != platform::FileKind::folder) return visit(place.path, place.via);
  const Search steps(names, visit);
  return steps.folder(place.path, place.via) || steps.under(place.path, toolkit_layout, place.via);
}

bool search_system(const std::vector<std::string>& names, Visit visit) { return Search(names, visit).system(); }

std::string system_path(std::string_view path) {
  return settings().system_root.empty() ? std::string(path) : join(settings().system_root, path);
}

}  // namespace cushim::loader
