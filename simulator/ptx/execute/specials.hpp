// The special registers, such as %tid.x. Each has two planes in a warp's or a block's bank.
#pragma once

#include <optional>

#include "ptx/instruction.hpp"

namespace cushim::ptx {

/// One that has three axes has a number for each.
enum class Special : u32 {
  tid = 0,
  laneid = 3,
  warpid,
  lanemask_eq,
  lanemask_le,
  lanemask_lt,
  lanemask_ge,
  lanemask_gt,
  ntid,
  ctaid = ntid + 3,
  nctaid = ctaid + 3,
  clusterid = nctaid + 3,
  nclusterid = clusterid + 3,
  cluster_ctaid = nclusterid + 3,
  cluster_nctaid = cluster_ctaid + 3,
  nwarpid = cluster_nctaid + 3,
  smid,
  nsmid,
  gridid,
  dynamic_smem_size,
  total_smem_size,
  aggr_smem_size,
  cluster_ctarank,
  cluster_nctarank,
  is_explicit_cluster,
  envreg1,  ///< with envreg2, the address of a cooperative grid's barrier
  envreg2,
  zero,  ///< the other %envreg, the performance counters, and their like
  reserved_smem_begin,
  reserved_smem_end,
  clock,  ///< those from here on are set when they are read
  clock_hi,
  count,
};

/// By its name without the % or an axis.
std::optional<Special> find_special(std::string_view name);

/// Those from here on are the same in all of a block's threads.
inline constexpr Special first_of_block = Special::ntid;

constexpr Bank bank_of(Special special) {
  return special < first_of_block ? Bank::warp_specials : Bank::block_specials;
}
constexpr bool has_axes(Special special) {
  return special == Special::tid || (special >= Special::ntid && special < Special::nwarpid);
}
constexpr u32 slot_of(Special special, std::size_t axis = 0) {
  return 2 * (static_cast<u32>(special) + static_cast<u32>(axis));
}

}  // namespace cushim::ptx
