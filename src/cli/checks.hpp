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

enum class Outcome { passed, failed, skipped };

const char* to_string(Outcome outcome);

struct CheckResult {
  std::string name;
  Outcome outcome;
  std::string message;
};

/// Those of the libraries that have one.
std::vector<CheckResult> run_checks(const Report& found, const std::set<Library>& libraries,
                                    std::chrono::milliseconds timeout);
void serve_checks(const std::set<Library>& libraries, platform::Send send);

}  // namespace cushim::cli
