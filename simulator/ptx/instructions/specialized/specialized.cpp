#include "ptx/instructions/specialized/specialized.hpp"

#include "ptx/forms.hpp"

namespace cushim::ptx {

std::vector<const Specialization*> find_specializations(const Spelling& spelling) {
  std::vector<const Specialization*> found;
  for (const auto rows :
       {integer_specializations(), float_specializations(), comparison_specializations(), memory_specializations()}) {
    for (const Specialization& row : rows) {
      if (matches(row.spelling, row.types, spelling)) found.push_back(&row);
    }
  }
  return found;
}

Run specialize(Op op, const Program& program) {
  if (!program.target.specializes || op.run != op.general || op.run == run_not_simulated) return nullptr;
  for (const Specialization* row : op.spelling->specializations) {
    if (row->variants.fits(op)) return row->variants.run[static_cast<std::size_t>(program.target.simd)];
  }
  return nullptr;
}

}  // namespace cushim::ptx
