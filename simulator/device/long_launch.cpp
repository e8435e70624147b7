#include "device/long_launch.hpp"

#include "base/text.hpp"
#include "platform/process.hpp"

namespace cushim::sim {

void LongLaunch::note_step(const ptx::Kernel& kernel, const ptx::Grid& grid) {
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

}  // namespace cushim::sim
