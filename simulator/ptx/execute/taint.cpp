#include "ptx/execute/taint.hpp"

#include "ptx/execute/block.hpp"
#include "ptx/execute/messages.hpp"

namespace cushim::ptx {

Taint Taint::derived(u64 new_bits) const {
  if (bits == 0 || new_bits == 0) return {};
  return {new_bits, address, instruction, space, origin == Origin::global_copy ? Origin::global : origin};
}

Taint& Taint::operator|=(const Taint& other) {
  const u64 both = bits | other.bits;
  if (other && other.origin > origin) *this = other;
  bits = both;
  return *this;
}

Taint RegisterTaints::get(u32 slot, unsigned lane) const {
  if (!has_lane(lanes(slot), lane)) return {};
  const Slot& own = slots_[slot];
  return has_lane(own.in_common, lane) ? own.common : (*own.others)[lane];
}

LaneMask RegisterTaints::lanes_like(u32 slot, unsigned lane) const {
  if (!has_lane(lanes(slot), lane)) return ~lanes(slot);
  return has_lane(slots_[slot].in_common, lane) ? slots_[slot].in_common : bit_of(lane);
}

void RegisterTaints::set_mask(u32 slot, LaneMask mask) {
  Slot& own = slots_[slot];
  u32& count = slots_per_bit_[slot % 64];
  if (own.tainted != 0) --count;
  if (mask != 0) ++count;
  slot_filter_ = count != 0 ? slot_filter_ | filter_bit(slot) : slot_filter_ & ~filter_bit(slot);
  own.tainted = mask;
  own.in_common &= mask;
}

void RegisterTaints::set(u32 slot, LaneMask changed, const Taint& taint) {
  if (!taint) return clear(slot, changed);
  if (slot >= slots_.size()) slots_.resize(slot + 1);
  Slot& own = slots_[slot];
  set_mask(slot, own.tainted | changed);
  own.in_common &= ~changed;
  if (own.in_common == 0 || own.common == taint) {
    own.common = taint;
    own.in_common |= changed;
    return;
  }
  if (!own.others) own.others = std::make_unique<std::array<Taint, warp_size>>();
  for_lanes(changed, [&](unsigned lane) { (*own.others)[lane] = taint; });
}

void RegisterTaints::mark_unwritten(std::span<const u32> slots, LaneMask marked) {
  for (const u32 slot : slots) set(slot, marked, {~u64{0}, 0, 0, Space::generic, Origin::registers});
}

void RegisterTaints::reset() {
  for (u32 slot = 0; any(); ++slot) clear(slot, all_lanes);
}

namespace {

/// The sources' taints in one lane, for the operands from `first` on.
Taint merged_sources(const Warp& warp, Op op, unsigned lane, std::size_t first = 0) {
  Taint merged;
  for (const Operand& operand : std::span(op.operands).subspan(first)) {
    if (!operand.written) merged |= warp.taint(lane, operand);
  }
  return merged;
}

/// Whether a comparison's result is settled by the predicate that it is combined with.
bool is_short_circuited(const Warp& warp, Op op, unsigned lane) {
  if (op.comparison == Comparison::none || (op.operation != Operation::and_ && op.operation != Operation::or_))
    return false;
  const Operand& other = op.operands.back();
  return !warp.taint(lane, other) && (warp.value(lane, other) != 0) == (op.operation == Operation::or_);
}

/// The halves of a packed pair do not spoil each other.
u64 spoiled_bits(const Warp& warp, Op op, unsigned lane, u64 sources) {
  if (op.flow == Flow::bitwise) return sources;
  if (op.flow == Flow::carried) return sources | (0 - sources);
  if (is_short_circuited(warp, op, lane)) return 0;
  if (op.type().parts != 2 || op.operands[0].is_predicate()) return ~u64{0};
  const u64 source_low = low_bits(op.source_type().part_bits());
  const bool packs = op.source_type().parts == 1;
  const bool low = packs ? bool{warp.taint(lane, op.operands.back())} : (sources & source_low) != 0;
  const bool high = packs ? bool{warp.taint(lane, op.operands[1])} : (sources & ~source_low) != 0;
  const u64 result_low = low_bits(op.type().part_bits());
  return (low ? result_low : 0) | (high ? ~result_low : 0);
}

void propagate_by_rule(Warp& warp, Op op) {
  for (LaneMask left = warp.lanes; left != 0;) {
    const unsigned lane = first_of(left);
    const Taint sources = merged_sources(warp, op, lane);
    // Whether a comparison is cut short depends on each lane's own values.
    LaneMask alike = sources && op.comparison != Comparison::none ? bit_of(lane) : left;
    for (const Operand& operand : op.operands) {
      if (!operand.written) alike &= warp.lanes_tainted_like(lane, operand);
    }
    const Taint result = sources ? sources.derived(spoiled_bits(warp, op, lane, sources.bits)) : Taint{};
    for (const Operand& operand : op.operands) {
      if (operand.written) warp.set_taints(alike, operand, result);
    }
    left &= ~alike;
  }
}

/// A register's whole contents.
Operand whole(const Operand& operand) {
  Operand raw;
  raw.slot = operand.slot;
  raw.is_wide = operand.is_wide;
  raw.bits = operand.is_predicate() ? 1 : operand.is_wide ? 64 : 32;
  return raw;
}

/// What an instruction would write if each uninitialised bit of its sources were that of `fill`.
std::vector<Lanes> results_with(Warp& warp, Op op, u64 fill) {
  std::vector<Lanes> saved(op.operands.size());
  std::vector<Lanes> results(op.operands.size());
  const auto for_each_register = [&](const auto& visit) {
    for (std::size_t i = 0; i < op.operands.size(); ++i) {
      if (op.operands[i].bank == Bank::registers) visit(i, whole(op.operands[i]));
    }
  };
  for_each_register([&](std::size_t i, const Operand& raw) { saved[i] = warp.read(raw); });
  for_each_register([&](std::size_t i, const Operand& raw) {
    if (op.operands[i].written) return;
    for_lanes(warp.tainted_lanes(raw) & warp.lanes, [&](unsigned lane) {
      const u64 bits = warp.taint(lane, raw).bits;
      warp.set_value(lane, raw, (saved[i][lane] & ~bits) | (fill & bits));
    });
  });
  op.run(warp, op);
  for_each_register([&](std::size_t i, const Operand& raw) {
    if (op.operands[i].written) results[i] = warp.read(raw);
  });
  for_each_register([&](std::size_t i, const Operand& raw) { warp.write(raw, saved[i]); });
  return results;
}

// A bit of the result is uninitialised if it differs when the uninitialised bits are all 0 and when they are all 1.
void propagate_by_trial(Warp& warp, Op op, LaneMask tainted) {
  const std::size_t controls = op.flow == Flow::field ? 2 : op.flow == Flow::steered ? 1 : 0;
  const bool is_shift = op.spelling->opcode == "shl" || op.spelling->opcode == "shr";
  std::array<Taint, warp_size> sources;
  LaneMask missteered = 0;
  for_lanes(tainted, [&](unsigned lane) {
    sources[lane] = merged_sources(warp, op, lane);
    if (merged_sources(warp, op, lane, op.operands.size() - controls)) missteered |= bit_of(lane);
  });
  const std::vector<Lanes> with_zeros = results_with(warp, op, 0);
  const std::vector<Lanes> with_ones = results_with(warp, op, ~u64{0});
  for (std::size_t i = 0; i < op.operands.size(); ++i) {
    if (!op.operands[i].written) continue;
    for_lanes(warp.lanes, [&](unsigned lane) {
      Taint result = sources[lane];
      result.bits = with_zeros[i][lane] ^ with_ones[i][lane];
      // A shift by whole bytes may only pack or unpack a struct. Any other is arithmetic.
      if (is_shift && std::popcount(result.bits) % 8 != 0) result = result.derived(result.bits);
      // A choice between two equal values is no choice.
      const bool chooses = op.operands.back().is_predicate() || op.spelling->opcode == "slct";
      if (has_lane(missteered, lane)) result = chooses && !result ? Taint{} : sources[lane].derived();
      warp.set_taint(lane, op.operands[i], result);
    });
  }
}

std::string describe_origin(const Warp& warp, unsigned lane, const Taint& taint) {
  const Program& program = warp.block.launch.program;
  const SourceLocation reader = location_of(program, program.code[taint.instruction]);
  if (taint.space == Space::generic && taint.origin == Origin::absent_lane) {
    return cat("\n  it comes from lane ", taint.address, ", which took no part in the shuffle at ", reader.text(), ": ",
               reader.ptx);
  }
  if (taint.space == Space::generic)
    return cat("\n  it comes from a register that nothing has written, read at ", reader.text(), ": ", reader.ptx);
  const bool is_first_hand = (taint.origin == Origin::shared) == (taint.space == Space::shared) &&
                             (taint.origin == Origin::local) == (taint.space == Space::local);
  return cat(is_first_hand ? ", " : ", by way of a copy ", describe_address(warp, lane, taint.space, taint.address),
             "\n  it was read at ", reader.text(), ": ", reader.ptx);
}

const char* hint_for(Origin origin) {
  switch (origin) {
    case Origin::registers:
    case Origin::local: return "give the variable a value on every path that reaches this use";
    case Origin::absent_lane:
      return "a lane that has exited, or that the member mask leaves out, gives an undefined value";
    case Origin::tensor:
      return "tensor memory is uninitialized when it is allocated, so the first tcgen05.mma must not add to it";
    case Origin::shared: return "is a barrier missing? Shared memory is uninitialized when a block starts";
    default: return "an allocation is uninitialized until a copy, a memset or a kernel writes it";
  }
}

}  // namespace

void run_with_taints(Warp& warp, Op op) {
  LaneMask tainted = 0;
  for (const Operand& operand : op.operands) {
    const LaneMask lanes = operand.written ? 0 : warp.tainted_lanes(operand) & warp.lanes;
    tainted |= lanes;
    if (!operand.is_address && op.flow != Flow::decides) continue;
    for_lanes(lanes, [&](unsigned lane) {
      report_use(warp, lane, warp.taint(lane, operand), operand.is_address ? "takes its address from" : "depends on");
    });
  }
  if (op.flow == Flow::own && (tainted != 0 || op.run == op.general)) return op.general(warp, op);
  if (tainted == 0 || op.flow == Flow::decides) {
    for (const Operand& operand : op.operands) {
      if (operand.written) warp.clear_taints(operand);
    }
  } else if (op.flow == Flow::moved || op.flow == Flow::steered || op.flow == Flow::field) {
    propagate_by_trial(warp, op, tainted);
  } else {
    propagate_by_rule(warp, op);
  }
  op.run(warp, op);
}

void report_use(Warp& warp, unsigned lane, const Taint& taint, std::string_view how) {
  if (!taint) return;
  const auto stop = [&] {
    return Stop{Fault::Kind::illegal_address, lane,
                cat(how, " an uninitialized value that nothing has written", describe_origin(warp, lane, taint)),
                hint_for(taint.origin)};
  };
  Block& block = warp.block;
  const ReadAndUse instructions{taint.instruction, warp.current_index()};
  const bool is_from_shared = taint.origin == Origin::shared || taint.space == Space::shared;
  if (is_from_shared && block.launch.lets_off_shared_use(instructions)) return;
  // A kernel whose own uses are let off is a library's, which would throw on a fault. Its functor's are only reported.
  const u32 kernel_start = block.launch.entry.entry;
  if (taint.origin == Origin::shared && !block.launch.lets_off_shared_use({kernel_start, kernel_start})) {
    if (block.held_fault) return;
    block.held_fault = make_fault(warp, stop());
    block.held_fault->shared_use = instructions;
    if (!warp.observer) throw Fault(*block.held_fault);
    return;
  }
  if (!warp.observer || !block.launch.reported_uses.emplace(taint.instruction, warp.current_index()).second) return;
  warp.observer->uninitialized(
      {warp.site(bit_of(lane)), taint.instruction, "uninitialized value in " + make_fault(warp, stop()).message});
}

}  // namespace cushim::ptx
