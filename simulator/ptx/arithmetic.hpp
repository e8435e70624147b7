// The arithmetic that instructions, atomics and the tensor units share.
#pragma once

#include "ptx/instruction.hpp"

namespace cushim::ptx {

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

/// For the formats of four and six bits, in which every code is finite.
double finite_value(u64 code, FloatFormat format);

/// Rounds a result, with .sat, .relu and `flush`.
u64 from_double(Op op, double value, FloatFormat format, bool flush);

/// a + b, with the last bit set if it is inexact, so that rounding it again to a narrower format is exact.
template <class Bits, class T>
T sum_rounded_to_odd(T a, T b) {
  // Knuth's TwoSum: `error` is exactly what rounding has lost, or a NaN for an infinite sum.
  const T rounded = a + b;
  const T b_part = rounded - a;
  const T error = (a - (rounded - b_part)) + (b - b_part);
  const auto bits = std::bit_cast<Bits>(rounded);
  const Bits is_inexact = Bits{error < 0} | Bits{error > 0};
  const Bits was_rounded_outward = (bits ^ std::bit_cast<Bits>(error)) >> (8 * sizeof(T) - 1) & is_inexact;
  return std::bit_cast<T>((bits - was_rounded_outward) | is_inexact);
}

/// The same, with the sign that a zero has in that mode.
double sum_for_rounding(double a, double b, Rounding rounding);

/// The least or greatest, as .min and .max have it: a NaN loses, and -0 is below +0.
double extreme(double a, double b, bool greatest);

/// Sets the host's rounding mode for as long as it lives. Read the operands and write the results within that time:
/// that is what keeps the compiler from moving the arithmetic out of it, and -frounding-math would stop vectorisation.
class HostRounding {
 public:
  explicit HostRounding(Rounding rounding);
  HostRounding(const HostRounding&) = delete;
  HostRounding& operator=(const HostRounding&) = delete;
  ~HostRounding();

 private:
  bool is_directed_;
};

/// Each rounds once, on every host.
double fused_multiply_add(double a, double b, double c);
double rounded_root(double a);

/// What an atomic or a reduction makes of two values, each extended by its type. It is not for .cas.
u64 atomic_result(Operation operation, const Type& type, u64 old, u64 operand, bool ftz);

}  // namespace cushim::ptx
