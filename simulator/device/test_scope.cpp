#include "device/test_scope.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "device/gpu.hpp"
#include "device/verdict.hpp"

namespace cushim::sim {
namespace {

/// Returns whether any context has faulted.
bool finish_all_work() {
  bool faulted = false;
  for (auto& [handle, context] : gpu().contexts) {
    finish_work(context);
    faulted |= context.fault.status != 0;
  }
  return faulted;
}

void end_open_captures() {
  for (const std::shared_ptr<Capture>& capture : std::vector(gpu().captures)) {
    report_problem({ProblemKind::misuse, "a capture was never ended"});
    end_capture(capture);
  }
}

void clear_faults() {
  for (auto& [handle, context] : gpu().contexts) {
    context.fault = {};
    for (const std::shared_ptr<Allocation>& allocation : std::exchange(context.refused_frees, {})) {
      note_free(*allocation);
      gpu().memory.release(*allocation);
    }
  }
}

std::vector<std::string> messages_of(const std::vector<Problem>& problems) {
  std::vector<std::string> messages;
  messages.reserve(problems.size());
  for (const Problem& problem : problems) messages.push_back(problem.message);
  return messages;
}

class TestScope final : public Control {
 public:
  std::string configure(const testing::Simulation& simulation) noexcept override {
    const DriverLock lock;
    const Config wanted = gpu().config.with(simulation);
    if (!wanted.mistake.empty()) return wanted.mistake;
    if (!gpu().config_fixed) {
      gpu().config = wanted;
      gpu().config_fixed = true;
      require_gpu();
    }
    if (wanted.same_host_as(gpu().config)) return {};
    return "the simulated GPU is on already with other settings, and they hold for the whole process";
  }

  bool begin_scope() noexcept override {
    const DriverLock lock;
    if (open) return false;
    finish_all_work();
    gpu().memory.begin_scope();
    start_detecting(gpu().config.detect);
    restart_stream_numbers();
    tracked.clear();
    hold_problems();
    open = true;
    ++gpu().scope_changes;
    return true;
  }

  std::vector<std::string> end_scope(ProblemsGoTo destination) noexcept override {
    const DriverLock lock;
    Gpu& state = gpu();
    const Outcome settled = attempt([this] { settle(); });
    if (settled.status != 0) report_problem({ProblemKind::fault, settled.message});
    for (const Overrides::InjectedFailure& failure : state.overrides.failures)
      report_problem({ProblemKind::setup, cat("the fault for ", failure.function, " was never reached")});
    state.overrides = {};
    for (Device& device : state.devices) device.limit.reset();
    start_detecting(state.config.detect);
    clear_log();
    open = false;
    ++state.scope_changes;
    const std::vector<Problem> problems =
        destination == ProblemsGoTo::standard_error ? std::vector<Problem>{} : sim::take_problems();
    if (destination == ProblemsGoTo::reporter) std::ranges::for_each(problems, fail_run);
    stop_holding_problems();
    return messages_of(problems);
  }

  void report_mistake(std::string_view mistake) noexcept override {
    const DriverLock lock;
    report_problem({ProblemKind::setup, std::string(mistake)});
  }

  std::vector<std::string> take_problems() noexcept override {
    const DriverLock lock;
    return messages_of(sim::take_problems());
  }

  std::vector<testing::Call> calls() noexcept override {
    const DriverLock lock;
    return logged_calls();
  }

  void clear_log() noexcept override {
    const DriverLock lock;
    logged_calls().clear();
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

  void edit_overrides(const std::function<void(Overrides&)>& edit) noexcept override {
    const DriverLock lock;
    edit(gpu().overrides);
  }

  void limit_memory(std::size_t bytes) noexcept override {
    const DriverLock lock;
    finish_all_work();
    gpu().overrides.memory_limit = bytes;
    for (Device& device : gpu().devices)
      device.limit = device.used_bytes + std::min(bytes, device.capacity - device.used_bytes);
  }

  void detect(const std::set<testing::Detect>& what) noexcept override {
    const DriverLock lock;
    finish_all_work();
    start_detecting(what);
  }

  bool open = false;
  std::map<std::uint64_t, std::string> tracked;  ///< the kind of each live object

 private:
  /// Ends what the scope left running, so that the next one starts clean.
  void settle() {
    end_open_captures();
    // After a fault nothing can be released, so what is left is no leak.
    if (!finish_all_work()) report_leaks();
    clear_faults();
  }

  void report_leaks() {
    for (const testing::LiveAllocation& leak : live_allocations())
      report_problem(
          {ProblemKind::leak, cat("leak: ", leak.name, " (", leak.size, " bytes) was never freed"), {}, leak.name});
    for (const auto& [id, kind] : tracked)
      report_problem({ProblemKind::leak, cat("leak: one ", kind, " was never destroyed")});
  }
};

constinit Immortal<TestScope> test_scope;

}  // namespace

Control& test_controls() { return *test_scope; }

bool is_scope_open() { return test_scope->open; }

void recover() {
  end_open_captures();
  finish_all_work();
  clear_faults();
  ++gpu().scope_changes;
}

void track(std::uint64_t id, std::string_view kind) {
  if (is_scope_open() && this_thread().owned_depth == 0) test_scope->tracked.emplace(id, kind);
}

void untrack(std::uint64_t id) { test_scope->tracked.erase(id); }

}  // namespace cushim::sim
