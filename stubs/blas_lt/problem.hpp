// A matmul whose descriptors agree: D = epilogue(alpha * A * B + beta * C).
#pragma once

#include <array>

#include "blas_lt/descriptors.hpp"

namespace cushim::sim::blas_lt {

/// What tensor-core kernels load and store at a time.
inline constexpr std::uint32_t vector_bytes = 16;

struct Epilogue {
  enum class Activation { none, relu, gelu };
  /// What the bias vector is: a term of D, or a gradient, which is written.
  enum class Bias { none, added, sum_of_d, sum_of_a, sum_of_b };
  /// The auxiliary matrix holds GELU's input or ReLU's bit mask. Reading it applies the activation's derivative.
  enum class Aux { none, written, read };

  int code = CUBLASLT_EPILOGUE_DEFAULT;
  Activation activation = Activation::none;
  Bias bias = Bias::none;
  Aux aux = Aux::none;
};

/// The factors of an fp8 matrix, one for each block of it.
struct BlockScales {
  Array factors;              ///< its axes are along A's rows or B's columns, and along k
  std::int64_t outer_extent;  ///< of a block
  std::int64_t k_extent;
};

/// A query gives only the layouts.
struct Operands {
  struct Matrix {
    cublasLtMatrixLayout_t layout;
    const void* pointer = nullptr;
  };
  Matrix a, b, c, d;
};

struct Problem {
  Problem(const Attributes& operation, const Operands& operands, int sm, Purpose purpose);

  /// Whether each row or column of `matrix`, and each batch, starts a multiple of `bytes` after the first.
  static bool keeps_alignment(const Array& matrix, std::int64_t bytes);

  std::array<const Array*, 4> matrices() const { return {&a, &b, &c, &d}; }
  /// Whether all four matrices keep the alignment of a vector.
  bool has_aligned_layouts() const;
  /// The bias or the auxiliary matrix, if the library lets it pass and its kernel then faults on it.
  const Array* misaligned_in_epilogue(int sm) const;

  Array a, b, c, d;
  bool is_listed = false;  ///< the four pointers are those of lists of pointers
  Compute compute{f32};
  Element scale = f32;  ///< of alpha and beta
  int pointer_mode = CUBLASLT_POINTER_MODE_HOST;
  Epilogue epilogue;
  std::optional<Array> bias;  ///< its axes are batch and element
  std::optional<Array> aux;   ///< a matrix like D; a mask's axes are batch, column and byte

  std::optional<BlockScales> a_scales, b_scales;
  std::optional<Array> c_scale, d_scale, aux_scale;
  std::optional<Array> d_amax, aux_amax;  ///< the largest magnitude before scaling
};

}  // namespace cushim::sim::blas_lt
