// The video instructions on two or four packed integers, which __vabsdiffu4 and __vsadu2 are compiled to.
#include "ptx/instructions/lanewise.hpp"

namespace cushim::ptx {
namespace {

s64 packed_sum(Op, s64 a, s64 b) { return a + b; }
s64 packed_difference(Op, s64 a, s64 b) { return a - b; }
s64 packed_average(Op, s64 a, s64 b) { return (a + b + (a + b >= 0 ? 1 : 0)) >> 1; }
s64 packed_distance(Op, s64 a, s64 b) { return std::abs(a - b); }
s64 packed_least(Op, s64 a, s64 b) { return std::min(a, b); }
s64 packed_greatest(Op, s64 a, s64 b) { return std::max(a, b); }
s64 packed_comparison(Op op, s64 a, s64 b) { return (true_orders(op.comparison) & order_between(a, b)) != 0; }

template <s64 (*function)(Op, s64, s64)>
u64 on_fields(Op op, u64 a, u64 b, u64 sum) {
  const unsigned bits = op.spelling->opcode.ends_with('2') ? 16 : 8;
  const std::vector<const Type*>& types = op.spelling->types;
  const auto highest = static_cast<s64>(low_bits(op.type().is_signed() ? bits - 1 : bits));
  const s64 lowest = op.type().is_signed() ? -highest - 1 : 0;
  u64 packed = 0;
  for (unsigned i = 0; i < 32 / bits; ++i) {
    const u64 left = field_of(*types[types.size() - 2], a, i, bits), right = field_of(*types.back(), b, i, bits);
    s64 result = function(op, static_cast<s64>(left), static_cast<s64>(right));
    if (op.sat) result = std::clamp(result, lowest, highest);
    sum += static_cast<u64>(result);
    packed |= (static_cast<u64>(result) & low_bits(bits)) << i * bits;
  }
  return op.operation == Operation::add ? sum : packed;
}

}  // namespace

Family video_forms() {
  constexpr std::string_view words = "=u32 u32 u32 u32";
  static constexpr Form forms[] = {
      {"vadd2|vadd4 *", words, lanewise<on_fields<packed_sum>>},
      {"vsub2|vsub4 *", words, lanewise<on_fields<packed_difference>>},
      {"vavrg2|vavrg4 *", words, lanewise<on_fields<packed_average>>},
      {"vabsdiff2|vabsdiff4 *", words, lanewise<on_fields<packed_distance>>},
      {"vmin2|vmin4 *", words, lanewise<on_fields<packed_least>>},
      {"vmax2|vmax4 *", words, lanewise<on_fields<packed_greatest>>},
      {"vset2|vset4 *", words, lanewise<on_fields<packed_comparison>>},
  };
  return forms;
}

}  // namespace cushim::ptx
