#include "device/journal.hpp"

#include "base/text.hpp"
#include "device/gpu.hpp"
#include "platform/files.hpp"
#include "platform/process.hpp"

namespace cushim::sim {
namespace {

/// For the command's --error-exitcode.
void count_problem(std::string_view problem) {
  const std::string& file = gpu().config.problem_file;
  if (!file.empty()) platform::append_to_file(file, cat(problem.substr(0, problem.find('\n')), "\n"));
}

/// Returns whether any context has faulted.
bool finish_all_work() {
  bool faulted = false;
  for (auto& [handle, context] : gpu().contexts) {
    finish_work(context);
    faulted |= context.fault.status != 0;
  }
  return faulted;
}

class Recorder final : public Control {
 public:
  std::string configure(const testing::Simulation& simulation) noexcept override {
    const DriverLock lock;
    const Config wanted = gpu().config.with(simulation);
    if (!wanted.mistake.empty()) return wanted.mistake;
    if (!std::exchange(gpu().config_fixed, true)) gpu().config = wanted;
    if (wanted.same_host_as(gpu().config)) return {};
    return "the simulated GPU is on already with other settings, and they hold for the whole process";
  }

  bool begin_scope() noexcept override {
    const DriverLock lock;
    if (open) return false;
    finish_all_work();
    gpu().memory.begin_scope();
    start_detecting(gpu().config.detect);
    stream_numbers.clear();
    tracked.clear();
    open = true;
    ++gpu().scope_changes;
    return true;
  }

  std::vector<std::string> end_scope() noexcept override {
    const DriverLock lock;
    Gpu& state = gpu();
    const Outcome settled = attempt([this] { settle(); });
    if (settled.status != 0) report_problem(settled.message);
    for (const Orders::Fault& fault : state.orders.faults)
      report_problem(cat("the fault for ", fault.function, " was never reached"));
    state.orders = {};
    for (Device& device : state.devices) device.limit.reset();
    start_detecting(state.config.detect);
    open = false;
    ++state.scope_changes;
    for (const std::string& problem : journal.problems) count_problem(problem);
    return std::exchange(journal, {}).problems;
  }

  void access(const std::function<void(Orders&, Journal&)>& edit) noexcept override {
    const DriverLock lock;
    edit(gpu().orders, journal);
  }

  std::vector<testing::LiveAllocation> live_allocations() noexcept override {
    const DriverLock lock;
    std::vector<testing::LiveAllocation> live;
    for (const auto& [address, allocation] : gpu().memory.all()) {
      if (allocation->counted && allocation->is_held())
        live.push_back({allocation->name, allocation->size, allocation->device});
    }
    return live;
  }

  void limit_memory(std::size_t bytes) noexcept override {
    const DriverLock lock;
    finish_all_work();
    gpu().orders.memory_limit = bytes;
    for (Device& device : gpu().devices)
      device.limit = device.used_bytes + std::min(bytes, device.capacity - device.used_bytes);
  }

  void detect(const std::set<testing::Detect>& what) noexcept override {
    const DriverLock lock;
    finish_all_work();
    start_detecting(what);
  }

  bool open = false;
  bool trace_failed = false;
  Journal journal;
  std::map<std::uint64_t, std::size_t> stream_numbers;
  std::map<std::uint64_t, std::string> tracked;

 private:
  /// Ends what the scope left running, so that the next one starts clean.
  void settle() {
    for (const std::shared_ptr<Capture>& capture : std::vector(gpu().captures)) {
      report_problem("a capture was never ended");
      end_capture(capture);
    }
    // After a fault nothing can be released, so what is left is no leak.
    if (!finish_all_work()) report_leaks();
    for (auto& [handle, context] : gpu().contexts) end_fault(context);
  }

  void report_leaks() {
    for (const testing::LiveAllocation& leak : live_allocations())
      report_problem(cat("leak: ", leak.name, " (", leak.size, " bytes) was never freed"));
    for (const auto& [id, kind] : tracked) report_problem(cat("leak: one ", kind, " was never destroyed"));
  }

  static void end_fault(Context& context) {
    context.fault = {};
    for (const std::shared_ptr<Allocation>& allocation : std::exchange(context.refused_frees, {})) {
      note_free(*allocation);
      gpu().memory.release(*allocation);
    }
  }
};

Recorder& recorder() {
  static Recorder& one = *new Recorder;
  return one;
}

}  // namespace

Control& test_controls() { return recorder(); }

bool is_scope_open() { return recorder().open; }

void report_problem(std::string_view problem) {
  std::string lines;
  for (const std::string& line : split(problem, "\n")) append_item(lines, "\n", printable(line));
  if (recorder().open) return recorder().journal.problems.push_back(std::move(lines));
  platform::write_to_stderr(cat("[cushim] simulated GPU: ", lines, "\n"));
  count_problem(lines);
}

std::string stream_name(const StreamLabel& stream) {
  auto& numbers = recorder().stream_numbers;
  const std::string name =
      stream.legacy ? "default" : cat("stream", numbers.emplace(stream.id, numbers.size() + 1).first->second);
  return stream.device == 0 ? name : cat(name, "@", stream.device);
}

bool is_logging() {
  // What cushim does to set itself up depends on which test came first.
  return (recorder().open || !gpu().config.trace_file.empty()) && this_thread().owned_depth == 0;
}

void log_call(const Stream& stream, testing::Call call) {
  if (!is_logging()) return;
  call.stream = stream_name(stream.label());
  if (stream.capture) call.details += " (captured)";
  const std::string& trace_file = gpu().config.trace_file;
  const bool failed = !trace_file.empty() && !platform::append_to_file(trace_file, call.to_text() + "\n");
  if (failed && !std::exchange(recorder().trace_failed, true))
    report_problem("cannot write the trace to " + trace_file);
  if (recorder().open) recorder().journal.calls.push_back(std::move(call));
}

void log_entry(const Stream& stream, testing::Call::Kind kind, std::string details) {
  log_call(stream, {kind, this_thread().entry->name, {}, std::move(details)});
}

void track(std::uint64_t id, std::string_view kind) {
  if (recorder().open && this_thread().owned_depth == 0) recorder().tracked.emplace(id, kind);
}

void untrack(std::uint64_t id) { recorder().tracked.erase(id); }

}  // namespace cushim::sim
