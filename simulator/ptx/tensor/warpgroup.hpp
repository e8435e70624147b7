// What the four warps of a warpgroup share: they run each wgmma together.
#pragma once

#include "ptx/execute/block.hpp"

namespace cushim::ptx::tensor {

inline constexpr unsigned warps_per_group = 4;
/// Of the 64 that a wgmma has.
inline constexpr unsigned rows_per_warp = 16;

/// Counts a wgmma as issued by this warp, and returns the MemoryAccess::async that the warpgroup has for it.
/// Its results are in `accumulators` at once, since ptxas puts a wait before any instruction that reads them too early.
u64 issue_wgmma(Warp& warp, std::span<const Operand> accumulators);
void commit_wgmmas(Warp& warp);
/// Completes all but the newest `left` groups, or has the instruction retried until the other warps have issued them.
void wait_for_wgmmas(Warp& warp, u64 left);

}  // namespace cushim::ptx::tensor
