#include "loader/probe.hpp"

#include <algorithm>
#include <thread>

#include "loader/log.hpp"
#include "loader/mapped_driver.hpp"
#include "loader/report.hpp"
#include "loader/verdicts.hpp"
#include "platform/fields.hpp"

namespace cushim::loader {
namespace {

using namespace std::chrono_literals;
using platform::Clock;

enum Record { log_record, loading_record, device_record, library_record, stalled_record };

/// A task has a letter for each library.
enum Task : char { to_ask = '?', answered = '+', lost = '!' };

std::string pack_library(const LibraryReport& found) {
  std::string bytes = pack(found.error.has_value(), found.info.has_value());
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

class Supervisor {
 public:
  Supervisor(std::chrono::milliseconds deadline, StartProbe start)
      : allowed_(std::clamp<std::chrono::milliseconds>(deadline, 0ms, 24h * 365)),
        deadline_(Clock::now() + allowed_),
        start_(start) {}

  Report run() && {
    while (contains(task_, "?")) {
      // No child can use a driver that this process has started.
      if (driver_started() && task_[0] == to_ask) {
        if (!driver_is_starting()) return report();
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
  Library pending() const { return all_libraries[task_.find(to_ask)]; }

  void give_up(Reason reason, std::string message, std::string hint) {
    const Library library = pending();
    report_[library].error = Error(reason, library, std::move(message), std::move(hint));
    if (!loading_.empty()) report_[library].tried.push_back({loading_, std::string(to_string(reason))});
    if (library == Library::driver) report_.devices.clear();
    task_[index_of(library)] = lost;
  }

  void watch(platform::Child& child) {
    loading_.clear();
    std::string inbox;
    bool reached_library = false;
    const auto stall_limit = Clock::now() + patience_;
    while (contains(task_, "?")) {
      const auto limit = reached_library ? deadline_ : std::min(deadline_, stall_limit);
      const std::optional<std::string> bytes = child.read(limit);
      if (!bytes) return limit < deadline_ ? void(patience_ *= 2) : time_out();
      if (bytes->empty()) return crash(child.ending());
      inbox += *bytes;
      Unpacker records(inbox);
      while (const auto record = records.next()) {
        Unpacker in(*record);
        const auto kind = in.number<Record>();
        if (kind == stalled_record) return pause();
        reached_library |= kind == loading_record;
        take(kind, in);
      }
      inbox = std::string(records.rest());
    }
  }

  void pause() { Clock::now() < deadline_ ? std::this_thread::sleep_for(5ms) : time_out(); }

  void take(Record kind, Unpacker& in) {
    if (kind == log_record) trace(settings_, in.text());
    if (kind == loading_record) loading_ = in.text();
    if (kind == device_record) {
      report_.devices.push_back(
          {in.number(), in.text(), in.text(), {in.number(), in.number(), 0}, in.number<std::size_t>(), in.number()});
    }
    if (kind == library_record && contains(task_, "?")) {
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
  StartProbe start_;
  Report report_;
  std::string task_ = std::string(library_count, to_ask);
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
    const Library library = all_libraries[i];
    if (task[i] == lost) assume(library, {Error(Reason::crashed, library, "the probe got no answer from it"), {}, {}});
    if (task[i] != to_ask) continue;
    const LibraryReport found = report_on(library);
    for (int ordinal = 0; library == Library::driver && ordinal < device_count(); ++ordinal) {
      const DeviceInfo device = *device_info(ordinal);
      send_record(device_record, pack(ordinal, device.name, device.uuid, device.compute_capability.major,
                                      device.compute_capability.minor, device.total_memory, device.multiprocessors));
    }
    send_record(library_record, pack_library(found));
  }
  divert_log(nullptr);
  before_loading = nullptr;
  to_parent = nullptr;
}

Report probe(std::chrono::milliseconds deadline, StartProbe start) { return Supervisor(deadline, start).run(); }

}  // namespace cushim::loader

cushim::Report cushim::probe_isolated(std::chrono::milliseconds deadline) {
  if (platform::is_windows) {
    Report found = report();
    found.warnings.emplace_back("Windows has no fork, so probe_isolated() asked in this process");
    return found;
  }
  if (loader::in_forked_child || (!loader::driver_started() && loader::host_started_driver())) return report();
  return loader::probe(deadline, [](const std::string& task) {
    return platform::Child::fork([&task](platform::Send send) { loader::serve_probe(task, send); });
  });
}
