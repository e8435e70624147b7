// Which instructions of a function may have made the values that each one reads.
#pragma once

#include <optional>
#include <unordered_map>

#include "ptx/program.hpp"

namespace cushim::detect {

using ptx::u32;
using ptx::u64;

/// Instructions go by their numbers in the program. Values are followed through registers only.
class DataFlow {
 public:
  DataFlow(const ptx::Program& program, const ptx::Function& function);

  u32 begin() const { return function_.entry; }
  u32 end() const { return function_.end; }
  ptx::Op operator[](u32 index) const { return program_.code[index]; }

  /// Those that may have written an operand that the instruction reads. None unless it is a register.
  std::span<const u32> writers(u32 index, const ptx::Operand& operand) const;
  /// Adds those to a list.
  void add_writers(std::vector<u32>& all, u32 index, const ptx::Operand& operand) const;
  /// The value of an operand that is a constant, or a register that only ever holds one.
  std::optional<u64> constant(u32 index, const ptx::Operand& operand) const;
  /// Those instructions, and all that their operands are made from.
  std::set<u32> with_inputs(std::vector<u32> instructions) const;

 private:
  static u64 key_of(u32 index, const ptx::Operand& operand) { return u64{index} << 32 | operand.slot; }

  const ptx::Program& program_;
  const ptx::Function& function_;
  std::vector<std::vector<u32>> lasting_writers_;   ///< by slot
  std::unordered_map<u64, u32> temporary_writers_;  ///< by the reader and the slot
};

}  // namespace cushim::detect
