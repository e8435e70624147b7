#include "ptx/tensor/warpgroup.hpp"

#include "ptx/tensor/accumulators.hpp"

namespace cushim::ptx::tensor {
namespace {

WgmmaProgress& progress_of(Warp& warp) { return warp.extensions.get<WgmmaProgress>(); }

/// Null if none of the warpgroup's warps is `wanted`.
template <class Test>
Warp* find_in_warpgroup(Warp& warp, const Test& wanted) {
  const unsigned first = warp.index / warps_per_group * warps_per_group;
  for (unsigned index = first; index < first + warps_per_group; ++index) {
    if (wanted(progress_of(warp.block.warps[index]))) return &warp.block.warps[index];
  }
  return nullptr;
}

Warp* find_straggler(Warp& warp, u64 count) {
  return find_in_warpgroup(warp, [count](const WgmmaProgress& other) { return other.issued < count; });
}

std::string explain_wgmma_wait(Warp& warp, Op, unsigned) {
  const Warp* straggler = find_straggler(warp, progress_of(warp).issued);
  return cat("waits for warp ", straggler ? straggler->index : warp.index,
             " to issue the same wgmma.mma_async, as all four warps of a warpgroup must");
}

}  // namespace

u64 issue_wgmma(Warp& warp) {
  if (warp.index / warps_per_group >= warp.block.warps.size() / warps_per_group) {
    throw Stop{Fault::Kind::illegal_instruction, 0, "needs a whole warpgroup of 128 threads",
               "make the block a multiple of 128 threads"};
  }
  WgmmaProgress& own = progress_of(warp);
  // A warp that is ahead cannot have completed this instruction, since that takes all four.
  Warp* leader = find_in_warpgroup(warp, [&](const WgmmaProgress& other) { return other.issued > own.issued; });
  const u64 async = leader ? progress_of(*leader).asyncs[own.issued - progress_of(*leader).completed]
                           : warp.block.launch.next_async();
  own.asyncs.push_back(async);
  ++own.issued;
  return async;
}

void commit_wgmmas(Warp& warp) {
  WgmmaProgress& own = progress_of(warp);
  own.groups.push_back(own.issued);
}

void wait_for_wgmmas(Warp& warp, u64 left) {
  WgmmaProgress& own = progress_of(warp);
  if (own.groups.size() <= left) return;
  const u64 count = own.groups[own.groups.size() - 1 - left];
  if (count > own.completed && find_straggler(warp, count)) return warp.retry(warp.lanes, explain_wgmma_wait);
  while (own.groups.size() > left) own.groups.pop_front();
  for (; own.completed < count; ++own.completed) {
    if (warp.observer) warp.observer->async_complete(warp.site(warp.lanes), own.asyncs.front());
    own.asyncs.pop_front();
  }
  warp.extensions.get<AccumulatorsInFlight>().deliver(warp, count);
}

}  // namespace cushim::ptx::tensor
