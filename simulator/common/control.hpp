// The private interface from cushim-testing to the simulated driver. No exception crosses it.
#pragma once

#include <map>

#include "cushim/testing.hpp"

namespace cushim::sim {

/// What a test has asked for. It ends with the test's scope.
struct Orders {
  struct Fault {
    std::string function;
    int status;
    int calls_to_go;
  };
  /// Returns what went wrong, or nothing.
  using HostKernel = std::function<std::string(const testing::HostLaunch&)>;

  std::vector<Fault> faults;
  std::map<std::string, HostKernel> kernels;
  std::optional<std::uint64_t> instruction_budget;
  std::optional<std::size_t> memory_limit;
  bool heuristics_withheld = false;
};

struct Journal {
  std::vector<testing::Call> calls;
  std::vector<std::string> problems;
};

class Control {
 public:
  /// Returns what is wrong with it, or nothing.
  virtual std::string configure(const testing::Simulation& simulation) noexcept = 0;

  /// False if one is open already.
  virtual bool begin_scope() noexcept = 0;
  virtual std::vector<std::string> end_scope() noexcept = 0;
  /// Runs `edit` under the driver's lock.
  virtual void access(const std::function<void(Orders&, Journal&)>& edit) noexcept = 0;
  virtual std::vector<testing::LiveAllocation> live_allocations() noexcept = 0;
  virtual void limit_memory(std::size_t bytes) noexcept = 0;
  virtual void detect(const std::set<testing::Detect>& what) noexcept = 0;

 protected:
  ~Control() = default;
};

}  // namespace cushim::sim
