// cvt, between every pair of types.
#include "ptx/instructions/lanewise.hpp"

namespace cushim::ptx {
namespace {

u64 highest_of(const Type& type) { return low_bits(type.bits - (type.is_signed() ? 1 : 0)); }
u64 lowest_of(const Type& type) { return type.is_signed() ? ~highest_of(type) : 0; }

u64 clamp_integer(const Type& to, const Type& from, u64 value) {
  if (from.is_signed() && static_cast<s64>(value) < 0)
    return static_cast<u64>(std::max(static_cast<s64>(value), static_cast<s64>(lowest_of(to))));
  return std::min(value, highest_of(to));
}

/// In a conversion, .ftz touches only the sides that are f32, and on a GPU not even that on the way to f16.
bool flushes(Op op, const Type& side) { return op.ftz && side.name == "f32" && op.type().name != "f16"; }

double source_value(Op op, u64 bits) {
  const double value = to_double(bits, op.source_type().format, flushes(op, op.source_type()));
  if (!op.to_integer) return value;
  if (op.rounding == Rounding::nearest_even) return std::nearbyint(value);
  if (op.rounding == Rounding::down) return std::floor(value);
  return op.rounding == Rounding::up ? std::ceil(value) : std::trunc(value);
}

u64 integer_to_integer(Op op, u64 a) {
  return op.type().extend(op.sat ? clamp_integer(op.type(), op.source_type(), a) : a);
}

u64 integer_to_float(Op op, u64 a) {
  const bool negative = op.source_type().is_signed() && static_cast<s64>(a) < 0;
  if (op.sat) return sim::encode_float(negative || a == 0 ? 0 : 1, op.type().format);
  return sim::round_to_format(negative, negative ? 0 - a : a, 0, op.type().format, op.rounding);
}

u64 float_to_integer(Op op, u64 a) {
  const Type& to = op.type();
  const double value = source_value(op, a);
  if (std::isnan(value)) return to.bits == 64 || op.source_type().bits == 64 ? to.extend(u64{1} << (to.bits - 1)) : 0;
  if (value >= std::ldexp(1.0, static_cast<int>(to.bits) - (to.is_signed() ? 1 : 0))) return highest_of(to);
  if (value <= static_cast<double>(static_cast<s64>(lowest_of(to)))) return lowest_of(to);
  return value < 0 ? static_cast<u64>(static_cast<s64>(value)) : static_cast<u64>(value);
}

u64 float_to_float(Op op, u64 a) {
  const FloatFormat format = op.type().format;
  const double value = source_value(op, a);
  u64 bits = from_double(op, value, format, flushes(op, op.type()));
  if (op.satfinite && !std::isnan(value) && (bits & format.nan()) == format.overflow()) --bits;
  return op.type().name == "tf32" ? bits << 13 : bits;
}

template <u64 (*convert)(Op, u64)>
u64 two_to_pair(Op op, u64 high, u64 low) {
  return convert(op, high) << op.type().part_bits() | convert(op, low);
}

template <u64 (*convert)(Op, u64)>
u64 pair_to_pair(Op op, u64 pair) {
  return two_to_pair<convert>(op, part_of(op.source_type(), pair, 1), part_of(op.source_type(), pair, 0));
}

u64 pack_clamped(const Type& field, const Type& from, u64 high, u64 low) {
  const u64 mask = low_bits(field.bits);
  return (clamp_integer(field, from, high) & mask) << field.bits | (clamp_integer(field, from, low) & mask);
}

u64 pack_two(Op op, u64 high, u64 low) { return pack_clamped(op.type(), op.source_type(), high, low); }
u64 pack_onto(Op op, u64 high, u64 low, u64 rest) { return rest << 16 | pack_two(op, high, low); }

/// The types of four and two bits are words of the spelling, so its first type is the sources'.
u64 pack_small_onto(Op op, u64 high, u64 low, u64 rest) {
  const Spelling& spelling = *op.spelling;
  const unsigned bits = spelling.has("u4") || spelling.has("s4") ? 4 : 2;
  const Type field{"", spelling.has("s4") || spelling.has("s2") ? Type::signed_int : Type::unsigned_int, bits};
  return rest << 2 * bits | pack_clamped(field, op.type(), high, low);
}

u64 float_to_finite(Op op, u64 bits) {
  const FloatFormat format = op.type().format;
  const u64 highest = format.sign() - 1;
  const double value = sim::decode_float(bits, sim::f32_format);
  if (std::isnan(value)) return highest;
  if (op.relu && value <= 0) return 0;
  u64 code = 0;
  for (; code < highest; ++code) {
    const double tie = (finite_value(code, format) + finite_value(code + 1, format)) / 2;
    if (std::fabs(value) < tie || (std::fabs(value) == tie && code % 2 == 0)) break;
  }
  return std::signbit(value) ? code | format.sign() : code;
}

u64 finite_to_float(Op op, u64 code) {
  return from_double(op, finite_value(code, op.source_type().format), op.type().format, false);
}

/// A ue8m0 is a biased exponent alone, and its highest code is a NaN.
u64 float_to_scale(Op op, u64 float_bits) {
  constexpr u64 nan = 0xff;
  const double size = std::fabs(sim::decode_float(float_bits, sim::f32_format));
  if (std::isnan(size)) return nan;
  u64 code = float_bits >> 23 & 0xff;
  if (op.rounding == Rounding::up && size > std::ldexp(1.0, static_cast<int>(code) - 127)) ++code;
  return std::min(code, op.satfinite ? nan - 1 : nan);
}

u64 bfloat_to_scale(Op op, u64 bits) { return float_to_scale(op, bits << 16); }

u64 scale_to_bfloat(Op, u64 code) {
  if (code == 0xff) return sim::bf16_format.nan();
  return sim::encode_float(std::ldexp(1.0, static_cast<int>(code) - 127), sim::bf16_format);
}

}  // namespace

Family conversion_forms() {
  constexpr std::string_view one = "=~T ~U";
  static constexpr Form forms[] = {
      {"cvt $anyint $anyint", one, lanewise<integer_to_integer>, Flow::moved},
      {"cvt sat $anyint $anyint *", one, lanewise<integer_to_integer>},
      {"cvt f16|f32|f64 $anyint *", one, lanewise<integer_to_float>},
      {"cvt $round bf16 $int", one, lanewise<integer_to_float>},
      {"cvt $anyint f16|f32|f64 *", one, lanewise<float_to_integer>},
      {"cvt $whole $int bf16", one, lanewise<float_to_integer>},
      {"cvt f16|bf16|f64 f16|bf16|f32|f64 *", one, lanewise<float_to_float>},
      {"cvt f32 f16|f32|f64 *", one, lanewise<float_to_float>},
      {"cvt {ftz} f32 bf16", one, lanewise<float_to_float>},
      {"cvt tf32 f32 *", "=T U", lanewise<float_to_float>},
      {"cvt rn|rz {relu} {satfinite} f16x2|bf16x2 f32", "=T U U", lanewise<two_to_pair<float_to_float>>},
      {"cvt rn satfinite {relu} $f8x2 f32", "=T U U", lanewise<two_to_pair<float_to_float>>},
      {"cvt rn satfinite {relu} $f8x2 f16x2", "=T U", lanewise<pair_to_pair<float_to_float>>},
      {"cvt rn {relu} f16x2|bf16x2 $f8x2", "=T U", lanewise<pair_to_pair<float_to_float>>},
      {"cvt.pack sat u16|s16 s32", "=u32 U U", lanewise<pack_two>},
      {"cvt.pack sat u8|s8 s32 b32", "=u32 U U V", lanewise<pack_onto>},
  };
  return forms;
}

Family narrow_conversion_forms() {
  static constexpr Form forms[] = {
      {"cvt $round bf16 u8|s8", "=~T ~U", lanewise<integer_to_float>},
      {"cvt $whole u8|s8 bf16", "=~T ~U", lanewise<float_to_integer>},
      {"cvt.pack sat u4|s4|u2|s2 s32 b32", "=u32 T T U", lanewise<pack_small_onto>},
      {"cvt rn satfinite {relu} e2m1x2|$f6x2 f32", "=T U U", lanewise<two_to_pair<float_to_finite>>},
      {"cvt rn {relu} f16x2|bf16x2 e2m1x2|$f6x2", "=T U", lanewise<pair_to_pair<finite_to_float>>},
      {"cvt rz|rp {satfinite} ue8m0x2 f32", "=T U U", lanewise<two_to_pair<float_to_scale>>},
      {"cvt rz|rp {satfinite} ue8m0x2 bf16x2", "=T U", lanewise<pair_to_pair<bfloat_to_scale>>},
      {"cvt rn bf16x2 ue8m0x2", "=T U", lanewise<pair_to_pair<scale_to_bfloat>>},
  };
  return forms;
}

}  // namespace cushim::ptx
