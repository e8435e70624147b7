// The first driver to be loaded keeps the soname for good, so the choice is made before any is.
#include "base/text.hpp"
#include "loader/common/status.hpp"
#include "loader/common/versions.hpp"
#include "loader/diagnose/errors.hpp"
#include "loader/quirks/rules.hpp"
#include "loader/quirks/sets.hpp"
#include "platform/process.hpp"

namespace cushim::loader {
namespace {

constexpr Version oldest_cuda{12, 0};

/// Where /proc does not tell the kernel module's release, a driver that is not `compat` is the best witness.
void weigh_without_module(Plan& plan, const std::string& release) {
  const Candidate& file = plan.file;
  if (!release.empty() && !is_compat_driver(file.path)) return;
  const auto is_native = [](const Candidate& other) {
    return !is_compat_driver(other.path) && !release_in_name(other.real_path).empty();
  };
  const auto native = find_other_copy(Library::driver, file, {file_name_of(Library::driver)}, is_native);
  if (!native) return;
  if (!release.empty() && last_version_in(native->real_path) > last_version_in(release)) {
    plan.why_deferred = cat("it is older than ", native->path);
  } else {
    plan.needs_trial = true;
  }
}

/// A newer driver may be a `compat` one under any name, and only trying it tells whether this GPU takes it.
void weigh_against_module(Plan& plan, const std::string& release, const std::string& module) {
  if (release == module) return;
  const bool older = !release.empty() && last_version_in(release) < last_version_in(module);
  const auto may_match = [&](const Candidate& other) {
    const std::string its = release_in_name(other.real_path);
    return its.empty() ? other.folder() != plan.file.folder() : its == module;
  };
  plan.needs_trial =
      !older && find_other_copy(Library::driver, plan.file, names_with_driver(Library::driver, module), may_match);
  if (!release.empty() && !plan.needs_trial && (older || !is_compat_driver(plan.file.path))) {
    plan.why_deferred = cat("it is version ", release, ", but the kernel module is ", module);
  }
}

Result<void> start_in_trial(const Attempt& attempt) {
  platform::set_environment("CUDA_VISIBLE_DEVICES", std::nullopt);  // the program may yet change it
  const int code = function_in<int(unsigned)>(attempt.handle, "cuInit")(0);
  if (code == nv::success) return {};
  return Error(Reason::init_failed, Library::driver, cat("cuInit gave ", code));
}

}  // namespace

Result<void> check_driver(Plan& plan, const Host& host) {
  const Candidate& file = plan.file;
  if (file.binary.simulated) {
    const std::optional<std::string> other = platform::mapped_library(file_name_of(Library::driver));
    if (!other || platform::real_path(*other) == file.real_path) return {};
    return Error(Reason::version_mismatch, Library::driver,
                 cat("the simulated driver cannot be used, since ", *other, " is already in the process"),
                 "turn simulation on before anything loads CUDA, or run the program under `cushim simulate`");
  }
  if (file.is_mapped() || file.origin.step == Step::wsl || !platform::is_linux) return {};
  const std::string release = release_in_name(file.real_path);
  if (!release.empty() && last_version_in(release).major < oldest_driver_branch) {
    plan.why_deferred = cat("version ", release, " is older than CUDA ", to_string(oldest_cuda));
  } else if (host.module.empty()) {
    weigh_without_module(plan, release);
  } else {
    weigh_against_module(plan, release, host.module);
  }
  return {};
}

Result<Version> verify_driver(Attempt& attempt, const Host&) {
  const Candidate& file = attempt.plan.file;
  int number = 0;
  const int code = function_in<int(int*)>(attempt.handle, "cuDriverGetVersion")(&number);
  if (code == nv::stub_library) return link_stub_error(Library::driver, file.path, file.origin, code);

  attempt.files.keep();  // a driver's code has run, so it may have threads and exit handlers
  if (code != nv::success) return init_error("cuDriverGetVersion", code, {file.path, file.origin, attempt.handle});
  if (number < 1000 || number >= 100000) {
    return Error(Reason::init_failed, Library::driver,
                 cat(file.path, " gives ", number, " as its version, which is nonsense"),
                 "reinstall the NVIDIA driver");
  }
  const Version version = cuda_version(number);
  if (version < oldest_cuda) {
    return Error(Reason::too_old, Library::driver,
                 cat(file.path, " supports CUDA ", to_string(version), ", and cushim needs ", to_string(oldest_cuda)),
                 cat("upgrade the NVIDIA driver to ", oldest_driver_branch, " or later"));
  }
  if (attempt.in_child) CUSHIM_TRY(start_in_trial(attempt));
  return version;
}

}  // namespace cushim::loader
