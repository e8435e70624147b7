#include "ptx/execute/specials.hpp"

#include "ptx/execute/block.hpp"

namespace cushim::ptx {

std::optional<Special> find_special(std::string_view name) {
  using enum Special;
  // clang-format off
  static constexpr std::pair<std::string_view, Special> names[] = {
      {"tid", tid}, {"ntid", ntid}, {"ctaid", ctaid}, {"nctaid", nctaid},
      {"clusterid", clusterid}, {"nclusterid", nclusterid},
      {"cluster_ctaid", cluster_ctaid}, {"cluster_nctaid", cluster_nctaid},
      {"cluster_ctarank", cluster_ctarank}, {"cluster_nctarank", cluster_nctarank},
      {"is_explicit_cluster", is_explicit_cluster},
      {"laneid", laneid}, {"warpid", warpid}, {"nwarpid", nwarpid}, {"smid", smid}, {"nsmid", nsmid},
      {"gridid", gridid}, {"current_graph_exec", zero},
      {"lanemask_eq", lanemask_eq}, {"lanemask_le", lanemask_le}, {"lanemask_lt", lanemask_lt},
      {"lanemask_ge", lanemask_ge}, {"lanemask_gt", lanemask_gt},
      {"dynamic_smem_size", dynamic_smem_size}, {"total_smem_size", total_smem_size},
      {"aggr_smem_size", aggr_smem_size},
      {"reserved_smem_offset_begin", reserved_smem_begin}, {"reserved_smem_offset_0", reserved_smem_begin},
      {"reserved_smem_offset_1", reserved_smem_begin}, {"reserved_smem_offset_end", reserved_smem_end},
      {"reserved_smem_offset_cap", reserved_smem_end},
      {"clock", clock}, {"clock64", clock}, {"clock_hi", clock_hi},
      {"globaltimer", clock}, {"globaltimer_lo", clock}, {"globaltimer_hi", clock_hi},
      {"envreg1", envreg1}, {"envreg2", envreg2}};
  // clang-format on
  for (const auto& [known, special] : names) {
    if (known == name) return special;
  }
  for (int number = 0; number < 32; ++number) {
    const bool is_counter = number < 8 && (name == cat("pm", number) || name == cat("pm", number, "_64"));
    if (is_counter || name == cat("envreg", number)) return zero;
  }
  return std::nullopt;
}

void Block::set_special(Special special, std::size_t axis, u64 bits) {
  specials[slot_of(special, axis)].fill(static_cast<u32>(bits));
  if (special == Special::clock) specials[slot_of(special) + 1].fill(static_cast<u32>(bits >> 32));
}

Dim3 Warp::thread_index(unsigned lane) const { return point_in(block.launch.block, index * warp_size + lane); }

void Warp::set_specials() {
  using enum Special;
  specials_ = {};
  for (unsigned lane = 0; lane < warp_size; ++lane) {
    const auto set = [&](Special special, u64 bits, std::size_t axis = 0) {
      specials_[slot_of(special, axis)][lane] = static_cast<u32>(bits);
    };
    const Dim3 thread = thread_index(lane);
    for (std::size_t axis = 0; axis < 3; ++axis) set(tid, thread[axis], axis);
    set(laneid, lane);
    set(warpid, index);
    set(lanemask_eq, bit_of(lane));
    set(lanemask_le, low_bits(lane + 1));
    set(lanemask_lt, low_bits(lane));
    set(lanemask_ge, ~low_bits(lane));
    set(lanemask_gt, ~low_bits(lane + 1));
  }
}

void Block::set_fixed_specials() {
  using enum Special;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    set_special(ntid, axis, launch.block[axis]);
    set_special(nctaid, axis, launch.grid[axis]);
    set_special(nclusterid, axis, launch.grid[axis] / launch.cluster[axis]);
    set_special(cluster_ctaid, axis, point_in(launch.cluster, rank)[axis]);
    set_special(cluster_nctaid, axis, launch.cluster[axis]);
  }
  const u64 shared_bytes = launch.kernel.shared_bytes + launch.dynamic_shared_bytes;
  const u64 workspace = launch.cooperative ? LaunchState::workspace_address : 0;
  const std::pair<Special, u64> values[] = {{nwarpid, 64},
                                            {nsmid, launch.program.target.multiprocessors},
                                            {gridid, 1},
                                            {dynamic_smem_size, launch.dynamic_shared_bytes},
                                            {total_smem_size, shared_bytes},
                                            {aggr_smem_size, shared_bytes + LaunchState::reserved_shared_bytes},
                                            {cluster_ctarank, rank},
                                            {cluster_nctarank, volume(launch.cluster)},
                                            {is_explicit_cluster, launch.has_explicit_cluster ? all_lanes : 0},
                                            {envreg1, workspace >> 32},
                                            {envreg2, workspace},
                                            {reserved_smem_begin, shared_base()},
                                            {reserved_smem_end, shared_base() + LaunchState::reserved_shared_bytes}};
  for (const auto& [special, bits] : values) set_special(special, 0, bits);
}

}  // namespace cushim::ptx
