// NVRTC and nvJitLink.
#include "base/text.hpp"
#include "loader/diagnose/errors.hpp"
#include "loader/quirks/rules.hpp"
#include "loader/quirks/sets.hpp"

namespace cushim::loader {
namespace {

Result<Candidate> find_builtins(const Candidate& nvrtc, const Version& version) {
  const std::string name = platform::is_windows ? cat("nvrtc-builtins64_", version.major, version.minor, ".dll")
                                                : cat("libnvrtc-builtins.so.", version.major, ".", version.minor);
  Result<Candidate> sibling = examine_sibling(Library::nvrtc, nvrtc, name);
  if (!is_absent(sibling)) return sibling;
  const auto has_name = [&](const Candidate& file) { return platform::file_name(file.path) == name; };
  if (std::optional<Candidate> found = find_copy(Library::nvrtc, {name}, has_name)) return std::move(*found);
  return Error(Reason::missing_dependency, Library::nvrtc, cat(nvrtc.path, " needs ", name, ", which was not found"),
               "reinstall NVRTC, which comes with it");
}

}  // namespace

// NVRTC opens its builtins by name at the first compile, and has no run path to find them by. So they are loaded first.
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

Result<Version> verify_jit_link(Attempt& attempt, const Host& host) {
  // 12.0 has no plain names.
  for (const char* create : {"nvJitLinkCreate", "__nvJitLinkCreate_12_0", "__nvJitLinkCreate_13_0"}) {
    if (platform::find_symbol(attempt.handle, create)) return verify_toolkit_library(attempt, host);
  }
  return missing_symbol_error(Library::jit_link, attempt.plan.file, "nvJitLinkCreate");
}

}  // namespace cushim::loader
