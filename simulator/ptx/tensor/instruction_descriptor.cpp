#include "ptx/tensor/instruction_descriptor.hpp"

namespace cushim::ptx::tensor {
namespace {

struct DescriptorField {
  unsigned first;
  unsigned bits;

  unsigned in(u32 descriptor) const { return static_cast<unsigned>(descriptor >> first & low_bits(bits)); }
};

// Block-scaled kinds put other fields where they need no type for D and fewer sizes of M.
namespace field {
constexpr DescriptorField sparse{2, 1}, saturate{3, 1}, d_type{4, 2}, a_type{7, 3}, b_type{10, 3};
constexpr DescriptorField negate_a{13, 1}, negate_b{14, 1}, transpose_a{15, 1}, transpose_b{16, 1};
constexpr DescriptorField n_by_8{17, 6}, m_by_16{24, 5};
constexpr DescriptorField scale_byte_b{4, 2}, scale_is_ue8m0{23, 1}, scale_byte_a{29, 2}, k_is_96{31, 1};
}  // namespace field

/// The types that each code of a field stands for.
struct MmaKind {
  std::string_view name;
  std::array<std::string_view, 8> operands;
  std::array<std::string_view, 4> results;
};

constexpr MmaKind mma_kinds[] = {
    {"kind::f16", {"f16", "bf16"}, {"f16", "f32"}},
    {"kind::tf32", {"", "", "tf32"}, {"", "f32"}},
    {"kind::f8f6f4", {"e4m3", "e5m2", "", "e2m3", "e3m2", "e2m1"}, {"f16", "f32"}},
    {"kind::i8", {"u8", "s8"}, {"", "", "s32"}},
    {"kind::mxf8f6f4", {"e4m3", "e5m2", "", "e2m3", "e3m2", "e2m1"}, {"f32", "f32", "f32", "f32"}},
    {"kind::mxf4", {"", "e2m1"}, {"f32", "f32", "f32", "f32"}},
    {"kind::mxf4nvf4", {"", "e2m1"}, {"f32", "f32", "f32", "f32"}},
};

/// What is wrong with it, or nothing.
std::string check_shape(const InstructionDescriptor& descriptor, unsigned blocks) {
  const Product& product = descriptor.product;
  const unsigned most_rows = 128 * blocks;
  const bool may_be_half = !descriptor.scales || blocks == 2;
  if (product.m != most_rows && !(may_be_half && product.m == most_rows / 2)) return cat("M is ", product.m);
  const bool is_wide_step =
      (descriptor.transposes_b && product.b->bits == 8) || (!product.a->is_float() && (blocks == 2 || product.n > 32));
  const unsigned step = (is_wide_step ? 16 : 8) * blocks;
  if (product.n == 0 || product.n > 256 || product.n % step != 0)
    return cat("N is ", product.n, ", and not a multiple of ", step, " up to 256");
  if (product.a->bits == 4 && (descriptor.transposes_a || descriptor.transposes_b)) return "this kind has no transpose";
  if (product.a->name == "bf16" && product.d->bits == 16) return "bf16 sums into f32";
  const unsigned count = descriptor.scales ? descriptor.scales->count : 1;
  if (descriptor.scale_byte_a % count != 0 || descriptor.scale_byte_b % count != 0)
    return cat("the ID of a scale factor is no multiple of ", count);
  if (descriptor.scales && descriptor.scales->are_ue4m3 && count != 4) return "ue4m3 scales blocks of 16";
  return {};
}

}  // namespace

InstructionDescriptor::InstructionDescriptor(Op op, u32 bits, unsigned lane, int sm) {
  const Spelling& spelling = *op.spelling;
  const auto invalid = [&](const std::string& why) {
    return Stop{Fault::Kind::illegal_instruction, lane,
                cat("has the invalid instruction descriptor 0x", hex(bits), ": ", why)};
  };
  const MmaKind& kind = *std::ranges::find_if(mma_kinds, [&](const MmaKind& each) { return spelling.has(each.name); });
  product.a = find_element(kind.operands[field::a_type.in(bits)]);
  product.b = find_element(kind.operands[field::b_type.in(bits)]);
  product.d = find_element(kind.results[field::d_type.in(bits)]);
  if (!product.a || !product.b || !product.d) throw invalid(cat("its types are not those of .", kind.name));
  if (field::sparse.in(bits) != 0) throw invalid("it is sparse, and the instruction is not");
  if (kind.name.starts_with("kind::mxf4")) {
    product.a = &packed_e2m1;
    product.b = &packed_e2m1;
  }
  product.c = product.d;
  product.m = 16 * field::m_by_16.in(bits);
  product.n = 8 * field::n_by_8.in(bits);
  product.k = 256 / product.a->bits;
  product.saturates = !product.a->is_float() && field::saturate.in(bits) != 0;
  product.negates = field::negate_a.in(bits) != field::negate_b.in(bits);
  product.summation = summation_for(sm, Unit::tcgen05, product);
  transposes_a = field::transpose_a.in(bits) != 0;
  transposes_b = field::transpose_b.in(bits) != 0;
  if (spelling.has("block_scale")) {
    if (field::k_is_96.in(bits) != 0) throw invalid("a K of 96 needs sm_103");
    scales = BlockScales{scales_per_row(spelling), field::scale_is_ue8m0.in(bits) == 0};
    scale_byte_a = field::scale_byte_a.in(bits);
    scale_byte_b = field::scale_byte_b.in(bits);
  }
  if (const std::string wrong = check_shape(*this, spelling.has("cta_group::2") ? 2 : 1); !wrong.empty())
    throw invalid(wrong);
}

}  // namespace cushim::ptx::tensor
