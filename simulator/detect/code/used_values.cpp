// Which lanes of a warp that has ended made any use of what they loaded.
//
// Following every loaded value as it runs would be slow. A warp only notes how each predicate came out in each lane,
// which says where that lane went. If a load turns out to race, this works back from the lane's stores along that way.
#include <algorithm>

#include "detect/code/analyses.hpp"

namespace cushim::detect {
namespace {

using ptx::all_lanes;
using ptx::LaneMask;

/// What still matters at one place in the code.
struct Liveness {
  void keep_only(LaneMask lanes) {
    for (LaneMask& live : registers) live &= lanes;
  }

  std::vector<LaneMask> registers;  ///< by slot, the lanes whose value will be used
  LaneMask acting = 0;              ///< the lanes that may yet do something that others see

  friend bool operator==(const Liveness&, const Liveness&) = default;
};

/// What the lanes made of an instruction's guard, on any trip.
struct Guard {
  LaneMask reached() const { return ran | skipped; }
  // A lane that never came here could have, had a racing value been another.
  LaneMask may_run() const { return ran | ~skipped; }
  LaneMask may_skip() const { return skipped | ~ran; }

  LaneMask ran = all_lanes;
  LaneMask skipped = 0;
};

bool has_result(ptx::Op op) {
  return std::ranges::any_of(op.operands, [](const ptx::Operand& operand) { return operand.written; });
}

bool is_jump(ptx::Op op) {
  return !op.targets.empty() || op.spelling->opcode == "ret" || op.spelling->opcode == "exit";
}

/// Whether its results are all that it changes, and are made at once.
bool is_pure(ptx::Op op) {
  return has_result(op) && op.flow != ptx::Flow::decides && !op.call && !op.cc && op.starts.empty() &&
         op.spelling->opcode != "atom";
}

bool is_seen_by_others(ptx::Op op) {
  if (is_pure(op) || op.cc || op.space() == ptx::Space::local) return false;
  const bool only_waits = op.spelling->opcode.starts_with("bar") || op.spelling->opcode == "nanosleep";
  return !only_waits || has_result(op);
}

class UseSearch {
 public:
  UseSearch(const ptx::Program& program, const ptx::Function& kernel, std::span<const ptx::PredicateValues> predicates)
      : program_(program), kernel_(kernel), predicates_(predicates), nothing_{std::vector<LaneMask>(kernel.planes)} {
    for (u32 index = kernel.entry; index < kernel.end; ++index) {
      for (const u32 target : program.code[index].targets) at_targets_.try_emplace(target, nothing_);
    }
  }

  UsedLanes run() {
    while (sweep()) continue;
    return std::move(used_);
  }

 private:
  /// Goes once from the last instruction to the first. Returns whether a loop needs another look.
  bool sweep() {
    bool has_changed = false;
    live_ = nothing_;
    for (u32 index = kernel_.end; index-- > kernel_.entry;) {
      step_back(index);
      const auto target = at_targets_.find(index);
      if (target == at_targets_.end() || target->second == live_) continue;
      target->second = live_;
      has_changed = true;
    }
    return has_changed;
  }

  void use(const ptx::Operand& operand, LaneMask lanes) {
    if (operand.bank == ptx::Bank::registers) live_.registers[operand.slot] |= lanes;
  }

  void step_back(u32 index) {
    ptx::Op op = program_.code[index];
    Guard guard;
    if (op.guarded) guard = {predicates_[op.first_predicate].when_true, predicates_[op.first_predicate].when_false};
    const LaneMask affected = is_jump(op) ? step_back_over_jump(op, guard) : step_back_over_work(index, guard);
    if (op.guarded) use(op.guard, affected & guard.reached());
  }

  // These two return the lanes in which it matters whether the instruction runs.
  LaneMask step_back_over_jump(ptx::Op op, const Guard& guard) {
    LaneMask acting_either_way = op.guarded ? live_.acting : 0;
    live_.keep_only(guard.skipped);
    live_.acting &= guard.may_skip();
    for (const u32 target : op.targets) {
      const Liveness& there = at_targets_.at(target);
      for (u32 slot = 0; slot < kernel_.planes; ++slot) live_.registers[slot] |= there.registers[slot] & guard.ran;
      live_.acting |= there.acting & guard.may_run();
      acting_either_way |= there.acting;
    }
    for (const ptx::Operand& operand : op.operands) use(operand, acting_either_way);
    return acting_either_way;
  }

  LaneMask step_back_over_work(u32 index, const Guard& guard) {
    ptx::Op op = program_.code[index];
    LaneMask needed = 0;
    for (std::size_t position = 0; position < op.operands.size(); ++position) {
      if (!op.operands[position].written) continue;
      LaneMask& live = live_.registers[op.operands[position].slot];
      needed |= live;
      if (is_plain_load(op)) used_[{index, position}] = live & guard.ran;
      if (is_pure(op)) live &= guard.skipped;
    }
    const bool crosses_lanes = op.flow == ptx::Flow::own && !is_plain_load(op);
    if (is_seen_by_others(op) || (crosses_lanes && needed != 0)) {
      needed = all_lanes;
      live_.acting |= guard.may_run();
    } else if (!is_pure(op)) {
      needed |= live_.acting;  // values are not followed through local memory or the carry flag
    }

    for (std::size_t position = 0; position < op.operands.size(); ++position) {
      const ptx::Operand& operand = op.operands[position];
      const LaneMask lanes = operand.is_address ? needed | live_.acting : needed & lanes_that_take(op, position);
      if (!operand.written || !op.starts.empty()) use(operand, lanes & guard.ran);
    }
    if (op.call) {
      for (const ptx::Place& argument : op.call->arguments) use(argument.value, guard.ran);
    }
    return needed;
  }

  /// All, unless another source that is a predicate can settle the result without this one.
  LaneMask lanes_that_take(ptx::Op op, std::size_t position) const {
    if (op.first_predicate == ptx::Instruction::no_predicates || position == 0) return all_lanes;
    const std::span<const ptx::PredicateValues> sources =
        predicates_.subspan(op.first_predicate + (op.guarded ? 1 : 0));
    const std::string& opcode = op.spelling->opcode;
    const bool is_last = position == op.operands.size() - 1;
    if (opcode == "selp" && !is_last) return position == 1 ? sources[0].when_true : sources[0].when_false;

    const bool joins_two = (opcode == "and" || opcode == "or") && op.operands[0].is_predicate();
    const bool joins_comparison = opcode == "setp" && op.operands.back().is_predicate() && !is_last;
    if (!joins_two && !joins_comparison) return all_lanes;
    const ptx::PredicateValues& other = sources[joins_two && !is_last ? 1 : 0];
    if (opcode == "and" || op.operation == ptx::Operation::and_) return other.when_true;
    return opcode == "or" || op.operation == ptx::Operation::or_ ? other.when_false : all_lanes;
  }

  const ptx::Program& program_;
  const ptx::Function& kernel_;
  const std::span<const ptx::PredicateValues> predicates_;
  const Liveness nothing_;
  std::map<u32, Liveness> at_targets_;
  Liveness live_;
  UsedLanes used_;
};

}  // namespace

UsedLanes find_used_lanes(const ptx::Program& program, const ptx::Function& kernel,
                          std::span<const ptx::PredicateValues> predicates) {
  return UseSearch(program, kernel, predicates).run();
}

}  // namespace cushim::detect
