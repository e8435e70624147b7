// Finds a kernel's instructions that give a thread the same result in every block and on every trip of a loop. A warp
// runs them once, before its first block, and skips them from then on. In a short kernel they are half of the code.
#include "ptx/execute/specials.hpp"
#include "ptx/instructions/forms.hpp"
#include "ptx/parse/parser.hpp"

namespace cushim::ptx {
namespace {

/// Whether it cannot fail, and neither reads nor changes anything but its operands.
bool is_pure_arithmetic(Op op) {
  const bool is_listed =
      is_one_of(op.spelling->opcode, {"mov", "cvta", "cvt", "add", "sub", "mul", "mad", "div", "rem", "neg", "min",
                                      "max", "and",  "or",  "xor", "not", "shl", "shr", "bfe", "bfi", "setp"});
  return is_listed && !op.cc && !op.operands.empty();
}

class InvariantFinder {
 public:
  InvariantFinder(Program& program, Function& kernel, const std::vector<bool>& may_be_unwritten)
      : program_(program),
        kernel_(kernel),
        may_be_unwritten_(may_be_unwritten),
        writers_(kernel.planes),
        is_invariant_(kernel.planes) {}

  void run() {
    count_writers();
    for (u32 index = kernel_.entry; index < kernel_.end; ++index) {
      Instruction& op = program_.code[index];
      if (op.spelling->opcode == "ld" && op.space() == Space::shared && has_invariant_address(op))
        op.invariant_access = kernel_.invariant_accesses++;
      if (!is_invariant(op)) continue;
      kernel_.invariants.push_back(index);
      op.invariants_ahead = 1;
      for (const Operand& operand : op.operands) {
        if (operand.written && !operand.is_sink()) is_invariant_[operand.slot] = true;
      }
    }
    join_runs();
  }

 private:
  void count_writers() {
    for (u32 index = kernel_.entry; index < kernel_.end; ++index) {
      Op op = program_.code[index];
      for (const Operand& operand : op.operands) {
        if (operand.written) ++writers_[operand.slot];
      }
      if (!op.call) continue;
      for (const Place& result : op.call->results) {
        if (result.in_register) ++writers_[result.value.slot];
      }
    }
  }

  bool is_invariant(const Operand& operand) const {
    if (operand.written) return operand.is_sink() || (writers_[operand.slot] == 1 && !may_be_unwritten_[operand.slot]);
    // An observer is told of each predicate that is read.
    if (operand.is_predicate()) return false;
    if (operand.bank == Bank::registers) return is_invariant_[operand.slot];
    if (operand.bank != Bank::block_specials) return true;
    const auto is_of = [&](Special special) {
      return operand.slot >= slot_of(special) && operand.slot < slot_of(special, 3);
    };
    return is_of(Special::ntid) || is_of(Special::nctaid);
  }

  bool has_invariant_address(Op op) const {
    return op.general != run_not_simulated && is_invariant(op.operands[op.width]);
  }

  bool loads_kernel_parameter(Op op) const {
    if (op.spelling->opcode != "ld" || op.space() != Space::parameter || !op.operands[op.width].is_constant())
      return false;
    const Operand& address = op.operands[op.width];
    const u64 offset = program_.constant(address) + address.offset - kernel_parameters_address;
    const u64 size = u64{op.type().bytes()} * op.width;
    const u64 total = kernel_.kernel.parameter_bytes;
    return offset < total && size <= total - offset && offset % size == 0;
  }

  bool is_invariant(Op op) const {
    if (op.guarded || op.general == run_not_simulated || !(is_pure_arithmetic(op) || loads_kernel_parameter(op)))
      return false;
    return std::ranges::all_of(op.operands, [this](const Operand& operand) { return is_invariant(operand); });
  }

  // Other lanes may wait at a label, so a run stops before one.
  void join_runs() {
    std::vector<bool> is_label(kernel_.end - kernel_.entry + 1);
    for (u32 index = kernel_.entry; index < kernel_.end; ++index) {
      for (const u32 target : program_.code[index].targets) is_label[target - kernel_.entry] = true;
    }
    for (auto index = kernel_.invariants.rbegin(); index != kernel_.invariants.rend(); ++index) {
      const u32 next = *index + 1;
      if (next == kernel_.end || is_label[next - kernel_.entry]) continue;
      program_.code[*index].invariants_ahead += program_.code[next].invariants_ahead;
    }
  }

  Program& program_;
  Function& kernel_;
  const std::vector<bool>& may_be_unwritten_;  ///< by slot, as are the next two
  std::vector<u32> writers_;
  std::vector<bool> is_invariant_;
};

}  // namespace

void find_invariants(Program& program, Function& kernel, const std::vector<bool>& may_be_unwritten) {
  InvariantFinder(program, kernel, may_be_unwritten).run();
}

}  // namespace cushim::ptx
