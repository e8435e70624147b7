#include "ptx/tensor/fused_sum.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <vector>

#include "common/simd.hpp"
#include "ptx/specialized/floats.hpp"

namespace cushim::ptx::tensor {
namespace {

// A panel is the columns that are summed side by side. Each loop over them has no branch, so that the compiler turns
// it into a few vector instructions.
constexpr unsigned panel_width = 8;
template <class T>
using Panel = T[panel_width];

constexpr s32 f64_bias = sim::f64_format.bias(), f64_fraction_bits = sim::f64_format.fraction_bits;

/// Neighbours in a row, as the hardware sees them: a subnormal keeps its format's least exponent, and is not
/// normalised.
struct alignas(sizeof(Panel<s32>)) Unpacked {
  Panel<float> significands;  ///< signed, and below 2 unless they are not finite
  Panel<s32> exponents;
};

class Unpacker {
 public:
  explicit Unpacker(const Element& type)
      : format_(type.format),
        ignored_bits_(static_cast<s32>(type.ignored_low_bits)),
        magnitude_mask_(static_cast<s32>(format_.sign() - 1)),
        largest_finite_(type.kind == Element::floating ? static_cast<s32>(format_.overflow() - 1) : magnitude_mask_),
        unit_(1 / static_cast<float>(1 << format_.fraction_bits)) {}

  void unpack(const u32* elements, Unpacked& values) {
    // Copies, which the stores below cannot alias.
    const s32 ignored_bits = ignored_bits_, magnitude_mask = magnitude_mask_, largest_finite = largest_finite_;
    const s32 fraction_bits = format_.fraction_bits, bias = format_.bias();
    const s32 sign_position = format_.exponent_bits + fraction_bits;
    const float unit = unit_;
    s32 specials = 0;
    CUSHIM_VECTOR_LOOP
    for (unsigned column = 0; column < panel_width; ++column) {
      const s32 bits = static_cast<s32>(elements[column]) >> ignored_bits;
      const s32 magnitude = bits & magnitude_mask;
      const s32 biased = larger(magnitude >> fraction_bits, 1);
      const s32 whole = magnitude - ((biased - 1) << fraction_bits);
      const s32 exponent = biased - bias;
      const s32 sign_mask = -(bits >> sign_position & 1);
      values.significands[column] = static_cast<float>((whole ^ sign_mask) - sign_mask) * unit;
      values.exponents[column] = magnitude == 0 ? exponent_of_zero : exponent;
      specials |= s32{magnitude > largest_finite};
    }
    if (specials != 0) unpack_specials(elements, values);
  }

  std::vector<Unpacked> unpack(Matrix matrix) {
    std::vector<Unpacked> panels(matrix.size() / panel_width);
    for (std::size_t i = 0; i < panels.size(); ++i) unpack(&matrix[i * panel_width], panels[i]);
    return panels;
  }

  /// Whether an infinity or a NaN has been unpacked.
  bool saw_special() const { return saw_special_; }

 private:
  CUSHIM_NOINLINE void unpack_specials(const u32* elements, Unpacked& values) {
    saw_special_ = true;
    for (unsigned i = 0; i < panel_width; ++i) {
      const double value = sim::decode_float(elements[i] >> ignored_bits_, format_);
      if (!std::isfinite(value)) values.significands[i] = static_cast<float>(value);
    }
  }

  const sim::FloatFormat format_;
  const s32 ignored_bits_, magnitude_mask_, largest_finite_;
  const float unit_;
  bool saw_special_ = false;
};

/// Sums that are not rounded yet: each is its count times 2^unit.
struct ExactSums {
  double at(unsigned column) const {
    return counts[column] * std::bit_cast<double>(s64{units[column] + f64_bias} << f64_fraction_bits);
  }

  Panel<double> counts;
  Panel<s32> units;
};

/// f16 is rounded to nearest and f32 toward zero, yet both overflow to infinity. A zero is always positive.
CUSHIM_NOINLINE u32 round_sum(double sum, const Product& product) {
  const int kept_bits = product.summation.result_bits;
  if (std::isnan(sum)) return static_cast<u32>(product.d->format.nan());
  if (std::abs(sum) >= 0x1p128) sum = std::copysign(HUGE_VAL, sum);
  const u64 bits = product.d->bits == 16 ? sim::encode_float(sum, sim::f16_format)
                                         : sim::encode_float(sum, {8, kept_bits}, sim::Rounding::toward_zero)
                                               << (f32_fraction_bits - kept_bits);
  return bits == product.d->format.sign() ? 0 : static_cast<u32>(bits);
}

/// Each sum is first cut to an f32 whose last bit says whether anything was dropped, so that it is rounded only once.
void round_sums_to_f16(const ExactSums& sums, u32* results) {
  constexpr u64 dropped_bits = low_bits(f64_fraction_bits - f32_fraction_bits);
  Panel<u32> halves;
  CUSHIM_VECTOR_LOOP
  for (unsigned column = 0; column < panel_width; ++column) {
    const auto exact = std::bit_cast<u64>(sums.counts[column]);
    const u64 odd = (exact | ((exact & dropped_bits) + dropped_bits)) & ~dropped_bits;
    const u32 half = fast_float::to_half(static_cast<float>(std::bit_cast<double>(odd)) * two_to(sums.units[column]));
    halves[column] = choose(half == sim::f16_format.sign(), 0, half);
  }
  std::copy_n(halves, panel_width, results);
}

void round_sums(const ExactSums& sums, const Product& product, u32* results) {
  if (product.d->bits == 16) return round_sums_to_f16(sums, results);
  // Counts are below 2^33, so between these units each sum is zero or a normal f32.
  constexpr s32 least_normal_unit = 1 - f32_bias, greatest_normal_unit = f32_bias - 33;
  const u64 kept_bits = ~low_bits(f64_fraction_bits - product.summation.result_bits);
  Panel<u32> words;
  s32 abnormal = 0;
  CUSHIM_VECTOR_LOOP
  for (unsigned column = 0; column < panel_width; ++column) {
    const auto truncated =
        static_cast<float>(std::bit_cast<double>(std::bit_cast<u64>(sums.counts[column]) & kept_bits));
    const auto bits = std::bit_cast<u32>(truncated);
    const s32 unit = sums.units[column] & -s32{bits << 1 != 0};
    abnormal |= s32{unit < least_normal_unit} | s32{unit > greatest_normal_unit};
    words[column] = bits + (static_cast<u32>(unit) << f32_fraction_bits);
  }
  if (abnormal != 0) {
    for (unsigned column = 0; column < panel_width; ++column) results[column] = round_sum(sums.at(column), product);
  } else {
    std::copy_n(words, panel_width, results);
  }
}

/// The products that are added in one step, for one row of A and one panel of B.
struct Group {
  float a_significand(unsigned i) const { return a[(first + i) / panel_width].significands[(first + i) % panel_width]; }
  s32 a_exponent(unsigned i) const { return a[(first + i) / panel_width].exponents[(first + i) % panel_width]; }
  const Unpacked& b_row(unsigned i) const { return b[i * b_pitch]; }

  const Unpacked* a;
  std::size_t first;  ///< of A's elements
  const Unpacked* b;
  std::size_t b_pitch;
  unsigned size;
};

/// Counts `factor` * 2^`exponent` times each term in units of 2^`units`, and drops what is left of each. One that is
/// not finite counts as zero.
template <bool may_be_special>
void add_aligned(Panel<s32>& counts, float factor, s32 exponent, const Unpacked& terms, const Panel<s32>& units) {
  constexpr s32 vanishing_shift = -2;
  CUSHIM_VECTOR_LOOP
  for (unsigned column = 0; column < panel_width; ++column) {
    const s32 shift = larger(exponent + terms.exponents[column] - units[column], vanishing_shift);
    float significand = factor * terms.significands[column];
    if (may_be_special && !std::isfinite(significand)) significand = 0;
    counts[column] += static_cast<s32>(significand * two_to(shift));
  }
}

template <bool may_be_special>
void add_group(const Group& group, const Unpacked& addends, const Product& product, ExactSums& sums) {
  const s32 aligned_bits = product.summation.aligned_bits;
  // Alignment goes only so far below the result's least normal exponent: to 2^-133 for f32 on Hopper.
  const s32 least_exponent = 1 - product.d->format.bias() - (aligned_bits >= 25 ? 7 : 6);
  Panel<s32> units;
  CUSHIM_VECTOR_LOOP
  for (unsigned column = 0; column < panel_width; ++column)
    units[column] = larger(addends.exponents[column], least_exponent);
  for (unsigned i = 0; i < group.size; ++i) {
    const s32 exponent = group.a_exponent(i);
    const Unpacked& row = group.b_row(i);
    CUSHIM_VECTOR_LOOP
    for (unsigned column = 0; column < panel_width; ++column)
      units[column] = larger(units[column], exponent + row.exponents[column]);
  }
  CUSHIM_VECTOR_LOOP
  for (unsigned column = 0; column < panel_width; ++column) {
    units[column] -= aligned_bits;
    sums.units[column] = units[column];
  }

  Panel<s32> addend_counts{};
  add_aligned<may_be_special>(addend_counts, 1, 0, addends, units);
  CUSHIM_VECTOR_LOOP
  for (unsigned column = 0; column < panel_width; ++column) sums.counts[column] = addend_counts[column];
  for (unsigned start = 0; start < group.size; start += terms_per_word) {
    Panel<s32> counts{};
    for (unsigned i = start; i < std::min(start + terms_per_word, group.size); ++i)
      add_aligned<may_be_special>(counts, group.a_significand(i), group.a_exponent(i), group.b_row(i), units);
    CUSHIM_VECTOR_LOOP
    for (unsigned column = 0; column < panel_width; ++column) sums.counts[column] += counts[column];
  }
}

/// Infinities and NaNs combine as IEEE 754 says. The columns that have none are summed as usual.
CUSHIM_NOINLINE void add_any_group(const Product& product, const Group& group, const Unpacked& addends, u32* results) {
  ExactSums sums;
  add_group<true>(group, addends, product, sums);
  for (unsigned column = 0; column < panel_width; ++column) {
    float rough = addends.significands[column];
    for (unsigned i = 0; i < group.size; ++i) rough += group.a_significand(i) * group.b_row(i).significands[column];
    results[column] = round_sum(std::isfinite(rough) ? sums.at(column) : rough, product);
  }
}

void add_all_groups(const Product& product, Matrix a, Matrix b, Matrix results) {
  const std::size_t panels = product.n / panel_width, k = product.k;
  const unsigned group_size = std::min(product.summation.group, product.k);
  Unpacker a_unpacker(*product.a), b_unpacker(*product.b), sum_unpacker(*product.d);
  const std::vector<Unpacked> left = a_unpacker.unpack(a), right = b_unpacker.unpack(b);
  for (std::size_t first = 0; first < k; first += group_size) {
    for (std::size_t row = 0; row < product.m; ++row) {
      for (std::size_t panel = 0; panel < panels; ++panel) {
        const Group group{left.data(), row * k + first, &right[first * panels + panel], panels, group_size};
        u32* elements = &results[(row * panels + panel) * panel_width];
        Unpacked addends;
        sum_unpacker.unpack(elements, addends);
        if (a_unpacker.saw_special() || b_unpacker.saw_special() || sum_unpacker.saw_special()) {
          add_any_group(product, group, addends, elements);
          continue;
        }
        ExactSums sums;
        add_group<false>(group, addends, product, sums);
        round_sums(sums, product, elements);
      }
    }
  }
}

#if CUSHIM_X86_SIMD
CUSHIM_AVX2 void add_all_groups_with_avx2(const Product& product, Matrix a, Matrix b, Matrix sums) {
  add_all_groups(product, a, b, sums);
}
#endif

}  // namespace

void add_fused_products(const Product& product, Matrix a, Matrix b, Matrix sums) {
#if CUSHIM_X86_SIMD
  if (sim::chosen_simd() != sim::Simd::portable) return add_all_groups_with_avx2(product, a, b, sums);
#endif
  add_all_groups(product, a, b, sums);
}

}  // namespace cushim::ptx::tensor
