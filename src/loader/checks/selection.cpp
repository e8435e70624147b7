#include "loader/checks/selection.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "loader/catalogue.hpp"
#include "loader/checks/sets.hpp"
#include "loader/rules/diagnosis.hpp"
#include "loader/rules/host_facts.hpp"
#include "loader/search/search.hpp"
#include "loader/settings.hpp"
#include "platform/child.hpp"

namespace cushim::loader {
namespace {

/// cuInit alone can take many seconds on a host with many GPUs.
constexpr std::chrono::seconds trial_limit(25);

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

bool has_one_of(platform::LibraryHandle library, const std::vector<std::string>& functions) {
  return std::any_of(functions.begin(), functions.end(),
                     [&](const std::string& name) { return platform::find_symbol(library, name.c_str()); });
}

Result<Version> load(const Rules& rules, Attempt& attempt, const Host& host) {
  const Plan& plan = attempt.plan;
  const Entry& known = entry(plan.library);
  for (const Candidate& companion : plan.companions) {
    CUSHIM_LET(handle, attempt.files.load(companion));
    attempt.companions.push_back(handle);
  }
  CUSHIM_LET(handle, attempt.files.load(plan.file));
  attempt.handle = handle;
  for (const std::string& required : split(known.required, " ")) {
    const std::vector<std::string> names = split(required, "|");
    if (has_one_of(handle, names)) continue;
    return Error(Reason::missing_symbol, plan.library, cat(plan.file.path, " has no ", names[0]),
                 cat("it is not ", known.title, "; remove that file, or reinstall"));
  }
  return rules.verify(attempt, host);
}

class Selection {
 public:
  Selection(const Rules& rules, Library library, const Host& host, Goal goal, const Wanted& wanted)
      : rules_(rules), library_(library), known_(entry(library)), host_(host), goal_(goal), wanted_(wanted) {}

  Finding run() {
    const unsigned starvations = platform::starvation_count();
    const Names names = names_to_try();
    bool done = visit_usual_places(names);
    if (!done && !finding_.error && put_off_.empty()) done = visit_other_versions();
    for (std::size_t i = 0; !done && i < put_off_.size(); ++i) done = attempt(put_off_[i]);

    const bool starved = platform::starvation_count() != starvations;
    if (!finding_.info && starved && !(finding_.error && done)) {
      finding_.error = starved_error(library_, cat("the search for ", names[0], " ran out of memory or descriptors"));
    }
    if (!finding_.info && !finding_.error)
      finding_.error = not_found_error(library_, sonames(), simulated_folder(), bare_host_);
    finding_.transient = finding_.error && finding_.error->reason() == Reason::out_of_memory;
    finding_.located_only = goal_ == Goal::locate;
    return std::move(finding_);
  }

  std::optional<Plan>& chosen() { return chosen_; }

 private:
  std::string simulated_folder() const { return known_.has_stand_in() ? host_.simulated_folder : ""; }
  bool is_narrowed() const { return wanted_.cuda != 0 || wanted_.soname != 0; }

  Names sonames() const {
    if (wanted_.soname != 0) return {file_name_of(library_, wanted_.soname)};
    Names names;
    for (const Build& build : known_.builds()) {
      std::string name = file_name_of(library_, build.soname);
      const bool suits = wanted_.cuda == 0 || wanted_.cuda == build.cuda;
      if (suits && (names.empty() || names.back() != name)) names.push_back(std::move(name));
    }
    return names.empty() ? Names{file_name_of(library_, wanted_.cuda)} : names;
  }

  Names names_to_try() const {
    Names names =
        known_.comes_with_driver && !host_.module.empty() ? names_with_driver(library_, host_.module) : sonames();
    std::string link = unversioned_name(library_);
    if (!link.empty() && !is_narrowed()) names.push_back(std::move(link));
    return names;
  }

  // These, and consider() and attempt(), return true when the choice is made.

  bool visit_usual_places(const Names& names) {
    const auto visit = [this](const std::string& path, const char* via) { return consider(path, via); };
    if (!simulated_folder().empty())
      return search_only({simulated_folder(), "the simulated GPU's folder"}, names, visit);
    // The OS binds a name to the copy in the process, whatever else is loaded.
    if (const auto mapped = wanted_.soname != 0 ? platform::mapped_library(names[0]) : std::nullopt) {
      return consider(*mapped, via_process);
    }
    const auto beside = [&](const std::string& file) {
      return !file.empty() && search_beside(library_, file, names, visit);
    };
    const auto usual = [&] { return rules_.family.search(library_, names, visit); };
    if (settings()[library_].path) return usual() || beside(wanted_.first_beside);
    return beside(wanted_.first_beside) || usual() || beside(wanted_.last_beside);
  }

  /// A file that lacks its link, or one of a major that can only be explained.
  bool visit_other_versions() {
    if (is_narrowed() || !simulated_folder().empty()) return false;
    const auto visit = [this](const std::string& path, const char* via) { return consider(path, via); };
    // Listing the system's folders would cost a host without a GPU many times the rest of its search.
    bare_host_ = known_.comes_with_driver && host_.module.empty() && !facts::gpu_node();
    return (bare_host_ ? search_named_folders : rules_.family.search)(library_, {name_pattern(library_)}, visit);
  }

  bool consider(const std::string& path, const char* via) {
    using platform::FileKind;
    // A folder that cannot be entered is skipped, as the OS would skip it.
    const FileKind kind = via == via_process ? FileKind::regular : platform::status(path).kind;
    if (kind == FileKind::missing || kind == FileKind::forbidden) {
      finding_.tried.push_back({path, kind == FileKind::missing ? "not there" : "skipped: permission denied"});
      return false;
    }
    if (was_seen(path)) return false;
    Result<Plan> plan = make_plan(path, via);
    if (!plan) {
      reject(path, plan.error());
      return false;
    }
    if (plan->needs_trial && plan->doubt.empty() && goal_ == Goal::load && !survives_trial(*plan)) return false;
    if (plan->doubt.empty()) return attempt(*plan);
    finding_.tried.push_back({path, "put off: " + plan->doubt});
    put_off_.push_back(std::move(*plan));
    return false;
  }

  /// Two paths to one file in one folder get the same answer.
  bool was_seen(const std::string& path) {
    const auto identity = [](const std::string& of) {
      return cat(platform::real_path(of), "\n", platform::real_path(platform::parent(of)));
    };
    if (first_path_.empty()) {
      first_path_ = path;  // usually the only one, so its identity is not worked out yet
      return false;
    }
    if (seen_.empty()) seen_.push_back(identity(first_path_));
    seen_.push_back(identity(path));
    return std::count(seen_.begin(), seen_.end(), seen_.back()) > 1;
  }

  Result<Plan> make_plan(const std::string& path, const char* via) const {
    CUSHIM_LET(file, examine(library_, path, via));
    if (known_.needs_driver && file.binary.simulated == host_.simulated_folder.empty()) {
      return Error(Reason::version_mismatch, library_,
                   path + (file.binary.simulated ? " is simulated, and the driver is not"
                                                 : " cannot run on the simulated driver"),
                   "use the simulated libraries together, through `cushim simulate`, or not at all");
    }
    Plan plan{library_, std::move(file)};
    CUSHIM_TRY(rules_.family.admit(plan, wanted_.cuda));
    CUSHIM_TRY(rules_.check(plan, host_));
    CUSHIM_TRY(rules_.family.complete(plan, host_));
    return plan;
  }

  /// A plan that merely fails there gets a doubt. Where there is no fork it is tried as it stands.
  bool survives_trial(Plan& plan) {
    using Ending = platform::ChildAnswer::Ending;
    const auto try_out = [&] {
      LoadedFiles files(library_);
      files.keep();
      Attempt trial{plan, files, true};
      const Result<Version> version = load(rules_, trial, host_);
      return version ? std::string() : version.error().message();
    };
    const auto [ending, text] = platform::ask_child(try_out, trial_limit);
    if (ending == Ending::answered && !text.empty()) plan.doubt = "in a child process, " + text;
    if (ending == Ending::answered || ending == Ending::no_child) return true;
    const bool crashed = ending == Ending::crashed;
    reject(plan.file.path,
           Error(crashed ? Reason::crashed : Reason::timed_out, library_,
                 cat(plan.file.path, crashed ? " crashed a child process, with " : " hung a child process", text),
                 "remove that file"));
    return false;
  }

  bool attempt(const Plan& plan) {
    const Candidate& file = plan.file;
    LoadedFiles files(library_);
    Attempt attempt{plan, files, false};
    const Result<Version> version = goal_ == Goal::load ? load(rules_, attempt, host_) : version_by_name(file);
    if (!version) {
      reject(file.path, version.error());
      if (files.kept()) finding_.error = version.error();
      return files.kept();
    }
    files.keep();
    if (goal_ == Goal::load && !file.binary.simulated) rules_.family.load_late_files(attempt, host_);
    finding_.error.reset();
    finding_.info = {file.path, *version, file.via, file.binary.simulated};
    finding_.tried.push_back({file.path, goal_ == Goal::load ? "loaded" : "found, and not loaded"});
    finding_.handle = attempt.handle;
    finding_.missing_parts = attempt.plan.missing_parts;
    finding_.warnings = attempt.plan.warnings;
    chosen_ = std::move(attempt.plan);
    return true;
  }

  Version version_by_name(const Candidate& file) const {
    return known_.comes_with_driver ? Version{} : file.file_version().value_or(Version{file.major()});
  }

  void reject(const std::string& path, const Error& error) {
    std::string_view why = error.message();
    if (why.starts_with(path + " ")) why.remove_prefix(path.size() + 1);
    finding_.tried.push_back({path, cat(to_string(error.reason()), ": ", why)});
    if (!finding_.error || usefulness(error.reason()) > usefulness(finding_.error->reason())) finding_.error = error;
  }

  const Rules& rules_;
  Library library_;
  const Entry& known_;
  const Host& host_;
  Goal goal_;
  const Wanted& wanted_;
  Finding finding_;
  std::optional<Plan> chosen_;
  bool bare_host_ = false;  ///< it shows no sign of a GPU
  std::string first_path_;
  std::vector<std::string> seen_;
  std::vector<Plan> put_off_;
};

}  // namespace

Finding select(const Rules& rules, Library library, const Host& host, Goal goal, const Wanted& wanted) {
  return Selection(rules, library, host, goal, wanted).run();
}

Result<Plan> find_plan(const Rules& rules, Library library, const Host& host, const Wanted& wanted) {
  Selection selection(rules, library, host, Goal::locate, wanted);
  if (const Finding found = selection.run(); found.error) return *found.error;
  return std::move(*selection.chosen());
}

}  // namespace cushim::loader
