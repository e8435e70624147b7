#include "ptx/instructions/forms.hpp"

namespace cushim::ptx {

std::vector<const Form*> find_forms(const isa::Mnemonic& mnemonic) {
  static const auto& table = *new isa::PatternTable<Form>{
      narrow_conversion_forms(),
      video_forms(),
      integer_forms(),
      bit_forms(),
      float_forms(),
      comparison_forms(),
      conversion_forms(),
      move_forms(),
      memory_forms(),
      async_copy_forms(),
      atomic_forms(),
      control_forms(),
      collective_forms(),
      matrix_move_forms(),
      tensor::mma_forms(),
      tensor::wmma_move_forms(),
      tensor::wgmma_forms(),
      tensor::mbarrier_forms(),
      tensor::bulk_copy_forms(),
      tensor::tensor_copy_forms(),
      tensor::tensor_map_forms(),
      tensor::cluster_forms(),
      tensor::tcgen05_move_forms(),
      tensor::tcgen05_mma_forms(),
  };
  std::vector<const Form*> found = table.find(mnemonic);
  std::erase_if(found, [&](const Form* form) { return form->pattern.ends_with('*') && !isa::is_described(mnemonic); });
  return found;
}

}  // namespace cushim::ptx
