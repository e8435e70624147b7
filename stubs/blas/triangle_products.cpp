// Products with a matrix of which one triangle is stored: SYMM, SYMV, TRMM and SYRK.
#include "blas/handle.hpp"
#include "blas/triangle.hpp"

namespace cushim::sim::blas {
namespace {

/// C = alpha * A * B + beta * C, or the same with A on the right.
struct TriangleProduct {
  enum class Form { symmetric, triangular, transposed };

  void declare(Accesses& accesses, double alpha, double beta) const {
    if (alpha != 0) a.declare_read(accesses);
    if (alpha != 0 && form == Form::symmetric) accesses.reads(b);
    if (alpha != 0 && form != Form::symmetric) accesses.reads_in_place(b);
    accesses.blends_into(c, beta);
  }

  Values product() const {
    Values square = a.read(form == Form::transposed);
    if (form == Form::symmetric) {
      const Values mirrored = a.read(true);
      const auto order = static_cast<std::size_t>(rows_of(a.whole));
      for (std::size_t i = 0; i < square.size(); ++i) square[i] += i / order == i % order ? 0 : mirrored[i];
    }
    const Compute compute{c.element};
    if (is_on_left) return multiply(a.whole, std::move(square), b, b.read(), compute);
    return multiply(b, b.read(), a.whole, std::move(square), compute);
  }

  void run(double alpha, double beta) const {
    Values values = alpha == 0 ? Values(volume(c.shape())) : product();
    blend(values, alpha, beta, c);
    c.write(values);
  }

  std::string describe() const {
    return cat("m=", rows_of(c), " n=", columns_of(c), is_on_left ? " left" : " right",
               form == Form::transposed ? " transposed" : "", a.describe(), describe_matrix(b), describe_matrix(c));
  }

  Triangle a;
  Form form;
  bool is_on_left;
  Array b;
  Array c;
};

/// C = alpha * A * A^T + beta * C.
struct RankUpdate {
  void declare(Accesses& accesses, double alpha, double beta) const {
    if (alpha != 0) accesses.reads(a);
    c.for_each_column([&](const Array& part, std::size_t, std::size_t) { accesses.blends_into(part, beta); });
  }

  void run(double alpha, double beta) const {
    const Array other = transposed(a);
    const auto order = static_cast<std::size_t>(rows_of(a));
    const Values square =
        alpha == 0 ? Values(order * order) : multiply(a, a.read(), other, other.read(), Compute{a.element});
    c.for_each_column([&](const Array& part, std::size_t row, std::size_t column) {
      const double* const first = &square[column * order + row];  // it is symmetric, so a row serves as a column
      Values values(first, first + part.axes[0].count);
      blend(values, alpha, beta, part);
      part.write(values);
    });
  }

  std::string describe() const { return cat("n=", rows_of(a), " k=", columns_of(a), describe_matrix(a), c.describe()); }

  Array a;
  Triangle c;
};

/// A triangular product has no beta.
cublasStatus_t submit_product(cublasHandle_t native, const TriangleProduct& product, const void* alpha,
                              const void* beta) {
  const Handle handle = working_handle(native);
  const Element& element = product.c.element;
  if (volume(product.c.shape()) == 0) return success;
  const bool has_beta = product.form == TriangleProduct::Form::symmetric;
  const Parameter first = handle.parameter("alpha", alpha, element);
  return submit_scaled(handle, product, first,
                       has_beta ? handle.parameter("beta", beta, element) : Parameter("beta", 0));
}

TriangleProduct product_of(cublasSideMode_t side, cublasFillMode_t fill, cublasDiagType_t diagonal,
                           TriangleProduct::Form form, std::int64_t m, std::int64_t n, const Operand& a,
                           const Operand& b, const Operand& c) {
  expect_size("m", m);
  expect_size("n", n);
  const std::int64_t order = is_left(side) ? m : n;
  return {Triangle(matrix("A", a, false, order, order), fill, diagonal), form, is_left(side),
          matrix("B", b, false, m, n), matrix("C", c, false, m, n)};
}

cublasStatus_t symm(cublasHandle_t native, cublasSideMode_t side, cublasFillMode_t fill, std::int64_t m, std::int64_t n,
                    const void* alpha, const Operand& a, const Operand& b, const void* beta, const Operand& c) {
  return submit_product(native,
                        product_of(side, fill, CUBLAS_DIAG_NON_UNIT, TriangleProduct::Form::symmetric, m, n, a, b, c),
                        alpha, beta);
}

cublasStatus_t trmm(cublasHandle_t native, cublasSideMode_t side, cublasFillMode_t fill, cublasOperation_t op,
                    cublasDiagType_t diagonal, std::int64_t m, std::int64_t n, const void* alpha, const Operand& a,
                    const Operand& b, const Operand& c) {
  const auto form = is_transposed("trans", op) ? TriangleProduct::Form::transposed : TriangleProduct::Form::triangular;
  return submit_product(native, product_of(side, fill, diagonal, form, m, n, a, b, c), alpha, nullptr);
}

cublasStatus_t symv(cublasHandle_t native, cublasFillMode_t fill, std::int64_t n, const void* alpha, const Operand& a,
                    const Operand& x, const void* beta, const Operand& y) {
  expect_size("n", n);
  const TriangleProduct product{Triangle(matrix("A", a, false, n, n), fill), TriangleProduct::Form::symmetric, true,
                                column_of("x", x, n), column_of("y", y, n)};
  return submit_product(native, product, alpha, beta);
}

cublasStatus_t syrk(cublasHandle_t native, cublasFillMode_t fill, cublasOperation_t op, std::int64_t n, std::int64_t k,
                    const void* alpha, const Operand& a, const void* beta, const Operand& c) {
  const Handle handle = working_handle(native);
  expect_size("n", n);
  expect_size("k", k);
  const RankUpdate update{matrix("A", a, is_transposed("trans", op), n, k),
                          Triangle(matrix("C", c, false, n, n), fill)};
  if (n == 0) return success;
  const Parameter first = handle.parameter("alpha", alpha, update.a.element);
  return submit_scaled(handle, update, first, handle.parameter("beta", beta, update.a.element));
}

}  // namespace

cublasStatus_t cublasSsymm_v2_64(cublasHandle_t h, cublasSideMode_t side, cublasFillMode_t fill, int64_t m, int64_t n,
                                 const float* alpha, const float* a, int64_t lda, const float* b, int64_t ldb,
                                 const float* beta, float* c, int64_t ldc) {
  return symm(h, side, fill, m, n, alpha, {a, CUDA_R_32F, lda}, {b, CUDA_R_32F, ldb}, beta, {c, CUDA_R_32F, ldc});
}

cublasStatus_t cublasDsymm_v2_64(cublasHandle_t h, cublasSideMode_t side, cublasFillMode_t fill, int64_t m, int64_t n,
                                 const double* alpha, const double* a, int64_t lda, const double* b, int64_t ldb,
                                 const double* beta, double* c, int64_t ldc) {
  return symm(h, side, fill, m, n, alpha, {a, CUDA_R_64F, lda}, {b, CUDA_R_64F, ldb}, beta, {c, CUDA_R_64F, ldc});
}

cublasStatus_t cublasStrmm_v2_64(cublasHandle_t h, cublasSideMode_t side, cublasFillMode_t fill, cublasOperation_t op,
                                 cublasDiagType_t diagonal, int64_t m, int64_t n, const float* alpha, const float* a,
                                 int64_t lda, const float* b, int64_t ldb, float* c, int64_t ldc) {
  return trmm(h, side, fill, op, diagonal, m, n, alpha, {a, CUDA_R_32F, lda}, {b, CUDA_R_32F, ldb},
              {c, CUDA_R_32F, ldc});
}

cublasStatus_t cublasDtrmm_v2_64(cublasHandle_t h, cublasSideMode_t side, cublasFillMode_t fill, cublasOperation_t op,
                                 cublasDiagType_t diagonal, int64_t m, int64_t n, const double* alpha, const double* a,
                                 int64_t lda, const double* b, int64_t ldb, double* c, int64_t ldc) {
  return trmm(h, side, fill, op, diagonal, m, n, alpha, {a, CUDA_R_64F, lda}, {b, CUDA_R_64F, ldb},
              {c, CUDA_R_64F, ldc});
}

cublasStatus_t cublasSsymv_v2_64(cublasHandle_t h, cublasFillMode_t fill, int64_t n, const float* alpha, const float* a,
                                 int64_t lda, const float* x, int64_t incx, const float* beta, float* y, int64_t incy) {
  return symv(h, fill, n, alpha, {a, CUDA_R_32F, lda}, {x, CUDA_R_32F, incx}, beta, {y, CUDA_R_32F, incy});
}

cublasStatus_t cublasDsymv_v2_64(cublasHandle_t h, cublasFillMode_t fill, int64_t n, const double* alpha,
                                 const double* a, int64_t lda, const double* x, int64_t incx, const double* beta,
                                 double* y, int64_t incy) {
  return symv(h, fill, n, alpha, {a, CUDA_R_64F, lda}, {x, CUDA_R_64F, incx}, beta, {y, CUDA_R_64F, incy});
}

cublasStatus_t cublasSsyrk_v2_64(cublasHandle_t h, cublasFillMode_t fill, cublasOperation_t op, int64_t n, int64_t k,
                                 const float* alpha, const float* a, int64_t lda, const float* beta, float* c,
                                 int64_t ldc) {
  return syrk(h, fill, op, n, k, alpha, {a, CUDA_R_32F, lda}, beta, {c, CUDA_R_32F, ldc});
}

cublasStatus_t cublasDsyrk_v2_64(cublasHandle_t h, cublasFillMode_t fill, cublasOperation_t op, int64_t n, int64_t k,
                                 const double* alpha, const double* a, int64_t lda, const double* beta, double* c,
                                 int64_t ldc) {
  return syrk(h, fill, op, n, k, alpha, {a, CUDA_R_64F, lda}, beta, {c, CUDA_R_64F, ldc});
}

}  // namespace cushim::sim::blas
