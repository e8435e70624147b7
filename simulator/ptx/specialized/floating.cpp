// Floating-point arithmetic and conversions, in the host's own float.
#include "ptx/specialized/floats.hpp"

namespace cushim::ptx {
namespace fast_float {
namespace {

// clang-format off
template <class T> T sum(T a, T b) { return a + b; }
template <class T> T difference(T a, T b) { return a - b; }
template <class T> T product(T a, T b) { return a * b; }
template <class T> T quotient(T a, T b) { return a / b; }
template <class T> T fused(T a, T b, T c) { return std::fma(a, b, c); }
template <class From> u32 to_float(From a) { return bits_of(static_cast<float>(a)); }
template <class From> double to_wide(From a) { return static_cast<double>(a); }
// clang-format on

#ifdef FP_FAST_FMAF
constexpr auto portable_fused = fused<float>;
#else
float portable_fused(float a, float b, float c) {
  return static_cast<float>(sum_rounded_to_odd<u64>(double{a} * b, double{c}));
}
#endif

// clang-format off
template <class T> T negative(T a) { return -a; }
template <class T> T absolute(T a) { return std::fabs(a); }
template <class T> T inverse(T a) { return 1 / a; }
template <bool greatest> double wide_extreme(double a, double b) { return extreme(a, b, greatest); }
// clang-format on

float root(float a) { return std::sqrt(a); }
float sine(float a) { return static_cast<float>(std::sin(double{a})); }
float cosine(float a) { return static_cast<float>(std::cos(double{a})); }
float logarithm(float a) { return static_cast<float>(std::log2(double{a})); }
float hyperbolic_tangent(float a) { return static_cast<float>(std::tanh(double{a})); }
u32 narrowed(double a) { return canonical(static_cast<float>(a)); }
u32 with_sign_of(u32 a, u32 b) { return (a & sign_bit) | (b & ~sign_bit); }
float inverse_root(float a) { return static_cast<float>(1 / std::sqrt(double{a})); }
float saturated(float a) { return float_of(choose(a > 0, choose(a < 1, bits_of(a), bits_of(1)), 0)); }

/// Rounds to a whole number. From 2^23 on every float is one, so adding that rounds to the nearest.
template <Rounding rounding>
float whole(float a) {
  const float size = std::fabs(a);
  const float nearest = float_of(choose(size < 0x1p23F, bits_of(size + 0x1p23F - 0x1p23F), bits_of(size)));
  if (rounding == Rounding::nearest_even) return float_of(with_sign_of(bits_of(a), bits_of(nearest)));
  const float smaller = nearest - float_of(choose(nearest > size, bits_of(1), 0));
  const float larger = nearest + float_of(choose(nearest < size, bits_of(1), 0));
  const bool grows = rounding == Rounding::up ? a > 0 : rounding == Rounding::down && a < 0;
  return float_of(with_sign_of(bits_of(a), choose(grows, bits_of(larger), bits_of(smaller))));
}

/// Its reciprocal underflows above 2^126.
float approximate_quotient(float a, float b) {
  const float zero = float_of(bits_of(b) & sign_bit);
  return float_of(choose(std::fabs(b) > 0x1p126F, bits_of(a * zero), bits_of(a / b)));
}

/// A NaN loses, and -0 is below +0.
template <bool greatest>
float extreme_of(float a, float b) {
  const auto rank = [](u32 bits) { return static_cast<s32>(choose(bits >= sign_bit, bits ^ ~sign_bit, bits)); };
  const bool b_wins = (rank(bits_of(a)) < rank(bits_of(b))) == greatest;
  const u32 winner = choose(b_wins, bits_of(b), bits_of(a));
  return float_of(choose(is_nan(a), bits_of(b), choose(is_nan(b), bits_of(a), winner)));
}

template <auto function>
struct OnFloats;

template <class... Arguments, float (*function)(Arguments...)>
struct OnFloats<function> {
  static u32 plain(Arguments... arguments) { return canonical(function(arguments...)); }

  /// The least normal number may have been rounded up to, and whether a GPU flushes it then takes more care.
  static Attempt flushing(Arguments... arguments) {
    const u32 bits = canonical(flushed(function(flushed(arguments)...)));
    return {choose((bits & ~sign_bit) == least_normal, Attempt::unsure, bits)};
  }
};

/// 2^x by its series, in double. It is unsure where that is too near a tie between two floats, or is subnormal.
Attempt power_of_two(float exponent) {
  constexpr double to_integer = 0x1.8p52;
  const float above_least = float_of(choose(exponent > -160, bits_of(exponent), bits_of(-160)));
  const double x = float_of(choose(above_least < 130, bits_of(above_least), bits_of(130)));
  const double shifted = x + to_integer;
  const double t = (x - (shifted - to_integer)) * 0.6931471805599453;
  const double t2 = t * t, t4 = t2 * t2;
  const double first = (1 + t) + t2 * (0.5 + t * 0.16666666666666666);
  const double second =
      (0.041666666666666664 + t * 0.008333333333333333) + t2 * (0.001388888888888889 + t * 1.984126984126984e-4);
  const double third =
      (2.48015873015873e-5 + t * 2.755731922398589e-6) + t2 * (2.755731922398589e-7 + t * 2.505210838544172e-8);
  const u64 power = std::bit_cast<u64>(first + t4 * (second + t4 * third)) + (std::bit_cast<u64>(shifted) << 52);

  constexpr u32 dropped_bits = (1 << 29) - 1, tie = 1 << 28, margin = 512;
  const bool is_near_tie = (static_cast<u32>(power) & dropped_bits) - (tie - margin) < 2 * margin;
  const bool is_subnormal = static_cast<bool>((exponent < -125) & (exponent > -152));
  const u32 bits = bits_of(static_cast<float>(std::bit_cast<double>(power)));
  return {choose(is_nan(exponent), float_nan,
                 choose(is_near_tie, Attempt::unsure, choose(is_subnormal, Attempt::unsure, bits)))};
}

template <u32 (*narrow)(float)>
u32 to_pair(float high, float low) {
  return narrow(high) << 16 | narrow(low);
}

/// A float has over twice the precision of a half, so rounding a sum or a product twice does no harm.
template <auto function, class... Halves>
u32 on_both_halves(Halves... pairs) {
  return to_pair<to_half>(function(from_half(pairs >> 16)...), function(from_half(pairs)...));
}

float fused_for_half(float a, float b, float c) { return sum_rounded_to_odd<u32>(a * b, c); }

/// The same holds for bf16.
template <auto function>
u32 on_both_bfloats(u32 a, u32 b) {
  return to_pair<to_bfloat>(function(from_bfloat(a >> 16), from_bfloat(b >> 16)),
                            function(from_bfloat(a), from_bfloat(b)));
}

Attempt truncated(float a) {
  const bool is_in_range = std::fabs(a) < 0x1p31F;
  const auto whole = static_cast<s32>(float_of(choose(is_in_range, bits_of(a), 0)));
  return {choose(is_in_range, static_cast<u32>(whole), Attempt::unsure)};
}

Attempt rounded_to_integer(float a) { return truncated(whole<Rounding::nearest_even>(a)); }

template <Run handler>
void directed(Warp& warp, Op op) {
  const HostRounding rounding(op.rounding);
  handler(warp, op);
}

void in_general(Warp& warp, Op op) { op.general(warp, op); }

using FusedFloats = Elementwise<OnFloats<fused<float>>::plain>;

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses): templates and their arguments take none
#define PTX_FLUSHABLE(pattern, compiled, function) \
  {pattern, compiled<OnFloats<function>::plain>}, {pattern " ftz", compiled<OnFloats<function>::flushing>}
#define PTX_FLOAT(words, function) PTX_FLUSHABLE(words " f32", each, function)
// NOLINTEND(bugprone-macro-parentheses)
// clang-format on

constexpr Specialization rows[] = {
    PTX_FLOAT("add {rn}", sum<float>),
    PTX_FLOAT("sub {rn}", difference<float>),
    PTX_FLOAT("mul {rn}", product<float>),
    PTX_FLOAT("div rn|full", quotient<float>),
    PTX_FLOAT("div approx", approximate_quotient),
    PTX_FLOAT("rcp rn|approx", inverse<float>),
    PTX_FLOAT("sqrt rn|approx", root),
    PTX_FLOAT("rsqrt approx", inverse_root),
    PTX_FLOAT("neg", negative<float>),
    PTX_FLOAT("abs", absolute<float>),
    PTX_FLOAT("min", extreme_of<false>),
    PTX_FLOAT("max", extreme_of<true>),
    {"fma|mad rn f32", each<OnFloats<fused<float>>::plain, OnFloats<portable_fused>::plain>},
    {"fma|mad rn ftz f32", each<OnFloats<fused<float>>::flushing, OnFloats<portable_fused>::flushing>},
    {"fma rz|rm|rp f32", variants_of<directed<FusedFloats::run>, in_general>(FusedFloats::fits)},
    {"ex2 approx {ftz} f32", each<power_of_two>},
    PTX_FLUSHABLE("sin approx f32", each_portably, sine),
    PTX_FLUSHABLE("cos approx f32", each_portably, cosine),
    PTX_FLUSHABLE("lg2 approx f32", each_portably, logarithm),
    {"tanh approx f32", each_portably<OnFloats<hyperbolic_tangent>::plain>},
    {"copysign f32", each_portably<with_sign_of>},

    {"add {rn} f64", each<sum<double>>},
    {"sub {rn} f64", each<difference<double>>},
    {"mul {rn} f64", each<product<double>>},
    {"div rn f64", each<quotient<double>>},
    {"rcp rn f64", each_portably<inverse<double>>},
    {"neg f64", each_portably<negative<double>>},
    {"abs f64", each_portably<absolute<double>>},
    {"min f64", each_portably<wide_extreme<false>>},
    {"max f64", each_portably<wide_extreme<true>>},
    {"fma|mad rn f64", variants_of<Elementwise<fused<double>>::run, in_general>(Elementwise<fused<double>>::fits)},

    {"add {rn} f16|f16x2", each<on_both_halves<sum<float>, u32, u32>>},
    {"sub {rn} f16|f16x2", each<on_both_halves<difference<float>, u32, u32>>},
    {"mul {rn} f16|f16x2", each<on_both_halves<product<float>, u32, u32>>},
    {"fma rn f16|f16x2", each<on_both_halves<fused_for_half, u32, u32, u32>>},
    {"min f16|f16x2", each_portably<on_both_halves<extreme_of<false>, u32, u32>>},
    {"max f16|f16x2", each_portably<on_both_halves<extreme_of<true>, u32, u32>>},
    {"add {rn} bf16|bf16x2", each_portably<on_both_bfloats<sum<float>>>},
    {"sub {rn} bf16|bf16x2", each_portably<on_both_bfloats<difference<float>>>},
    {"mul {rn} bf16|bf16x2", each_portably<on_both_bfloats<product<float>>>},

    {"cvt rn f32 s32", each<to_float<s32>>},
    {"cvt rn f32 u32", each<to_float<u32>>},
    {"cvt rzi {ftz} s32 f32", each<truncated>},
    {"cvt rn f32 s16", each_portably<to_float<std::int16_t>>},
    {"cvt rn f32 u16", each_portably<to_float<std::uint16_t>>},
    {"cvt rn f64 s32", each_portably<to_wide<s32>>},
    {"cvt rn f64 s64", each_portably<to_wide<s64>>},
    {"cvt f64 f32", each<to_wide<float>>},
    {"cvt rn f32 f64", each<narrowed>},
    {"cvt rni {ftz} s32 f32", each_portably<rounded_to_integer>},
    PTX_FLUSHABLE("cvt rni f32 f32", each_portably, whole<Rounding::nearest_even>),
    PTX_FLUSHABLE("cvt rzi f32 f32", each_portably, whole<Rounding::toward_zero>),
    PTX_FLUSHABLE("cvt rmi f32 f32", each_portably, whole<Rounding::down>),
    PTX_FLUSHABLE("cvt rpi f32 f32", each_portably, whole<Rounding::up>),
    PTX_FLUSHABLE("cvt sat f32 f32", each, saturated),
    {"cvt f32 f16", each<OnFloats<from_half>::plain>},
    {"cvt f32 bf16", each<OnFloats<from_bfloat>::plain>},
    {"cvt rn f16 f32", each<to_half>},
    {"cvt rn bf16 f32", each<to_bfloat>},
    {"cvt rn f16x2 f32", each<to_pair<to_half>>},
    {"cvt rn bf16x2 f32", each<to_pair<to_bfloat>>},
};

}  // namespace
}  // namespace fast_float

std::span<const Specialization> float_specializations() { return fast_float::rows; }

}  // namespace cushim::ptx
