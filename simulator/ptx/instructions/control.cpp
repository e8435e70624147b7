// Branches, exits, the stack and a block's barriers.
#include "ptx/instructions/lanewise.hpp"

namespace cushim::ptx {
namespace {

void jump(Warp& warp, Op op) { warp.branch(warp.lanes, op.target); }

void jump_by_index(Warp& warp, Op op) {
  const Lanes index = warp.read(op, 0);
  for_lanes(warp.lanes, [&](unsigned lane) {
    if (index[lane] >= op.targets.size())
      throw Stop{Fault::Kind::invalid_pc, lane, cat("has index ", index[lane], " into ", op.targets.size(), " labels")};
    warp.send(bit_of(lane), op.targets[index[lane]]);
  });
}

void exit_threads(Warp& warp, Op) { warp.end_threads(warp.lanes); }
void trap(Warp& warp, Op) { throw Stop{Fault::Kind::trap, first_of(warp.lanes), "was reached"}; }

/// The block's clock moves on, so that a loop which sleeps until a time does not spend the budget.
void sleep(Warp& warp, Op op) {
  constexpr u64 longest = 1'000'000;
  warp.block.slept += std::min(warp.value(first_of(warp.lanes), op.operands[0]), longest);
}

void wait_at_barrier(Warp& warp, Op op) {
  const std::size_t first = op.mode == Mode::red ? 1 : 0;
  const unsigned lane = first_of(warp.lanes);
  const u64 barrier = warp.value(lane, op.operands[first]);
  const u64 expected = op.operands.size() > 2 * first + 1 ? warp.value(lane, op.operands[first + 1]) : 0;
  if (barrier > 15 || expected % warp_size != 0)
    refuse_instruction(lane, "needs a barrier from 0 to 15, and a multiple of 32 threads");
  warp.polling.note(barrier, 0, PollDetector::inside_cluster);
  warp.block.arrive(warp, static_cast<unsigned>(barrier), static_cast<unsigned>(expected));
}

void allocate_on_stack(Warp& warp, Op op) {
  const Lanes sizes = warp.read(op, 1);
  const u64 alignment = std::max<u64>(op.operands.size() > 2 ? warp.value(0, op.operands[2]) : 0, 8);
  Lanes addresses{};
  for_lanes(warp.lanes, [&](unsigned lane) {
    addresses[lane] = round_up(warp.stacks.tops[lane], alignment);
    warp.grow_stack(lane, addresses[lane] + std::min<u64>(sizes[lane], limits::local_bytes + 1));
  });
  warp.write(op, 0, addresses);
}

void save_stack(Warp& warp, Op op, unsigned lane) { warp.set_value(lane, op.operands[0], warp.stacks.tops[lane]); }

void restore_stack(Warp& warp, Op op, unsigned lane) {
  u32& top = warp.stacks.tops[lane];
  top = static_cast<u32>(std::min<u64>(top, warp.value(lane, op.operands[0])));
}

}  // namespace

// Time is the count of the block's instructions, so it passes, and is the same on every run.
void run_read_clock(Warp& warp, Op) {
  constexpr u64 ticks_per_instruction = 128;
  const u64 now = warp.block.executed * ticks_per_instruction + warp.block.slept;
  warp.block.set_special(Special::clock, 0, now);
  warp.block.set_special(Special::clock_hi, 0, now >> 32);
}

void run_not_simulated(Warp& warp, Op op) {
  throw Stop{Fault::Kind::not_supported, first_of(warp.lanes),
             cat("cannot run: '", op.spelling->name, "' at PTX line ", op.line, " is not simulated"),
             "the PTX is valid; run this kernel on a GPU, or let Scope::define_kernel stand in for it"};
}

#define PTX_BARRIER "bar|bar.cta|barrier|barrier.cta {aligned} "

Family control_forms() {
  static constexpr Form forms[] = {
      {"bra {uni}", "L", jump},
      {"brx.idx {uni}", "u32 L", jump_by_index, Flow::decides},
      {"ret {uni}", "", run_return},
      {"exit", "", exit_threads},
      {"trap|brkpt", "", trap},
      {"nanosleep u32", "T", sleep},
      {"pmevent {mask}", "#", do_nothing},
      {"alloca {local} u32|u64", "=T T #?", allocate_on_stack, Flow::decides},
      {"stacksave u32|u64", "=T", by_lane<save_stack>},
      {"stackrestore u32|u64", "T", by_lane<restore_stack>, Flow::decides},
      {PTX_BARRIER "sync", "u32 u32?", wait_at_barrier, Flow::decides},
      {PTX_BARRIER "arrive", "u32 u32", wait_at_barrier, Flow::decides},
      {PTX_BARRIER "red *", "=T u32 !pred", wait_at_barrier, Flow::decides},
      {PTX_BARRIER "red *", "=T u32 u32 !pred", wait_at_barrier, Flow::decides},
  };
  return forms;
}

}  // namespace cushim::ptx
