#include "ptx/arithmetic.hpp"

#include <cfenv>

#if defined(__MINGW32__) && defined(__x86_64__)
#include <emmintrin.h>
#endif

namespace cushim::ptx {

HostRounding::HostRounding(Rounding rounding) : is_directed_(rounding != Rounding::nearest_even) {
  if (rounding == Rounding::up) std::fesetround(FE_UPWARD);
  if (rounding == Rounding::down) std::fesetround(FE_DOWNWARD);
  if (rounding == Rounding::toward_zero) std::fesetround(FE_TOWARDZERO);
}

HostRounding::~HostRounding() {
  if (is_directed_) std::fesetround(FE_TONEAREST);
}

double finite_value(u64 code, FloatFormat format) {
  const u64 one = u64{1} << format.fraction_bits;
  const auto exponent = static_cast<int>((code & low_bits(format.exponent_bits + format.fraction_bits)) / one);
  const double magnitude = std::ldexp(static_cast<double>(code % one + (exponent > 0 ? one : 0)),
                                      std::max(exponent, 1) - format.bias() - format.fraction_bits);
  return (code & format.sign()) != 0 ? -magnitude : magnitude;
}

u64 from_double(Op op, double value, FloatFormat format, bool flush) {
  if (op.sat) value = value > 0 ? std::min(value, 1.0) : 0.0;
  if (op.relu && value <= 0) value = 0;
  const u64 bits = sim::encode_float(value, format, op.rounding);
  const u64 least_normal = u64{1} << format.fraction_bits;
  if (!flush || (bits & format.nan()) > least_normal) return bits;
  // A GPU asks whether the result is subnormal as if its exponent had no lower limit.
  const bool is_tiny = (sim::encode_float(2 * value, format, op.rounding) & format.nan()) < 2 * least_normal;
  return is_tiny ? bits & format.sign() : bits;
}

double sum_for_rounding(double a, double b, Rounding rounding) {
  if (a + b == 0 && rounding == Rounding::down) return -(-a - b);  // x - x is -0 in this mode alone
  return sum_rounded_to_odd<u64>(a, b);
}

double extreme(double a, double b, bool greatest) {
  if (std::isnan(a) || std::isnan(b)) return std::isnan(a) ? b : a;
  const bool a_is_less = a == b ? std::signbit(a) : a < b;
  return a_is_less == greatest ? b : a;
}

#if defined(__MINGW32__) && defined(__x86_64__)
// MinGW's own fma() and sqrt() round twice.
double rounded_root(double a) { return _mm_cvtsd_f64(_mm_sqrt_pd(_mm_set1_pd(a))); }
__attribute__((target("fma"))) static double fused_in_hardware(double a, double b, double c) {
  return __builtin_fma(a, b, c);
}
double fused_multiply_add(double a, double b, double c) {
  return __builtin_cpu_supports("fma") ? fused_in_hardware(a, b, c) : std::fma(a, b, c);
}
#else
double rounded_root(double a) { return std::sqrt(a); }
double fused_multiply_add(double a, double b, double c) { return std::fma(a, b, c); }
#endif

namespace {

u64 float_result(Operation operation, const Type& type, u64 old, u64 operand, bool ftz) {
  static const Instruction plain;
  u64 packed = 0;
  for (unsigned part = 0; part < type.parts; ++part) {
    const double a = to_double(part_of(type, old, part), type.format, ftz);
    const double b = to_double(part_of(type, operand, part), type.format, ftz);
    const double sum = type.bits == 64 ? a + b : sum_for_rounding(a, b, Rounding::nearest_even);
    const double value = operation == Operation::add ? sum : extreme(a, b, operation == Operation::max);
    packed |= from_double(plain, value, type.format, ftz) << part * type.part_bits();
  }
  return packed;
}

}  // namespace

u64 atomic_result(Operation operation, const Type& type, u64 old, u64 operand, bool ftz) {
  if (type.is_float()) return float_result(operation, type, old, operand, ftz);
  switch (operation) {
    case Operation::add: return old + operand;
    case Operation::inc: return old >= operand ? 0 : old + 1;
    case Operation::dec: return old == 0 || old > operand ? operand : old - 1;
    case Operation::min: return is_less(type, old, operand) ? old : operand;
    case Operation::max: return is_less(type, old, operand) ? operand : old;
    case Operation::and_: return old & operand;
    case Operation::or_: return old | operand;
    case Operation::xor_: return old ^ operand;
    default: return operand;
  }
}

}  // namespace cushim::ptx
