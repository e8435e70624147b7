// NVML talks to the kernel module itself, and takes only that of its own release.
#include "loader/diagnose/nvml.hpp"
#include "base/text.hpp"
#include "loader/common/versions.hpp"
#include "loader/diagnose/errors.hpp"
#include "loader/diagnose/hints.hpp"
#include "loader/quirks/rules.hpp"

namespace cushim::loader {

Result<void> check_nvml(Plan& plan, const Host& host) {
  const std::string release = release_in_name(plan.file.real_path);
  if (!plan.file.is_mapped() && releases_differ(release, host.module)) {
    plan.why_deferred = cat("it is version ", release, ", but the kernel module is ", host.module);
  }
  return {};
}

// Starting NVML starts no driver, and leaves the process free to fork.
Result<Version> verify_nvml(Attempt& attempt, const Host&) {
  const Candidate& file = attempt.plan.file;
  const int code = function_in<int()>(attempt.handle, "nvmlInit_v2")();
  if (code == Nvml::version_mismatch)
    return mismatch_error(Library::nvml, file.path, file.origin, cat("nvmlInit: ", code), code);
  if (code != Nvml::success) {
    return Error(code == Nvml::driver_not_loaded ? Reason::no_device : Reason::init_failed, Library::nvml,
                 cat(file.path, " did not start (nvmlInit: ", code, ")"), hint_for(Moment::nvml_start, code), code);
  }
  char release[96] = "";
  if (const auto get = function_in<int(char*, unsigned)>(attempt.handle, "nvmlSystemGetDriverVersion")) {
    get(release, sizeof release - 1);
  }
  if (const auto shut_down = function_in<int()>(attempt.handle, "nvmlShutdown")) shut_down();
  return *release ? last_version_in(release) : file.file_version().value_or(Version{file.major()});
}

}  // namespace cushim::loader
