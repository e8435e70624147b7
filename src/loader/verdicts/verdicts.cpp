#include "loader/verdicts/verdicts.hpp"

#include <algorithm>
#include <chrono>
#include <mutex>

#include "base/immortal.hpp"
#include "base/text.hpp"
#include "loader/bindings.hpp"
#include "loader/log.hpp"
#include "loader/rules/diagnosis.hpp"
#include "loader/search/search.hpp"
#include "loader/settings.hpp"
#include "loader/verdicts/devices.hpp"
#include "loader/versions.hpp"
#include "platform/host.hpp"
#include "platform/lifetime.hpp"
#include "platform/process.hpp"

namespace cushim::loader {

constinit std::atomic<bool> in_forked_child = false;

namespace {

// Loading and starting the driver are two verdicts, so that a program may fork between them.
constinit std::array<Immortal<Verdict>, library_count> load_verdicts;
constinit Immortal<Verdict> start_verdict;
constinit Immortal<std::mutex> loading_mutex;
constinit std::atomic<bool> cuda_in_use = false;
constinit std::atomic<bool> start_ended = false;
constinit std::atomic<bool> mutex_inherited = false;
constinit std::array<std::atomic<int>, library_count> callers_inside{};
constinit std::atomic<LibraryMask> forked_inside = 0;
/// The process that mapped the driver, or 0 if cushim did not.
constinit std::atomic<long> driver_mapped_by = 0;

/// A failure to start that may pass by itself, as at boot. cuInit takes milliseconds even to fail, and programs ask in
/// loops, so after a few tries it is repeated only once a second.
struct Setback {
  static constexpr int free_tries = 4;

  VerdictPtr verdict;
  int tries = 0;
  std::chrono::steady_clock::time_point when;

  bool still_holds() const {
    return tries >= free_tries && std::chrono::steady_clock::now() - when < std::chrono::seconds(1);
  }
};
constinit Immortal<Setback> last_setback;

void enter_forked_child() {
  for (const Library library : known_libraries) {
    if (callers_inside[index_of(library)] == 0) continue;
    forked_inside |= bit_of(library);
    detail::answers[index_of(library)] = detail::Answer::unknown;
  }
  std::mutex& mutex = *loading_mutex.peek();
  if (mutex.try_lock()) {
    mutex.unlock();
  } else {
    mutex_inherited = true;
  }
  if (!cuda_in_use && !mutex_inherited) return;
  in_forked_child = true;
  for (std::atomic<detail::Answer>& answer : detail::answers) answer = detail::Answer::unknown;
}

/// The loader's mutex, once forks are watched. Two threads may both register the handler, which does no harm.
std::mutex& guarded_mutex() {
  static constinit std::atomic<bool> watching = false;
  std::mutex& mutex = *loading_mutex;
  if (!watching) platform::on_fork_in_child(enter_forked_child);
  watching = true;
  return mutex;
}

// make_shared would bring a comparison of type_info, which no setting keeps a plug-in from exporting.
VerdictPtr shared(Verdict verdict) { return VerdictPtr(new Verdict(std::move(verdict))); }

Verdict refusal(const Error& error, bool transient = false) {
  Verdict verdict;
  verdict.error = error;
  verdict.transient = transient;
  return verdict;
}

/// What can be said without looking at any file.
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
  const bool driver_named = settings()[Library::driver].path || loaded_handle(Library::driver) ||
                            (platform::is_macos && platform::mapped_library(file_name_of(Library::driver)));
  if (platform::is_macos && (!known.has_stand_in() || !driver_named)) {
    return Error(Reason::unsupported_platform, library, "macOS has no CUDA", "`cushim simulate` gives a simulated GPU");
  }
  return std::nullopt;
}

Verdict without_driver(Library library, const Finding& driver) {
  return refusal(
      Error(Reason::needs_driver, library,
            cat(entry(library).title, " needs the driver, and ", driver.error->message()), driver.error->hint()),
      driver.transient);
}

/// A stand-in that only refuses keeps its handle, so that a call through the table is reported by name.
void judge_stand_in(Library library, const Host& host, Finding& found) {
  if (host.simulated_folder.empty() || entry(library).simulation != OnSimulatedGpu::refused) return;
  found.error = Error(Reason::unsupported_device, library, cat(entry(library).title, " is not simulated"),
                      "take the CPU path where it is unavailable, or run this on a real GPU");
}

/// Whether a parent may have started the driver. A probe's parent has made sure that it did not.
bool driver_is_inherited() {
  if (before_loading) return false;
  return driver_mapped_by == 0 ? platform::is_forked_child() : driver_mapped_by != platform::process_id();
}

/// Holds the loader's lock, and traces the verdicts that it reached once that is released.
class Deciding {
 public:
  Deciding() : lock_(guarded_mutex()) {}
  Deciding(const Deciding&) = delete;
  Deciding& operator=(const Deciding&) = delete;
  ~Deciding() {
    lock_.unlock();
    for (const std::string& line : lines_) trace(line);
  }

  VerdictPtr load(const Rules& rules, Library library) {
    Immortal<Verdict>& slot = load_verdicts[index_of(library)];
    return slot.peek() ? unowned(*slot.peek()) : conclude(library, slot, find(rules, library));
  }

  VerdictPtr start() {
    VerdictPtr verdict = try_to_start();
    start_ended = true;
    return verdict;
  }

  VerdictPtr conclude(Library library, Immortal<Verdict>& slot, Verdict verdict) {
    if (is_tracing()) {
      for (const TriedFile& file : verdict.tried) note(library, cat(file.path, ": ", file.outcome));
      for (const std::string& warning : verdict.warnings) note(library, "warning: " + warning);
      note(library, verdict.error
                        ? cat("unavailable (", to_string(verdict.error->reason()), "): ", verdict.error->message())
                        : cat("version ", to_string(verdict.info->version), ", via ", verdict.info->found_via));
    }
    return remember(slot, std::move(verdict));
  }

 private:
  VerdictPtr try_to_start() {
    if (start_verdict.peek()) return unowned(*start_verdict.peek());
    if (last_setback.peek() && last_setback->still_holds()) return last_setback->verdict;
    if (std::optional<Verdict> hidden = hidden_shortcut())
      return conclude(Library::driver, start_verdict, std::move(*hidden));
    VerdictPtr driver = load(driver_rules, Library::driver);
    if (driver->error)
      return driver->transient ? driver : unowned(start_verdict.offer(std::make_unique<Verdict>(*driver)));

    Verdict verdict = *driver;
    start_ended = false;  // an earlier try may have ended with a failure that is not cached
    cuda_in_use = true;
    if (before_loading) before_loading(driver->info->path);
    Result<std::vector<DeviceInfo>> devices =
        start_driver({driver->info->path, driver->info->found_via, driver->handle, driver_is_inherited()});
    platform::watch_for_exit();
    if (!devices) return fail_to_start(std::move(verdict), devices.error());
    verdict.devices = std::move(*devices);
    note(Library::driver, cat("started, with ", verdict.devices.size(), " device(s)"));
    return remember(start_verdict, std::move(verdict));
  }

  VerdictPtr fail_to_start(Verdict verdict, const Error& error) {
    note(Library::driver, error.message());
    const bool not_yet = error.reason() == Reason::no_device || error.code() == status_system_not_ready;
    verdict.error = error;
    verdict.transient = not_yet || error.code() == nv::out_of_memory || error.reason() == Reason::device_busy;
    VerdictPtr kept = remember(start_verdict, std::move(verdict));
    if (not_yet)
      *last_setback = {kept, std::min(last_setback->tries + 1, Setback::free_tries), std::chrono::steady_clock::now()};
    return kept;
  }

  static VerdictPtr remember(Immortal<Verdict>& slot, Verdict verdict) {
    if (verdict.transient) return shared(std::move(verdict));
    return unowned(slot.offer(std::make_unique<Verdict>(std::move(verdict))));
  }

  /// Saves loading a driver that could only say "no device". The program may yet change the variable.
  static std::optional<Verdict> hidden_shortcut() {
    const std::optional<Error> hidden = hidden_devices_error();
    if (!hidden || load_verdicts[index_of(Library::driver)].peek() || ruled_out(Library::driver)) return std::nullopt;
    if (platform::mapped_library(file_name_of(Library::driver))) return std::nullopt;
    Verdict verdict{select(driver_rules, Library::driver, known_host(), Goal::locate), {}};
    if (verdict.error) return std::nullopt;
    verdict.error = hidden;
    verdict.located_only = false;
    verdict.transient = true;
    return verdict;
  }

  Verdict find(const Rules& rules, Library library) {
    if (const std::optional<Error> error = ruled_out(library)) return refusal(*error);
    const Entry& known = entry(library);
    if (known.needs_driver) {
      const VerdictPtr driver = start();
      if (driver->error) return without_driver(library, *driver);
      if (nv::cushimSimProvides.exists() && nv::cushimSimProvides.status(known.name) == 0) {
        return refusal(Error(Reason::not_found, library, cat("the simulated host has no ", known.title),
                             "take it out of the simulation's `without` list"));
      }
    }
    const Host host = known_host();
    Verdict verdict{select(rules, library, host, Goal::load), {}};
    judge_stand_in(library, host, verdict);
    if (verdict.handle) platform::watch_for_exit();
    if (library == Library::driver && verdict.info && verdict.info->found_via != via_process) {
      driver_mapped_by = platform::process_id();
    }
    return verdict;
  }

  void note(Library library, std::string_view text) {
    if (is_tracing()) lines_.push_back(cat(to_string(library), ": ", text));
  }

  std::unique_lock<std::mutex> lock_;
  std::vector<std::string> lines_;
};

VerdictPtr answer(const Rules& rules, Library library, bool start) {
  if ((forked_inside.load(std::memory_order_relaxed) & bit_of(library)) != 0) [[unlikely]] {
    return shared(refusal(Error(Reason::forked, library,
                                cat("this process was forked while a thread was inside ", entry(library).title),
                                "fork while no thread compiles, or start workers with exec or spawn")));
  }
  const Verdict* cached = (start ? start_verdict : load_verdicts[index_of(library)]).peek();
  if (in_forked_child.load(std::memory_order_relaxed)) [[unlikely]] {
    if (start && !cached && !mutex_inherited && last_setback.peek()) return last_setback->verdict;
    // A failure is still a fact here, and so is a library that needs no driver.
    const bool independent = library != Library::driver && !entry(library).needs_driver;
    const bool stands = cached ? cached->error || independent : independent && !mutex_inherited;
    if (!stands) return shared(refusal(ruled_out(library).value_or(forked_error(library))));
  }
  if (cached) return unowned(*cached);
  return start ? Deciding().start() : Deciding().load(rules, library);
}

}  // namespace

VerdictPtr started_driver() { return answer(driver_rules, Library::driver, true); }

VerdictPtr usable(Library library) { return library == Library::driver ? started_driver() : loaded(library); }

VerdictPtr loaded(Library library) {
  if (index_of(library) < library_count) return answer(rules_of(library), library, false);
  return shared(
      refusal(Error(Reason::invalid_argument, Library::driver, cat("there is no Library ", index_of(library)))));
}

Finding locate(Library library) {
  if (const Verdict* cached = load_verdicts[index_of(library)].peek(); cached && cached->handle) return *cached;
  if (const std::optional<Error> error = ruled_out(library)) return refusal(*error);
  const Host host = known_host();
  Finding found = select(rules_of(library), library, host, Goal::locate);
  judge_stand_in(library, host, found);
  return found;
}

Finding likely_verdict(Library library) {
  const Verdict* cached = (library == Library::driver ? start_verdict : load_verdicts[index_of(library)]).peek();
  if (cached) return *cached;
  if (entry(library).needs_driver && !ruled_out(library)) {
    const Finding driver = driver_started() ? Finding(*usable(Library::driver)) : likely_verdict(Library::driver);
    if (driver.error) return without_driver(library, driver);
  }
  Finding found = locate(library);
  if (library == Library::driver && !found.error) found.error = hidden_devices_error();
  return found;
}

Host known_host() {
  constexpr int first_branch_of_13 = 580;
  Host host{.module = kernel_module_release()};
  if (const Verdict* driver = load_verdicts[index_of(Library::driver)].peek(); driver && !driver->error) {
    host.driver = driver->info->version;
    if (driver->info->simulated) host.simulated_folder = platform::parent(platform::real_path(driver->info->path));
  } else if (!host.module.empty() && last_version_in(host.module).major < first_branch_of_13) {
    host.driver = {12, 0};
  }
  if (const Verdict* started = start_verdict.peek()) {
    for (const DeviceInfo& device : started->devices) {
      host.lowest_sm = host.lowest_sm == 0 ? device.sm() : std::min(host.lowest_sm, device.sm());
      host.highest_sm = std::max(host.highest_sm, device.sm());
    }
  }
  return host;
}

InsideLibrary::InsideLibrary(Library library) noexcept : callers_(callers_inside[index_of(library)]) { ++callers_; }

InsideLibrary::~InsideLibrary() { --callers_; }

platform::LibraryHandle loaded_handle(Library library) noexcept {
  const Verdict* verdict = load_verdicts[index_of(library)].peek();
  return verdict ? verdict->handle : nullptr;
}

bool driver_started() noexcept { return cuda_in_use; }

bool driver_is_starting() noexcept { return cuda_in_use && !start_ended; }

bool forked_mid_load() noexcept { return mutex_inherited; }

void forbid_cuda_after_fork() noexcept {
  guarded_mutex();
  cuda_in_use = true;
}

void assume(Library library, const LibraryReport& report) {
  Verdict verdict;
  static_cast<LibraryReport&>(verdict) = report;
  (library == Library::driver ? start_verdict : load_verdicts[index_of(library)])
      .offer(std::make_unique<Verdict>(verdict));
}

Result<void> load_simulated_driver(const std::string& folder,
                                   detail::FunctionRef<Result<void>(platform::LibraryHandle)> prepare) {
  if (in_forked_child) return forked_error(Library::driver);
  Deciding deciding;
  Immortal<Verdict>& slot = load_verdicts[index_of(Library::driver)];
  if (const Verdict* earlier = slot.peek()) {
    if (earlier->handle && earlier->info->simulated) return prepare(earlier->handle);
    return Error(Reason::invalid_argument, Library::driver,
                 "the simulated GPU was turned on after cushim had looked for a real one",
                 "turn it on before any other use of cushim");
  }
  const Host host{.simulated_folder = folder};
  const Finding file = select(driver_rules, Library::driver, host, Goal::locate);
  if (file.error) return *file.error;
  if (const platform::LibraryHandle handle = platform::open_library(file.info->path).handle)
    CUSHIM_TRY(prepare(handle));
  const Verdict verdict{select(driver_rules, Library::driver, host, Goal::load), {}};
  if (verdict.error) return *verdict.error;
  deciding.conclude(Library::driver, slot, verdict);
  return {};
}

}  // namespace cushim::loader
