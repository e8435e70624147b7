// Floating-point arithmetic. Narrow types are computed in double and rounded once; f64 uses the host's own modes.
#include "ptx/instructions/lanewise.hpp"

namespace cushim::ptx {
namespace {

bool is_wide(Op op) { return op.type().part_bits() == 64; }

// Each takes three operands, and ignores those that its instruction lacks.
double float_add(Op op, double a, double b, double) {
  return is_wide(op) ? a + b : sum_for_rounding(a, b, op.rounding);
}
double float_subtract(Op op, double a, double b, double) { return float_add(op, a, -b, 0); }
double float_multiply(Op, double a, double b, double) { return a * b; }
double float_fma(Op op, double a, double b, double c) {
  return is_wide(op) ? fused_multiply_add(a, b, c) : sum_for_rounding(a * b, c, op.rounding);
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
  if (!op.xorsign) return extreme(a, b, greatest);
  return std::copysign(extreme(std::fabs(a), std::fabs(b), greatest), std::signbit(a) != std::signbit(b) ? -1.0 : 1.0);
}

template <bool greatest>
double extreme_of_three(Op op, double a, double b, double c) {
  if (op.keeps_nan && (std::isnan(a) || std::isnan(b) || std::isnan(c))) return a + b + c;
  const auto value = [&](double x) { return op.abs ? std::fabs(x) : x; };
  return extreme(extreme(value(a), value(b), greatest), value(c), greatest);
}

using FloatFunction = double (*)(Op, double, double, double);

/// Where there is a second type, it is that of all sources but the last.
void apply_to_floats(Warp& warp, Op op, FloatFunction function) {
  const std::size_t last = op.operands.size() - 1;
  const auto source = [&](std::size_t index) { return warp.read(op, std::min(index, last)); };
  const Type& type = op.type();
  const HostRounding rounding(is_wide(op) ? op.rounding : Rounding::nearest_even);
  const std::array<Lanes, 3> sources{source(1), source(2), source(3)};
  Lanes results{};
  for_lanes(warp.lanes, [&](unsigned lane) {
    for (unsigned part = 0; part < type.parts; ++part) {
      const auto value = [&](std::size_t index) {
        const Type& from = index < last ? op.source_type() : type;
        return to_double(part_of(from, sources[index - 1][lane], part), from.format, op.ftz);
      };
      const double exact = function(op, value(1), value(2), value(3));
      results[lane] |= from_double(op, exact, type.format, op.ftz) << part * type.part_bits();
    }
  });
  warp.write(op, 0, results);
}

template <FloatFunction function>
void floatwise(Warp& warp, Op op) {
  apply_to_floats(warp, op, function);
}

u64 with_sign_of(Op op, u64 a, u64 b) { return (a & op.type().format.sign()) | (b & ~op.type().format.sign()); }

u64 has_property(Op op, u64 a) {
  const double value = sim::decode_float(a, op.type().format);
  const bool subnormal = flush_subnormal(a, op.type().format) != a;
  switch (op.mode) {
    case Mode::finite: return std::isfinite(value);
    case Mode::infinite: return std::isinf(value);
    case Mode::number: return !std::isnan(value);
    case Mode::notanumber: return std::isnan(value);
    case Mode::normal: return std::isfinite(value) && !subnormal;
    default: return subnormal;
  }
}

}  // namespace

Family float_forms() {
  static constexpr Form forms[] = {
      {"fma f32 f16|bf16 *", "=T U U T", floatwise<float_fma>},
      {"add f32 f16|bf16 *", "=T U T", floatwise<float_add>},
      {"sub f32 f16|bf16 *", "=T U T", floatwise<float_subtract>},
      // These have no second type.
      {"add $float !$type *", "=T T T", floatwise<float_add>},
      {"sub $float !$type *", "=T T T", floatwise<float_subtract>},
      {"fma|mad f32|f32x2|f64|$half !$type !oob *", "=T T T T", floatwise<float_fma>},
      {"fma rn {relu} $bfloat", "=T T T T", floatwise<float_fma>},
      {"mul $float *", "=T T T", floatwise<float_multiply>},
      {"neg $float *", "=T T", floatwise<float_negate>},
      {"abs $float *", "=T T", floatwise<float_magnitude>},
      {"min $float !abs *", "=T T T", floatwise<float_extreme<false>>},
      {"max $float !abs *", "=T T T", floatwise<float_extreme<true>>},
      {"min xorsign *", "=T T T", floatwise<float_extreme<false>>},
      {"max xorsign *", "=T T T", floatwise<float_extreme<true>>},
      {"min {ftz} {NaN} {abs} f32", "=T T T T", floatwise<extreme_of_three<false>>, Flow::mixed, nullptr,
       &isa::third_source_of_min_or_max},
      {"max {ftz} {NaN} {abs} f32", "=T T T T", floatwise<extreme_of_three<true>>, Flow::mixed, nullptr,
       &isa::third_source_of_min_or_max},
      {"div $float *", "=T T T", floatwise<float_divide>},
      {"rcp approx|$round {ftz} f32", "=T T", floatwise<reciprocal>},
      {"rcp $round f64", "=T T", floatwise<reciprocal>},
      {"rcp approx ftz f64", "=T T", floatwise<reciprocal>},
      {"sqrt *", "=T T", floatwise<square_root>},
      {"rsqrt *", "=T T", floatwise<reciprocal_root>},
      {"sin *", "=T T", floatwise<sine>},
      {"cos *", "=T T", floatwise<cosine>},
      {"lg2 *", "=T T", floatwise<binary_logarithm>},
      {"ex2 *", "=T T", floatwise<binary_power>},
      {"tanh *", "=T T", floatwise<hyperbolic_tangent>},
      {"copysign f32|f64", "=T T T", lanewise<with_sign_of>},
      {"testp *", "=pred T", lanewise<has_property>},
  };
  return forms;
}

}  // namespace cushim::ptx
