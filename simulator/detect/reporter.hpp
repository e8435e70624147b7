// Passes each finding on once, up to a limit.
#pragma once

#include <set>
#include <string>

#include "common/problem.hpp"
#include "device/code.hpp"

namespace cushim::detect {

class Reporter {
 public:
  static constexpr std::size_t most_reports = 100;

  /// Findings with one key are one mistake. A test that takes its problems starts afresh.
  void report(const std::string& key, sim::Problem problem);
  /// A finding about a call and the allocation that has the role `what` in it.
  void report_call(sim::ProblemKind kind, const char* call, std::string_view what, const std::string& allocation,
                   std::string message);
  bool is_full() const;

 private:
  std::set<std::string> keys_;
  std::uint64_t times_taken_ = 0;
};

/// The same for the instructions of one source line, as it is inlined at one place of the user's code in one kernel.
std::string line_key(const sim::Function& function, std::uint32_t instruction);

}  // namespace cushim::detect
