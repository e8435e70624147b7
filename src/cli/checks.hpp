// `cushim doctor --check`: real work on each device, in a child process.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "cushim/report.hpp"
#include "platform/child.hpp"

namespace cushim::cli {

inline constexpr const char* probe_child_option = "--private-probe";
inline constexpr const char* check_child_option = "--private-check";

struct CheckResult {
  std::string name;
  std::string outcome;  ///< passed, failed or skipped
  std::string message;
};

std::vector<CheckResult> run_checks(const Report& found, std::chrono::milliseconds timeout);
void serve_checks(platform::Send send);

}  // namespace cushim::cli
