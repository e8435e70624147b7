#include "ptx/tensor/warpgroup.hpp"

#include <deque>

namespace cushim::ptx::tensor {
namespace {

/// One warp's progress through its wgmma instructions, each count from the kernel's start.
struct WgmmaProgress final : Extension {
  u64& producer_of(const Operand& operand) {
    if (operand.slot >= producers.size()) producers.resize(operand.slot + 1);
    return producers[operand.slot];
  }

  u64 issued = 0;
  u64 completed = 0;
  std::deque<u64> groups;      ///< for each committed group that is not complete, `issued` at its commit
  std::deque<u64> asyncs;      ///< MemoryAccess::async for each instruction that is issued and not complete
  std::vector<u64> producers;  ///< by register: `issued` after the wgmma whose result it holds, or 0
  const Instruction* latest = nullptr;
};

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

/// Completes the warp's first `count` wgmma instructions, or has the running instruction retried and returns false.
bool complete_wgmmas(Warp& warp, u64 count) {
  WgmmaProgress& own = progress_of(warp);
  if (count > own.completed && find_straggler(warp, count)) {
    warp.retry(warp.lanes, explain_wgmma_wait);
    return false;
  }
  Site site = warp.site(warp.alive);
  site.op = own.latest;
  for (; own.completed < count; ++own.completed) {
    if (warp.observer) warp.observer->async_complete(site, own.asyncs.front());
    own.asyncs.pop_front();
  }
  if (own.completed == own.issued) warp.before_instruction = nullptr;
  return true;
}

/// The wait that ptxas inserts (its note C7517). A move needs none, since ptxas merges the two registers.
bool wait_before_early_read(Warp& warp, Op op) {
  if (op.spelling->opcode == "wgmma") return true;
  WgmmaProgress& own = progress_of(warp);
  u64 producer = 0;
  for (const Operand& operand : op.operands) {
    if (!operand.written && operand.bank == Bank::registers) producer = std::max(producer, own.producer_of(operand));
  }
  const bool moves = op.flow == Flow::moved || op.flow == Flow::steered;
  if (producer > own.completed && !moves && !complete_wgmmas(warp, own.issued)) return false;
  for (const Operand& operand : op.operands) {
    if (operand.written) own.producer_of(operand) = producer;
  }
  return true;
}

}  // namespace

u64 issue_wgmma(Warp& warp, std::span<const Operand> accumulators) {
  if (warp.index / warps_per_group >= warp.block.warps.size() / warps_per_group) {
    refuse_instruction(0, "needs a whole warpgroup of 128 threads", "make the block a multiple of 128 threads");
  }
  WgmmaProgress& own = progress_of(warp);
  // A warp that is ahead cannot have completed this instruction, since that takes all four.
  Warp* leader = find_in_warpgroup(warp, [&](const WgmmaProgress& other) { return other.issued > own.issued; });
  const u64 async = leader ? progress_of(*leader).asyncs[own.issued - progress_of(*leader).completed]
                           : warp.block.launch.next_async();
  own.asyncs.push_back(async);
  ++own.issued;
  own.latest = warp.current;
  for (const Operand& operand : accumulators) own.producer_of(operand) = own.issued;
  // Only an observer can tell whether the warp has waited.
  if (warp.observer) warp.before_instruction = wait_before_early_read;
  return async;
}

void commit_wgmmas(Warp& warp) {
  WgmmaProgress& own = progress_of(warp);
  own.groups.push_back(own.issued);
}

void wait_for_wgmmas(Warp& warp, u64 left) {
  WgmmaProgress& own = progress_of(warp);
  if (own.groups.size() <= left) return;
  if (!complete_wgmmas(warp, own.groups[own.groups.size() - 1 - left])) return;
  while (own.groups.size() > left) own.groups.pop_front();
}

}  // namespace cushim::ptx::tensor
