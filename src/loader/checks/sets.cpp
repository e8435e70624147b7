#include "loader/checks/sets.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "loader/catalogue.hpp"
#include "loader/checks/selection.hpp"
#include "loader/search/python.hpp"
#include "loader/search/search.hpp"

namespace cushim::loader {
namespace {

constexpr int newest_cuda = 13, oldest_sm_of_newest = 75;

/// 0 where two builds share that soname, or none has it.
int cuda_of_soname(Library library, int major) {
  int cuda = 0;
  for (const Build& build : entry(library).builds()) {
    if (build.soname == major && std::exchange(cuda, build.cuda) != 0) return 0;
  }
  return cuda;
}

/// The major by which `file` links `library`, or 0.
int linked_major(const Candidate& file, Library library) {
  for (const std::string& name : file.binary.needed) {
    const int major = major_in_name(name);
    if (lowercase(name) == lowercase(file_name_of(library, major))) return major;
  }
  return 0;
}

/// By its soname, by what it links, or by its file name. 0 if none tells.
int cuda_of_file(Library library, const Candidate& file) {
  if (const int cuda = cuda_of_soname(library, file.major())) return cuda;
  for (const Library other : known_libraries) {
    if ((entry(library).needs & bit_of(other)) == 0) continue;
    if (const int cuda = cuda_of_soname(other, linked_major(file, other))) return cuda;
  }
  return cuda_of_version(library, file.file_version().value_or(Version{}));
}

bool has_wheel_for(const Plan& plan, int cuda) {
  const std::string site = site_of_wheel_file(plan.file.path);
  return !site.empty() &&
         !platform::list_folder(site, cat("nvidia_", entry(plan.library).wheel, "_cu", cuda, "-")).empty();
}

bool has_blas_lt_beside(const Plan& plan, int cuda) {
  return search_beside(Library::blas_lt, plan.file.path, {file_name_of(Library::blas_lt, cuda)},
                       [](const std::string& path, const char*) { return platform::exists(path); });
}

void add_companion(Plan& plan, Candidate file) {
  const auto is_same = [&](const Candidate& other) { return other.name() == file.name(); };
  if (std::none_of(plan.companions.begin(), plan.companions.end(), is_same)) plan.companions.push_back(std::move(file));
}

}  // namespace

Result<void> check_loadable_major(Library library, const Candidate& file, int major) {
  const Entry& known = entry(library);
  const int newest = known.builds().front().soname, oldest = known.builds().back().soname;
  if (major == 0 || (major >= oldest && major <= newest)) return {};
  const std::string wanted = oldest == newest ? cat(newest) : cat(oldest, " or ", newest);
  const bool of_older_cuda = major < oldest && known.builds().back().cuda != 0;
  return Error(of_older_cuda ? Reason::too_old : Reason::version_mismatch, library,
               cat(file.path, " is ", known.title, " ", major, ", and this build of cushim needs ", wanted),
               cat("install ", known.title, " ", wanted));
}

Result<void> admit_to_set(Plan& plan, int cuda) {
  CUSHIM_TRY(check_loadable_major(plan.library, plan.file, plan.file.major()));
  plan.cuda = cuda_of_file(plan.library, plan.file);
  if (cuda == 0 || plan.cuda == 0 || plan.cuda == cuda) return {};
  return Error(Reason::version_mismatch, plan.library, cat(plan.file.path, " is for CUDA ", plan.cuda),
               cat("install the CUDA ", cuda, " build of ", entry(plan.library).title));
}

int cuda_of_version(Library library, const Version& version) {
  for (const Build& build : entry(library).builds()) {
    if (build.soname == version.major && version >= Version{build.since_major, build.since_minor}) return build.cuda;
  }
  return 0;
}

Result<void> check_cuda_major(Library library, const Candidate& file, int major, const Host& host) {
  if (file.binary.simulated) return {};  // a stand-in suits whichever driver is simulated
  const std::string subject = cat(file.path, " is for CUDA ", major);
  if (host.driver.major != 0 && major > host.driver.major) {
    return Error(
        Reason::version_mismatch, library, cat(subject, ", but the driver supports ", to_string(host.driver)),
        cat("install the CUDA ", host.driver.major, " build of ", entry(library).title, ", or upgrade the driver"));
  }
  if (major >= newest_cuda && host.highest_sm != 0 && host.highest_sm < oldest_sm_of_newest) {
    return Error(
        Reason::unsupported_device, library,
        cat(subject, ", which needs sm_", oldest_sm_of_newest, " or later, but the GPU is sm_", host.highest_sm),
        cat("install the CUDA ", newest_cuda - 1, " build of ", entry(library).title));
  }
  return {};
}

Result<void> check_surroundings(Plan& plan, const Host& host) {
  Result<void> newest_runs = check_cuda_major(plan.library, plan.file, newest_cuda, host);
  if (newest_runs || has_wheel_for(plan, newest_cuda - 1)) return {};
  if (has_wheel_for(plan, newest_cuda)) return newest_runs;
  if (has_blas_lt_beside(plan, newest_cuda - 1)) return {};
  const std::string& path = plan.file.real_path;
  if (has_blas_lt_beside(plan, newest_cuda) || contains(path, cat("cuda-", newest_cuda)) ||
      contains(path, cat("bin\\", newest_cuda, "."))) {
    plan.doubt = cat("it seems to be for CUDA ", newest_cuda);
  }
  return {};
}

Error mixed_set(Library library, const Candidate& a, Version a_version, const Candidate& b, Version b_version) {
  return {Reason::version_mismatch, library,
          cat(a.path, " is version ", to_string(a_version), ", but ", b.path, " is ", to_string(b_version)),
          cat("keep all the files of one release of ", entry(library).title, " in one folder")};
}

Result<void> check_file_versions(Library library, const Candidate& a, const Candidate& b) {
  const std::optional<Version> first = a.file_version(), second = b.file_version();
  if (first && second && first != second) return mixed_set(library, a, *first, b, *second);
  return {};
}

std::vector<std::string> names_with_driver(Library library, const std::string& module) {
  return {file_name_of(library), replaced(name_pattern(library), "*", module)};
}

std::string find_other_copy(const Family& family, const Plan& plan, const std::vector<std::string>& names,
                            detail::FunctionRef<bool(const Candidate&)> suits) {
  std::string found;
  family.search(plan.library, names, [&](const std::string& path, const char* via) {
    const Result<Candidate> other = examine(plan.library, path, via);
    if (other && other->real_path != plan.file.real_path && suits(*other)) found = path;
    return !found.empty();
  });
  return found;
}

Result<void> add_linked_libraries(Plan& plan, const Host& host) {
  if (plan.file.mapped) return {};
  for (const Library other : known_libraries) {
    const int major = (entry(plan.library).needs & bit_of(other)) != 0 ? linked_major(plan.file, other) : 0;
    const std::string name = file_name_of(other, major);
    const auto has_name = [&](const Candidate& file) { return file.name() == name; };
    if (major == 0 || std::any_of(plan.companions.begin(), plan.companions.end(), has_name)) continue;
    Result<Plan> its =
        find_plan(rules_of(other), other, host, {.cuda = plan.cuda, .soname = major, .first_beside = plan.file.path});
    if (!its) {
      const Error& error = its.error();
      return Error(error.reason() == Reason::not_found ? Reason::missing_dependency : error.reason(), plan.library,
                   cat(plan.file.path, " needs ", name, ", but ", error.message()), error.hint());
    }
    for (Candidate& companion : its->companions) add_companion(plan, std::move(companion));
    add_companion(plan, std::move(its->file));
  }
  return {};
}

}  // namespace cushim::loader
