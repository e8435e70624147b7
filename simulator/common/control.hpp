// The private interface from cushim-testing to the simulated driver. No exception crosses it.
#pragma once

#include <map>

#include "cushim/testing.hpp"

namespace cushim::sim {

/// What a test has changed of the simulated GPU's behaviour. It ends with the test's scope.
struct Overrides {
  struct InjectedFailure {
    std::string function;
    int status;
    int calls_to_go;
  };
  /// Returns what went wrong, or nothing.
  using HostKernel = std::function<std::string(const testing::HostLaunch&)>;

  std::vector<InjectedFailure> failures;
  std::map<std::string, HostKernel> kernels;
  std::optional<std::uint64_t> instruction_budget;
  std::optional<std::size_t> memory_limit;
  bool heuristics_withheld = false;
};

/// Where a scope's problems go at its end.
enum class ProblemsGoTo {
  test,            ///< they are taken, and fail nothing
  reporter,        ///< they fail the command's run, and the reporter decides about the process
  standard_error,  ///< they fail the process
};

/// All but the first two need an open scope. Those that testing::Scope also has do as it says.
class Control {
 public:
  /// Returns what is wrong with it, or nothing.
  virtual std::string configure(const testing::Simulation& simulation) noexcept = 0;
  /// False if one is open already.
  virtual bool begin_scope() noexcept = 0;
  /// Returns the problems that were not taken, unless they go to stderr.
  virtual std::vector<std::string> end_scope(ProblemsGoTo destination) noexcept = 0;

  virtual void report_mistake(std::string_view mistake) noexcept = 0;
  virtual std::vector<std::string> take_problems() noexcept = 0;
  virtual std::vector<testing::Call> calls() noexcept = 0;
  virtual void clear_log() noexcept = 0;
  virtual std::vector<testing::LiveAllocation> live_allocations() noexcept = 0;

  /// Runs `edit` under the driver's lock.
  virtual void edit_overrides(const std::function<void(Overrides&)>& edit) noexcept = 0;
  virtual void limit_memory(std::size_t bytes) noexcept = 0;
  virtual void detect(const std::set<testing::Detect>& what) noexcept = 0;

 protected:
  ~Control() = default;
};

}  // namespace cushim::sim
