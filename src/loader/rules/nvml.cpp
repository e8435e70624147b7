// NVML talks to the kernel module itself, and takes only that of its own release.
#include "base/text.hpp"
#include "loader/rules/diagnosis.hpp"
#include "loader/rules/rules.hpp"
#include "loader/versions.hpp"

namespace cushim::loader {
namespace {

constexpr int driver_not_loaded = 9, version_mismatch = 18;

Result<void> check_nvml(Plan& plan, const Host& host) {
  const std::string release = release_in_name(plan.file.real_path);
  if (!plan.file.mapped && !release.empty() && !host.module.empty() && release != host.module) {
    plan.doubt = cat("it is version ", release, ", but the kernel module is ", host.module);
  }
  return {};
}

// Starting NVML starts no driver, and leaves the process free to fork.
Result<Version> verify_nvml(Attempt& attempt, const Host&) {
  const Candidate& file = attempt.plan.file;
  const int code = function_in<int()>(attempt.handle, "nvmlInit_v2")();
  if (code == version_mismatch)
    return mismatch_error(Library::nvml, file.path, file.via, cat("nvmlInit: ", code), code);
  if (code != 0) {
    return Error(code == driver_not_loaded ? Reason::no_device : Reason::init_failed, Library::nvml,
                 cat(file.path, " did not start (nvmlInit: ", code, ")"), hint_for(Moment::nvml_start, code), code);
  }
  char release[96] = "";
  if (const auto get = function_in<int(char*, unsigned)>(attempt.handle, "nvmlSystemGetDriverVersion")) {
    get(release, sizeof release - 1);
  }
  if (const auto shut_down = function_in<int()>(attempt.handle, "nvmlShutdown")) shut_down();
  return *release ? last_version_in(release) : file.file_version().value_or(Version{file.major()});
}

}  // namespace

const Rules nvml_rules{driver_family, check_nvml, verify_nvml};

}  // namespace cushim::loader
