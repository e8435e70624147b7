// Tells whoever watches a terminal how far a long launch is.
#pragma once

#include <chrono>

#include "ptx/ptx.hpp"

namespace cushim::sim {

class LongLaunch {
 public:
  /// After each step. It prints a line once the launch has run for 10 s, and then each time that its age has doubled.
  void note_step(const ptx::Kernel& kernel, const ptx::Grid& grid);

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::chrono::seconds next_line_{10};
};

}  // namespace cushim::sim
