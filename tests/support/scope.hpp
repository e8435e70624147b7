// Two simulated devices, and a scope in which any problem that the test does not take fails it.
#pragma once

#include "cushim/testing.hpp"
#include "support/gpu.hpp"

struct Simulated {
  explicit Simulated(const testing::Simulation& simulation = {.count = 2}) : on(testing::simulate(simulation)) {}

  std::string problem() {
    const std::vector<std::string> problems = scope.take_problems();
    return problems.size() == 1 ? problems[0] : cat(problems.size(), " problems");
  }

  const Result<void> on;
  testing::Scope scope{[](const std::string& problem) { FAIL_CHECK(problem); }};
};
