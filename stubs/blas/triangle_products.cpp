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

}  // namespace

cublasStatus_t cublasXsymm(cublasHandle_t h, cublasSideMode_t side, cublasFillMode_t fill, int64_t m, int64_t n,
                           const void* alpha, Typed a, int64_t lda, Typed b, int64_t ldb, const void* beta, Typed c,
                           int64_t ldc) {
  const auto form = TriangleProduct::Form::symmetric;
  return submit_product(h, product_of(side, fill, CUBLAS_DIAG_NON_UNIT, form, m, n, {a, lda}, {b, ldb}, {c, ldc}),
                        alpha, beta);
}

cublasStatus_t cublasXtrmm(cublasHandle_t h, cublasSideMode_t side, cublasFillMode_t fill, Op op,
                           cublasDiagType_t diagonal, int64_t m, int64_t n, const void* alpha, Typed a, int64_t lda,
                           Typed b, int64_t ldb, Typed c, int64_t ldc) {
  const auto form = is_transposed("trans", op) ? TriangleProduct::Form::transposed : TriangleProduct::Form::triangular;
  return submit_product(h, product_of(side, fill, diagonal, form, m, n, {a, lda}, {b, ldb}, {c, ldc}), alpha, nullptr);
}

cublasStatus_t cublasXsymv(cublasHandle_t h, cublasFillMode_t fill, int64_t n, const void* alpha, Typed a, int64_t lda,
                           Typed x, int64_t incx, const void* beta, Typed y, int64_t incy) {
  expect_size("n", n);
  const TriangleProduct product{Triangle(matrix("A", {a, lda}, false, n, n), fill), TriangleProduct::Form::symmetric,
                                true, column_of("x", {x, incx}, n), column_of("y", {y, incy}, n)};
  return submit_product(h, product, alpha, beta);
}

cublasStatus_t cublasXsyrk(cublasHandle_t h, cublasFillMode_t fill, Op op, int64_t n, int64_t k, const void* alpha,
                           Typed a, int64_t lda, const void* beta, Typed c, int64_t ldc) {
  const Handle handle = working_handle(h);
  expect_size("n", n);
  expect_size("k", k);
  const RankUpdate update{matrix("A", {a, lda}, is_transposed("trans", op), n, k),
                          Triangle(matrix("C", {c, ldc}, false, n, n), fill)};
  if (n == 0) return success;
  const Parameter first = handle.parameter("alpha", alpha, a.element);
  return submit_scaled(handle, update, first, handle.parameter("beta", beta, a.element));
}

}  // namespace cushim::sim::blas
