// The tensor cores' sum of products, which aligns and truncates its terms (arXiv 2511.10909 and 2512.07004).
#pragma once

#include "ptx/tensor/product.hpp"
#include "ptx/types.hpp"

namespace cushim::ptx::tensor {

inline constexpr s32 f32_bias = sim::f32_format.bias(), f32_fraction_bits = sim::f32_format.fraction_bits;
/// A zero takes no part in alignment.
inline constexpr s32 exponent_of_zero = -1000;
/// An aligned product is below 2^27, so this many add up within 32 bits.
inline constexpr unsigned terms_per_word = 16;

/// Unlike std::max it returns no reference, which would stand in the way of vector instructions.
template <class T>
constexpr T larger(T a, T b) {
  return a > b ? a : b;
}

inline float two_to(s32 exponent) { return std::bit_cast<float>((exponent + f32_bias) << f32_fraction_bits); }

/// `sums` holds elements of type `product.d`, before and after.
void add_fused_products(const Product& product, Matrix a, Matrix b, Matrix sums);

}  // namespace cushim::ptx::tensor
