#include "ptx/tensor/product.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "ptx/arithmetic.hpp"
#include "ptx/tensor/fused_sum.hpp"
#include "ptx/tensor/moderate_sum.hpp"

namespace cushim::ptx::tensor {
namespace {

constexpr Element element_types[] = {
    {"f16", Element::floating, 16, sim::f16_format},
    {"bf16", Element::floating, 16, sim::bf16_format},
    {"tf32", Element::floating, 32, sim::tf32_format, 13},
    {"f32", Element::floating, 32, sim::f32_format},
    {"f64", Element::floating, 64, sim::f64_format},
    {"e4m3", Element::floating, 8, sim::e4m3_format},
    {"e5m2", Element::floating, 8, sim::e5m2_format},
    {"e3m2", Element::finite_floating, 8, {3, 2}},
    {"e2m3", Element::finite_floating, 8, {2, 3}},
    {"e2m1", Element::finite_floating, 8, {2, 1}, 2},
    {"s32", Element::signed_int, 32},
    {"s8", Element::signed_int, 8},
    {"u8", Element::unsigned_int, 8},
    {"s4", Element::signed_int, 4},
    {"u4", Element::unsigned_int, 4},
    {"b1", Element::unsigned_int, 1},
};

/// The columns that are summed side by side, in vector instructions.
constexpr std::size_t side_by_side = 8;

u32 encode_element(double value, sim::FloatFormat format, Rounding rounding = Rounding::nearest_even) {
  return static_cast<u32>(sim::encode_float(value, format, rounding));
}

void convert_elements(Matrix matrix, const Element& from, const Element& to) {
  if (&from == &to) return;
  for (u32& element : matrix) element = encode_element(sim::decode_float(element, from.format), to.format);
}

void add_aligned_products(const Product& product, Matrix a, Matrix b, Matrix sums) {
  if (!add_moderate_products(product, a, b, sums)) add_fused_products(product, a, b, sums);
}

void add_integer_products(const Product& product, Matrix a, Matrix b, Matrix sums) {
  const auto extend = [](Matrix matrix, const Element& type) {
    std::vector<std::int16_t> values(matrix.size());
    for (std::size_t i = 0; i < matrix.size(); ++i) {
      const s64 value = type.kind == Element::signed_int ? sign_extend(matrix[i], type.bits) : s64(matrix[i]);
      values[i] = static_cast<std::int16_t>(value);
    }
    return values;
  };
  const std::vector<std::int16_t> left = extend(a, *product.a), right = extend(b, *product.b);
  const std::size_t n = product.n, k = product.k;
  for (std::size_t at = 0; at < sums.size(); at += side_by_side) {
    const std::int16_t* row = &left[at / n * k];
    const std::int16_t* columns = &right[at % n];
    s32 totals[side_by_side] = {};
    for (std::size_t i = 0; i < k; ++i) {
      const std::int16_t* factors = columns + i * n;
      if (product.uses_xor) {
        for (std::size_t column = 0; column < side_by_side; ++column) totals[column] += row[i] ^ factors[column];
      } else {
        for (std::size_t column = 0; column < side_by_side; ++column) totals[column] += row[i] * factors[column];
      }
    }
    for (std::size_t column = 0; column < side_by_side; ++column) {
      const s64 sum = sign_extend(sums[at + column], 32) + totals[column];
      sums[at + column] = static_cast<u32>(product.saturates ? std::clamp<s64>(sum, INT32_MIN, INT32_MAX) : sum);
    }
  }
}

/// Which NaN comes out is the GPU's choice, and not the host's.
u64 multiply_and_add_f64(u64 a, u64 b, u64 sum) {
  constexpr u64 quiet_bit = u64{1} << 51, default_nan = 0xfff8'0000'0000'0000;
  const double result =
      fused_multiply_add(std::bit_cast<double>(a), std::bit_cast<double>(b), std::bit_cast<double>(sum));
  if (!std::isnan(result)) return std::bit_cast<u64>(result);
  for (const u64 operand : {b, sum, a}) {
    if (std::isnan(std::bit_cast<double>(operand))) return operand | quiet_bit;
  }
  return default_nan;
}

void add_f64_products(const Product& product, Matrix a, Matrix b, Matrix sums) {
  const HostRounding rounding(product.rounding);
  const std::size_t n = product.n, k = product.k;
  const auto bits = [](Matrix matrix, std::size_t at) { return u64{matrix[2 * at + 1]} << 32 | matrix[2 * at]; };
  for (std::size_t at = 0; at < product.m * n; ++at) {
    u64 sum = bits(sums, at);
    for (std::size_t i = 0; i < k; ++i)
      sum = multiply_and_add_f64(bits(a, at / n * k + i), bits(b, i * n + at % n), sum);
    sums[2 * at] = static_cast<u32>(sum);
    sums[2 * at + 1] = static_cast<u32>(sum >> 32);
  }
}

void add_products_without_tensor_cores(const Product& product, Matrix a, Matrix b, Matrix sums) {
  const Element& f32 = *find_element("f32");
  convert_elements(a, *product.a, f32);
  convert_elements(b, *product.b, f32);
  convert_elements(sums, *product.c, f32);
  const auto value = [](u32 bits) { return std::bit_cast<float>(bits); };
  const std::size_t n = product.n, k = product.k;
  for (std::size_t at = 0; at < sums.size(); ++at) {
    const auto term = [&](std::size_t i) { return value(a[at / n * k + i]) * value(b[i * n + at % n]); };
    const float c = value(sums[at]);
    const float total = product.d->bits == 16 ? (c + (term(0) + term(1))) + (term(2) + term(3))
                                              : 0 + term(0) + term(1) + term(2) + term(3) + c;
    sums[at] = encode_element(total, product.d->format);
  }
}

void add_products_through_f16(const Product& product, Matrix a, Matrix b, Matrix sums) {
  Product widened = product;
  widened.a = widened.b = find_element("f16");
  convert_elements(a, *product.a, *widened.a);
  convert_elements(b, *product.b, *widened.b);

  // The first product takes the lower half of each register, and the second the upper.
  const std::size_t n = product.n, k = product.k;
  widened.summation.group = product.k / 2;
  std::vector<u32> left(a.size()), right(b.size()), totals(sums.size());
  for (std::size_t i = 0; i < k; ++i) {
    const std::size_t place = i / 2 % 2 * (k / 2) + i / 4 * 2 + i % 2;
    for (std::size_t row = 0; row < product.m; ++row) left[row * k + place] = a[row * k + i];
    std::copy_n(&b[i * n], n, &right[place * n]);
  }
  add_aligned_products(widened, left, right, totals);
  const sim::FloatFormat format = product.d->format;
  for (std::size_t at = 0; at < sums.size(); ++at) {
    const double sum = sim::decode_float(totals[at], format) + sim::decode_float(sums[at], product.c->format);
    sums[at] = encode_element(sum, format);
  }
}

void add_products_in_tensor_cores(const Product& product, Matrix a, Matrix b, Matrix sums) {
  Product summed = product;
  summed.d = product.c->bits > product.d->bits ? product.c : product.d;
  if (product.negates) {
    for (u32& element : a) element ^= static_cast<u32>(product.a->format.sign() << product.a->ignored_low_bits);
  }
  convert_elements(sums, *product.c, *summed.d);
  add_aligned_products(summed, a, b, sums);
  convert_elements(sums, *summed.d, *product.d);
}

double value_of(u64 bits, const Element& type) {
  bits >>= type.ignored_low_bits;
  return type.kind == Element::finite_floating ? finite_value(bits, type.format) : sim::decode_float(bits, type.format);
}

double scale_factor(const BlockScales& scales, u32 bytes, std::size_t index) {
  const u32 code = bytes >> 8 * index & 0xff;
  if (scales.are_ue4m3) return sim::decode_float(code & sim::e4m3_format.nan(), sim::e4m3_format);
  return code == 0xff ? std::numeric_limits<double>::quiet_NaN() : std::ldexp(1.0, static_cast<int>(code) - 127);
}

/// For `.satfinite` on floats, which PTX has since dropped from wmma.
void make_finite(Matrix matrix, sim::FloatFormat format) {
  for (u32& element : matrix) {
    const u64 magnitude = element & ~format.sign();
    if (magnitude == format.overflow()) --element;
    if (magnitude > format.overflow()) element = 0;
  }
}

}  // namespace

const Element* find_element(std::string_view name) {
  const auto* found = std::ranges::find(element_types, name, &Element::name);
  return found == std::end(element_types) ? nullptr : found;
}

Summation summation_for(int sm, Unit unit, const Product& product) {
  const unsigned bits = product.a->bits;
  if (sm < 75) return {Summation::fused, 4, 23};
  if (is_quad_pair_shape(product) && sm >= 80) return {Summation::ordinary_fma};
  if (bits == 8 && unit == Unit::wgmma) return {Summation::fused, 32, 13, 13};
  if (bits == 8 && sm < 90) return {Summation::fused, 16, 13, 13};
  if (bits == 8 && sm < 120 && unit != Unit::tcgen05) return {Summation::through_f16};
  if (sm < 90) return {Summation::fused, 128 / bits, 24};
  // ptxas splits wmma's one tf32 shape into two instructions along k.
  if (bits == 32 && unit == Unit::wmma) return {Summation::fused, 4, 25};
  return {Summation::fused, 256 / bits, 25};
}

void multiply(const Product& product, Matrix a, Matrix b, Matrix sums) {
  if (!product.a->is_float()) return add_integer_products(product, a, b, sums);
  if (product.a->bits == 64) return add_f64_products(product, a, b, sums);
  switch (product.summation.method) {
    case Summation::fused: add_products_in_tensor_cores(product, a, b, sums); break;
    case Summation::through_f16: add_products_through_f16(product, a, b, sums); break;
    case Summation::ordinary_fma: add_products_without_tensor_cores(product, a, b, sums); break;
  }
  if (product.saturates) make_finite(sums, product.d->format);
}

// No account of its rounding is published. Each block is summed exactly, and the total is truncated once.
void multiply_scaled(const Product& product, const BlockScales& scales, Matrix a, Matrix b, Matrix sums) {
  const std::size_t n = product.n, k = product.k, block = k / scales.count;
  std::vector<double> right(b.size()), right_factors(scales.count * n), partial(n), totals(n);
  for (std::size_t at = 0; at < b.size(); ++at) right[at] = value_of(b[at], *product.b);
  for (std::size_t at = 0; at < right_factors.size(); ++at)
    right_factors[at] = scale_factor(scales, scales.b[at % n], at / n);
  for (std::size_t row = 0; row < product.m; ++row) {
    const Matrix results = sums.subspan(row * n, n);
    for (std::size_t column = 0; column < n; ++column) totals[column] = value_of(results[column], *product.c);
    for (std::size_t index = 0; index < scales.count; ++index) {
      std::ranges::fill(partial, 0);
      for (std::size_t i = index * block; i < (index + 1) * block; ++i) {
        const double left = value_of(a[row * k + i], *product.a);
        for (std::size_t column = 0; column < n; ++column) partial[column] += left * right[i * n + column];
      }
      const double factor = scale_factor(scales, scales.a[row], index) * (product.negates ? -1 : 1);
      for (std::size_t column = 0; column < n; ++column)
        totals[column] += partial[column] * factor * right_factors[index * n + column];
    }
    for (std::size_t column = 0; column < n; ++column) {
      const bool overflows = std::abs(totals[column]) >= 0x1p128;
      results[column] =
          encode_element(totals[column], sim::f32_format, overflows ? Rounding::nearest_even : Rounding::toward_zero);
    }
  }
}

}  // namespace cushim::ptx::tensor
