// What the four warps of a warpgroup share: they run each wgmma together.
#pragma once

#include <deque>

#include "ptx/execute/block.hpp"

namespace cushim::ptx::tensor {

inline constexpr unsigned warps_per_group = 4;
/// Of the 64 that a wgmma has.
inline constexpr unsigned rows_per_warp = 16;

/// One warp's progress through its wgmma instructions, each count from the kernel's start.
struct WgmmaProgress final : Extension {
  u64 issued = 0;
  u64 completed = 0;
  std::deque<u64> groups;  ///< for each committed group that is not complete, `issued` at its commit
  std::deque<u64> asyncs;  ///< MemoryAccess::async for each instruction that is issued and not complete
};

/// Counts a wgmma as issued by this warp, and returns the MemoryAccess::async that the warpgroup has for it.
u64 issue_wgmma(Warp& warp);
void commit_wgmmas(Warp& warp);
/// Completes all but the newest `left` groups, or has the instruction retried until the other warps have issued them.
void wait_for_wgmmas(Warp& warp, u64 left);

}  // namespace cushim::ptx::tensor
