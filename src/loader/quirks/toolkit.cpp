// What holds for every library that is built for one major of CUDA.
#include "loader/common/versions.hpp"
#include "loader/quirks/rules.hpp"
#include "loader/quirks/sets.hpp"

namespace cushim::loader {

Version ask_version(Library library, platform::LibraryHandle handle) {
  const Entry& known = entry(library);
  void* function = platform::find_symbol(handle, known.version_function);
  if (!function) return {};
  Version version;
  if (known.version_form == VersionForm::property) {
    enum Property { major_version, minor_version, patch_level };  // libraryPropertyType
    const auto get = reinterpret_cast<int (*)(int, int*)>(function);
    const bool told = get(major_version, &version.major) == 0 && get(minor_version, &version.minor) == 0 &&
                      get(patch_level, &version.patch) == 0;
    return told ? version : Version{};
  }
  if (known.version_form == VersionForm::pair) {
    return reinterpret_cast<int (*)(int*, int*)>(function)(&version.major, &version.minor) == 0 ? version : Version{};
  }
  int number = 0;
  if (reinterpret_cast<int (*)(int*)>(function)(&number) != 0) return {};
  if (known.version_form == VersionForm::cuda_number) return cuda_version(number);
  return {number / 10000, number / 100 % 100, number % 100};
}

Result<void> check_toolkit_library(Plan& plan, const Host& host) {
  if (plan.cuda == 0) return check_surroundings(plan, host);
  const Result<void> runs = check_cuda_major(plan.library, plan.file, plan.cuda, host);
  if (entry(plan.library).needs_driver) CUSHIM_TRY(runs);
  if (plan.file.is_mapped()) return {};
  if (!runs) {
    // A compiler is still of use for PTX, so it is only the last choice.
    plan.why_deferred = "the driver or the GPU cannot run what it compiles";
  } else if (!check_cuda_major(plan.library, plan.file, plan.cuda, {.highest_sm = host.lowest_sm})) {
    plan.why_deferred = "one GPU is too old for it";
  }
  return {};
}

Result<Version> verify_toolkit_library(Attempt& attempt, const Host& host) {
  Plan& plan = attempt.plan;
  const bool only_refuses = plan.file.binary.simulated && entry(plan.library).simulation == OnSimulatedGpu::refused;
  const Version version = only_refuses ? Version{} : ask_version(plan.library, attempt.handle);
  if (version.major == 0) return version_by_name(plan.library, plan.file);
  if (plan.cuda == 0) plan.cuda = cuda_of_version(plan.library, version);
  if (entry(plan.library).needs_driver) CUSHIM_TRY(check_cuda_major(plan.library, plan.file, plan.cuda, host));
  return version;
}

}  // namespace cushim::loader
