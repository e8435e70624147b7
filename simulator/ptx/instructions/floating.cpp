// Floating-point arithmetic. Narrow types are computed in double and rounded once; f64 uses the host's own modes.
#include <cfenv>

#if defined(__MINGW32__) && defined(__x86_64__)
#include <emmintrin.h>
#endif

#include "ptx/instructions/lanewise.hpp"

namespace cushim::ptx {

HostRounding::HostRounding(Rounding rounding) : is_directed_(rounding != Rounding::nearest_even) {
  if (!is_directed_) return;
  std::fesetround(rounding == Rounding::up ? FE_UPWARD : rounding == Rounding::down ? FE_DOWNWARD : FE_TOWARDZERO);
}

HostRounding::~HostRounding() {
  if (is_directed_) std::fesetround(FE_TONEAREST);
}

u64 from_double(Op op, double value, FloatFormat format, bool flush) {
  if (op.sat) value = value > 0 ? std::min(value, 1.0) : 0.0;
  if (op.relu && value <= 0) value = 0;
  const u64 bits = sim::encode_float(value, format, op.rounding), least_normal = u64{1} << format.fraction_bits;
  if (!flush || (bits & format.nan()) > least_normal) return bits;
  // A GPU asks whether the result is subnormal as if its exponent had no lower limit.
  const bool is_tiny = (sim::encode_float(2 * value, format, op.rounding) & format.nan()) < 2 * least_normal;
  return is_tiny ? bits & format.sign() : bits;
}

double sum_for_rounding(double a, double b, Rounding rounding) {
  const double sum = a + b, b_part = sum - a, error = (a - (sum - b_part)) + (b - b_part);
  if (sum == 0 && rounding == Rounding::down) return -(-a - b);  // x - x is -0 in this mode alone
  const auto bits = std::bit_cast<u64>(sum);
  if (!(error < 0 || error > 0) || bits % 2 == 1) return sum;
  return std::bit_cast<double>((error > 0) == (sum > 0) ? bits + 1 : bits - 1);
}

double extreme(double a, double b, bool greatest) {
  if (std::isnan(a) || std::isnan(b)) return std::isnan(a) ? b : a;
  return (a == b ? std::signbit(a) : a < b) == greatest ? b : a;
}

namespace {

bool is_wide(Op op) { return op.type().part_bits() == 64; }

#if defined(__MINGW32__) && defined(__x86_64__)
// MinGW's own fma() and sqrt() round twice.
double rounded_root(double a) { return _mm_cvtsd_f64(_mm_sqrt_pd(_mm_set1_pd(a))); }
__attribute__((target("fma"))) double fused_in_hardware(double a, double b, double c) { return __builtin_fma(a, b, c); }
double fused(double a, double b, double c) {
  return __builtin_cpu_supports("fma") ? fused_in_hardware(a, b, c) : std::fma(a, b, c);
}
#else
double rounded_root(double a) { return std::sqrt(a); }
double fused(double a, double b, double c) { return std::fma(a, b, c); }
#endif

// Each takes three operands, and ignores those that its instruction lacks.
double float_add(Op op, double a, double b, double) {
  return is_wide(op) ? a + b : sum_for_rounding(a, b, op.rounding);
}
double float_subtract(Op op, double a, double b, double) { return float_add(op, a, -b, 0); }
double float_multiply(Op, double a, double b, double) { return a * b; }
double float_fma(Op op, double a, double b, double c) {
  return is_wide(op) ? fused(a, b, c) : sum_for_rounding(a * b, c, op.rounding);
}
double float_negate(Op, double a, double, double) { return -a; }
double float_magnitude(Op, double a, double, double) { return std::fabs(a); }
double reciprocal(Op, double a, double, double) { return 1 / a; }
double square_root(Op, double a, double, double) { return rounded_root(a); }
double reciprocal_root(Op, double a, double, double) { return 1 / std::sqrt(a); }
double sine(Op, double a, double, double) { return std::sin(a); }
double cosine(Op, double a, double, double) { return std::cos(a); }
double binary_logarithm(Op, double a, double, double) { return std::log2(a); }
double binary_power(Op, double a, double, double) { return std::exp2(a); }
double hyperbolic_tangent(Op, double a, double, double) { return std::tanh(a); }

double float_divide(Op op, double a, double b, double) {
  return op.approx && std::fabs(b) > 0x1p126 ? a * std::copysign(0.0, b) : a / b;  // its reciprocal underflows
}

template <bool greatest>
double float_extreme(Op op, double a, double b, double) {
  if (op.keeps_nan && (std::isnan(a) || std::isnan(b))) return a + b;
  if (!op.abs) return extreme(a, b, greatest);
  return std::copysign(extreme(std::fabs(a), std::fabs(b), greatest), std::signbit(a) != std::signbit(b) ? -1.0 : 1.0);
}

template <bool greatest>
double extreme_of_three(Op op, double a, double b, double c) {
  if (op.keeps_nan && (std::isnan(a) || std::isnan(b) || std::isnan(c))) return a + b + c;
  const auto value = [&](double x) { return op.abs ? std::fabs(x) : x; };
  return extreme(extreme(value(a), value(b), greatest), value(c), greatest);
}

using FloatFunction = double (*)(Op, double, double, double);

void apply_to_floats(Warp& warp, Op op, FloatFunction function) {
  const auto source = [&](std::size_t index) { return warp.read(op, std::min(index, op.operands.size() - 1)); };
  const Type& type = op.type();
  const HostRounding rounding(is_wide(op) ? op.rounding : Rounding::nearest_even);
  const Lanes a = source(1), b = source(2), c = source(3);
  Lanes results{};
  for_lanes(warp.lanes, [&](unsigned lane) {
    for (unsigned part = 0; part < type.parts; ++part) {
      const auto value = [&](const Lanes& from) {
        return to_double(part_of(type, from[lane], part), type.format, op.ftz);
      };
      const double exact = function(op, value(a), value(b), value(c));
      results[lane] |= from_double(op, exact, type.format, op.ftz) << part * type.part_bits();
    }
  });
  warp.write(op, 0, results);
}

template <FloatFunction function>
void floatwise(Warp& warp, Op op) {
  apply_to_floats(warp, op, function);
}

/// Its last operand is an f32, and those before it are of the second type.
template <FloatFunction function>
void with_mixed_precision(Warp& warp, Op op) {
  Lanes results{};
  for_lanes(warp.lanes, [&](unsigned lane) {
    const auto value = [&](std::size_t index) {
      const bool is_narrow = index + 1 < op.operands.size();
      const Operand& operand = is_narrow ? op.operands[index] : op.operands.back();
      return sim::decode_float(warp.value(lane, operand), (is_narrow ? op.source_type() : op.type()).format);
    };
    results[lane] = from_double(op, function(op, value(1), value(2), value(3)), op.type().format, false);
  });
  warp.write(op, 0, results);
}

u64 with_sign_of(Op op, u64 a, u64 b) { return (a & op.type().format.sign()) | (b & ~op.type().format.sign()); }

u64 has_property(Op op, u64 a) {
  const double value = sim::decode_float(a, op.type().format);
  const bool subnormal = flush_subnormal(a, op.type().format) != a;
  return op.mode == Mode::finite       ? std::isfinite(value)
         : op.mode == Mode::infinite   ? std::isinf(value)
         : op.mode == Mode::number     ? !std::isnan(value)
         : op.mode == Mode::notanumber ? std::isnan(value)
         : op.mode == Mode::normal     ? std::isfinite(value) && !subnormal
                                       : subnormal;
}

}  // namespace

// clang-format off
#define PTX_ARITHMETIC(opcode, function) \
  {opcode " {" PTX_ROUNDING "} {ftz} {sat}", "f32", "=T T T", floatwise<function>}, \
  {opcode " {" PTX_ROUNDING "}", "f64", "=T T T", floatwise<function>}, \
  {opcode " {" PTX_ROUNDING "} {ftz}", "f32x2", "=T T T", floatwise<function>, 100}, \
  {opcode " {rn} {ftz} {sat}", "f16|f16x2", "=T T T", floatwise<function>, 53}, \
  {opcode " {rn}", "bf16|bf16x2", "=T T T", floatwise<function>, 90}
#define PTX_SIGN(opcode, function) \
  {opcode " {ftz}", "f32|f16|f16x2", "=T T", floatwise<function>}, \
  {opcode, "f64", "=T T", floatwise<function>}, \
  {opcode, "bf16|bf16x2", "=T T", floatwise<function>, 80}
#define PTX_EXTREME(opcode, function) \
  {opcode " {ftz}", "f32", "=T T T", floatwise<function>}, \
  {opcode, "f64", "=T T T", floatwise<function>}, \
  {opcode " {ftz} NaN", "f32", "=T T T", floatwise<function>, 80}, \
  {opcode " {ftz} {NaN}", "f16|f16x2", "=T T T", floatwise<function>, 80}, \
  {opcode " {NaN}", "bf16|bf16x2", "=T T T", floatwise<function>, 80}, \
  {opcode " {ftz} {NaN} xorsign abs", "f32|f16|f16x2", "=T T T", floatwise<function>, 86}, \
  {opcode " {NaN} xorsign abs", "bf16|bf16x2", "=T T T", floatwise<function>, 86}
// clang-format on

Family float_forms() {
  static constexpr Form forms[] = {
      PTX_ARITHMETIC("add", float_add),
      PTX_ARITHMETIC("sub", float_subtract),
      PTX_ARITHMETIC("mul", float_multiply),
      PTX_SIGN("neg", float_negate),
      PTX_SIGN("abs", float_magnitude),
      PTX_EXTREME("min", float_extreme<false>),
      PTX_EXTREME("max", float_extreme<true>),
      {"fma " PTX_ROUNDING " {ftz} {sat}", "f32", "=T T T T", floatwise<float_fma>},
      {"mad " PTX_ROUNDING " {ftz} {sat}", "f32", "=T T T T", floatwise<float_fma>},
      {"fma " PTX_ROUNDING, "f64", "=T T T T", floatwise<float_fma>},
      {"mad " PTX_ROUNDING, "f64", "=T T T T", floatwise<float_fma>},
      {"fma rn {ftz} {sat}", "f16|f16x2", "=T T T T", floatwise<float_fma>, 53},
      {"fma rn {ftz} relu", "f16|f16x2", "=T T T T", floatwise<float_fma>, 80},
      {"fma rn {relu}", "bf16|bf16x2", "=T T T T", floatwise<float_fma>, 80},
      {"fma " PTX_ROUNDING " {ftz}", "f32x2", "=T T T T", floatwise<float_fma>, 100},
      {"fma " PTX_ROUNDING " {sat}", "f32 f16|bf16", "=T U U T", with_mixed_precision<float_fma>, 100},
      {"add {" PTX_ROUNDING "} {sat}", "f32 f16|bf16", "=T U T", with_mixed_precision<float_add>, 100},
      {"sub {" PTX_ROUNDING "} {sat}", "f32 f16|bf16", "=T U T", with_mixed_precision<float_subtract>, 100},
      {"min {ftz} {NaN} {abs}", "f32", "=T T T T", floatwise<extreme_of_three<false>>, 100},
      {"max {ftz} {NaN} {abs}", "f32", "=T T T T", floatwise<extreme_of_three<true>>, 100},
      {"div approx|full|" PTX_ROUNDING " {ftz}", "f32", "=T T T", floatwise<float_divide>},
      {"div " PTX_ROUNDING, "f64", "=T T T", floatwise<float_divide>},
      {"rcp approx|" PTX_ROUNDING " {ftz}", "f32", "=T T", floatwise<reciprocal>},
      {"rcp " PTX_ROUNDING, "f64", "=T T", floatwise<reciprocal>},
      {"rcp approx ftz", "f64", "=T T", floatwise<reciprocal>},
      {"sqrt approx|" PTX_ROUNDING " {ftz}", "f32", "=T T", floatwise<square_root>},
      {"sqrt " PTX_ROUNDING, "f64", "=T T", floatwise<square_root>},
      {"rsqrt approx {ftz}", "f32|f64", "=T T", floatwise<reciprocal_root>},
      {"sin approx {ftz}", "f32", "=T T", floatwise<sine>},
      {"cos approx {ftz}", "f32", "=T T", floatwise<cosine>},
      {"lg2 approx {ftz}", "f32", "=T T", floatwise<binary_logarithm>},
      {"ex2 approx {ftz}", "f32", "=T T", floatwise<binary_power>},
      {"ex2 approx", "f16|f16x2", "=T T", floatwise<binary_power>, 75},
      {"ex2 approx ftz", "bf16|bf16x2", "=T T", floatwise<binary_power>, 90},
      {"tanh approx", "f32|f16|f16x2", "=T T", floatwise<hyperbolic_tangent>, 75},
      {"tanh approx", "bf16|bf16x2", "=T T", floatwise<hyperbolic_tangent>, 90},
      {"copysign", "f32|f64", "=T T T", lanewise<with_sign_of>},
      {"testp finite|infinite|number|notanumber|normal|subnormal", "f32|f64", "=pred T", lanewise<has_property>},
  };
  return forms;
}

}  // namespace cushim::ptx
