// The part of sets.hpp for what a library opens by bare name. Whatever fails here is only a warning, since most
// programs never make the calls that need it.
#include <algorithm>

#include "base/text.hpp"
#include "loader/catalogue.hpp"
#include "loader/checks/selection.hpp"
#include "loader/checks/sets.hpp"
#include "loader/settings.hpp"
#include "loader/versions.hpp"

namespace cushim::loader {
namespace {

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
  if (file || file.error().reason() != Reason::not_found) return file;
  return examine_sibling(owner.library, owner.file, name);
}

void load_own_file(Attempt& attempt, const std::string& name, const std::string& release) {
  Plan& owner = attempt.plan;
  const Result<Candidate> own = find_own_file(owner, name, release);
  if (!own) {
    if (own.error().reason() != Reason::not_found) warn(owner, name, own.error().message());
    return;
  }
  if (own->mapped || os_would_open(owner, name, *own)) return;
  if (const auto loaded = attempt.files.load(*own); !loaded) warn(owner, name, loaded.error().message());
}

/// With no copy of its own major, cuDNN falls back on the development link, whatever that leads to.
void warn_of_stranger(Plan& owner, Library late, const std::string& name) {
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
  const std::span<const Build> builds = entry(late).builds();
  const auto suits = [&](const Build& build) { return build.cuda == 0 || build.cuda == owner.cuda; };
  const auto build = std::find_if(builds.begin(), builds.end(), suits);
  if (build == builds.end() || settings()[late].disabled_by) return;
  const std::string name = file_name_of(late, build->soname);
  if (platform::mapped_library(name)) return;

  const Wanted wanted{.cuda = build->cuda, .soname = build->soname, .first_beside = owner.file.path};
  const Result<Plan> own = find_plan(rules_of(late), late, host, wanted);
  if (!own) return warn_of_stranger(owner, late, name);
  if (os_would_open(owner, name, own->file)) return;
  if (const Finding loaded = select(rules_of(late), late, host, Goal::load, wanted); loaded.error) {
    warn(owner, name, loaded.error->message());
  }
}

}  // namespace

void load_own_late_files(Attempt& attempt, const Host&) {
  const Plan& owner = attempt.plan;
  const std::string release = release_in_name(owner.file.real_path);
  for (const std::string& pattern : split(platform::is_linux ? entry(owner.library).late_files : "", " ")) {
    // A copy under a bare name still has its neighbours under their full ones.
    const std::string start = pattern.substr(0, pattern.find('#'));
    const bool unknown = release.empty() && start != pattern;
    const std::vector<std::string> names =
        unknown ? platform::list_folder(owner.file.folder(), start) : std::vector{replaced(pattern, "#", release)};
    if (names.size() == 1) load_own_file(attempt, names[0], start == pattern ? release : "");
  }
}

void load_late_libraries(Attempt& attempt, const Host& host) {
  Plan& owner = attempt.plan;
  for (const Library late : known_libraries) {
    if ((entry(owner.library).opens_late & bit_of(late)) != 0) load_late_library(owner, late, host);
  }
}

}  // namespace cushim::loader
