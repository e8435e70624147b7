// The whole way from a library's name to a handle, or to the reason that there is none. It reads from the top down:
//
//   answer()  gives what a fork or the cache has settled, and otherwise takes the lock
//   load()    starts the driver for a library that needs it, and has a copy chosen
//   Choice    takes the paths of search/, reads each file with inspect/, judges it by quirks/, and opens the first
//             that passes. If none does, diagnose/ says why.
#include "loader/load.hpp"

#include <algorithm>
#include <atomic>

#include "base/text.hpp"
#include "loader/common/settings.hpp"
#include "loader/dependencies.hpp"
#include "loader/diagnose/errors.hpp"
#include "loader/diagnose/facts.hpp"
#include "loader/fork_state.hpp"
#include "loader/quirks/sets.hpp"
#include "loader/simulation.hpp"
#include "loader/start_driver.hpp"
#include "platform/child.hpp"
#include "platform/lifetime.hpp"

namespace cushim::loader {
namespace {

constinit std::atomic<int> cudart_major = 0;

VerdictPtr load(LoaderLock& lock, Library library);
VerdictPtr load_and_start_driver(LoaderLock& lock);

/// In a child that may not use CUDA, a failure is still a fact, and so is a library that needs no driver.
bool survives_fork(Library library, const Verdict* known) {
  if (known && known->error) return true;
  if (library == Library::driver || entry(library).needs_driver) return false;
  return known || !fork_state.inherited_lock();
}

VerdictPtr answer(Library library, Stage stage) {
  if (index_of(library) >= library_count) {
    const std::string message = cat("there is no Library ", index_of(library));
    return shared(Verdict::refusal(Error(Reason::invalid_argument, Library::driver, message)));
  }
  if (fork_state.forked_inside(library)) return shared(Verdict::refusal(forked_inside_error(library)));

  const bool starts_driver = library == Library::driver && stage == Stage::usable;
  const Verdict* known = cached(library, stage);
  if (fork_state.forbids_cuda() && !survives_fork(library, known)) {
    const bool parent_failed = starts_driver && !known && !fork_state.inherited_lock() && last_failure_to_start();
    if (parent_failed) return last_failure_to_start();
    return shared(Verdict::refusal(ruled_out(library).value_or(forked_error(library))));
  }
  if (known) return unowned(*known);

  LoaderLock lock;
  return starts_driver ? load_and_start_driver(lock) : load(lock, library);
}

Verdict find_and_open(LoaderLock& lock, Library library) {
  if (const std::optional<Error> error = ruled_out(library)) return Verdict::refusal(*error);
  if (entry(library).needs_driver) {
    const VerdictPtr driver = load_and_start_driver(lock);
    if (driver->error) return without_driver(library, *driver);
    if (const std::optional<Error> error = left_out_of_simulation(library)) return Verdict::refusal(*error);
  }
  Verdict verdict = choose(library, known_host(library), Goal::load, {.cuda = required_cuda(library)});
  if (verdict.handle) platform::watch_for_exit();
  if (library == Library::driver && verdict.info && verdict.origin.step != Step::process) fork_state.own_driver();
  return verdict;
}

VerdictPtr load(LoaderLock& lock, Library library) {
  if (const Verdict* known = cached(library, Stage::loaded)) return unowned(*known);
  Verdict verdict = find_and_open(lock, library);
  lock.log(library, verdict);
  return remember(library, Stage::loaded, std::move(verdict));
}

/// Saves loading a driver that could only say "no device". It is transient: the program may yet change the variable.
std::optional<Verdict> verdict_on_hidden_devices() {
  const std::optional<Error> hidden = hidden_devices_error();
  if (!hidden || cached(Library::driver, Stage::loaded)) return std::nullopt;
  if (platform::mapped_library(file_name_of(Library::driver))) return std::nullopt;
  Verdict verdict = locate(Library::driver);
  if (verdict.error) return std::nullopt;
  verdict.error = hidden;
  verdict.located_only = false;
  verdict.transient = true;
  return verdict;
}

VerdictPtr try_to_start_driver(LoaderLock& lock) {
  if (const Verdict* known = cached(Library::driver, Stage::usable)) return unowned(*known);
  if (is_too_soon_to_retry_start()) return last_failure_to_start();
  if (std::optional<Verdict> hidden = verdict_on_hidden_devices()) {
    lock.log(Library::driver, *hidden);
    note_gpu_denied(*hidden->error);
    return shared(std::move(*hidden));
  }
  const VerdictPtr driver = load(lock, Library::driver);
  if (!driver->error) return start_driver(lock, *driver);
  note_gpu_denied(*driver->error);
  return remember(Library::driver, Stage::usable, *driver);
}

VerdictPtr load_and_start_driver(LoaderLock& lock) {
  VerdictPtr verdict = try_to_start_driver(lock);
  fork_state.end_start();
  return verdict;
}

/// One run of choose(). The functions that return bool say whether the choice is made.
class Choice {
 public:
  Choice(Library library, const Host& host, Goal goal, const Wanted& wanted)
      : library_(library), known_(entry(library)), host_(host), goal_(goal), wanted_(wanted) {}

  Verdict make() {
    const unsigned earlier_failures = platform::resource_failure_count();
    const bool made = search_by_name() || search_other_versions() || try_deferred();

    // A search that could not open folders or files may have missed the right one.
    if (!made && platform::resource_failure_count() != earlier_failures) {
      const std::string message = cat("the search for ", sonames()[0], " ran out of memory or descriptors");
      verdict_.error = Error(Reason::out_of_memory, library_, message);
    }
    if (!made && !verdict_.error) verdict_.error = not_found();
    verdict_.transient = verdict_.error && verdict_.error->reason() == Reason::out_of_memory;
    if (verdict_.transient) verdict_.error = out_of_resources_error(library_, verdict_.error->message());
    // A stand-in that only refuses keeps its handle, so that a call through the table is reported by name.
    if (is_simulated() && known_.simulation == OnSimulatedGpu::refused) verdict_.error = not_simulated_error(library_);
    verdict_.located_only = goal_ == Goal::locate;
    return std::move(verdict_);
  }

  /// After a make() that gave no error.
  Plan& chosen() { return *chosen_; }

 private:
  bool is_simulated() const { return known_.has_stand_in() && !host_.simulated_folder.empty(); }
  bool is_narrowed() const { return wanted_.cuda != 0 || wanted_.soname != 0; }
  Names sonames() const { return sonames_of(library_, wanted_.cuda, wanted_.soname); }

  bool search_by_name() {
    Names names = known_.comes_with_driver ? names_with_driver(library_, host_.module) : sonames();
    if (!platform::is_windows && !is_narrowed()) names.push_back(unversioned_name(library_));
    const auto visit = [this](const std::string& path, Origin origin) { return consider(path, origin); };
    const auto beside = [&](const std::string& file) {
      return !file.empty() && search_beside(library_, file, names, visit);
    };

    if (is_simulated()) {
      return search_only(host_.simulated_folder, {Step::neighbour, "the simulated GPU's folder"}, names, visit);
    }
    if (wanted_.soname != 0) {
      // The OS binds a name to the copy in the process, whatever else is loaded.
      if (const auto mapped = platform::mapped_library(names[0])) return consider(*mapped, in_process);
    }
    if (settings()[library_].path) return search(library_, names, visit) || beside(wanted_.first_beside);
    return beside(wanted_.first_beside) || search(library_, names, visit) || beside(wanted_.last_beside);
  }

  /// Where no file has the right name: one that lacks its link, or one of a major that can only be explained.
  bool search_other_versions() {
    if (verdict_.error || !deferred_.empty() || is_narrowed() || is_simulated()) return false;
    const auto visit = [this](const std::string& path, Origin origin) { return consider(path, origin); };
    // Listing the system's folders would cost a host without a GPU many times the rest of its search.
    no_sign_of_gpu_ = known_.comes_with_driver && host_.module.empty() && !facts::gpu_node();
    if (no_sign_of_gpu_) return search_named_folders(library_, {name_pattern(library_)}, visit);
    return search(library_, {name_pattern(library_)}, visit);
  }

  bool consider(const std::string& path, Origin origin) {
    if (origin.step != Step::process && !is_there(path)) return false;
    if (!seen_.add(path)) return false;
    Result<Plan> plan = make_plan(path, origin);
    if (!plan) return reject(path, plan.error());
    if (plan->needs_trial && !plan->is_deferred() && goal_ == Goal::load) {
      if (const Result<void> survived = try_in_child(*plan); !survived) return reject(path, survived.error());
    }
    if (!plan->is_deferred()) return take(*plan);
    verdict_.tried.push_back({path, "deferred: " + plan->why_deferred});
    deferred_.push_back(std::move(*plan));
    return false;
  }

  /// A folder that cannot be entered is skipped, as the OS would skip it.
  bool is_there(const std::string& path) {
    switch (platform::status(path).kind) {
      case platform::FileKind::missing: verdict_.tried.push_back({path, "not there"}); return false;
      case platform::FileKind::forbidden: verdict_.tried.push_back({path, "skipped: permission denied"}); return false;
      default: return true;
    }
  }

  /// All that can be checked without running any of the file's code.
  Result<Plan> make_plan(const std::string& path, Origin origin) const {
    CUSHIM_LET(file, examine(library_, path, origin));
    Plan plan{library_, std::move(file)};
    CUSHIM_TRY(check_membership(plan, host_, wanted_.cuda));
    CUSHIM_TRY(rules_of(library_).check(plan, host_));
    weigh_release_against_gpu(plan, host_);
    CUSHIM_TRY(add_linked_libraries(plan, host_));
    return plan;
  }

  /// A plan that merely fails in a child is deferred. Where there is no fork it is tried as it stands.
  Result<void> try_in_child(Plan& plan) const {
    using Ending = platform::ChildAnswer::Ending;
    constexpr std::chrono::seconds limit(25);  // cuInit alone can take many seconds on a host with many GPUs
    const auto why_it_fails = [&] {
      Attempt trial(plan);
      trial.in_child = true;
      trial.files.keep();
      const Result<Version> version = open(trial);
      return version ? std::string() : version.error().message();
    };
    const auto [ending, text] = platform::ask_child(why_it_fails, limit);
    if (ending == Ending::crashed) {
      return Error(Reason::crashed, library_, cat(plan.file.path, " crashed a child process, with ", text),
                   "remove that file");
    }
    if (ending == Ending::timed_out) {
      return Error(Reason::timed_out, library_, plan.file.path + " hung a child process", "remove that file");
    }
    if (!text.empty()) plan.why_deferred = "in a child process, " + text;
    return {};
  }

  bool try_deferred() {
    for (const Plan& plan : deferred_) {
      if (plan.is_merely_old && take(plan)) return true;
    }
    return std::ranges::any_of(deferred_, [this](const Plan& plan) { return !plan.is_merely_old && take(plan); });
  }

  bool take(const Plan& plan) {
    const Candidate& file = plan.file;
    Attempt attempt(plan);
    const Result<Version> version = goal_ == Goal::load ? open(attempt) : version_by_name(library_, file);
    if (!version) {
      reject(file.path, version.error());
      // What cannot be unloaded has taken the soname, so no other copy could follow it.
      if (attempt.files.kept()) verdict_.error = version.error();
      return attempt.files.kept();
    }
    attempt.files.keep();
    if (goal_ == Goal::load && !file.binary.simulated) load_late_files(attempt, host_);

    verdict_.error.reset();
    verdict_.info = {file.path, *version, file.origin.name, file.binary.simulated};
    verdict_.origin = file.origin;
    verdict_.tried.push_back({file.path, goal_ == Goal::load ? "loaded" : "found, and not loaded"});
    verdict_.handle = attempt.handle;
    verdict_.missing_parts = attempt.plan.missing_parts;
    verdict_.warnings = attempt.plan.warnings;
    chosen_ = std::move(attempt.plan);
    return true;
  }

  /// Here the OS loads the files, and their code first runs.
  Result<Version> open(Attempt& attempt) const {
    for (const Candidate& companion : attempt.plan.companions) {
      CUSHIM_LET(handle, attempt.files.load(companion));
      attempt.companions.push_back(handle);
    }
    CUSHIM_LET(handle, attempt.files.load(attempt.plan.file));
    attempt.handle = handle;
    for (const char* function : known_.required) {
      if (!platform::find_symbol(handle, function)) return missing_symbol_error(library_, attempt.plan.file, function);
    }
    CUSHIM_LET(version, rules_of(library_).verify(attempt, host_));
    if (attempt.in_child) CUSHIM_TRY(check_release_against_gpu(attempt.plan, version, host_));
    CUSHIM_TRY(load_vital_library(attempt.plan, host_));
    return version;
  }

  /// Of several failures, the verdict gives the one that came nearest to working.
  bool reject(const std::string& path, const Error& error) {
    std::string_view why = error.message();
    if (why.starts_with(path + " ")) why.remove_prefix(path.size() + 1);
    verdict_.tried.push_back({path, cat(to_string(error.reason()), ": ", why)});
    if (!verdict_.error || came_nearer(error, *verdict_.error)) verdict_.error = error;
    return false;
  }

  Error not_found() const {
    if (is_simulated()) return no_stand_in_error(library_, sonames(), host_.simulated_folder);
    return not_found_error(library_, sonames(), no_sign_of_gpu_);
  }

  Library library_;
  const Entry& known_;
  const Host& host_;
  Goal goal_;
  const Wanted& wanted_;
  Verdict verdict_;
  SeenFiles seen_;
  std::vector<Plan> deferred_;
  std::optional<Plan> chosen_;
  bool no_sign_of_gpu_ = false;
};

}  // namespace

VerdictPtr usable(Library library) { return answer(library, Stage::usable); }

VerdictPtr loaded(Library library) { return answer(library, Stage::loaded); }

Verdict locate(Library library) {
  if (loaded_handle(library)) return *cached(library, Stage::loaded);
  if (const std::optional<Error> error = ruled_out(library)) return Verdict::refusal(*error);
  if (const std::optional<Error> error = left_out_of_simulation(library)) return Verdict::refusal(*error);
  return choose(library, known_host(library), Goal::locate, {.cuda = required_cuda(library)});
}

void use_cudart_major(int major) noexcept {
  int unset = 0;
  cudart_major.compare_exchange_strong(unset, major);
}

int required_cuda(Library library) noexcept { return library == Library::cudart ? cudart_major.load() : 0; }

Verdict choose(Library library, const Host& host, Goal goal, const Wanted& wanted) {
  return Choice(library, host, goal, wanted).make();
}

Result<Plan> find_plan(Library library, const Host& host, const Wanted& wanted) {
  Choice choice(library, host, Goal::locate, wanted);
  if (const Verdict verdict = choice.make(); verdict.error) return *verdict.error;
  return std::move(choice.chosen());
}

std::optional<Error> ruled_out(Library library) {
  const Entry& known = entry(library);
  if (!known.compiled_in) {
    const char* option = entry(Library::driver).compiled_in ? known.build_option : "cuda";
    return Error(Reason::compiled_out, library, cat("this program was built without support for ", known.title),
                 cat("build cushim with -D", option, "=enabled"));
  }
  if (const char* setting = settings()[library].disabled_by) {
    return Error(Reason::disabled, library, cat(known.title, " is disabled by ", setting),
                 cat("take it out of ", setting));
  }
  if (!platform::can_load_libraries()) {
    return Error(Reason::unsupported_platform, library, "a statically linked program cannot load libraries",
                 "link it dynamically; -static-libstdc++ is fine");
  }
  if (!platform::is_macos) return std::nullopt;
  const bool may_be_simulated = settings()[Library::driver].path || loaded_handle(Library::driver) ||
                                platform::mapped_library(file_name_of(Library::driver));
  if (may_be_simulated && known.has_stand_in()) return std::nullopt;
  return Error(Reason::unsupported_platform, library, "macOS has no CUDA", "`cushim simulate` gives a simulated GPU");
}

Verdict without_driver(Library library, const Verdict& driver) {
  const std::string message = cat(entry(library).title, " needs the driver, and ", driver.error->message());
  Verdict verdict = Verdict::refusal(Error(Reason::needs_driver, library, message, driver.error->hint()));
  verdict.transient = driver.transient;
  return verdict;
}

}  // namespace cushim::loader
