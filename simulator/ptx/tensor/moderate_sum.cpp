// Where nothing can overflow or underflow, a product is exact in a float, and aligning it is one more multiplication.
// Each loop over columns has a fixed length and no branch, so that the compiler turns it into vector instructions.
#include "ptx/tensor/moderate_sum.hpp"

#include <algorithm>

#include "ptx/tensor/fused_sum.hpp"

namespace cushim::ptx::tensor {
namespace moderate {
namespace {

using s16 = std::int16_t;

/// A group may leave a sum 25 bits below its least product, and the next group's unit lies 25 bits below that.
constexpr s32 largest_factor_exponent = 38, largest_sum_exponent = 100, least_alignment = -101;
constexpr unsigned most_rows = 32, most_depth = 32;
/// Every matrix has a multiple of this many elements.
constexpr unsigned run_length = 32;

/// Whether each element is zero, or has an exponent of at most that size.
bool is_within(Matrix matrix, const Element& type, s32 largest_exponent) {
  const FloatFormat format = type.format;
  const auto code_of = [&](s32 exponent) { return (format.bias() + exponent) * (s32{1} << format.fraction_bits); };
  const auto magnitude_mask = static_cast<s32>(format.sign() - 1);
  const s32 largest_finite = type.kind == Element::floating ? static_cast<s32>(format.overflow() - 1) : magnitude_mask;
  const s32 least = std::max(code_of(-largest_exponent), 1);
  const s32 most = std::min(code_of(largest_exponent), largest_finite);
  const unsigned ignored_bits = type.ignored_low_bits;
  s32 is_outside[run_length] = {};
  for (std::size_t start = 0; start < matrix.size(); start += run_length) {
    const u32* run = &matrix[start];
    CUSHIM_VECTOR_LOOP
    for (unsigned i = 0; i < run_length; ++i) {
      const s32 magnitude = static_cast<s32>(run[i] >> ignored_bits) & magnitude_mask;
      is_outside[i] |= (-s32{magnitude < least} | -s32{magnitude > most}) & magnitude;
    }
  }
  s32 any = 0;
  for (const s32 each : is_outside) any |= each;
  return any == 0;
}

/// Factors, with their exponents as the hardware sees them: a subnormal keeps its format's least.
template <unsigned size>
struct alignas(64) Factors {
  /// Sets `count` of them, from `first` on.
  template <unsigned count>
  void unpack(std::size_t first, const u32* elements, const Element& type) {
    const unsigned ignored_bits = type.ignored_low_bits;
    const s32 fraction_bits = type.format.fraction_bits, bias = type.format.bias();
    const s32 sign_shift = 31 - type.format.exponent_bits - fraction_bits;
    const auto magnitude_mask = static_cast<s32>(type.format.sign() - 1);
    CUSHIM_VECTOR_LOOP
    for (std::size_t i = 0; i < count; ++i) {
      const u32 bits = elements[i] >> ignored_bits;
      const s32 magnitude = static_cast<s32>(bits) & magnitude_mask;
      const s32 biased = larger(magnitude >> fraction_bits, 1);
      const s32 significand = magnitude - ((biased - 1) << fraction_bits);
      const s32 exponent = larger(biased - bias, -largest_factor_exponent);
      const float size_of = static_cast<float>(significand) * two_to(exponent - fraction_bits);
      values[first + i] = std::bit_cast<float>(std::bit_cast<u32>(size_of) | (bits << sign_shift & 0x80000000));
      exponents[first + i] = static_cast<s16>(exponent + (-s32{magnitude == 0} & exponent_of_zero));
    }
  }

  float values[size];
  s16 exponents[size];
};

using MatrixA = Factors<most_rows * most_depth>;

/// `group` rows of B by `width` columns, which are summed side by side.
template <unsigned group, unsigned width>
class ColumnPanel {
 public:
  ColumnPanel(const Product& product, const u32* first_element) : product_(product) {
    for (std::size_t i = 0; i < group; ++i)
      b_.template unpack<width>(i * width, first_element + i * product.n, *product.b);
  }

  /// Multiplies A's columns from `first` on by the panel, and adds that to the columns from `sums` on.
  void add_products(const MatrixA& a, std::size_t first, u32* sums) {
    const std::size_t m = product_.m, n = product_.n, k = product_.k;
    for (std::size_t row = 0; row < m; ++row) find_largest_exponents(row, &a.exponents[row * k + first]);
    for (std::size_t row = 0; row < m; ++row) add_row(row, &a.values[row * k + first], sums + row * n);
  }

 private:
  void find_largest_exponents(std::size_t row, const s16* a) {
    s16 largest[width];
    CUSHIM_VECTOR_LOOP
    for (std::size_t column = 0; column < width; ++column) {
      s16 exponent = least_alignment;
      CUSHIM_UNROLLED_LOOP
      for (std::size_t i = 0; i < group; ++i)
        exponent = larger(exponent, static_cast<s16>(a[i] + b_.exponents[i * width + column]));
      largest[column] = exponent;
    }
    CUSHIM_VECTOR_LOOP
    for (std::size_t column = 0; column < width; ++column) largest_[row][column] = largest[column];
  }

  void add_row(std::size_t row, const float* a, u32* sums) const {
    const s32 aligned_bits = product_.summation.aligned_bits;
    const u64 kept_bits = ~low_bits(sim::f64_format.fraction_bits - product_.summation.result_bits);
    CUSHIM_VECTOR_LOOP
    for (std::size_t column = 0; column < width; ++column) {
      const s32 own_exponent = static_cast<s32>(sums[column] >> f32_fraction_bits & 0xff) - f32_bias;
      const s32 unit = larger(own_exponent, largest_[row][column]) - aligned_bits;
      const float scale = two_to(-unit);
      s32 counts[2] = {};
      CUSHIM_UNROLLED_LOOP
      for (std::size_t i = 0; i < group; ++i)
        counts[i / terms_per_word] += static_cast<s32>(a[i] * b_.values[i * width + column] * scale);
      double total = static_cast<s32>(std::bit_cast<float>(sums[column]) * scale);
      total += counts[0];
      if (group > terms_per_word) total += counts[1];
      const auto truncated = static_cast<float>(std::bit_cast<double>(std::bit_cast<u64>(total) & kept_bits));
      sums[column] = std::bit_cast<u32>(truncated * two_to(unit));
    }
  }

  Factors<group * width> b_;
  s32 largest_[most_rows][width];  ///< of the products' exponents
  const Product& product_;
};

template <unsigned group>
void add_groups(const Product& product, const MatrixA& a, Matrix b, Matrix sums) {
  constexpr unsigned wide = 32, narrow = 8;
  const std::size_t n = product.n;
  for (std::size_t first = 0; first < product.k; first += group) {
    std::size_t column = 0;
    for (; column + wide <= n; column += wide)
      ColumnPanel<group, wide>(product, &b[first * n + column]).add_products(a, first, &sums[column]);
    for (; column < n; column += narrow)
      ColumnPanel<group, narrow>(product, &b[first * n + column]).add_products(a, first, &sums[column]);
  }
}

bool add_if_moderate(const Product& product, Matrix a, Matrix b, Matrix sums) {
  if (product.d->bits != 32 || product.m > most_rows || product.k > most_depth) return false;
  if (!is_within(a, *product.a, largest_factor_exponent) || !is_within(b, *product.b, largest_factor_exponent) ||
      !is_within(sums, *product.d, largest_sum_exponent))
    return false;
  MatrixA left;
  for (std::size_t start = 0; start < a.size(); start += run_length)
    left.unpack<run_length>(start, &a[start], *product.a);
  switch (std::min(product.summation.group, product.k)) {
    case 4: add_groups<4>(product, left, b, sums); return true;
    case 8: add_groups<8>(product, left, b, sums); return true;
    case 16: add_groups<16>(product, left, b, sums); return true;
    case 32: add_groups<32>(product, left, b, sums); return true;
    default: return false;
  }
}

#if CUSHIM_X86_SIMD
CUSHIM_AVX2 bool add_with_avx2(const Product& product, Matrix a, Matrix b, Matrix sums) {
  return add_if_moderate(product, a, b, sums);
}
CUSHIM_AVX512 bool add_with_avx512(const Product& product, Matrix a, Matrix b, Matrix sums) {
  return add_if_moderate(product, a, b, sums);
}
#endif

}  // namespace
}  // namespace moderate

bool add_moderate_products(const Product& product, Matrix a, Matrix b, Matrix sums, [[maybe_unused]] sim::Simd simd) {
#if CUSHIM_X86_SIMD
  if (simd == sim::Simd::avx512) return moderate::add_with_avx512(product, a, b, sums);
  if (simd == sim::Simd::avx2) return moderate::add_with_avx2(product, a, b, sums);
#endif
  return moderate::add_if_moderate(product, a, b, sums);
}

}  // namespace cushim::ptx::tensor
