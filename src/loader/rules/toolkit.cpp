// What holds for every library that is built for one major of CUDA.
#include "loader/catalogue.hpp"
#include "loader/checks/sets.hpp"
#include "loader/rules/rules.hpp"

namespace cushim::loader {

Version ask_version(Library library, platform::LibraryHandle handle) {
  const Entry& known = entry(library);
  void* function = platform::find_symbol(handle, known.version_function);
  if (!function) return {};
  Version version;
  int status = 0;
  if (known.version_form == VersionForm::property) {
    const auto get = reinterpret_cast<int (*)(int, int*)>(function);
    status = get(0, &version.major) | get(1, &version.minor) | get(2, &version.patch);
  } else if (known.version_form == VersionForm::pair) {
    status = reinterpret_cast<int (*)(int*, int*)>(function)(&version.major, &version.minor);
  } else {
    int number = 0;
    status = reinterpret_cast<int (*)(int*)>(function)(&number);
    version = {number / 10000, number / 100 % 100, number % 100};
  }
  return status == 0 ? version : Version{};
}

Result<void> check_toolkit_library(Plan& plan, const Host& host) {
  if (plan.cuda == 0) return check_surroundings(plan, host);
  const Result<void> runs = check_cuda_major(plan.library, plan.file, plan.cuda, host);
  if (entry(plan.library).needs_driver) {
    CUSHIM_TRY(runs);
    const Host oldest_gpu{.highest_sm = host.lowest_sm};
    if (!check_cuda_major(plan.library, plan.file, plan.cuda, oldest_gpu)) plan.doubt = "one GPU is too old for it";
  } else if (!runs && !plan.file.mapped) {
    // A compiler is still of use for PTX, so it is only the last choice.
    plan.doubt = "the driver or the GPU cannot run what it compiles";
  }
  return {};
}

Result<Version> verify_toolkit_library(Attempt& attempt, const Host& host) {
  Plan& plan = attempt.plan;
  const bool only_refuses = plan.file.binary.simulated && entry(plan.library).simulation == OnSimulatedGpu::refused;
  const Version version = only_refuses ? Version{} : ask_version(plan.library, attempt.handle);
  if (version.major == 0) return plan.file.file_version().value_or(Version{plan.file.major()});
  if (plan.cuda == 0) plan.cuda = cuda_of_version(plan.library, version);
  if (entry(plan.library).needs_driver) CUSHIM_TRY(check_cuda_major(plan.library, plan.file, plan.cuda, host));
  return version;
}

const Family toolkit_family{search_toolkit_places, admit_to_set, add_linked_libraries, load_late_libraries};
extern const Rules toolkit_rules{toolkit_family, check_toolkit_library, verify_toolkit_library};

}  // namespace cushim::loader
