// What the families of instructions share.
#pragma once

#include <cstring>

#include "ptx/block.hpp"
#include "ptx/forms.hpp"

// Pieces of the table's rows.
#define PTX_UNSIGNED "u16|u32|u64"
#define PTX_SIGNED "s16|s32|s64"
#define PTX_INTEGERS PTX_UNSIGNED "|" PTX_SIGNED
#define PTX_BITS "b16|b32|b64"
#define PTX_ROUNDING "rn|rz|rm|rp"

namespace cushim::ptx {

using Op = const Instruction&;

template <auto function, class... Arguments, std::size_t... index>
void run_lanewise(Warp& warp, Op op, u64 (*)(Op, Arguments...), std::index_sequence<index...>) {
  const std::array sources{warp.in(op, index + 1)...};
  Lanes& result = warp.out(op);
  for_lanes(warp.lanes,
            [&](unsigned lane) { result[lane] = function(op, static_cast<Arguments>(sources[index][lane])...); });
}

template <class... Arguments>
constexpr auto indices_of(u64 (*)(Op, Arguments...)) {
  return std::index_sequence_for<Arguments...>{};
}

/// Runs `function(op, a, b, …)` for each lane, into operand 0. Each argument comes extended to 64 bits by its type.
template <auto function>
void lanewise(Warp& warp, Op op) {
  run_lanewise<function>(warp, op, function, indices_of(function));
}

inline bool is_less(const Type& type, u64 a, u64 b) {
  return type.is_signed() ? static_cast<s64>(a) < static_cast<s64>(b) : a < b;
}

/// One half of a packed pair, or the whole of any other value.
inline u64 part_of(const Type& type, u64 value, unsigned part) {
  return value >> (part * type.part_bits()) & low_bits(type.part_bits());
}

inline u64 flush_subnormal(u64 bits, FloatFormat format) {
  return (bits & format.nan()) >> format.fraction_bits == 0 ? bits & format.sign() : bits;
}

inline double to_double(u64 bits, FloatFormat format, bool flush) {
  return sim::decode_float(flush ? flush_subnormal(bits, format) : bits, format);
}

/// Rounds a result, with .sat, .relu and `flush`.
u64 from_double(Op op, double value, FloatFormat format, bool flush);

/// a + b, with the last bit set if it is inexact, so that rounding it again to a narrower format is exact.
double sum_for_rounding(double a, double b, Rounding rounding);

/// The least or greatest, as .min and .max have it: a NaN loses, and -0 is below +0.
double extreme(double a, double b, bool greatest);

/// The operation that an atom, red or redux names. Only .cas has a replacement.
u64 combine_integers(Op op, u64 old, u64 operand, u64 replacement);

inline u64 load_bits(const std::byte* bytes, std::size_t size) {
  u64 bits = 0;
  size == 4 ? std::memcpy(&bits, bytes, 4) : std::memcpy(&bits, bytes, size);
  return bits;
}

inline void store_bits(std::byte* bytes, std::size_t size, u64 bits) {
  size == 4 ? std::memcpy(bytes, &bits, 4) : std::memcpy(bytes, &bits, size);
}

}  // namespace cushim::ptx
