// 32 threads, each with its own place in the code. Those at one place run an instruction together.
#pragma once

#include <bit>
#include <deque>

#include "common/failure.hpp"
#include "ptx/program.hpp"

namespace cushim::ptx {

using sim::text;

class Block;

/// Thrown to end the launch. The block adds the kernel, the line and the thread.
struct Stop {
  Fault::Kind kind;
  unsigned lane;
  std::string what;
};

template <class Visit>
void for_lanes(LaneMask lanes, const Visit& visit) {
  if (lanes == ~LaneMask{0}) {
    for (unsigned lane = 0; lane < warp_size; ++lane) visit(lane);
  } else {
    for (; lanes != 0; lanes &= lanes - 1) visit(static_cast<unsigned>(std::countr_zero(lanes)));
  }
}

constexpr LaneMask bit_of(unsigned lane) { return LaneMask{1} << lane; }
inline unsigned first_of(LaneMask lanes) { return static_cast<unsigned>(std::countr_zero(lanes)) % warp_size; }

/// An operand of the running instruction, by lane.
class Source {
 public:
  Source(const Lanes& values, const Operand& operand) : values_(values), operand_(operand) {}
  u64 operator[](unsigned lane) const { return operand_.read(values_[lane]); }

 private:
  const Lanes& values_;
  Operand operand_;
};

/// What lanes do once all of a member mask have met.
using Collective = void (*)(Warp&, LaneMask members);

/// A cp.async that has not landed.
struct AsyncCopy {
  u64 address;
  std::size_t size;
  std::array<std::byte, 16> bytes;
  u64 group;
};

struct Thread {
  std::uint32_t pc = 0;  ///< of its next instruction; stale while it is among the running lanes
  std::uint32_t depth = 0;
  LaneMask members = 0;  ///< whom it waits for in its warp
  Collective meeting = nullptr;
  bool carry = false;
  std::size_t frame_top = 0;
  std::vector<std::byte> local;
  std::vector<AsyncCopy> copies;
  u64 copy_groups = 0;
};

class Warp {
 public:
  Warp(Block& owner, unsigned position, LaneMask threads);

  /// Puts every thread at the kernel's start.
  void restart();
  /// Runs until all threads have ended or wait, or seem to poll for another warp.
  void run();
  bool can_run() const { return (alive & ~waiting) != 0; }

  // For the running instruction.
  LaneMask lanes = 0;  ///< those that run it
  Source in(const Operand& operand) const { return {banks_[static_cast<int>(operand.bank)][operand.slot], operand}; }
  Source in(const Instruction& instruction, std::size_t index) const { return in(instruction.operands[index]); }
  Lanes& out(const Instruction& instruction, std::size_t index = 0) {
    return registers_[instruction.operands[index].slot];
  }
  void branch(LaneMask taken, std::uint32_t target);
  /// Takes lanes out of the running group. Their Thread is then up to date.
  void park(LaneMask parked);
  void end_threads(LaneMask ended);
  /// Runs `collective` once all live lanes of each lane's member mask are at one like it.
  void meet(const Source& member_masks, Collective collective);
  void meet_whole_warp(Collective collective);
  void note_polling() { ++polls_; }

  // For parked lanes, which may each be at another instruction.
  const Instruction& last_instruction(unsigned lane) const;
  u64 value(unsigned lane, const Operand& operand) const;
  u64 argument(unsigned lane, std::size_t index) const { return value(lane, last_instruction(lane).operands[index]); }
  u64& slot(unsigned lane, std::uint32_t index) { return frames_[threads[lane].depth][index][lane]; }
  u64& result(unsigned lane, std::size_t index) { return slot(lane, last_instruction(lane).operands[index].slot); }
  /// Gives the lane registers and local memory for `function`, at its present depth.
  void open_frame(unsigned lane, const Function& function);

  Block& block;
  const unsigned index;
  LaneMask alive = 0;
  LaneMask waiting = 0;  ///< at a barrier, or for other lanes
  std::array<Thread, warp_size> threads;
  std::array<Lanes, static_cast<std::size_t>(Special::count)> specials{};
  const Instruction* current = nullptr;

 private:
  bool pick_group();
  void run_group();
  void hold_meetings();
  void reserve_frame(std::uint32_t depth, const Function& function);

  const LaneMask all_threads_;
  std::deque<std::vector<Lanes>> frames_;  ///< registers, by call depth
  Lanes* registers_ = nullptr;
  std::array<const Lanes*, 4> banks_{};
  LaneMask running_ = 0;
  LaneMask meeting_ = 0;
  LaneMask yielded_ = 0;
  std::uint32_t pc_ = 0;
  std::uint32_t rejoin_pc_ = 0;  ///< where the next group waits for its turn
  unsigned polls_ = 0;
  bool regroup_ = false;
  bool yield_ = false;
};

}  // namespace cushim::ptx
