// What cuBLAS and cuBLASLt share.
#pragma once

#include <cublas_api.h>

#include "common/exports.hpp"
#include "common/library.hpp"

namespace cushim::sim {

inline constexpr cublasStatus_t blas_invalid = CUBLAS_STATUS_INVALID_VALUE,
                                blas_failed = CUBLAS_STATUS_EXECUTION_FAILED;

inline Element element_of(int type) {
  if (type == CUDA_R_16F) return f16;
  if (type == CUDA_R_16BF) return bf16;
  if (type == CUDA_R_32F) return f32;
  if (type == CUDA_R_64F) return f64;
  reject(CUBLAS_STATUS_NOT_SUPPORTED, text("data type ", type, " is not simulated; f16, bf16, f32 and f64 are"));
}

/// The type of alpha and beta. It fails for a mix of types that the real library does not take.
inline Element scale_element(int compute, Element a, Element b, Element c) {
  const bool half = compute == CUBLAS_COMPUTE_16F || compute == CUBLAS_COMPUTE_16F_PEDANTIC;
  const bool twice = compute == CUBLAS_COMPUTE_64F || compute == CUBLAS_COMPUTE_64F_PEDANTIC;
  const Element scale = half ? f16 : twice ? f64 : f32;
  const bool integer = compute == CUBLAS_COMPUTE_32I || compute == CUBLAS_COMPUTE_32I_PEDANTIC;
  const bool fits = half || twice ? a == scale && c == scale : a != f64 && (c == a || c == f32);
  require(a == b && fits && !integer, CUBLAS_STATUS_NOT_SUPPORTED,
          "the data types and the compute type do not go together");
  return scale;
}

/// op(X) as batch, row and column, for a column-major X.
inline Array matrix(const char* what, const void* pointer, Element element, bool transposed, std::int64_t rows,
                    std::int64_t columns, std::int64_t leading, std::int64_t batches = 1,
                    std::int64_t batch_stride = 0) {
  require(rows >= 0 && columns >= 0 && batches >= 0 && batch_stride >= 0, blas_invalid, "a size is negative");
  require(leading >= std::max<std::int64_t>(transposed ? columns : rows, 1), blas_invalid,
          text("the leading dimension of ", what, " is too small"));
  return {what,
          pointer,
          element,
          {{batches, batch_stride}, {rows, transposed ? leading : 1}, {columns, transposed ? 1 : leading}}};
}

/// alpha * A * B + beta * C, in C's order.
inline std::vector<double> multiply(const Array& a, const Array& b, const Array& c, double alpha, double beta) {
  const auto count = [](const Array& array, std::size_t axis) {
    return static_cast<std::size_t>(array.axes[axis].count);
  };
  const std::size_t m = count(c, 1), n = count(c, 2), k = count(a, 2);
  const std::vector<double> left = a.read(), right = b.read();
  std::vector<double> product(count(c, 0) * m * n);
  for (std::size_t row = 0; row < count(c, 0) * m; ++row) {
    for (std::size_t inner = 0; inner < k; ++inner) {
      const double factor = left[row * k + inner], *terms = right.data() + (row / m * k + inner) * n;
      double* sums = product.data() + row * n;
      for (std::size_t column = 0; column < n; ++column) sums[column] += factor * terms[column];
    }
  }
  blend(product, alpha, beta, c);
  return product;
}

inline std::string describe_product(const Array& a, const Array& b, const Array& c) {
  const auto operand = [](const Array& x) {
    return text(" ", x.what, "=", x.name(), ":", x.element.name, "[", x.axes[1].stride, ",", x.axes[2].stride, "]");
  };
  return text("m=", c.axes[1].count, " n=", c.axes[2].count, " k=", a.axes[2].count, " batch=", c.axes[0].count,
              operand(a), operand(b), operand(c));
}

inline const char* blas_status_name(cublasStatus_t status) {
  return status_name(status) ? status_name(status) : "<unknown>";
}

inline cublasStatus_t blas_property(libraryPropertyType type, int* value) {
  constexpr int parts[] = {CUBLAS_VER_MAJOR, CUBLAS_VER_MINOR, CUBLAS_VER_PATCH};
  require(value && type <= PATCH_LEVEL, blas_invalid, "there is no such property");
  *value = parts[type];
  return CUBLAS_STATUS_SUCCESS;
}

}  // namespace cushim::sim
