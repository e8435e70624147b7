// The mbarrier instructions.
#include "ptx/instructions/lanewise.hpp"
#include "ptx/tensor/mbarrier.hpp"

namespace cushim::ptx::tensor {
namespace {

/// The opaque state that an arrival returns has the phase's parity here, and the pending count before it below.
constexpr unsigned state_parity_bit = 63;

Mbarrier& mbarrier_operand(Warp& warp, Op op, unsigned lane, std::size_t position) {
  return Mbarrier::at(warp, lane, op.space(), warp.value(lane, op.operands[position]));
}

void run_mbarrier_init(Warp& warp, Op op) {
  for_lanes(warp.lanes, [&](unsigned lane) {
    Mbarrier::initialize(warp, lane, op.space(), warp.value(lane, op.operands[0]), warp.value(lane, op.operands[1]));
  });
  // ptxas makes a no-op of fence.mbarrier_init, and CUTLASS initialises an mbarrier after its last one.
  if (warp.observer && warp.block.cluster.blocks.size() > 1)
    warp.observer->fence(warp.site(warp.lanes), MemoryOrder::release, Scope::cluster);
}

void invalidate_mbarrier(Warp& warp, Op op, unsigned lane) {
  Mbarrier::invalidate(warp, lane, op.space(), warp.value(lane, op.operands[0]));
}

void expect_tx(Warp& warp, Op op, unsigned lane) {
  mbarrier_operand(warp, op, lane, 0).expect_bytes(lane, warp.value(lane, op.operands[1]));
}

void complete_tx(Warp& warp, Op op, unsigned lane) {
  mbarrier_operand(warp, op, lane, 0).complete_bytes(warp.value(lane, op.operands[1]));
}

void run_mbarrier_arrive(Warp& warp, Op op) {
  const bool drops = op.spelling->has("arrive_drop"), expects = op.spelling->has("expect_tx");
  const bool must_not_complete = op.spelling->has("noComplete");
  for_lanes(warp.lanes, [&](unsigned lane) {
    Mbarrier& barrier = mbarrier_operand(warp, op, lane, 1);
    const u64 amount = op.operands.size() > 2 ? warp.value(lane, op.operands[2]) : 1;
    if (expects) barrier.expect_bytes(lane, amount);
    const unsigned parity = barrier.parity();
    warp.set_value(lane, op.operands[0], u64{parity} << state_parity_bit | barrier.pending());
    barrier.arrive(warp, lane, expects ? 1 : amount, drops);
    if (must_not_complete && barrier.parity() != parity)
      throw Stop{Fault::Kind::trap, lane, "completes the phase, which .noComplete rules out"};
  });
}

u64 pending_count(Op, u64 state) { return state & Mbarrier::largest_count; }

std::string explain_mbarrier_wait(Warp& warp, Op op, unsigned lane) {
  return Mbarrier::describe_wait(warp, lane, op.space(), warp.value(lane, op.operands[1]));
}

template <unsigned parity_bit>
void run_mbarrier_wait(Warp& warp, Op op) {
  const Lanes addresses = warp.read(op, 1), phases = warp.read(op, 2);
  LaneMask completed = 0;
  // Nearly always the lanes all ask the same, and are answered together.
  for (LaneMask left = warp.lanes; left != 0;) {
    const unsigned lane = first_of(left);
    const unsigned parity = phases[lane] >> parity_bit & 1;
    LaneMask alike = 0;
    for_lanes(left, [&](unsigned other) {
      if (addresses[other] == addresses[lane] && (phases[other] >> parity_bit & 1) == parity) alike |= bit_of(other);
    });
    left &= ~alike;
    Mbarrier& barrier = mbarrier_operand(warp, op, lane, 1);
    if (!barrier.is_in(warp.block)) {
      refuse_instruction(lane, "waits on an mbarrier of another block",
                         "a thread may arrive at a peer's mbarrier, but waits only on its own block's");
    }
    if (!barrier.has_completed(parity)) continue;
    warp.block.peers.note_signal(Space::shared);
    completed |= alike;
    if (const auto phase = barrier.last_completed(); phase && warp.observer)
      warp.observer->acquire(warp.site(alike), *phase);
  }
  warp.set_predicate(op.operands[0], completed);
  if (completed != warp.lanes) warp.poll(explain_mbarrier_wait);
}

}  // namespace

Family mbarrier_forms() {
  static constexpr Form forms[] = {
      {"mbarrier.init *", "A u32", run_mbarrier_init, Flow::decides},
      {"mbarrier.inval *", "A", by_lane<invalidate_mbarrier>, Flow::decides},
      {"mbarrier.expect_tx *", "A u32", by_lane<expect_tx>, Flow::decides},
      {"mbarrier.complete_tx *", "A u32", by_lane<complete_tx>, Flow::decides},
      {"mbarrier.arrive|mbarrier.arrive_drop expect_tx|noComplete *", "=T A u32", run_mbarrier_arrive, Flow::decides},
      {"mbarrier.arrive|mbarrier.arrive_drop !expect_tx|noComplete *", "=T A u32", run_mbarrier_arrive, Flow::decides,
       nullptr, &isa::count_of_arrivals},
      {"mbarrier.arrive|mbarrier.arrive_drop !expect_tx|noComplete *", "=T A", run_mbarrier_arrive, Flow::decides},
      {"mbarrier.test_wait !parity *", "=pred A T", run_mbarrier_wait<state_parity_bit>, Flow::decides},
      {"mbarrier.test_wait parity *", "=pred A u32", run_mbarrier_wait<0>, Flow::decides},
      {"mbarrier.try_wait !parity *", "=pred A T u32?", run_mbarrier_wait<state_parity_bit>, Flow::decides},
      {"mbarrier.try_wait parity *", "=pred A u32 u32?", run_mbarrier_wait<0>, Flow::decides},
      {"mbarrier.pending_count b64", "=u32 T", lanewise<pending_count>},
  };
  return forms;
}

}  // namespace cushim::ptx::tensor
