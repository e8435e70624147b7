// Finds the registers that a thread may read before it has written them. Only those need to start as uninitialised, and
// most kernels have none.
#include "ptx/parse/parser.hpp"

namespace cushim::ptx {
namespace {

/// Past these, the search would take too long, and every register counts as found.
constexpr std::size_t most_sweeps = 8, most_words_merged = 1 << 24;

/// A set of registers, by slot.
class SlotSet {
 public:
  static std::size_t words_for(const Function& function) { return function.planes / 64 + 1; }

  SlotSet(const Function& function, bool is_full) : words_(words_for(function), is_full ? ~u64{0} : 0) {}

  bool has(u32 slot) const { return (words_[slot / 64] >> slot % 64 & 1) != 0; }
  void remove(u32 slot) { words_[slot / 64] &= ~(u64{1} << slot % 64); }
  void clear() { std::ranges::fill(words_, 0); }
  /// Returns whether that has added any.
  bool merge(const SlotSet& other) {
    u64 added = 0;
    for (std::size_t i = 0; i < words_.size(); ++i) {
      added |= other.words_[i] & ~words_[i];
      words_[i] |= other.words_[i];
    }
    return added != 0;
  }

 private:
  std::vector<u64> words_;
};

bool falls_through(Op op) {
  const std::string& opcode = op.spelling->opcode;
  return op.guarded || (op.targets.empty() && opcode != "ret" && opcode != "exit" && opcode != "trap");
}

class UnwrittenSearch {
 public:
  UnwrittenSearch(const Program& program, const Function& function)
      : program_(program), function_(function), found_(function.planes) {}

  /// Nothing if it has given up.
  std::optional<std::vector<bool>> run() {
    std::size_t edges = 0;
    for (u32 index = function_.entry; index < function_.end; ++index)
      edges += program_.code[index].targets.size() + (falls_through(program_.code[index]) ? 0 : 1);
    if (edges * SlotSet::words_for(function_) > most_words_merged) return std::nullopt;
    for (std::size_t sweeps = 0; sweeps < most_sweeps; ++sweeps) {
      if (!sweep()) return found_;
    }
    return std::nullopt;
  }

 private:
  void note_read(const Operand& operand, const SlotSet& unwritten) {
    if (operand.bank == Bank::registers && unwritten.has(operand.slot)) found_[operand.slot] = true;
  }

  void step(Op op, SlotSet& unwritten) {
    const bool adds_to_results = op.spelling->opcode == "wgmma";
    if (op.guarded) note_read(op.guard, unwritten);
    for (const Operand& operand : op.operands) {
      if (!operand.written || adds_to_results) note_read(operand, unwritten);
    }
    if (op.call) {
      for (const Place& argument : op.call->arguments) note_read(argument.value, unwritten);
    }
    if (op.spelling->opcode == "ret") {
      for (const Place& result : function_.results) note_read(result.value, unwritten);
    }
    for (const Operand& operand : op.operands) {
      if (operand.written && !op.guarded) unwritten.remove(operand.slot);
    }
  }

  /// Returns whether a backward branch has brought something new, so that another sweep is due.
  bool sweep() {
    SlotSet unwritten(function_, true);
    bool has_grown = false;
    for (u32 index = function_.entry; index < function_.end; ++index) {
      if (const auto label = at_labels_.find(index); label != at_labels_.end()) unwritten.merge(label->second);
      Op op = program_.code[index];
      step(op, unwritten);
      for (const u32 target : op.targets) {
        const bool is_new = at_labels_.try_emplace(target, function_, false).first->second.merge(unwritten);
        has_grown |= is_new && target <= index;
      }
      if (!falls_through(op)) unwritten.clear();
    }
    return has_grown;
  }

  const Program& program_;
  const Function& function_;
  std::map<u32, SlotSet> at_labels_;  ///< what may be unwritten when a branch arrives there
  std::vector<bool> found_;
};

}  // namespace

std::vector<bool> find_unwritten_registers(const Program& program, const Function& function) {
  return UnwrittenSearch(program, function).run().value_or(std::vector<bool>(function.planes, true));
}

}  // namespace cushim::ptx
