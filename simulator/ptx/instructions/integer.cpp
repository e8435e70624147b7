// Integer arithmetic, and its carry chain.
#include "ptx/instructions/lanewise.hpp"

namespace cushim::ptx {
namespace {

u64 saturate32(Op op, u64 value) {
  return op.sat ? static_cast<u64>(std::clamp<s64>(static_cast<s64>(value), INT32_MIN, INT32_MAX)) : value;
}

u64 high_product(const Type& type, u64 a, u64 b) {
  if (type.bits < 64)
    return type.is_signed() ? static_cast<u64>(static_cast<s64>(a * b) >> type.bits) : a * b >> type.bits;
  const u64 a_low = a & 0xffffffff, b_low = b & 0xffffffff;
  const u64 middle = (a >> 32) * b_low + (a_low * b_low >> 32);
  const u64 high = (a >> 32) * (b >> 32) + (middle >> 32) + ((a_low * (b >> 32) + (middle & 0xffffffff)) >> 32);
  return type.is_signed() ? high - (a >> 63) * b - (b >> 63) * a : high;
}

u64 add(Op op, u64 a, u64 b) { return saturate32(op, a + b); }
u64 subtract(Op op, u64 a, u64 b) { return saturate32(op, a - b); }
u64 multiply(Op, u64 a, u64 b) { return a * b; }
u64 multiply_high(Op op, u64 a, u64 b) { return high_product(op.type(), a, b); }
u64 multiply_add(Op, u64 a, u64 b, u64 c) { return a * b + c; }
u64 multiply_high_add(Op op, u64 a, u64 b, u64 c) { return saturate32(op, high_product(op.type(), a, b) + c); }

u64 multiply24(Op op, u64 a, u64 b) {
  const auto product = static_cast<s64>(field_of(op.type(), a, 0, 24) * field_of(op.type(), b, 0, 24));
  return static_cast<u64>(op.mode == Mode::hi ? product >> 16 : product);
}

u64 multiply24_add(Op op, u64 a, u64 b, u64 c) { return saturate32(op, multiply24(op, a, b) + c); }

// The ISA leaves division by zero open. GPUs give all ones.
u64 divide(Op op, u64 a, u64 b) {
  if (b == 0) return ~u64{0};
  if (!op.type().is_signed()) return a / b;
  return b == ~u64{0} ? 0 - a : static_cast<u64>(static_cast<s64>(a) / static_cast<s64>(b));
}

u64 remainder(Op op, u64 a, u64 b) { return b == 0 ? ~u64{0} : a - divide(op, a, b) * b; }
u64 negate(Op, u64 a) { return 0 - a; }
u64 magnitude(Op, s64 a) { return a < 0 ? 0 - static_cast<u64>(a) : static_cast<u64>(a); }
u64 rectified(Op op, u64 value) { return op.relu && static_cast<s64>(value) < 0 ? 0 : value; }
u64 least(Op op, u64 a, u64 b) { return rectified(op, is_less(op.type(), a, b) ? a : b); }
u64 greatest(Op op, u64 a, u64 b) { return rectified(op, is_less(op.type(), a, b) ? b : a); }
u64 add_difference(Op op, u64 a, u64 b, u64 c) { return c + (is_less(op.type(), a, b) ? b - a : a - b); }

template <auto function>
u64 on_halves(Op op, u64 a, u64 b) {
  const auto half = [&](unsigned index) {
    return function(op, field_of(op.type(), a, index, 16), field_of(op.type(), b, index, 16)) & 0xffff;
  };
  return half(0) | half(1) << 16;
}

template <unsigned terms>
u64 dot_product(Op op, u64 a, u64 b, u64 sum) {
  for (unsigned i = 0; i < terms; ++i)
    sum += field_of(op.type(), a, i, 32 / terms) * field_of(op.source_type(), b, i + (op.mode == Mode::hi ? 2 : 0), 8);
  return sum;
}

enum class Chain { sum, difference, product };

// As in the hardware, a subtraction adds the complement, so its flag is the opposite of a borrow.
template <Chain chain, bool carries_in>
void with_carry(Warp& warp, Op op) {
  const Lanes a = warp.read(op, 1), b = warp.read(op, 2), last = warp.read(op.operands.back());
  const u64 mask = low_bits(op.type().bits);
  Lanes sums{};
  for_lanes(warp.lanes, [&](unsigned lane) {
    u64 left = a[lane];
    if (chain == Chain::product) left = op.mode == Mode::hi ? high_product(op.type(), left, b[lane]) : left * b[lane];
    left &= mask;
    const bool carry = carries_in ? has_lane(warp.carries, lane) : chain == Chain::difference;
    const u64 partial = (left + (chain == Chain::difference ? ~last[lane] : last[lane])) & mask;
    sums[lane] = (partial + u64{carry}) & mask;
    if (!op.cc) return;
    warp.carries &= ~bit_of(lane);
    if (partial < left || sums[lane] < partial) warp.carries |= bit_of(lane);
  });
  warp.write(op, 0, sums);
}

}  // namespace

Family integer_forms() {
  static constexpr Form forms[] = {
      {"add $int", "=T T T", lanewise<add>, Flow::carried},
      {"sub $int", "=T T T", lanewise<subtract>, Flow::carried},
      {"add sat s32", "=T T T", lanewise<add>},
      {"sub sat s32", "=T T T", lanewise<subtract>},
      {"add u16x2|s16x2", "=T T T", lanewise<on_halves<add>>},
      {"mul.lo $int", "=T T T", lanewise<multiply>, Flow::carried},
      {"mul.hi $int", "=T T T", lanewise<multiply_high>},
      {"mul.wide u16|u32|s16|s32", "=W T T", lanewise<multiply>, Flow::carried},
      {"mad.lo $int", "=T T T T", lanewise<multiply_add>, Flow::carried},
      {"mad.hi !cc *", "=T T T T", lanewise<multiply_high_add>},
      {"mad.wide u16|u32|s16|s32", "=W T T W", lanewise<multiply_add>, Flow::carried},
      {"mul24.lo|mul24.hi u32|s32", "=T T T", lanewise<multiply24>},
      {"mad24.lo|mad24.hi *", "=T T T T", lanewise<multiply24_add>},
      {"sad $int", "=T T T T", lanewise<add_difference>},
      {"div $int", "=T T T", lanewise<divide>},
      {"rem $int", "=T T T", lanewise<remainder>},
      {"abs $signed", "=T T", lanewise<magnitude>},
      {"neg $signed", "=T T", lanewise<negate>, Flow::carried},
      {"min $int *", "=T T T", lanewise<least>},
      {"max $int *", "=T T T", lanewise<greatest>},
      {"min u16x2|s16x2 *", "=T T T", lanewise<on_halves<least>>},
      {"max u16x2|s16x2 *", "=T T T", lanewise<on_halves<greatest>>},
      {"dp4a $word $word", "=u32 T U u32", lanewise<dot_product<4>>},
      {"dp2a lo|hi $word $word", "=u32 T U u32", lanewise<dot_product<2>>},
      {"add cc $long", "=T T T", with_carry<Chain::sum, false>},
      {"addc {cc} $long", "=T T T", with_carry<Chain::sum, true>},
      {"sub cc $long", "=T T T", with_carry<Chain::difference, false>},
      {"subc {cc} $long", "=T T T", with_carry<Chain::difference, true>},
      {"mad.lo|mad.hi cc $long", "=T T T T", with_carry<Chain::product, false>},
      {"madc.lo|madc.hi {cc} $long", "=T T T T", with_carry<Chain::product, true>},
  };
  return forms;
}

}  // namespace cushim::ptx
