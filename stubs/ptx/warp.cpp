#include "ptx/warp.hpp"

#include "ptx/block.hpp"

namespace cushim::ptx {
namespace {

constexpr std::uint32_t nowhere = ~std::uint32_t{0};
constexpr unsigned polls_per_turn = 16;

}  // namespace

Warp::Warp(Block& owner, unsigned position, LaneMask present) : block(owner), index(position), all_threads_(present) {
  banks_ = {nullptr, block.program.constants.data(), block.symbols.data(), specials.data()};
}

void Warp::reserve_frame(std::uint32_t depth, const Function& function) {
  if (depth == frames_.size()) frames_.emplace_back();
  std::vector<Lanes>& frame = frames_[depth];
  if (frame.size() >= function.registers) return;
  block.charge((function.registers - frame.size()) * sizeof(Lanes));
  Lanes poison;
  poison.fill(~u64{0});
  frame.resize(function.registers, poison);
}

void Warp::open_frame(unsigned lane, const Function& function) {
  Thread& thread = threads[lane];
  const std::size_t base = function.frame_bytes == 0 ? thread.frame_top : (thread.frame_top + 127) / 128 * 128;
  if (thread.depth > limits::call_depth || base + function.frame_bytes > limits::local_bytes) {
    throw Stop{Fault::Kind::illegal_address, lane, text("overflows the stack, at call depth ", thread.depth)};
  }
  reserve_frame(thread.depth, function);
  slot(lane, frame_register) = base;
  thread.pc = function.entry;
  thread.frame_top = base + function.frame_bytes;
  if (thread.local.size() >= thread.frame_top) return;
  block.charge(thread.frame_top - thread.local.size());
  thread.local.resize(thread.frame_top, std::byte{0xff});
}

void Warp::restart() {
  const bool first_time = frames_.empty();
  alive = all_threads_;
  waiting = meeting_ = yielded_ = 0;
  for_lanes(alive, [&](unsigned lane) {
    Thread& thread = threads[lane];
    thread.depth = 0;
    thread.copies.clear();
    thread.pc = block.entry.entry;
    thread.frame_top = first_time ? 0 : block.entry.frame_bytes;
    if (first_time) open_frame(lane, block.entry);
  });
}

// The deepest call and then the lowest address go first, so that lanes which have diverged catch up and rejoin.
bool Warp::pick_group() {
  const LaneMask ready = alive & ~waiting;
  if (ready == 0) return false;
  if ((ready & ~yielded_) == 0) yielded_ = 0;
  const auto rank = [this](unsigned lane) { return u64{nowhere - threads[lane].depth} << 32 | threads[lane].pc; };
  u64 best = rank(first_of(ready)), next = ~u64{0}, differences = 0;
  for_lanes(ready, [&](unsigned lane) { differences |= rank(lane) ^ best; });
  if (differences == 0) {
    running_ = ready;
  } else {
    running_ = 0;
    best = ~u64{0};
    for_lanes(ready & ~yielded_, [&](unsigned lane) { best = std::min(best, rank(lane)); });
    for_lanes(ready, [&](unsigned lane) {
      running_ |= LaneMask{rank(lane) == best} << lane;
      if (rank(lane) > best) next = std::min(next, rank(lane));
    });
  }
  pc_ = static_cast<std::uint32_t>(best);
  rejoin_pc_ = next >> 32 == best >> 32 ? static_cast<std::uint32_t>(next) : nowhere;
  banks_[0] = registers_ = frames_[threads[first_of(running_)].depth].data();
  return true;
}

void Warp::run_group() {
  const Instruction* code = block.program.code.data();
  for (regroup_ = false; !regroup_ && pc_ < rejoin_pc_;) {
    current = &code[pc_++];
    if (++block.executed > block.launch.instruction_budget) {
      throw Stop{
          Fault::Kind::timeout, first_of(running_),
          text("is still running after the block's budget of ", block.launch.instruction_budget, " instructions")};
    }
    lanes = running_;
    if (current->guarded) {
      const Source guard = in(current->guard);
      LaneMask passed = 0;
      for (unsigned lane = 0; lane < warp_size; ++lane) passed |= static_cast<LaneMask>(guard[lane]) << lane;
      lanes &= passed;
    }
    if (lanes != 0) current->run(*this, *current);
  }
  park(running_);
}

void Warp::run() {
  for (yield_ = false; !yield_ && pick_group();) run_group();
}

void Warp::park(LaneMask parked) {
  for_lanes(parked, [this](unsigned lane) { threads[lane].pc = pc_; });
  running_ &= ~parked;
  regroup_ = true;
}

void Warp::branch(LaneMask taken, std::uint32_t target) {
  // A loop that polls memory may be waiting for a lock that other lanes or another warp hold.
  if (target < pc_ && polls_ >= polls_per_turn) {
    polls_ = 0;
    yielded_ |= taken;
    yield_ = true;
  } else if (taken == running_ && !regroup_) {
    pc_ = target;
    return;
  }
  park(taken);
  for_lanes(taken, [&](unsigned lane) { threads[lane].pc = target; });
}

void Warp::end_threads(LaneMask ended) {
  running_ &= ~ended;
  regroup_ = true;
  alive &= ~ended;
  hold_meetings();
  block.check_barriers(*this);
}

void Warp::meet(const Source& member_masks, Collective collective) {
  const LaneMask arriving = lanes;
  park(arriving);
  for_lanes(arriving, [&](unsigned lane) {
    Thread& thread = threads[lane];
    std::tie(thread.members, thread.meeting) = std::pair(static_cast<LaneMask>(member_masks[lane]), collective);
    if ((thread.members & bit_of(lane)) == 0)
      throw Stop{Fault::Kind::illegal_instruction, lane, "is run by a thread that its member mask leaves out"};
  });
  waiting |= arriving;
  meeting_ |= arriving;
  hold_meetings();
}

void Warp::meet_whole_warp(Collective collective) {
  const Lanes nothing{};
  meet({nothing, {.bias = ~LaneMask{0}}}, collective);
}

void Warp::hold_meetings() {
  for (LaneMask untried = meeting_; untried != 0;) {
    const unsigned first = first_of(untried);
    const Thread& host = threads[first];
    LaneMask present = 0;
    for_lanes(meeting_ & host.members, [&](unsigned lane) {
      const bool alike = threads[lane].members == host.members && threads[lane].meeting == host.meeting &&
                         (threads[lane].pc == host.pc || last_instruction(lane).name == last_instruction(first).name);
      present |= LaneMask{alike} << lane;
    });
    untried &= ~present;
    if (present != (host.members & alive)) continue;
    meeting_ &= ~present;
    waiting &= ~present;
    host.meeting(*this, present);
  }
}

const Instruction& Warp::last_instruction(unsigned lane) const { return block.program.code[threads[lane].pc - 1]; }

u64 Warp::value(unsigned lane, const Operand& operand) const {
  const Lanes* bank =
      operand.bank == Bank::registers ? frames_[threads[lane].depth].data() : banks_[static_cast<int>(operand.bank)];
  return operand.read(bank[operand.slot][lane]);
}

}  // namespace cushim::ptx
