#include "detect/code/data_flow.hpp"

#include <algorithm>

namespace cushim::detect {

DataFlow::DataFlow(const ptx::Program& program, const ptx::Function& function)
    : program_(program), function_(function), lasting_writers_(function.first_temporary) {
  // A temporary lives within one basic block, so it holds what the latest instruction in the text wrote.
  std::vector<u32> latest_writers(function.planes);
  for (u32 index = begin(); index < end(); ++index) {
    ptx::Op op = program.code[index];
    const auto note_read = [&](const ptx::Operand& operand) {
      if (operand.bank == ptx::Bank::registers && operand.slot >= function.first_temporary)
        temporary_writers_[key_of(index, operand)] = latest_writers[operand.slot];
    };
    if (op.guarded) note_read(op.guard);
    for (const ptx::Operand& operand : op.operands) {
      if (!operand.written) note_read(operand);
    }
    for (const ptx::Operand& operand : op.operands) {
      if (!operand.written) continue;
      latest_writers[operand.slot] = index;
      if (operand.slot < function.first_temporary) lasting_writers_[operand.slot].push_back(index);
    }
  }
}

std::span<const u32> DataFlow::writers(u32 index, const ptx::Operand& operand) const {
  if (operand.bank != ptx::Bank::registers || operand.written) return {};
  if (operand.slot < function_.first_temporary) return lasting_writers_[operand.slot];
  return {&temporary_writers_.at(key_of(index, operand)), 1};
}

void DataFlow::add_writers(std::vector<u32>& all, u32 index, const ptx::Operand& operand) const {
  std::ranges::copy(writers(index, operand), std::back_inserter(all));
}

std::optional<u64> DataFlow::constant(u32 index, const ptx::Operand& operand) const {
  if (operand.is_constant()) return program_.constant(operand);
  const std::span<const u32> all = writers(index, operand);
  if (all.size() != 1) return std::nullopt;
  ptx::Op writer = program_.code[all.front()];
  if (writer.spelling->opcode != "mov" || writer.operands.size() != 2 || !writer.operands[1].is_constant())
    return std::nullopt;
  return program_.constant(writer.operands[1]);
}

std::set<u32> DataFlow::with_inputs(std::vector<u32> instructions) const {
  std::set<u32> found;
  while (!instructions.empty()) {
    const u32 index = instructions.back();
    instructions.pop_back();
    if (!found.insert(index).second) continue;
    for (const ptx::Operand& operand : program_.code[index].operands) add_writers(instructions, index, operand);
  }
  return found;
}

}  // namespace cushim::detect
