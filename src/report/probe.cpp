#include "report/probe.hpp"

#include <algorithm>
#include <thread>

#include "loader/log.hpp"
#include "loader/verdicts/mapped_driver.hpp"
#include "loader/verdicts/verdicts.hpp"
#include "platform/fields.hpp"
#include "report/report.hpp"

namespace cushim::loader {
namespace {

using namespace std::chrono_literals;
using platform::Clock;

enum Record { log_record, loading_record, device_record, warning_record, library_record, stalled_record };

/// A task has a letter for each library.
enum Task : char { load_it = 'L', locate_it = 'l', answered = '+', lost = '!' };
constexpr char unanswered[] = {load_it, locate_it, '\0'};

std::string pack_library(const LibraryReport& found) {
  std::string bytes = pack(found.error.has_value(), found.info.has_value(), found.located_only);
  if (const auto& error = found.error) {
    bytes += pack(static_cast<int>(error->reason()), error->message(), error->hint(), error->code());
  }
  if (const auto& info = found.info) {
    bytes += pack(info->path, info->version.major, info->version.minor, info->version.patch, info->found_via,
                  info->simulated);
  }
  for (const TriedFile& file : found.tried) bytes += pack(file.path, file.outcome);
  return bytes;
}

// Braces read their fields from left to right.
LibraryReport unpack_library(Library library, Unpacker& in) {
  LibraryReport found;
  const bool failed = in.number() != 0, has_info = in.number() != 0;
  found.located_only = in.number() != 0;
  if (failed) {
    const auto reason = in.number<Reason>();
    std::string message = in.text(), hint = in.text();
    found.error = Error(reason, library, std::move(message), std::move(hint), in.number());
  }
  if (has_info)
    found.info = LibraryInfo{in.text(), {in.number(), in.number(), in.number()}, in.text(), in.number() != 0};
  while (const auto path = in.next()) found.tried.push_back({std::string(*path), in.text()});
  return found;
}

std::string pack_device(const DeviceInfo& device) {
  return pack(device.ordinal, device.name, device.uuid, device.compute_capability.major,
              device.compute_capability.minor, device.total_memory, device.multiprocessors, device.pci_bus_id,
              device.shared_memory_per_block, device.shared_memory_per_block_optin,
              device.shared_memory_per_multiprocessor);
}

DeviceInfo unpack_device(Unpacker& in) {
  const auto bytes = [&in] { return in.number<std::size_t>(); };
  return {in.number(), in.text(), in.text(), {in.number(), in.number(), 0}, bytes(), in.number(), in.text(),
          bytes(),     bytes(),   bytes()};
}

class Supervisor {
 public:
  Supervisor(std::chrono::milliseconds deadline, LibraryMask wanted, StartProbe start)
      : allowed_(std::clamp<std::chrono::milliseconds>(deadline, 0ms, 24h * 365)),
        deadline_(Clock::now() + allowed_),
        wanted_(wanted),
        start_(start) {
    for (const Library library : known_libraries)
      task_.push_back((wanted & bit_of(library)) != 0 ? load_it : locate_it);
  }

  Report run() && {
    while (has_pending()) {
      // No child can use a driver that this process has started.
      if (driver_started() && pending() == Library::driver) {
        if (!driver_is_starting()) return report(wanted_);
        pause();
        continue;
      }
      const std::unique_ptr<platform::Child> child = start_(task_);
      if (child) {
        watch(*child);
      } else {
        give_up(Reason::init_failed, "no child process could be started to ask about it",
                "check `ulimit -u` and `ulimit -n`");
      }
    }
    add_settings(report_, settings_);
    return std::move(report_);
  }

 private:
  bool has_pending() const { return task_.find_first_of(unanswered) != std::string::npos; }
  Library pending() const { return known_libraries[task_.find_first_of(unanswered)]; }

  void give_up(Reason reason, std::string message, std::string hint) {
    const Library library = pending();
    report_[library].error = Error(reason, library, std::move(message), std::move(hint));
    if (!loading_.empty()) report_[library].tried.push_back({loading_, std::string(to_string(reason))});
    report_[library].located_only = task_[index_of(library)] == locate_it;
    if (library == Library::driver) report_.devices.clear();
    task_[index_of(library)] = lost;
  }

  void watch(platform::Child& child) {
    loading_.clear();
    std::string inbox;
    bool reached_library = false;
    const auto stall_limit = Clock::now() + patience_;
    while (has_pending()) {
      const auto limit = reached_library ? deadline_ : std::min(deadline_, stall_limit);
      const std::optional<std::string> bytes = child.read(limit);
      if (!bytes && limit == deadline_) return time_out();
      if (!bytes) {
        patience_ *= 2;
        return;
      }
      if (bytes->empty()) return crash(child.ending());
      inbox += *bytes;
      Unpacker records(inbox);
      while (const auto record = records.next()) {
        Unpacker in(*record);
        const auto kind = in.number<Record>();
        if (kind == stalled_record) return pause();
        reached_library |= kind == loading_record || kind == library_record;
        take(kind, in);
      }
      inbox = std::string(records.rest());
    }
  }

  void pause() {
    if (Clock::now() >= deadline_) return time_out();
    std::this_thread::sleep_for(5ms);
  }

  void take(Record kind, Unpacker& in) {
    if (kind == log_record) trace(settings_, in.text());
    if (kind == loading_record) loading_ = in.text();
    if (kind == device_record) report_.devices.push_back(unpack_device(in));
    if (kind == warning_record) report_.warnings.push_back(in.text());
    if (kind == library_record && has_pending()) {
      report_[pending()] = unpack_library(pending(), in);
      task_[index_of(pending())] = answered;
      loading_.clear();
    }
  }

  void crash(const std::string& ending) {
    give_up(Reason::crashed,
            cat(loading_.empty() ? "the search for it" : loading_, " crashed the probe, with ", ending),
            cat("reinstall ", entry(pending()).title, ", or turn it off with CUSHIM_DISABLE=", to_string(pending())));
  }

  void time_out() {
    const std::string limit = cat(" within ", allowed_.count(), " ms");
    if (loading_.empty()) {
      give_up(Reason::timed_out, "the probe did not get as far as loading it" + limit,
              "allow more time, and probe before other threads start");
    } else {
      give_up(Reason::timed_out, cat(loading_, " did not answer", limit),
              "allow more time; if nvidia-smi hangs too, the GPU needs a reset or the host a reboot");
    }
    // The other libraries get one short chance, so that the report can still say where they are.
    if (!std::exchange(in_grace_, true)) deadline_ = Clock::now() + 400ms;
  }

  const Settings settings_ = preview_settings();
  const std::chrono::milliseconds allowed_;
  Clock::time_point deadline_;
  LibraryMask wanted_;
  StartProbe start_;
  Report report_;
  std::string task_;
  std::string loading_;
  /// A child that loads nothing for this long has inherited a lock that some other thread held, and is replaced.
  std::chrono::milliseconds patience_ = 500ms;
  bool in_grace_ = false;
};

constinit const platform::Send* to_parent = nullptr;

void send_record(Record kind, const std::string& fields) { (*to_parent)(pack(pack(static_cast<int>(kind)) + fields)); }

}  // namespace

void serve_probe(const std::string& task, platform::Send send) {
  to_parent = &send;
  if (forked_mid_load()) return send_record(stalled_record, "");
  const auto forward = [](std::string_view line) { send_record(log_record, pack(line)); };
  const detail::FunctionRef<void(std::string_view)> diversion(forward);
  divert_log(&diversion);
  before_loading = [](const std::string& path) { send_record(loading_record, pack(path)); };

  for (std::size_t i = 0; i < std::min(task.size(), library_count); ++i) {
    const Library library = known_libraries[i];
    if (task[i] == lost) assume(library, {Error(Reason::crashed, library, "the probe got no answer from it"), {}, {}});
    if (task[i] != load_it && task[i] != locate_it) continue;
    const Finding found = report_on(library, task[i] == load_it ? Goal::load : Goal::locate);
    if (library == Library::driver && task[i] == load_it && found.available()) {
      for (const DeviceInfo& device : usable(library)->devices) send_record(device_record, pack_device(device));
    }
    for (const std::string& warning : found.warnings) send_record(warning_record, pack(warning));
    send_record(library_record, pack_library(found));
  }
  divert_log(nullptr);
  before_loading = nullptr;
  to_parent = nullptr;
}

Report probe(std::chrono::milliseconds deadline, const std::set<Library>& to_load, StartProbe start) {
  return Supervisor(deadline, mask_to_load(to_load), start).run();
}

}  // namespace cushim::loader

cushim::Report cushim::probe_isolated(std::chrono::milliseconds deadline) {
  return probe_isolated(deadline, {core_libraries.begin(), core_libraries.end()});
}

cushim::Report cushim::probe_isolated(std::chrono::milliseconds deadline, const std::set<Library>& to_load) {
  if (platform::is_windows) {
    Report found = report(to_load);
    found.warnings.emplace_back("Windows has no fork, so probe_isolated() asked in this process");
    return found;
  }
  if (loader::in_forked_child || (!loader::driver_started() && loader::host_started_driver())) return report(to_load);
  return loader::probe(deadline, to_load, [](const std::string& task) {
    return platform::Child::fork([&task](platform::Send send) { loader::serve_probe(task, send); });
  });
}
