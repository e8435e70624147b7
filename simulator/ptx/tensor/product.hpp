// D = A * B + C, rounded as the tensor cores of each generation round it.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "common/floats.hpp"

namespace cushim::ptx::tensor {

/// The type of a matrix's elements.
struct Element {
  enum Kind : std::uint8_t { floating, finite_floating, signed_int, unsigned_int };

  std::string_view name;
  Kind kind;
  unsigned bits;  ///< of the room that it takes
  sim::FloatFormat format{};
  unsigned ignored_low_bits = 0;

  bool is_float() const { return kind == floating || kind == finite_floating; }
};

/// Null for a word that is no such type.
const Element* find_element(std::string_view name);

/// How the products along k are added up, where the operands are floats of 32 bits or fewer.
struct Summation {
  enum Method : std::uint8_t {
    fused,         ///< `group` products and the sum so far are aligned to the largest exponent, truncated and added
    through_f16,   ///< ptxas widens fp8, runs two f16 products from zero, and adds C with an ordinary addition
    ordinary_fma,  ///< ptxas uses no tensor core
  };
  Method method = fused;
  unsigned group = 16;
  int aligned_bits = 25;  ///< the fraction bits that alignment keeps
  int result_bits = 23;   ///< the fraction bits of an f32 result
};

enum class Unit : std::uint8_t { mma, wmma, wgmma };

struct Product {
  unsigned m = 0, n = 0, k = 0;  ///< n is a multiple of 8
  const Element *a = nullptr, *b = nullptr, *c = nullptr, *d = nullptr;
  Summation summation;
  sim::Rounding rounding = sim::Rounding::nearest_even;  ///< of f64
  bool saturates = false;
  bool uses_xor = false;  ///< in place of multiplying single bits
  bool negates = false;   ///< A * B
};

/// Whether it is mma's m8n8k4 of f16, in which four groups of eight threads each work out a product of their own.
inline bool is_quad_pair_shape(const Product& product) {
  return product.m == 8 && product.k == 4 && product.a->bits == 16;
}

/// What the GPU of this compute capability does for an instruction of that shape and those types.
Summation summation_for(int sm, Unit unit, const Product& product);

/// The bits of each element, row after row.
using Matrix = std::span<std::uint64_t>;

/// `sums` holds C before and D after. A and B are used as scratch space.
void multiply(const Product& product, Matrix a, Matrix b, Matrix sums);

}  // namespace cushim::ptx::tensor
