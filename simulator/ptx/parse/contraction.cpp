// Fuses a multiply with the additions that use it, where ptxas does.
//
// Neither may name a rounding, and both must agree on .ftz. Every use of the product must be such an addition, in the
// same basic block, though the product may be moved or negated on the way.
#include <algorithm>

#include "ptx/parse/parser.hpp"

namespace cushim::ptx {
namespace {

struct Contraction {
  struct Addition {
    u32 index;
    std::size_t position;  ///< of the product among its operands
    bool is_negated;
  };

  u32 multiply;
  std::vector<u32> moves = {};
  std::vector<Addition> additions = {};
  bool has_other_use = false;
  bool factors_change = false;  ///< before the last addition
};

bool is_fusable(Op op) {
  const auto is_allowed = [](const std::string& word) { return word == "ftz" || word == "sat"; };
  return op.type().is_float() && op.spelling->types.size() == 1 && op.operands.size() == 3 &&
         std::ranges::all_of(op.spelling->words, is_allowed);
}

/// An instruction that decodes itself may read what it writes, as wgmma does its accumulators.
bool reads(Op op, const Operand& operand) { return !operand.written || !op.starts.empty(); }

class ContractionFinder {
 public:
  ContractionFinder(const Function& function, std::span<const Instruction> code)
      : code_(code), starts_block_(code.size() + 1), outlives_block_(function.planes), written_until_(function.planes) {
    for (u32 index = 0; index < code.size(); ++index) {
      for (const u32 target : code[index].targets) starts_block_[target - function.entry] = true;
      if (!code[index].targets.empty() || code[index].run == run_return) starts_block_[index + 1] = true;
    }
    for (const Place& result : function.results) outlives_block_[result.value.slot] = true;
    find_lasting_registers();
  }

  /// No addition is in two of them.
  std::vector<Contraction> find() {
    for (u32 index = 0; index < code_.size(); ++index) {
      if (starts_block_[index]) end_block();
      follow(index);
    }
    end_block();
    return choose();
  }

 private:
  struct HeldProduct {
    std::size_t contraction;
    bool is_negated;
  };

  /// Those that some block reads before it writes them.
  void find_lasting_registers() {
    u32 block_start = 0;
    for (u32 index = 0; index < code_.size(); ++index) {
      Op op = code_[index];
      if (starts_block_[index]) block_start = index;
      for (const Operand& operand : op.operands) {
        if (is_declared_register(operand) && reads(op, operand) && written_until_[operand.slot] <= block_start)
          outlives_block_[operand.slot] = true;
      }
      for (const Operand& operand : op.operands) {
        if (operand.written && !op.guarded) written_until_[operand.slot] = index + 1;
      }
      if (!op.call) continue;
      for (const Place& argument : op.call->arguments) {
        if (is_declared_register(argument.value)) outlives_block_[argument.value.slot] = true;
      }
    }
    std::ranges::fill(written_until_, 0);
  }

  void end_block() {
    for (const auto& [slot, product] : held_) found_[product.contraction].has_other_use |= outlives_block_[slot];
    held_.clear();
  }

  void follow(u32 index) {
    Op op = code_[index];
    if (op.call) {
      for (const auto& [slot, product] : held_) found_[product.contraction].has_other_use = true;
      return;
    }
    std::optional<HeldProduct> result;
    for (std::size_t position = 0; position < op.operands.size() && !held_.empty(); ++position) {
      const Operand& operand = op.operands[position];
      const auto held = is_declared_register(operand) && reads(op, operand) ? held_.find(operand.slot) : held_.end();
      if (held != held_.end()) result = note_use(index, position, held->second);
    }
    if (op.spelling->opcode == "mul" && is_fusable(op) && !op.sat && !op.guarded) {
      result = HeldProduct{found_.size(), false};
      found_.push_back({index});
    }
    for (const Operand& operand : op.operands) {
      if (operand.written) note_write(index, operand.slot);
    }
    if (result) held_[op.operands[0].slot] = *result;
  }

  /// Returns the product again if the instruction only moves it.
  std::optional<HeldProduct> note_use(u32 index, std::size_t position, HeldProduct product) {
    Op op = code_[index];
    Contraction& contraction = found_[product.contraction];
    Op multiply = code_[contraction.multiply];
    const std::string& opcode = op.spelling->opcode;
    const bool is_alike = &op.type() == &multiply.type() && op.ftz == multiply.ftz;
    const bool negates = opcode == "neg" && is_alike;
    if ((opcode == "mov" || negates) && op.operands.size() == 2 && !op.guarded) {
      contraction.moves.push_back(index);
      return HeldProduct{product.contraction, product.is_negated != negates};
    }
    const bool adds_to_itself = !contraction.additions.empty() && contraction.additions.back().index == index;
    if ((opcode != "add" && opcode != "sub") || !is_alike || !is_fusable(op) || adds_to_itself) {
      contraction.has_other_use = true;
      return std::nullopt;
    }
    const bool is_subtracted = opcode == "sub" && position == 2;
    contraction.additions.push_back({index, position, product.is_negated != is_subtracted});
    for (const Operand& factor : std::span(multiply.operands).subspan(1))
      contraction.factors_change |= is_declared_register(factor) && written_until_[factor.slot] > contraction.multiply;
    return std::nullopt;
  }

  void note_write(u32 index, u32 slot) {
    written_until_[slot] = index + 1;
    const auto held = held_.find(slot);
    if (held == held_.end()) return;
    found_[held->second.contraction].has_other_use |= code_[index].guarded;
    held_.erase(held);
  }

  /// Of two products that are added, ptxas fuses the one with fewer uses, or else the first.
  std::vector<Contraction> choose() {
    std::erase_if(found_, [](const Contraction& each) { return each.has_other_use || each.additions.empty(); });
    const auto rank = [](const Contraction& each) {
      return std::tuple(each.additions.size(), each.additions[0].position, each.multiply);
    };
    std::ranges::sort(found_, {}, rank);
    std::vector<Contraction> chosen;
    std::vector<bool> is_taken(code_.size());
    for (const Contraction& contraction : found_) {
      const auto& additions = contraction.additions;
      if (std::ranges::any_of(additions, [&](auto& each) -> bool { return is_taken[each.index]; })) continue;
      for (const Contraction::Addition& addition : additions) is_taken[addition.index] = true;
      chosen.push_back(contraction);
    }
    return chosen;
  }

  const std::span<const Instruction> code_;
  std::vector<bool> starts_block_;
  std::vector<bool> outlives_block_;  ///< by slot
  std::vector<u32> written_until_;    ///< by slot: one past the last instruction that has written it
  std::map<u32, HeldProduct> held_;   ///< by slot
  std::vector<Contraction> found_;
};

u64 sign_bits(const Type& type) { return type.format.sign() | type.format.sign() << (type.bits - type.part_bits()); }

/// Puts each list in place of the instruction at its index in the program's last function.
void splice(Program& program, Function& function, std::map<u32, std::vector<Instruction>> replacements) {
  const auto first = program.code.begin() + function.entry;
  std::vector<Instruction> old(std::make_move_iterator(first), std::make_move_iterator(program.code.end()));
  program.code.erase(first, program.code.end());
  std::vector<u32> new_places;
  for (u32 index = 0; index < old.size(); ++index) {
    new_places.push_back(static_cast<u32>(program.code.size()));
    const auto replacement = replacements.find(index);
    if (replacement == replacements.end()) {
      program.code.push_back(std::move(old[index]));
    } else {
      program.code.insert(program.code.end(), replacement->second.begin(), replacement->second.end());
    }
  }
  function.end = static_cast<u32>(program.code.size());
  for (Instruction& instruction : std::span(program.code).subspan(function.entry)) {
    for (u32& target : instruction.targets) target = new_places[target - function.entry];
  }
}

}  // namespace

Instruction Parser::rewritten(Op original, const std::string& name, std::vector<Operand> operands) {
  const Decoded& decoded = decode(name);
  Instruction instruction = original;
  set_spelling(instruction, *decoded.spelling);
  instruction.run = decoded.forms[0]->run;
  instruction.general = instruction.run;
  instruction.flow = decoded.forms[0]->flow;
  instruction.operands = std::move(operands);
  return instruction;
}

Operand Parser::append_copy(std::vector<Instruction>& code, Op original, const Operand& value, u64 flipped) {
  const Type& type = *find_type(cat("b", value.bits));
  const Operand copy = new_register(type);
  Operand result = copy;
  result.written = true;
  Operand mask = constant_operand(flipped);
  mask.bits = value.bits;
  code.push_back(rewritten(original, cat("xor.", type.name), {result, value, mask}));
  code.back().guarded = false;
  return copy;
}

void Parser::contract_products() {
  const auto code = std::span<const Instruction>(program_.code).subspan(function_->entry);
  std::map<u32, std::vector<Instruction>> replacements;
  for (const Contraction& contraction : ContractionFinder(*function_, code).find()) {
    Op multiply = code[contraction.multiply];
    const Type& type = multiply.type();
    std::array factors{multiply.operands[1], multiply.operands[2]};
    std::vector<Instruction>& saves = replacements[contraction.multiply];
    if (contraction.factors_change) {
      for (Operand& factor : factors) factor = append_copy(saves, multiply, factor, 0);
    }
    for (const u32 move : contraction.moves) replacements[move] = {};
    for (const auto& [index, position, is_negated] : contraction.additions) {
      Op addition = code[index];
      std::vector<Instruction>& fused = replacements[index];
      std::vector<Operand> operands{addition.operands[0], factors[0], factors[1], addition.operands[3 - position]};
      if (is_negated) operands[1] = append_copy(fused, addition, operands[1], sign_bits(type));
      if (addition.spelling->opcode == "sub" && position == 1)
        operands[3] = append_copy(fused, addition, operands[3], sign_bits(type));
      const std::string name = cat("fma.rn", addition.ftz ? ".ftz." : ".", addition.sat ? "sat." : "", type.name);
      fused.push_back(rewritten(addition, name, std::move(operands)));
    }
  }
  if (!replacements.empty()) splice(program_, *function_, std::move(replacements));
}

}  // namespace cushim::ptx
