#include "loader/selection.hpp"

#include <algorithm>

#include "loader/catalogue.hpp"
#include "loader/diagnosis.hpp"
#include "loader/search.hpp"
#include "loader/try.hpp"
#include "platform/text.hpp"

namespace cushim::loader {
namespace {

/// The headline is the failure that came nearest to working.
int usefulness(Reason reason) {
  switch (reason) {
    case Reason::toolkit_stub: return 1;
    case Reason::bad_file: return 2;
    case Reason::missing_dependency:
    case Reason::missing_symbol: return 3;
    case Reason::out_of_memory: return 5;
    default: return 4;
  }
}

std::vector<std::string> names_to_try(Library library, const Host& host) {
  const Entry& known = entry(library);
  if (host.only_major != 0) return {versioned_name(known.stem, host.only_major)};
  std::vector<std::string> names;
  for (const int major : {known.majors[0], known.majors[1], known.other_major}) {
    if (major != 0) names.push_back(versioned_name(known.stem, major));
  }
  if (std::string link = unversioned_name(known.stem); !link.empty()) names.push_back(std::move(link));
  return names;
}

class Selection {
 public:
  Selection(Library library, const Host& host, Goal goal) : library_(library), host_(host), goal_(goal) {}

  Finding run() && {
    const std::vector<std::string> names = names_to_try(library_, host_);
    const auto visit = [this](const std::string& path, const char* via) { return consider(path, via); };
    const bool simulated = library_ != Library::nvrtc && !host_.simulated_folder.empty();
    const bool done = simulated ? search_only({host_.simulated_folder, "the simulated GPU's folder"}, names, visit)
                                : search(library_, names, visit);
    if (!done) (void)std::any_of(put_off_.begin(), put_off_.end(), [this](const Plan& plan) { return attempt(plan); });
    if (!finding_.info && !finding_.error) finding_.error = not_found_error(library_, names, host_.simulated_folder);
    finding_.transient = finding_.error && finding_.error->reason() == Reason::out_of_memory;
    return std::move(finding_);
  }

 private:
  // consider() and attempt() return true when the choice is made.

  bool consider(const std::string& path, const char* via) {
    using platform::FileKind;
    // A folder that cannot be entered is skipped, as the OS would skip it.
    const FileKind kind = via == via_process ? FileKind::regular : platform::status(path).kind;
    if (kind == FileKind::missing || kind == FileKind::forbidden) {
      finding_.tried.push_back({path, kind == FileKind::missing ? "not there" : "skipped: permission denied"});
      return false;
    }
    // Whatever path leads to it, the same file in the same company has the same fate.
    const auto identity = [](const std::string& of) {
      return cat(platform::real_path(of), "\n", platform::real_path(platform::parent(of)));
    };
    if (!previous_.empty())
      seen_.push_back(identity(previous_));  // worked out late, since the first file is usually the one
    previous_ = path;
    if (!seen_.empty() && std::count(seen_.begin(), seen_.end(), identity(path)) > 0) return false;

    Result<Plan> plan = make_plan(path, via);
    if (!plan) return reject(path, plan.error()), false;
    if (plan->doubt.empty()) return attempt(*plan);
    finding_.tried.push_back({path, "put off: " + plan->doubt});
    put_off_.push_back(std::move(*plan));
    return false;
  }

  Result<Plan> make_plan(const std::string& path, const char* via) const {
    CUSHIM_LET(file, examine(library_, path, via));
    if (entry(library_).needs_driver && file.binary.simulated == host_.simulated_folder.empty()) {
      return Error(Reason::version_mismatch, library_,
                   path + (file.binary.simulated ? " is simulated, and the driver is not"
                                                 : " cannot run on the simulated driver"),
                   "use the simulated libraries together, through `cushim simulate`, or not at all");
    }
    if (host_.only_major == 0 && library_ != Library::driver)
      CUSHIM_TRY(check_loadable_major(library_, file, file.major()));
    if (host_.only_major != 0 && file.major() != host_.only_major) {
      return Error(Reason::version_mismatch, library_, cat(path, " is version ", file.major()));
    }
    Plan plan{std::move(file), {}, {}};
    CUSHIM_TRY(entry(library_).rules->check(plan, host_));
    return plan;
  }

  bool attempt(const Plan& plan) {
    const Candidate& file = plan.file;
    LoadedFiles files(library_);
    const Result<Version> version = goal_ == Goal::load ? load(plan, files) : version_by_name(file);
    if (!version) {
      reject(file.path, version.error());
      if (files.kept()) finding_.error = version.error();
      return files.kept();
    }
    files.keep();
    finding_.error.reset();
    finding_.info = {file.path, *version, file.via, file.binary.simulated};
    finding_.tried.push_back({file.path, goal_ == Goal::load ? "loaded" : "found, and not loaded"});
    return true;
  }

  Version version_by_name(const Candidate& file) const {
    return library_ == Library::driver ? Version{} : file.file_version().value_or(Version{file.major()});
  }

  Result<Version> load(const Plan& plan, LoadedFiles& files) {
    Attempt attempt{plan, nullptr, {}, files};
    for (const Candidate& companion : plan.companions) {
      CUSHIM_LET(handle, files.load(companion));
      attempt.companions.push_back(handle);
    }
    CUSHIM_LET(handle, files.load(plan.file));
    attempt.handle = handle;
    for (const std::string& function : split(entry(library_).required, " ")) {
      if (platform::find_symbol(handle, function.c_str())) continue;
      return Error(Reason::missing_symbol, library_, cat(plan.file.path, " has no ", function),
                   cat("it is not ", entry(library_).title, "; remove that file, or reinstall"));
    }
    Result<Version> version = entry(library_).rules->verify(attempt, host_);
    if (version) finding_.handle = handle;
    return version;
  }

  void reject(const std::string& path, const Error& error) {
    std::string_view why = error.message();
    if (why.starts_with(path + " ")) why.remove_prefix(path.size() + 1);
    finding_.tried.push_back({path, cat(to_string(error.reason()), ": ", why)});
    if (!finding_.error || usefulness(error.reason()) > usefulness(finding_.error->reason())) finding_.error = error;
  }

  Library library_;
  const Host& host_;
  Goal goal_;
  Finding finding_;
  std::string previous_;
  std::vector<std::string> seen_;
  std::vector<Plan> put_off_;
};

}  // namespace

Finding select(Library library, const Host& host, Goal goal) { return Selection(library, host, goal).run(); }

Result<void> check_loadable_major(Library library, const Candidate& file, int major) {
  const Entry& known = entry(library);
  if (major == 0 || major == known.majors[0] || major == known.majors[1]) return {};
  const std::string wanted =
      known.majors[1] == 0 ? cat(known.majors[0]) : cat(known.majors[1], " or ", known.majors[0]);
  return Error(major < known.majors[1] ? Reason::too_old : Reason::version_mismatch, library,
               cat(file.path, " is ", known.title, " ", major, ", and this build of cushim needs ", wanted),
               cat("install ", known.title, " ", wanted));
}

}  // namespace cushim::loader
