#include "ptx/tensor/fused_sum.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <vector>

#include "common/simd.hpp"
#include "ptx/types.hpp"

namespace cushim::ptx::tensor {
namespace {

// A panel is the columns that are summed side by side. Its vectors are passed by reference, since their calling
// convention depends on the instruction set.
constexpr unsigned panel_width = 8;
using IntPanel = s32 __attribute__((vector_size(panel_width * sizeof(s32))));
using FloatPanel = float __attribute__((vector_size(panel_width * sizeof(float))));
using WordPanel = u64 __attribute__((vector_size(panel_width * sizeof(u64))));
using DoublePanel = double __attribute__((vector_size(panel_width * sizeof(double))));

constexpr s32 f32_bias = 127, f32_fraction_bits = 23, f64_bias = 1023, f64_fraction_bits = 52;
/// A zero takes no part in alignment.
constexpr s32 exponent_of_zero = -1000;
/// A product of significands is exact in a float and below 4, so this many aligned ones add up within 32 bits.
constexpr unsigned most_terms_in_32_bits = 16;

void raise_to(IntPanel& values, const IntPanel& least) { values = values > least ? values : least; }

bool any_in(const IntPanel& conditions) {
  u64 words[sizeof conditions / sizeof(u64)];
  std::memcpy(words, &conditions, sizeof conditions);
  return (words[0] | words[1] | words[2] | words[3]) != 0;
}

/// Neighbours in a row, as the hardware sees them: a subnormal keeps its format's least exponent, and is not
/// normalised.
struct alignas(sizeof(IntPanel)) Unpacked {
  FloatPanel significands;  ///< signed, and below 2 unless they are not finite
  IntPanel exponents;
};

class Unpacker {
 public:
  explicit Unpacker(const Element& type)
      : format_(type.format),
        ignored_bits_(static_cast<s32>(type.ignored_low_bits)),
        magnitude_mask_(static_cast<s32>(format_.sign() - 1)),
        largest_finite_(type.kind == Element::floating ? static_cast<s32>(format_.overflow() - 1) : magnitude_mask_),
        unit_(1 / static_cast<float>(1 << format_.fraction_bits)) {}

  void unpack(const u64* elements, Unpacked& values) {
    WordPanel words;
    std::memcpy(&words, elements, sizeof words);
    const IntPanel bits = __builtin_convertvector(words, IntPanel) >> ignored_bits_;
    const IntPanel magnitudes = bits & magnitude_mask_;
    IntPanel biased = magnitudes >> format_.fraction_bits;
    raise_to(biased, IntPanel{} + 1);
    const IntPanel whole = magnitudes - ((biased - 1) << format_.fraction_bits);
    const IntPanel is_negative = (bits >> (format_.exponent_bits + format_.fraction_bits) & 1) != 0;
    values.significands = __builtin_convertvector(is_negative ? -whole : whole, FloatPanel) * unit_;
    values.exponents = magnitudes == 0 ? exponent_of_zero : biased - format_.bias();
    if (any_in(magnitudes > largest_finite_)) unpack_specials(elements, values);
  }

  std::vector<Unpacked> unpack(Matrix matrix) {
    std::vector<Unpacked> panels(matrix.size() / panel_width);
    for (std::size_t i = 0; i < panels.size(); ++i) unpack(&matrix[i * panel_width], panels[i]);
    return panels;
  }

  /// Whether an infinity or a NaN has been unpacked.
  bool saw_special() const { return saw_special_; }

 private:
  [[gnu::noinline]] void unpack_specials(const u64* elements, Unpacked& values) {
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

  DoublePanel counts;
  IntPanel units;
};

/// f16 is rounded to nearest and f32 toward zero, yet both overflow to infinity. A zero is always positive.
[[gnu::noinline]] u64 round_sum(double sum, const Product& product) {
  const int kept_bits = product.summation.result_bits;
  if (std::isnan(sum)) return product.d->format.nan();
  if (std::abs(sum) >= 0x1p128) sum = std::copysign(HUGE_VAL, sum);
  const u64 bits = product.d->bits == 16 ? sim::encode_float(sum, sim::f16_format)
                                         : sim::encode_float(sum, {8, kept_bits}, sim::Rounding::toward_zero)
                                               << (f32_fraction_bits - kept_bits);
  return bits == product.d->format.sign() ? 0 : bits;
}

void round_sums(const ExactSums& sums, const Product& product, u64* results) {
  // Counts are below 2^33, so between these units each sum is zero or a normal f32.
  constexpr s32 least_normal_unit = 1 - f32_bias, greatest_normal_unit = f32_bias - 33;
  const WordPanel kept =
      reinterpret_cast<WordPanel>(sums.counts) & ~low_bits(f64_fraction_bits - product.summation.result_bits);
  const FloatPanel truncated = __builtin_convertvector(reinterpret_cast<DoublePanel>(kept), FloatPanel);
  const IntPanel is_nonzero = truncated != 0;
  if (product.d->bits == 16 ||
      any_in(is_nonzero & ((sums.units < least_normal_unit) | (sums.units > greatest_normal_unit)))) {
    for (unsigned column = 0; column < panel_width; ++column) results[column] = round_sum(sums.at(column), product);
    return;
  }
  const IntPanel bits = reinterpret_cast<IntPanel>(truncated) + (sums.units & is_nonzero) * (1 << f32_fraction_bits);
  const WordPanel words = __builtin_convertvector(bits, WordPanel) & UINT32_MAX;
  std::memcpy(results, &words, sizeof words);
}

/// The products that are added in one step, for one row of A and one panel of B.
struct Group {
  void multiply(unsigned i, Unpacked& products) const {
    const Unpacked& left = a[(first + i) / panel_width];
    products.significands = left.significands[(first + i) % panel_width] * b[i * b_pitch].significands;
    products.exponents = left.exponents[(first + i) % panel_width] + b[i * b_pitch].exponents;
  }

  const Unpacked* a;
  std::size_t first;  ///< of A's elements
  const Unpacked* b;
  std::size_t b_pitch;
  unsigned size;
};

/// Counts terms in units of 2^`units`, and drops what is left of each. One that is not finite counts as zero.
template <bool may_be_special>
void add_aligned(IntPanel& counts, const Unpacked& terms, const IntPanel& units) {
  constexpr s32 vanishing_shift = -2;
  IntPanel shifts = terms.exponents - units;
  raise_to(shifts, IntPanel{} + vanishing_shift);
  FloatPanel significands = terms.significands;
  if (may_be_special) significands = significands * 0 == 0 ? significands : 0;
  const auto scales = reinterpret_cast<FloatPanel>((shifts + f32_bias) << f32_fraction_bits);
  counts += __builtin_convertvector(significands * scales, IntPanel);
}

/// Alignment goes only so far below the result's least normal exponent: to 2^-133 for f32 on Hopper.
s32 least_unit(const Product& product) {
  const s32 aligned_bits = product.summation.aligned_bits;
  const s32 least_exponent = 1 - product.d->format.bias() - (aligned_bits >= 25 ? 7 : 6);
  return least_exponent - aligned_bits;
}

template <bool may_be_special>
void add_group(const Group& group, const Unpacked& addends, const Product& product, ExactSums& sums) {
  Unpacked products;
  IntPanel largest = addends.exponents;
  for (unsigned i = 0; i < group.size; ++i) {
    group.multiply(i, products);
    raise_to(largest, products.exponents);
  }
  sums.units = largest - product.summation.aligned_bits;
  raise_to(sums.units, IntPanel{} + least_unit(product));

  IntPanel counts{};
  add_aligned<may_be_special>(counts, addends, sums.units);
  sums.counts = __builtin_convertvector(counts, DoublePanel);
  for (unsigned start = 0; start < group.size; start += most_terms_in_32_bits) {
    counts = IntPanel{};
    for (unsigned i = start; i < std::min(start + most_terms_in_32_bits, group.size); ++i) {
      group.multiply(i, products);
      add_aligned<may_be_special>(counts, products, sums.units);
    }
    sums.counts += __builtin_convertvector(counts, DoublePanel);
  }
}

/// Infinities and NaNs combine as IEEE 754 says. The columns that have none are summed as usual.
[[gnu::noinline]] void add_any_group(const Product& product, const Group& group, const Unpacked& addends,
                                     u64* results) {
  ExactSums sums;
  add_group<true>(group, addends, product, sums);
  FloatPanel rough = addends.significands;
  for (unsigned i = 0; i < group.size; ++i) {
    Unpacked products;
    group.multiply(i, products);
    rough += products.significands;
  }
  for (unsigned column = 0; column < panel_width; ++column)
    results[column] = round_sum(std::isfinite(rough[column]) ? sums.at(column) : rough[column], product);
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
        u64* elements = &results[(row * panels + panel) * panel_width];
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
