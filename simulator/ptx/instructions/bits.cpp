// Logic, shifts and bit fields.
#include "ptx/instructions/lanewise.hpp"

namespace cushim::ptx {
namespace {

u64 both(Op, u64 a, u64 b) { return a & b; }
u64 either(Op, u64 a, u64 b) { return a | b; }
u64 just_one(Op, u64 a, u64 b) { return a ^ b; }
u64 complement(Op, u64 a) { return ~a; }
u64 is_zero(Op, u64 a) { return a == 0 ? 1 : 0; }
u64 shift_left(Op, u64 a, u64 count) { return count > 63 ? 0 : a << count; }

u64 shift_right(Op op, u64 a, u64 count) {
  if (op.type().is_signed()) return static_cast<u64>(static_cast<s64>(a) >> std::min<u64>(count, 63));
  return count > 63 ? 0 : a >> count;
}

u64 limited(Op op, u64 count) { return op.clamp ? std::min<u64>(count, 32) : count % 32; }

u64 funnel_shift(Op op, u64 low, u64 high, u64 count) {
  const u64 pair = high << 32 | low;
  return op.mode == Mode::left ? pair << limited(op, count) >> 32 : pair >> limited(op, count);
}

u64 by_truth_table(Op, u64 a, u64 b, u64 c, u64 table) {
  u64 result = 0;
  for (unsigned row = 0; row < 8; ++row) {
    if (table >> row & 1) result |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
  }
  return result;
}

u64 count_ones(Op, u64 a) { return static_cast<u64>(std::popcount(a)); }
u64 leading_zeros(Op op, u64 a) { return op.type().bits - static_cast<u64>(std::bit_width(a)); }

u64 highest_significant(Op op, u64 a) {
  const auto width = static_cast<u64>(std::bit_width(op.type().is_signed() && static_cast<s64>(a) < 0 ? ~a : a));
  return width != 0 && op.shiftamt ? op.type().bits - width : width - 1;
}

u64 nth_set_bit(Op, u64 mask, u64 base, s64 offset) {
  if (offset == 0) return base < 32 && (mask >> base & 1) ? base : ~u64{0};
  s64 to_skip = std::abs(offset) - 1;
  for (u64 position = base; position < 32; position += offset > 0 ? 1 : ~u64{0}) {
    if ((mask >> position & 1) && to_skip-- == 0) return position;
  }
  return ~u64{0};
}

u64 reverse_bits(Op op, u64 a) {
  u64 result = 0;
  for (unsigned bit = 0; bit < op.type().bits; ++bit) result = result << 1 | (a >> bit & 1);
  return result;
}

u64 extract_field(Op op, u64 a, u64 position, u64 length) {
  length &= 0xff;
  const u64 shifted = shift_right(op, a, position & 0xff);
  if (length == 0 || length > 63) return length == 0 ? 0 : shifted;
  return field_of(op.type(), shifted, 0, static_cast<unsigned>(length));
}

u64 insert_field(Op op, u64 field, u64 into, u64 position, u64 length) {
  const u64 mask = shift_left(op, low_bits(length & 0xff), position & 0xff);
  return (into & ~mask) | (shift_left(op, field, position & 0xff) & mask);
}

u64 extend_field(Op op, u64 a, u64 length) { return extract_field(op, a, 0, limited(op, length)); }
u64 make_mask(Op op, u64 position, u64 length) { return low_bits(limited(op, length)) << limited(op, position); }

/// Which of the eight source bytes goes to byte `i` of the result. From 8 on, its sign does.
u64 byte_selector(Mode mode, u64 control, u64 i) {
  const u64 variant = control % 4;
  switch (mode) {
    case Mode::f4e: return variant + i;
    case Mode::b4e: return (variant - i) % 8;
    case Mode::rc8: return variant;
    case Mode::ecl: return std::max(variant, i);
    case Mode::ecr: return std::min(variant, i);
    case Mode::rc16: return variant % 2 * 2 + i % 2;
    default: return control >> 4 * i & 15;
  }
}

u64 permute_bytes(Op op, u64 a, u64 b, u64 control) {
  u64 result = 0;
  for (u64 i = 0; i < 4; ++i) {
    const u64 selector = byte_selector(op.mode, control, i);
    const u64 byte = (b << 32 | a) >> selector % 8 * 8 & 0xff;
    result |= (selector < 8 ? byte : byte / 128 * 0xff) << 8 * i;
  }
  return result;
}

}  // namespace

Family bit_forms() {
  static constexpr Form forms[] = {
      {"and pred|$bits", "=T T T", lanewise<both>, Flow::moved},
      {"or pred|$bits", "=T T T", lanewise<either>, Flow::moved},
      {"xor pred|$bits", "=T T T", lanewise<just_one>, Flow::bitwise},
      {"not pred|$bits", "=T T", lanewise<complement>, Flow::moved},
      {"cnot $bits", "=T T", lanewise<is_zero>},
      {"lop3 b32", "=T T T T #", lanewise<by_truth_table>, Flow::bitwise},
      {"shl $bits", "=T T u32", lanewise<shift_left>, Flow::steered},
      {"shr $bits|$int", "=T T u32", lanewise<shift_right>, Flow::steered},
      {"shf.l|shf.r clamp|wrap b32", "=T T T u32", lanewise<funnel_shift>, Flow::steered},
      {"popc b32|b64", "=u32 T", lanewise<count_ones>},
      {"clz b32|b64", "=u32 T", lanewise<leading_zeros>},
      {"bfind {shiftamt} $long", "=u32 T", lanewise<highest_significant>},
      {"fns b32", "=T T u32 s32", lanewise<nth_set_bit>},
      {"brev b32|b64", "=T T", lanewise<reverse_bits>, Flow::moved},
      {"bfe $long", "=T T u32 u32", lanewise<extract_field>, Flow::field},
      {"bfi b32|b64", "=T T T u32 u32", lanewise<insert_field>, Flow::field},
      {"szext clamp|wrap u32|s32", "=T T u32", lanewise<extend_field>},
      {"bmsk clamp|wrap b32", "=T u32 u32", lanewise<make_mask>},
      {"prmt {f4e|b4e|rc8|ecl|ecr|rc16} b32", "=T T T T", lanewise<permute_bytes>, Flow::steered},
  };
  return forms;
}

}  // namespace cushim::ptx
