#include "loader/quirks/sets.hpp"

#include "base/text.hpp"
#include "loader/search/python.hpp"

namespace cushim::loader {
namespace {

constexpr int newest_cuda = 13, oldest_sm_of_newest = 75;

/// 0 where two builds share that soname, or none has it.
int cuda_of_soname(Library library, int major) {
  int cuda = 0, matches = 0;
  for (const Build& build : entry(library).builds) {
    if (build.soname != major) continue;
    cuda = build.cuda;
    ++matches;
  }
  return matches == 1 ? cuda : 0;
}

/// By its soname, by what it links, or by its file name. 0 if none tells.
int cuda_of_file(Library library, const Candidate& file) {
  if (const int cuda = cuda_of_soname(library, file.major())) return cuda;
  for (const Library other : entry(library).needs) {
    if (const int cuda = cuda_of_soname(other, linked_major(file, other))) return cuda;
  }
  return cuda_of_version(library, file.file_version().value_or(Version{}));
}

bool has_wheel_for(const Plan& plan, int cuda) { return !wheel_records(plan, cuda).empty(); }

bool has_blas_lt_beside(const Plan& plan, int cuda) {
  return search_beside(Library::blas_lt, plan.file.path, {file_name_of(Library::blas_lt, cuda)},
                       [](const std::string& path, Origin) { return platform::exists(path); });
}

}  // namespace

Result<void> check_loadable_major(Library library, const Candidate& file, int major) {
  const Entry& known = entry(library);
  const int newest = known.builds.front().soname, oldest = known.builds.back().soname;
  if (major == 0 || (major >= oldest && major <= newest)) return {};
  const std::string wanted = oldest == newest ? cat(newest) : cat(oldest, " or ", newest);
  const bool of_older_cuda = major < oldest && known.builds.back().cuda != 0;
  return Error(of_older_cuda ? Reason::too_old : Reason::version_mismatch, library,
               cat(file.path, " is ", known.title, " ", major, ", and this build of cushim needs ", wanted),
               cat("install ", known.title, " ", wanted));
}

int linked_major(const Candidate& file, Library library) {
  for (const std::string& name : file.binary.needed) {
    const int major = major_in_name(name);
    if (lowercase(name) == lowercase(file_name_of(library, major))) return major;
  }
  return 0;
}

Result<void> check_membership(Plan& plan, const Host& host, int cuda) {
  const bool file_is_simulated = plan.file.binary.simulated;
  const bool driver_is_simulated = !host.simulated_folder.empty();
  if (entry(plan.library).needs_driver && file_is_simulated != driver_is_simulated) {
    const char* trouble =
        file_is_simulated ? " is simulated, and the driver is not" : " cannot run on the simulated driver";
    return Error(Reason::version_mismatch, plan.library, plan.file.path + trouble,
                 "use the simulated libraries together, through `cushim simulate`, or not at all");
  }
  if (entry(plan.library).comes_with_driver) return {};  // it has the driver's release where others have a major
  CUSHIM_TRY(check_loadable_major(plan.library, plan.file, plan.file.major()));
  plan.cuda = cuda_of_file(plan.library, plan.file);
  if (cuda == 0 || plan.cuda == 0 || plan.cuda == cuda) return {};
  return Error(Reason::version_mismatch, plan.library, cat(plan.file.path, " is for CUDA ", plan.cuda),
               cat("install the CUDA ", cuda, " build of ", entry(plan.library).title));
}

Version version_by_name(Library library, const Candidate& file) {
  if (entry(library).comes_with_driver) return {};
  return file.file_version().value_or(Version{file.major()});
}

int cuda_of_version(Library library, const Version& version) {
  for (const Build& build : entry(library).builds) {
    if (build.soname == version.major && version >= build.since) return build.cuda;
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
    plan.why_deferred = cat("it seems to be for CUDA ", newest_cuda);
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

Names wheel_records(const Plan& plan, int cuda) {
  const std::string site = site_of_wheel_file(plan.file.path);
  if (site.empty()) return {};
  return platform::list_folder(site, cat("nvidia_", entry(plan.library).wheel, "_cu", cuda, "-"));
}

std::optional<Candidate> find_copy(Library library, const Names& names, Suits suits) {
  std::optional<Candidate> found;
  search(library, names, [&](const std::string& path, Origin origin) {
    Result<Candidate> file = examine(library, path, origin);
    if (file && suits(*file)) found = std::move(*file);
    return found.has_value();
  });
  return found;
}

std::optional<Candidate> find_other_copy(Library library, const Candidate& file, const Names& names, Suits suits) {
  return find_copy(library, names,
                   [&](const Candidate& other) { return other.real_path != file.real_path && suits(other); });
}

}  // namespace cushim::loader
