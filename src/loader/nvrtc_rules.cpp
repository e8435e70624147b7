// NVRTC opens its builtins by name at the first compile, and has no run path to find them by. So they are loaded first.
#include "loader/rules.hpp"
#include "loader/search.hpp"
#include "loader/try.hpp"
#include "platform/text.hpp"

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
  search(Library::nvrtc, {name}, [&](const std::string& path, const char* via) {
    Result<Candidate> file = examine(Library::nvrtc, path, via);
    if (file && platform::file_name(path) == name) found = std::move(file);
    return found.has_value();
  });
  return found;
}

// Any NVRTC can compile to PTX, so one that is too new for the driver is only the last choice.
Result<void> check_nvrtc(Plan& plan, const Host& host) {
  const Result<void> runs = check_cuda_major(Library::nvrtc, plan.file, plan.file.major(), host);
  if (!runs && !plan.file.mapped) plan.doubt = "the driver or the GPU cannot run what it compiles";
  return {};
}

Result<Version> verify_nvrtc(const Attempt& attempt, const Host&) {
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

const Rules nvrtc_rules{check_nvrtc, verify_nvrtc};

}  // namespace cushim::loader
