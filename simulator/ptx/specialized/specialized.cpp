#include "ptx/specialized/specialized.hpp"

#include "ptx/instructions/forms.hpp"

namespace cushim::ptx {

std::vector<const Specialization*> find_specializations(const isa::Mnemonic& mnemonic) {
  static const auto& table = *new isa::PatternTable<Specialization>{
      integer_specializations(), float_specializations(), comparison_specializations(), memory_specializations()};
  return table.find(mnemonic);
}

Run specialize(Op op, const Program& program) {
  if (!program.target.specializes || op.run == run_not_simulated) return nullptr;
  for (const Specialization* row : op.spelling->specializations) {
    if (row->variants.fits(op)) return row->variants.run[static_cast<std::size_t>(program.target.simd)];
  }
  return nullptr;
}

}  // namespace cushim::ptx
