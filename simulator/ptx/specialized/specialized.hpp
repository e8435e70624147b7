// Faster code for the instructions that kernels spend their time in. Each gives exactly what its form's handler does.
#pragma once

#include "ptx/isa/pattern.hpp"
#include "ptx/program.hpp"

namespace cushim::ptx {

/// A handler, compiled for each sim::Simd.
struct Variants {
  std::array<Run, 3> run;
  bool (*fits)(Op);  ///< whether it takes an instruction's operands
};

struct Specialization {
  std::string_view pattern;
  Variants variants;
};

std::span<const Specialization> integer_specializations();
std::span<const Specialization> float_specializations();
std::span<const Specialization> comparison_specializations();
std::span<const Specialization> memory_specializations();

std::vector<const Specialization*> find_specializations(const isa::Mnemonic& mnemonic);
/// Null if there is nothing faster.
Run specialize(Op op, const Program& program);

}  // namespace cushim::ptx
