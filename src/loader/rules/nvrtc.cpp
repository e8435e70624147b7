// NVRTC opens its builtins by name at the first compile, and has no run path to find them by. So they are loaded first.
#include "base/text.hpp"
#include "loader/rules/rules.hpp"
#include "loader/search/search.hpp"

namespace cushim::loader {
namespace {

std::string builtins_name(int major, std::string_view minor) {
  return platform::is_windows ? cat("nvrtc-builtins64_", major, minor, ".dll")
                              : cat("libnvrtc-builtins.so.", major, ".", minor);
}

Result<Candidate> find_builtins(const Candidate& nvrtc, const Version& version) {
  const std::string name = builtins_name(version.major, cat(version.minor));
  Result<Candidate> found = examine_sibling(Library::nvrtc, nvrtc, name);
  if (found || found.error().reason() != Reason::not_found) return found;
  found = Error(Reason::missing_dependency, Library::nvrtc, cat(nvrtc.path, " needs ", name, ", which was not found"),
                "reinstall NVRTC, which comes with it");
  search_toolkit_places(Library::nvrtc, {name}, [&](const std::string& path, const char* via) {
    Result<Candidate> file = examine(Library::nvrtc, path, via);
    if (file && platform::file_name(path) == name) found = std::move(file);
    return found.has_value();
  });
  return found;
}

Result<Version> verify_nvrtc(Attempt& attempt, const Host&) {
  const Candidate& file = attempt.plan.file;
  Version version;
  if (const int code = function_in<int(int*, int*)>(attempt.handle, "nvrtcVersion")(&version.major, &version.minor)) {
    return Error(Reason::init_failed, Library::nvrtc,
                 cat(file.path, " does not tell its version (nvrtcVersion: ", code, ")"), "reinstall NVRTC", code);
  }
  CUSHIM_LET(builtins, find_builtins(file, version));
  CUSHIM_TRY(attempt.files.load(builtins));
  return version;
}

}  // namespace

extern const Rules nvrtc_rules{toolkit_family, check_toolkit_library, verify_nvrtc};

}  // namespace cushim::loader
