#include "loader/dependencies.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "loader/common/settings.hpp"
#include "loader/common/versions.hpp"
#include "loader/load.hpp"
#include "loader/quirks/sets.hpp"

namespace cushim::loader {
namespace {

bool has_companion(const Plan& plan, const std::string& name) {
  return std::ranges::any_of(plan.companions, [&](const Candidate& file) { return file.name() == name; });
}

bool os_would_open(const Plan& owner, const std::string& name, const Candidate& wanted) {
  const OsChoice choice = os_choice(owner.library, owner.file, name);
  if (!choice.file || choice.defect || choice.file->real_path != wanted.real_path) return false;
  const platform::Binary& binary = owner.file.binary;
  for (const std::string& folder :
       platform::expand_run_path(binary.rpath + ":" + binary.runpath, owner.file.folder())) {
    if (platform::real_path(folder) == platform::real_path(choice.file->folder())) return true;
  }
  return platform::is_on_startup_path(choice.file->path);
}

void warn(Plan& owner, const std::string& name, const std::string& trouble) {
  owner.warnings.push_back(cat(entry(owner.library).title, " opens ", name, " for some calls, and ", trouble));
}

/// Where two releases share a folder, the soname's link leads to the newer one's.
Result<Candidate> find_own_file(const Plan& owner, const std::string& name, const std::string& release) {
  const std::string exact = name.substr(0, name.rfind('.') + 1) + release;
  Result<Candidate> file = examine_sibling(owner.library, owner.file, release.empty() ? name : exact);
  if (!is_absent(file)) return file;
  return examine_sibling(owner.library, owner.file, name);
}

void load_own_file(Attempt& attempt, const std::string& name, const std::string& release) {
  Plan& owner = attempt.plan;
  const Result<Candidate> own = find_own_file(owner, name, release);
  if (is_absent(own)) return;
  if (!own) return warn(owner, name, own.error().message());
  if (own->is_mapped() || os_would_open(owner, name, *own)) return;
  if (const auto loaded = attempt.files.load(*own); !loaded) warn(owner, name, loaded.error().message());
}

/// "#" in `pattern` stands for the owner's release.
void load_own_files_like(Attempt& attempt, std::string_view pattern) {
  const Candidate& owner = attempt.plan.file;
  const std::string release = release_in_name(owner.real_path);
  if (!contains(pattern, "#")) return load_own_file(attempt, std::string(pattern), release);
  if (!release.empty()) return load_own_file(attempt, replaced(pattern, "#", release), "");
  // A copy under a bare name still has its neighbours under their full ones.
  const std::vector<std::string> names = platform::list_folder(owner.folder(), pattern.substr(0, pattern.find('#')));
  if (names.size() == 1) load_own_file(attempt, names[0], "");
}

/// With no copy of its own major, cuDNN falls back on the development link, whatever that leads to.
void warn_of_other_major(Plan& owner, Library late, const std::string& name) {
  for (const std::string& tried : {name, unversioned_name(late)}) {
    const OsChoice choice = tried.empty() ? OsChoice{} : os_choice(late, owner.file, tried);
    if (choice.defect) return warn(owner, name, choice.defect->message());
    if (choice.file && choice.file->name() != name) {
      return warn(owner, name,
                  cat("that was not found; it may take ", choice.file->path, " instead, which is ", entry(late).title,
                      " ", choice.file->major()));
    }
  }
}

void load_late_library(Plan& owner, Library late, const Host& host) {
  const std::span<const Build> builds = entry(late).builds;
  const auto suits = [&](const Build& build) { return build.cuda == 0 || build.cuda == owner.cuda; };
  const auto build = std::ranges::find_if(builds, suits);
  if (build == builds.end() || settings()[late].disabled_by) return;
  const std::string name = file_name_of(late, build->soname);
  if (platform::mapped_library(name)) return;

  const Wanted wanted{.cuda = build->cuda, .soname = build->soname, .first_beside = owner.file.path};
  const Result<Plan> own = find_plan(late, host, wanted);
  if (!own) return warn_of_other_major(owner, late, name);
  if (os_would_open(owner, name, own->file)) return;
  if (const Verdict loaded = choose(late, host, Goal::load, wanted); loaded.error) {
    warn(owner, name, loaded.error->message());
  }
}

}  // namespace

Result<void> add_linked_libraries(Plan& plan, const Host& host) {
  if (plan.file.is_mapped()) return {};
  for (const Library other : entry(plan.library).needs) {
    const int major = linked_major(plan.file, other);
    const std::string name = file_name_of(other, major);
    if (major == 0 || has_companion(plan, name)) continue;
    Result<Plan> its = find_plan(other, host, {.cuda = plan.cuda, .soname = major, .first_beside = plan.file.path});
    if (!its) {
      const Error& error = its.error();
      return Error(error.reason() == Reason::not_found ? Reason::missing_dependency : error.reason(), plan.library,
                   cat(plan.file.path, " needs ", name, ", but ", error.message()), error.hint());
    }
    its->companions.push_back(std::move(its->file));
    for (Candidate& file : its->companions) {
      if (!has_companion(plan, file.name())) plan.companions.push_back(std::move(file));
    }
  }
  return {};
}

Result<void> load_vital_library(const Plan& plan, const Host& host) {
  if (!plan.vital_library) return {};
  // One that the user's path names wins over a neighbour, since other libraries have to live with it too.
  const Verdict vital =
      choose(*plan.vital_library, host, Goal::load, {.cuda = plan.cuda, .last_beside = plan.file.path});
  if (!vital.error) return {};
  const std::string wanted = cat("the ", entry(*plan.vital_library).title, " of CUDA ", plan.cuda);
  return Error(vital.transient ? vital.error->reason() : Reason::missing_dependency, plan.library,
               cat(plan.file.path, " needs ", wanted, ", but ", vital.error->message()),
               cat("install ", wanted, ", or the build of ", entry(plan.library).title, " for the CUDA that you have"));
}

void load_late_files(Attempt& attempt, const Host& host) {
  const Entry& known = entry(attempt.plan.library);
  if (platform::is_linux) {
    for (const char* pattern : known.late_files) load_own_files_like(attempt, pattern);
  }
  if (!attempt.plan.opens_libraries_late) return;
  for (const Library late : known.opens_late) load_late_library(attempt.plan, late, host);
}

}  // namespace cushim::loader
