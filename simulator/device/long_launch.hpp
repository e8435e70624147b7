// Tells whoever watches a terminal how far a long launch is.
#pragma once

#include <chrono>

#include "base/text.hpp"
#include "platform/process.hpp"
#include "ptx/ptx.hpp"

namespace cushim::sim {

class LongLaunch {
 public:
  /// After each step. It prints a line once the launch has run for 10 s, and then each time that its age has doubled.
  void note_step(const ptx::Kernel& kernel, const ptx::Grid& grid) {
    const auto age = std::chrono::duration_cast<std::chrono::seconds>(std::chrono::steady_clock::now() - start_);
    if (age < next_line_) return;
    next_line_ = 2 * age;
    if (!platform::stderr_is_terminal()) return;
    const ptx::Grid::Progress progress = grid.progress();
    platform::write_to_stderr(cat("[cushim] kernel ", printable(ptx::demangled(kernel.name)), " has run for ",
                                  age.count(), " s: ", progress.ended_blocks, " of ", progress.blocks,
                                  " blocks have ended, after ", progress.instructions / 1'000'000,
                                  " million warp instructions\n"));
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::chrono::seconds next_line_{10};
};

}  // namespace cushim::sim
