#include "loader/catalogue.hpp"
#include "loader/diagnosis.hpp"
#include "loader/rules.hpp"
#include "loader/search.hpp"
#include "platform/text.hpp"

namespace cushim::loader {
namespace {

constexpr Version oldest_cuda{12, 0};
constexpr int oldest_branch = 525;

bool is_compat(const Candidate& file) { return contains(file.path, "/compat") || contains(file.real_path, "/compat"); }

/// Where /proc does not tell the kernel module's version, the host's own driver is the best witness.
std::string newer_native_driver(const Version& than) {
  std::string newer;
  search(Library::driver, {versioned_name("cuda", 1)}, [&](const std::string& path, const char* via) {
    const Result<Candidate> other = examine(Library::driver, path, via);
    if (other && !is_compat(*other) && other->file_version() > than) newer = path;
    return !newer.empty();
  });
  return newer;
}

std::string doubt_about(const Candidate& file) {
  const std::string release = driver_release(file.real_path);
  if (release.empty()) return {};
  const Version version = last_version_in(release);
  if (version.major < oldest_branch) return cat("version ", release, " is older than CUDA ", to_string(oldest_cuda));
  const std::optional<std::string> module = kernel_module_version();
  if (!module) {
    const std::string newer = is_compat(file) ? newer_native_driver(version) : "";
    return newer.empty() ? "" : cat("it is older than ", newer);
  }
  const Version running = last_version_in(*module);
  if (version == running || (is_compat(file) && version > running)) return {};
  return cat("it is version ", release, ", but the kernel module is ", *module);
}

Result<void> check_driver(Plan& plan, const Host&) {
  const Candidate& file = plan.file;
  if (!file.mapped) plan.doubt = doubt_about(file);
  const auto other = file.binary.simulated ? platform::mapped_library(versioned_name("cuda", 1)) : std::nullopt;
  if (other && platform::real_path(*other) != file.real_path) {
    return Error(Reason::version_mismatch, Library::driver,
                 cat("the simulated driver cannot be used, since ", *other, " is already in the process"),
                 "turn simulation on before anything loads CUDA, or run the program under `cushim simulate`");
  }
  return {};
}

Result<Version> verify_driver(const Attempt& attempt, const Host&) {
  const Candidate& file = attempt.plan.file;
  int number = 0;
  const int code = function_in<int(int*)>(attempt.handle, "cuDriverGetVersion")(&number);
  if (code == status_stub_library) return link_stub_error(Library::driver, file, code);

  attempt.files.keep();  // a driver's code has run, so it may have threads and exit handlers
  if (code != 0) return init_error("cuDriverGetVersion", code, file.path, attempt.handle);
  if (number < 1000 || number >= 100000) {
    return Error(Reason::init_failed, Library::driver,
                 cat(file.path, " gives ", number, " as its version, which is nonsense"),
                 "reinstall the NVIDIA driver");
  }
  const Version version = cuda_version(number);
  if (version < oldest_cuda) {
    return Error(Reason::too_old, Library::driver,
                 cat(file.path, " supports CUDA ", to_string(version), ", and cushim needs ", to_string(oldest_cuda)),
                 cat("upgrade the NVIDIA driver to ", oldest_branch, " or later"));
  }
  return version;
}

}  // namespace

const Rules driver_rules{check_driver, verify_driver};

}  // namespace cushim::loader
