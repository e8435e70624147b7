#include "loader/verdicts.hpp"

#include <algorithm>
#include <mutex>

#include "loader/bindings.hpp"
#include "loader/devices.hpp"
#include "loader/diagnosis.hpp"
#include "loader/log.hpp"
#include "loader/settings.hpp"
#include "loader/try.hpp"
#include "platform/immortal.hpp"
#include "platform/lifetime.hpp"
#include "platform/process.hpp"
#include "platform/text.hpp"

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

void enter_forked_child() {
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
                            (platform::is_macos && platform::mapped_library(versioned_name("cuda", 1)));
  if (platform::is_macos && (library == Library::nvrtc || !driver_named)) {
    return Error(Reason::unsupported_platform, library, "macOS has no CUDA", "`cushim simulate` gives a simulated GPU");
  }
  return std::nullopt;
}

Host known_host() {
  Host host;
  const Verdict* driver = load_verdicts[index_of(Library::driver)].peek();
  if (driver && !driver->error) {
    host.driver = driver->info->version;
    if (driver->info->simulated) host.simulated_folder = platform::parent(platform::real_path(driver->info->path));
  } else if (const auto module = kernel_module_version(); module && last_version_in(*module).major < 580) {
    host.driver = {12, 0};  // CUDA 13 came with release 580
  }
  if (const Verdict* started = start_verdict.peek()) {
    for (const DeviceInfo& device : started->devices) {
      host.lowest_sm = host.lowest_sm == 0 ? device.sm() : std::min(host.lowest_sm, device.sm());
      host.highest_sm = std::max(host.highest_sm, device.sm());
    }
  }
  return host;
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

  VerdictPtr load(Library library) {
    Immortal<Verdict>& slot = load_verdicts[index_of(library)];
    return slot.peek() ? unowned(*slot.peek()) : conclude(library, slot, find(library));
  }

  VerdictPtr start() {
    VerdictPtr verdict = try_to_start();
    start_ended = true;
    return verdict;
  }

  VerdictPtr conclude(Library library, Immortal<Verdict>& slot, Verdict verdict) {
    if (is_tracing()) {
      for (const TriedFile& file : verdict.tried) note(library, cat(file.path, ": ", file.outcome));
      note(library, verdict.error
                        ? cat("unavailable (", to_string(verdict.error->reason()), "): ", verdict.error->message())
                        : cat("version ", to_string(verdict.info->version), ", via ", verdict.info->found_via));
    }
    return remember(slot, std::move(verdict));
  }

 private:
  VerdictPtr try_to_start() {
    if (start_verdict.peek()) return unowned(*start_verdict.peek());
    if (std::optional<Verdict> hidden = hidden_shortcut())
      return conclude(Library::driver, start_verdict, std::move(*hidden));
    VerdictPtr driver = load(Library::driver);
    if (driver->error)
      return driver->transient ? driver : unowned(start_verdict.offer(std::make_unique<Verdict>(*driver)));

    Verdict verdict = *driver;
    start_ended = false;  // an earlier try may have ended with a failure that is not cached
    cuda_in_use = true;
    if (before_loading) before_loading(driver->info->path);
    Result<std::vector<DeviceInfo>> devices = start_driver(*driver);
    platform::watch_for_exit();
    if (devices) verdict.devices = std::move(*devices);
    if (!devices) verdict.error = devices.error();
    verdict.transient =
        !devices && (devices.error().code() == nv::out_of_memory || devices.error().reason() == Reason::device_busy);
    note(Library::driver,
         devices ? cat("started, with ", verdict.devices.size(), " device(s)") : verdict.error->message());
    return remember(start_verdict, std::move(verdict));
  }

  static VerdictPtr remember(Immortal<Verdict>& slot, Verdict verdict) {
    auto owned = std::make_unique<Verdict>(std::move(verdict));
    return owned->transient ? VerdictPtr(std::move(owned)) : unowned(slot.offer(std::move(owned)));
  }

  /// Saves loading a driver that could only say "no device". The program may yet change the variable.
  static std::optional<Verdict> hidden_shortcut() {
    const std::optional<Error> hidden = hidden_devices_error();
    if (!hidden || load_verdicts[index_of(Library::driver)].peek() || ruled_out(Library::driver)) return std::nullopt;
    if (platform::mapped_library(versioned_name("cuda", 1))) return std::nullopt;
    Verdict verdict{select(Library::driver, {}, Goal::locate), {}};
    if (verdict.error) return std::nullopt;
    verdict.error = hidden;
    verdict.transient = true;
    return verdict;
  }

  Verdict find(Library library) {
    if (const std::optional<Error> error = ruled_out(library)) return refusal(*error);
    const Entry& known = entry(library);
    if (known.needs_driver) {
      const VerdictPtr driver = start();
      if (const auto& error = driver->error) {
        return refusal(Error(Reason::needs_driver, library,
                             cat(known.title, " needs the driver, and ", error->message()), error->hint()),
                       driver->transient);
      }
      // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the names are literals
      if (nv::cushimSimProvides.exists() && nv::cushimSimProvides.status(to_string(library).data()) == 0) {
        return refusal(Error(Reason::not_found, library, cat("the simulated host has no ", known.title),
                             "take it out of the simulation's `without` list"));
      }
    }
    Verdict verdict{select(library, library == Library::driver ? Host{} : known_host(), Goal::load), {}};
    if (verdict.handle) platform::watch_for_exit();
    return verdict;
  }

  void note(Library library, std::string_view text) {
    if (is_tracing()) lines_.push_back(cat(to_string(library), ": ", text));
  }

  std::unique_lock<std::mutex> lock_;
  std::vector<std::string> lines_;
};

VerdictPtr answer(Library library, bool start) {
  if (index_of(library) >= library_count) {
    return std::make_shared<Verdict>(
        refusal(Error(Reason::invalid_argument, Library::driver, cat("there is no Library ", index_of(library)))));
  }
  const Verdict* cached = (start ? start_verdict : load_verdicts[index_of(library)]).peek();
  if (in_forked_child.load(std::memory_order_relaxed)) [[unlikely]] {
    // A failure is still a fact here, and so is a library that needs no driver.
    const bool independent = library != Library::driver && !entry(library).needs_driver;
    const bool stands = cached ? cached->error || independent : independent && !mutex_inherited;
    if (!stands) return std::make_shared<Verdict>(refusal(ruled_out(library).value_or(forked_error(library))));
  }
  if (cached) return unowned(*cached);
  return start ? Deciding().start() : Deciding().load(library);
}

}  // namespace

VerdictPtr usable(Library library) { return answer(library, library == Library::driver); }

VerdictPtr loaded(Library library) { return answer(library, false); }

Finding locate(Library library) {
  if (const Verdict* cached = load_verdicts[index_of(library)].peek(); cached && cached->handle) return *cached;
  if (const std::optional<Error> error = ruled_out(library)) return refusal(*error);
  return select(library, known_host(), Goal::locate);
}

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
  const Finding file = select(Library::driver, host, Goal::locate);
  if (file.error) return *file.error;
  if (const platform::LibraryHandle handle = platform::open_library(file.info->path).handle)
    CUSHIM_TRY(prepare(handle));
  const Verdict verdict{select(Library::driver, host, Goal::load), {}};
  if (verdict.error) return *verdict.error;
  deciding.conclude(Library::driver, slot, verdict);
  return {};
}

}  // namespace cushim::loader
