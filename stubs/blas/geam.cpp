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

void check_in_place(const char* what, const Operand& input, cublasOperation_t op, const Operand& c) {
  expect(input.pointer != c.pointer || (op == CUBLAS_OP_N && input.leading == c.leading), "C is ", what, ", so ", what,
         " must not be transposed, and must have C's leading dimension");
}

cublasStatus_t geam(cublasHandle_t native, cublasOperation_t op_a, cublasOperation_t op_b, std::int64_t m,
                    std::int64_t n, const void* alpha_at, const Operand& a, const void* beta_at, const Operand& b,
                    const Operand& c) {
  const Handle handle = working_handle(native);
  expect_size("m", m);
  expect_size("n", n);
  const Geam sum{matrix("A", a, is_transposed("transa", op_a), m, n),
                 matrix("B", b, is_transposed("transb", op_b), m, n), matrix("C", c, false, m, n)};
  if (m == 0 || n == 0) return success;
  check_in_place("A", a, op_a, c);
  check_in_place("B", b, op_b, c);
  const Parameter alpha = handle.parameter("alpha", alpha_at, sum.c.element);
  return submit_scaled(handle, sum, alpha, handle.parameter("beta", beta_at, sum.c.element));
}

cublasStatus_t dgmm(cublasHandle_t native, cublasSideMode_t side, std::int64_t m, std::int64_t n, const Operand& input,
                    const void* x_at, std::int64_t incx, const Operand& output) {
  const Handle handle = working_handle(native);
  expect_size("m", m);
  expect_size("n", n);
  const bool scales_rows = is_left(side);
  const Array a = matrix("A", input, false, m, n);
  const Array c = matrix("C", output, false, m, n);
  const Array x{"x", x_at, a.element, {{1, 0}, {m, scales_rows ? incx : 0}, {n, scales_rows ? 0 : incx}}};
  Call call = handle.call();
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

}  // namespace

cublasStatus_t cublasSgeam_64(cublasHandle_t h, cublasOperation_t ta, cublasOperation_t tb, int64_t m, int64_t n,
                              const float* alpha, const float* a, int64_t lda, const float* beta, const float* b,
                              int64_t ldb, float* c, int64_t ldc) {
  return geam(h, ta, tb, m, n, alpha, {a, CUDA_R_32F, lda}, beta, {b, CUDA_R_32F, ldb}, {c, CUDA_R_32F, ldc});
}

cublasStatus_t cublasDgeam_64(cublasHandle_t h, cublasOperation_t ta, cublasOperation_t tb, int64_t m, int64_t n,
                              const double* alpha, const double* a, int64_t lda, const double* beta, const double* b,
                              int64_t ldb, double* c, int64_t ldc) {
  return geam(h, ta, tb, m, n, alpha, {a, CUDA_R_64F, lda}, beta, {b, CUDA_R_64F, ldb}, {c, CUDA_R_64F, ldc});
}

cublasStatus_t cublasSdgmm_64(cublasHandle_t h, cublasSideMode_t side, int64_t m, int64_t n, const float* a,
                              int64_t lda, const float* x, int64_t incx, float* c, int64_t ldc) {
  return dgmm(h, side, m, n, {a, CUDA_R_32F, lda}, x, incx, {c, CUDA_R_32F, ldc});
}

cublasStatus_t cublasDdgmm_64(cublasHandle_t h, cublasSideMode_t side, int64_t m, int64_t n, const double* a,
                              int64_t lda, const double* x, int64_t incx, double* c, int64_t ldc) {
  return dgmm(h, side, m, n, {a, CUDA_R_64F, lda}, x, incx, {c, CUDA_R_64F, ldc});
}

}  // namespace cushim::sim::blas
