// Matrix products: GEMM in all its forms, GEMV and GER.
#include "blas/handle.hpp"
#include "blas/matrices.hpp"

namespace cushim::sim::blas {
namespace {

/// C = alpha * A * B + beta * C.
struct Gemm {
  Array a;
  Array b;
  Array c;
  Compute compute;

  void declare(Accesses& accesses, double alpha, double beta) const {
    if (alpha != 0) {
      accesses.reads(a);
      accesses.reads(b);
    }
    accesses.blends_into(c, beta);
  }

  void run(double alpha, double beta) const {
    Values values = alpha == 0 ? Values(volume(c.shape())) : multiply(a, a.read(), b, b.read(), compute);
    if (compute.sum == s32) {
      const Values prior = c.read();
      for (std::size_t i = 0; i < values.size(); ++i) values[i] = wrapping_blend(alpha, values[i], beta, prior[i]);
    } else {
      blend(values, alpha, beta, c);
    }
    c.write(values);
  }

  std::string describe() const { return describe_product(a, b, c); }
};

enum class Batching { strided, by_pointers };

cublasStatus_t submit_gemm(const Handle& handle, const Gemm& gemm, const Parameter& alpha, const Parameter& beta,
                           Batching batching = Batching::strided) {
  if (batching == Batching::strided) return submit_scaled(handle, gemm, alpha, beta);
  Call call = handle.call();
  call.reads(alpha);
  call.reads(beta);
  for (const Array* batch : {&gemm.a, &gemm.b, &gemm.c}) call.reads(list_of_pointers(*batch));
  call.submit(cat(gemm.describe(), " ", alpha.describe(), " ", beta.describe()), [=] {
    const std::vector<Array> a = listed_matrices(gemm.a);
    const std::vector<Array> b = listed_matrices(gemm.b);
    const std::vector<Array> c = listed_matrices(gemm.c);
    for (std::size_t i = 0; i < c.size(); ++i)
      declare_and_run(Gemm{a[i], b[i], c[i], gemm.compute}, alpha.value(), beta.value());
  });
  return success;
}

/// Before cuBLAS 11 the compute type was a data type, and that spelling still works.
int modern_compute_type(int type) {
  switch (type) {
    case CUDA_R_16F: return CUBLAS_COMPUTE_16F;
    case CUDA_R_32F: return CUBLAS_COMPUTE_32F;
    case CUDA_R_64F: return CUBLAS_COMPUTE_64F;
    case CUDA_R_32I: return CUBLAS_COMPUTE_32I;
    default: return type;
  }
}

Compute compute_for(const Handle& handle, int given_type) {
  int type = modern_compute_type(given_type);
  const int mode = handle.math_mode & CUBLAS_TF32_TENSOR_OP_MATH;  // the higher bits are flags that keep the precision
  if (type == CUBLAS_COMPUTE_32F && mode == CUBLAS_TF32_TENSOR_OP_MATH) type = CUBLAS_COMPUTE_32F_FAST_TF32;
  if (type == CUBLAS_COMPUTE_32F && mode == CUBLAS_TENSOR_OP_MATH) type = CUBLAS_COMPUTE_32F_FAST_16F;
  const std::optional<Compute> compute = compute_of(type, handle.session.sm);
  if (!compute) fail_and_explain(not_supported, cat("there is no compute type ", given_type));
  return *compute;
}

/// The types that a GEMM's name or last arguments give.
struct Method {
  int compute_type;
  int algorithm = CUBLAS_GEMM_DEFAULT;
};

Method method_for(const Typed& c) {
  if (c.element == f16) return {CUBLAS_COMPUTE_16F};
  return {c.element == f32 ? CUBLAS_COMPUTE_32F : CUBLAS_COMPUTE_64F};
}

struct Batch {
  std::int64_t count = 1;
  Batching batching = Batching::strided;
};

void check_algorithm(int algorithm) {
  constexpr int autotune = 999;  // newer than CUDA 12.0
  const bool exists = (algorithm >= CUBLAS_GEMM_DEFAULT && algorithm <= CUBLAS_GEMM_ALGO23) ||
                      (algorithm >= CUBLAS_GEMM_DEFAULT_TENSOR_OP && algorithm <= CUBLAS_GEMM_ALGO15_TENSOR_OP) ||
                      algorithm == autotune;
  expect(exists, "there is no algorithm ", algorithm);
}

void check_int8_alignment(const char* what, const Operand& operand) {
  if (operand.leading % 4 != 0 || reinterpret_cast<std::uintptr_t>(operand.pointer) % 4 != 0)
    fail_and_explain(not_supported,
                     cat("with int8, the address and leading dimension of ", what, " must be multiples of 4"));
}

cublasStatus_t gemm(cublasHandle_t native, Op op_a, Op op_b, std::int64_t m, std::int64_t n, std::int64_t k,
                    const void* alpha, const Operand& a, const Operand& b, const void* beta, const Operand& c,
                    Method method, Batch batch = {}) {
  const Handle handle = working_handle(native);
  expect_size("m", m);
  expect_size("n", n);
  expect_size("k", k);
  expect_size("batchCount", batch.count);
  const Gemm product{matrix("A", a, is_transposed("transa", op_a), m, k, batch.count),
                     matrix("B", b, is_transposed("transb", op_b), k, n, batch.count),
                     matrix("C", c, false, m, n, batch.count), compute_for(handle, method.compute_type)};
  check_algorithm(method.algorithm);
  for (const Array* operand : {&product.a, &product.b, &product.c})
    expect(!operand->element.is_fp8(), "the type of ", operand->what, " is fp8, which only cuBLASLt takes");
  if (!can_multiply(product.compute, product.a.element, product.b.element, product.c.element)) {
    fail_and_explain(not_supported,
                     cat("compute type ", method.compute_type, " does not take A of ", product.a.element.name,
                         ", B of ", product.b.element.name, " and C of ", product.c.element.name));
  }
  if (m == 0 || n == 0 || batch.count == 0) return success;
  if (product.compute.sum == s32) {
    check_int8_alignment("A", a);
    check_int8_alignment("B", b);
  }
  return submit_gemm(handle, product, handle.parameter("alpha", alpha, product.compute.sum),
                     handle.parameter("beta", beta, product.compute.sum), batch.batching);
}

cublasStatus_t gemv(cublasHandle_t native, Op op, std::int64_t m, std::int64_t n, const void* alpha, const Operand& a,
                    const Operand& x, const void* beta, const Operand& y, Batch batch = {}) {
  const Handle handle = working_handle(native);
  expect_size("m", m);
  expect_size("n", n);
  expect_size("batchCount", batch.count);
  const Array stored = matrix("A", a, false, m, n, batch.count);
  const Array used = is_transposed("trans", op) ? transposed(stored) : stored;
  const Gemm product{used, column_of("x", x, columns_of(used), batch.count, /*may_repeat=*/true),
                     column_of("y", y, rows_of(used), batch.count), Compute{used.element}};
  if (m == 0 || n == 0 || batch.count == 0) return success;
  return submit_gemm(handle, product, handle.parameter("alpha", alpha, used.element),
                     handle.parameter("beta", beta, used.element), batch.batching);
}

}  // namespace

cublasStatus_t cublasXgemm(cublasHandle_t h, Op ta, Op tb, int64_t m, int64_t n, int64_t k, const void* alpha, Typed a,
                           int64_t lda, Typed b, int64_t ldb, const void* beta, Typed c, int64_t ldc) {
  return gemm(h, ta, tb, m, n, k, alpha, {a, lda}, {b, ldb}, beta, {c, ldc}, method_for(c));
}

cublasStatus_t cublasXgemmBatched(cublasHandle_t h, Op ta, Op tb, int64_t m, int64_t n, int64_t k, const void* alpha,
                                  Typed a, int64_t lda, Typed b, int64_t ldb, const void* beta, Typed c, int64_t ldc,
                                  int64_t count) {
  return gemm(h, ta, tb, m, n, k, alpha, {a, lda}, {b, ldb}, beta, {c, ldc}, method_for(c),
              {count, Batching::by_pointers});
}

cublasStatus_t cublasXgemmStridedBatched(cublasHandle_t h, Op ta, Op tb, int64_t m, int64_t n, int64_t k,
                                         const void* alpha, Typed a, int64_t lda, int64_t sa, Typed b, int64_t ldb,
                                         int64_t sb, const void* beta, Typed c, int64_t ldc, int64_t sc,
                                         int64_t count) {
  return gemm(h, ta, tb, m, n, k, alpha, {a, lda, sa}, {b, ldb, sb}, beta, {c, ldc, sc}, method_for(c), {count});
}

cublasStatus_t cublasSgemmEx_64(cublasHandle_t h, Op ta, Op tb, int64_t m, int64_t n, int64_t k, const float* alpha,
                                const void* a, Type at, int64_t lda, const void* b, Type bt, int64_t ldb,
                                const float* beta, void* c, Type ct, int64_t ldc) {
  return gemm(h, ta, tb, m, n, k, alpha, {{a, at}, lda}, {{b, bt}, ldb}, beta, {{c, ct}, ldc}, {CUBLAS_COMPUTE_32F});
}

cublasStatus_t cublasGemmEx_64(cublasHandle_t h, Op ta, Op tb, int64_t m, int64_t n, int64_t k, const void* alpha,
                               const void* a, Type at, int64_t lda, const void* b, Type bt, int64_t ldb,
                               const void* beta, void* c, Type ct, int64_t ldc, cublasComputeType_t compute,
                               cublasGemmAlgo_t algorithm) {
  return gemm(h, ta, tb, m, n, k, alpha, {{a, at}, lda}, {{b, bt}, ldb}, beta, {{c, ct}, ldc}, {compute, algorithm});
}

cublasStatus_t cublasGemmBatchedEx_64(cublasHandle_t h, Op ta, Op tb, int64_t m, int64_t n, int64_t k,
                                      const void* alpha, const void* const a[], Type at, int64_t lda,
                                      const void* const b[], Type bt, int64_t ldb, const void* beta, void* const c[],
                                      Type ct, int64_t ldc, int64_t count, cublasComputeType_t compute,
                                      cublasGemmAlgo_t algorithm) {
  return gemm(h, ta, tb, m, n, k, alpha, {{a, at}, lda}, {{b, bt}, ldb}, beta, {{c, ct}, ldc}, {compute, algorithm},
              {count, Batching::by_pointers});
}

cublasStatus_t cublasGemmStridedBatchedEx_64(cublasHandle_t h, Op ta, Op tb, int64_t m, int64_t n, int64_t k,
                                             const void* alpha, const void* a, Type at, int64_t lda, int64_t sa,
                                             const void* b, Type bt, int64_t ldb, int64_t sb, const void* beta, void* c,
                                             Type ct, int64_t ldc, int64_t sc, int64_t count,
                                             cublasComputeType_t compute, cublasGemmAlgo_t algorithm) {
  return gemm(h, ta, tb, m, n, k, alpha, {{a, at}, lda, sa}, {{b, bt}, ldb, sb}, beta, {{c, ct}, ldc, sc},
              {compute, algorithm}, {count});
}

cublasStatus_t cublasXgemv(cublasHandle_t h, Op op, int64_t m, int64_t n, const void* alpha, Typed a, int64_t lda,
                           Typed x, int64_t incx, const void* beta, Typed y, int64_t incy) {
  return gemv(h, op, m, n, alpha, {a, lda}, {x, incx}, beta, {y, incy});
}

cublasStatus_t cublasXgemvStridedBatched(cublasHandle_t h, Op op, int64_t m, int64_t n, const void* alpha, Typed a,
                                         int64_t lda, int64_t sa, Typed x, int64_t incx, int64_t sx, const void* beta,
                                         Typed y, int64_t incy, int64_t sy, int64_t count) {
  return gemv(h, op, m, n, alpha, {a, lda, sa}, {x, incx, sx}, beta, {y, incy, sy}, {count});
}

cublasStatus_t cublasXgemvBatched(cublasHandle_t h, Op op, int64_t m, int64_t n, const void* alpha, Typed a,
                                  int64_t lda, Typed x, int64_t incx, const void* beta, Typed y, int64_t incy,
                                  int64_t count) {
  return gemv(h, op, m, n, alpha, {a, lda}, {x, incx}, beta, {y, incy}, {count, Batching::by_pointers});
}

cublasStatus_t cublasXger(cublasHandle_t h, int64_t m, int64_t n, const void* alpha, Typed x, int64_t incx, Typed y,
                          int64_t incy, Typed a, int64_t lda) {
  const Handle handle = working_handle(h);
  expect_size("m", m);
  expect_size("n", n);
  const Gemm product{column_of("x", {x, incx}, m), transposed(column_of("y", {y, incy}, n)),
                     matrix("A", {a, lda}, false, m, n), Compute{a.element}};
  if (m == 0 || n == 0) return success;
  return submit_gemm(handle, product, handle.parameter("alpha", alpha, a.element), Parameter("beta", 1));
}

}  // namespace cushim::sim::blas
