// A block's shared memory and barriers.
#include "ptx/execute/block.hpp"

#include <utility>

#include "ptx/execute/messages.hpp"

namespace cushim::ptx {
namespace {

bool is_aligned_barrier(Op op) { return op.spelling->opcode == "bar" || op.spelling->has("aligned"); }

unsigned warps_needed(const Block& block, unsigned expected) {
  return expected == 0 ? block.live_warps : expected / warp_size;
}

}  // namespace

Block::Block(Cluster& owner, unsigned cluster_rank)
    : cluster(owner),
      launch(owner.launch),
      rank(cluster_rank),
      shared(launch.shared_extent),
      shared_states(launch.shared_extent, outside) {
  set_fixed_specials();
  const u64 threads = volume(launch.block);
  for (unsigned first = 0; first < threads; first += warp_size)
    warps.emplace_back(*this, first / warp_size, static_cast<LaneMask>(low_bits(threads - first)));
}

void Block::restart(const Dim3& where) {
  const Dim3 before = std::exchange(position, where);
  number = where[0] + u64{launch.grid[0]} * (where[1] + u64{launch.grid[1]} * where[2]);
  executed = 0;
  polled = 0;
  slept = 0;
  peers = {};
  held_fault.reset();
  live_warps = static_cast<unsigned>(warps.size());
  for_lanes(std::exchange(barriers_in_use_, 0), [this](unsigned used) { barriers_[used] = {}; });
  for (const SharedVariable& variable : launch.shared_variables) {
    const bool is_reserved = variable.address == 0 && launch.reserves_shared;
    std::fill_n(shared.data() + variable.address, variable.size, is_reserved ? std::byte{0} : std::byte{0xff});
    std::fill_n(shared_states.data() + variable.address, variable.size, is_reserved ? written : unwritten);
  }
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (where[axis] == before[axis]) continue;
    set_special(Special::ctaid, axis, where[axis]);
    set_special(Special::clusterid, axis, cluster.position[axis]);
  }
  set_special(Special::smid, 0, static_cast<u32>(number) % launch.program.target.multiprocessors);
  for (Warp& warp : warps) warp.restart();
  if (launch.observer) launch.observer->block_started(number, cluster.number);
}

void Block::charge(std::size_t bytes) {
  cluster.state_bytes += bytes;
  if (cluster.state_bytes > limits::block_state_bytes)
    throw Stop{Fault::Kind::out_of_resources, 0, "needs more than 1 GiB for one block's registers and stacks"};
}

// A GPU may count each part of the warp as a whole one, and then hang.
void Block::check_aligned(const Warp& warp, LaneMask arrived) const {
  Op earlier = warp.instruction_of(first_of(arrived));
  if (&earlier == warp.current || !(is_aligned_barrier(earlier) || is_aligned_barrier(*warp.current))) return;
  if (!launch.reported_uses.emplace(warp.index_of(earlier), warp.current_index()).second) return;
  const Stop split{
      Fault::Kind::illegal_instruction, first_of(warp.lanes),
      cat("splits its warp: lane ", first_of(arrived), " waits at another barrier instruction, at ",
          location_of(launch.program, earlier).text()),
      "__syncthreads() and bar.sync need a warp's threads at one instruction; move it out of the branch, or use "
      "barrier.sync without .aligned"};
  launch.observer->misused(warp.site(warp.lanes), make_fault(warp, split).message);
}

void Block::arrive(Warp& warp, unsigned barrier_number, unsigned expected) {
  if (launch.observer) launch.observer->barrier_arrived(warp.site(warp.lanes), barrier_number, expected != 0);
  barriers_in_use_ |= bit_of(barrier_number);
  Barrier& barrier = barriers_[barrier_number];
  if (launch.observer && barrier.arrived[warp.index] != 0) check_aligned(warp, barrier.arrived[warp.index]);
  barrier.arrived[warp.index] |= warp.lanes;
  barrier.expected = expected;
  barrier.reduces |= warp.current->mode == Mode::red;
  warp.suspend();
  check_barriers(warp);
}

// As on a GPU, a barrier counts whole warps, and threads that have ended do not hold it up.
void Block::check_barriers(Warp& warp) {
  for_lanes(barriers_in_use_, [&](unsigned barrier_number) {
    Barrier& barrier = barriers_[barrier_number];
    if (LaneMask& arrived = barrier.arrived[warp.index]; arrived != 0 && arrived == warp.alive) {
      barrier.whole_warps |= bit_of(warp.index);
      if (warp.instruction_of(first_of(arrived)).mode == Mode::arrive) warp.resume(std::exchange(arrived, 0));
    }
    const unsigned needed = warps_needed(*this, barrier.expected);
    if (barrier.whole_warps != 0 && static_cast<unsigned>(std::popcount(barrier.whole_warps)) >= needed)
      release(barrier_number);
  });
}

void Block::reduce_predicates(const Barrier& barrier) {
  const auto for_each_voter = [&](const auto& visit) {
    for_lanes(barrier.whole_warps, [&](unsigned index) {
      Warp& warp = warps[index];
      for_lanes(barrier.arrived[index], [&](unsigned lane) {
        if (Op op = warp.instruction_of(lane); op.mode == Mode::red) visit(warp, lane, op);
      });
    });
  };
  u64 voters = 0;
  u64 true_count = 0;
  for_each_voter([&](Warp& warp, unsigned lane, Op op) {
    ++voters;
    true_count += warp.value(lane, op.operands.back());
  });
  for_each_voter([&](Warp& warp, unsigned lane, Op op) {
    const bool verdict = op.operation == Operation::and_ ? true_count == voters : true_count > 0;
    warp.set_value(lane, op.operands[0], op.operation == Operation::popc ? true_count : u64{verdict});
  });
}

void Block::release(unsigned barrier_number) {
  Barrier& barrier = barriers_[barrier_number];
  if (std::exchange(barrier.reduces, false)) reduce_predicates(barrier);
  std::array<LaneMask, warp_size> released{};
  for_lanes(std::exchange(barrier.whole_warps, 0), [&](unsigned index) {
    released[index] = std::exchange(barrier.arrived[index], 0);
    warps[index].resume(released[index]);
  });
  if (launch.observer) launch.observer->barrier_completed(number, barrier_number, {released.data(), warps.size()});
}

std::string Block::describe_barrier(const Warp& warp, unsigned lane) const {
  for (unsigned barrier_number = 0; barrier_number < barriers_.size(); ++barrier_number) {
    const Barrier& barrier = barriers_[barrier_number];
    if (!has_lane(barrier.arrived[warp.index], lane)) continue;
    return cat("waits at barrier ", barrier_number, ", which ", std::popcount(barrier.whole_warps), " of ",
               warps_needed(*this, barrier.expected), " warps have reached");
  }
  return "waits";
}

}  // namespace cushim::ptx
