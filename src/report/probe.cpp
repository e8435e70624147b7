#include "report/probe.hpp"

#include <algorithm>
#include <thread>

#include "base/fields.hpp"
#include "loader/common/log.hpp"
#include "loader/fork_state.hpp"
#include "loader/mapped_driver.hpp"
#include "report/report.hpp"

namespace cushim::detail {
namespace {

using namespace std::chrono_literals;
using loader::fork_state;
using loader::Goal;
using loader::index_of;
using platform::Clock;

enum Record { log_record, loading_record, device_record, warning_record, library_record, stalled_record };

/// A task has a letter for each library.
enum Task : char { load_it = 'L', locate_it = 'l', answered = '+', lost = '!' };
constexpr char unanswered[] = {load_it, locate_it, '\0'};

std::string pack_library(const LibraryReport& found) {
  std::string bytes = pack(found.error.has_value(), found.info.has_value(), found.located_only);
  if (const auto& error = found.error) {
    bytes += pack(error->reason(), error->message(), error->hint(), error->code());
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
  Supervisor(std::chrono::milliseconds deadline, const std::set<Library>& to_load, StartProbe start)
      : allowed_(std::clamp<std::chrono::milliseconds>(deadline, 0ms, 24h * 365)),
        deadline_(Clock::now() + allowed_),
        to_load_(to_load),
        start_(start) {
    for (const Library library : known_libraries)
      task_.push_back(goal_for(library, to_load) == Goal::load ? load_it : locate_it);
  }

  Report run() && {
    while (has_pending()) {
      // No child can use a driver that this process has started.
      if (fork_state.driver_started() && pending() == Library::driver) {
        if (!fork_state.driver_is_starting()) return report(to_load_);
        pause();
        continue;
      }
      const std::unique_ptr<platform::Child> child = start_(task_, deadline_);
      loading_.clear();
      if (child) {
        watch(*child);
      } else if (Clock::now() >= deadline_) {
        time_out();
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
    std::string inbox;
    while (has_pending()) {
      const std::optional<std::string> bytes = child.read(deadline_);
      if (!bytes) return time_out();
      if (bytes->empty()) return crash(child.ending());
      inbox += *bytes;
      Unpacker records(inbox);
      while (const auto record = records.next()) {
        Unpacker in(*record);
        const auto kind = in.number<Record>();
        if (kind == stalled_record) return pause();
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
    if (kind == log_record) loader::trace(settings_, in.text());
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
    if (++crashes_[index_of(pending())] < crashes_to_believe_) return;
    if (loading_.empty()) {
      return give_up(Reason::init_failed, cat("the probe ended with ", ending, " before it loaded a file"),
                     "probe before other threads start");
    }
    give_up(Reason::crashed, cat(loading_, " crashed the probe, with ", ending),
            cat("reinstall ", loader::entry(pending()).title,
                ", or turn it off with CUSHIM_DISABLE=", to_string(pending())));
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
    if (!in_grace_) deadline_ = Clock::now() + 400ms;
    in_grace_ = true;
  }

  const loader::Settings settings_ = loader::preview_settings();
  const std::chrono::milliseconds allowed_;
  Clock::time_point deadline_;
  const std::set<Library>& to_load_;
  StartProbe start_;
  Report report_;
  std::string task_;
  std::string loading_;
  const int crashes_to_believe_ = platform::is_windows ? 1 : platform::crashes_to_believe();
  std::array<int, loader::library_count> crashes_{};
  bool in_grace_ = false;
};

/// The child's end of the pipe.
class Parent final : public loader::LogListener {
 public:
  explicit Parent(platform::Send send) : send_(send) {}

  void tell(Record kind, const std::string& fields) const { send_(pack(pack(kind) + fields)); }
  void on_line(std::string_view line) override { tell(log_record, pack(line)); }
  void on_entering(const std::string& path) override { tell(loading_record, pack(path)); }

 private:
  platform::Send send_;
};

}  // namespace

void serve_probe(const std::string& task, platform::Send send) {
  Parent parent(send);
  fork_state.enter_child();
  if (fork_state.inherited_lock()) return parent.tell(stalled_record, "");
  fork_state.own_driver();  // the parent has made sure that it did not start it

  for (std::size_t i = 0; i < std::min(task.size(), known_libraries.size()); ++i) {
    const Library library = known_libraries[i];
    if (task[i] == lost) {
      const Error error(Reason::crashed, library, "the probe got no answer from it");
      loader::remember(library, loader::Stage::usable, loader::Verdict::refusal(error));
    }
    if (task[i] != load_it && task[i] != locate_it) continue;
    const loader::Verdict found = report_on(library, task[i] == load_it ? Goal::load : Goal::locate);
    for (const DeviceInfo& device : found.devices) parent.tell(device_record, pack_device(device));
    for (const std::string& warning : found.warnings) parent.tell(warning_record, pack(warning));
    parent.tell(library_record, pack_library(found));
  }
}

Report probe(std::chrono::milliseconds deadline, const std::set<Library>& to_load, StartProbe start) {
  return Supervisor(deadline, to_load, start).run();
}

}  // namespace cushim::detail

cushim::Report cushim::probe_isolated(std::chrono::milliseconds deadline) {
  return probe_isolated(deadline, {core_libraries.begin(), core_libraries.end()});
}

cushim::Report cushim::probe_isolated(std::chrono::milliseconds deadline, const std::set<Library>& to_load) {
  if (platform::is_windows) {
    Report found = report(to_load);
    found.warnings.emplace_back("Windows has no fork, so probe_isolated() asked in this process");
    return found;
  }
  const bool host_started_it = !loader::fork_state.driver_started() && loader::host_started_driver();
  if (loader::fork_state.forbids_cuda() || host_started_it) return report(to_load);
  return detail::probe(deadline, to_load, [](const std::string& task, platform::Clock::time_point limit) {
    return platform::Child::fork_unnoticed([&task](platform::Send send) { detail::serve_probe(task, send); }, limit);
  });
}
