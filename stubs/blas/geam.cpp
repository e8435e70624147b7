// Element-wise work on matrices: GEAM's sums and transposes, and DGMM's scaling of rows or columns.
#include "blas/handle.hpp"
#include "blas/matrices.hpp"

namespace cushim::sim::blas {
namespace {

/// C = alpha * A + beta * B. A matrix whose factor is 0 is not read.
struct Geam {
  Array a;
  Array b;
  Array c;

  void declare(Accesses& accesses, double alpha, double beta) const {
    if (alpha != 0) accesses.reads_in_place(a);
    if (beta != 0) accesses.reads_in_place(b);
    accesses.writes(c);
  }

  void run(double alpha, double beta) const {
    Values values = alpha == 0 ? Values(volume(c.shape())) : a.read();
    blend(values, alpha, beta, b);
    c.write(values);
  }

  std::string describe() const {
    return cat("m=", rows_of(c), " n=", columns_of(c), describe_matrix(a), describe_matrix(b), describe_matrix(c));
  }
};

/// op(X), for an X that may be C itself.
Array term_of(const char* what, const Operand& input, bool is_flipped, const Array& c) {
  const Array term = matrix(what, input, is_flipped, rows_of(c), columns_of(c));
  const bool is_c = input.pointer == c.pointer && volume(c.shape()) > 0;
  expect(!is_c || (!is_flipped && term.axes == c.axes), "C is ", what, ", so ", what,
         " must not be transposed, and must have C's leading dimension");
  return term;
}

}  // namespace

cublasStatus_t cublasXgeam(cublasHandle_t h, Op ta, Op tb, int64_t m, int64_t n, const void* alpha_at, Typed a,
                           int64_t lda, const void* beta_at, Typed b, int64_t ldb, Typed output, int64_t ldc) {
  const Handle handle = working_handle(h);
  expect_size("m", m);
  expect_size("n", n);
  const Array c = matrix("C", {output, ldc}, false, m, n);
  const Geam sum{term_of("A", {a, lda}, is_transposed("transa", ta), c),
                 term_of("B", {b, ldb}, is_transposed("transb", tb), c), c};
  if (m == 0 || n == 0) return success;
  const Parameter alpha = handle.parameter("alpha", alpha_at, c.element);
  return submit_scaled(handle, sum, alpha, handle.parameter("beta", beta_at, c.element));
}

cublasStatus_t cublasXdgmm(cublasHandle_t h, cublasSideMode_t side, int64_t m, int64_t n, Typed input, int64_t lda,
                           const void* x_at, int64_t incx, Typed output, int64_t ldc) {
  Call call = working_handle(h).call();
  expect_size("m", m);
  expect_size("n", n);
  const bool scales_rows = is_left(side);
  const Array a = matrix("A", {input, lda}, false, m, n);
  const Array c = matrix("C", {output, ldc}, false, m, n);
  const Array x{"x", x_at, a.element, {{1, 0}, {m, scales_rows ? incx : 0}, {n, scales_rows ? 0 : incx}}};
  call.reads_in_place(a);
  call.reads(x);
  call.writes(c);
  call.submit(cat("m=", m, " n=", n, describe_matrix(a), describe_matrix(x), describe_matrix(c)), [=] {
    Values values = a.read();
    const Values factors = x.read();
    for (std::size_t i = 0; i < values.size(); ++i) values[i] *= factors[i];
    c.write(values);
  });
  return success;
}

}  // namespace cushim::sim::blas
