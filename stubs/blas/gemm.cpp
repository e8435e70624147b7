// Matrix products: GEMM in all its forms, and GEMV.
#include "blas/handle.hpp"

namespace cushim::sim::blas {
namespace {

struct Operand {
  const void* pointer;
  int type;
  int leading;
  long long stride = 0;
};

enum class Batching { strided, by_pointers };

bool is_transposed(cublasOperation_t operation) {
  require(operation <= CUBLAS_OP_C, blas_invalid, "there is no such operation");
  return operation != CUBLAS_OP_N;
}

/// `matrices.pointer` is a list of pointers in device memory.
Array nth_of(Array matrices, int index) {
  const auto* slot = static_cast<const void* const*>(matrices.pointer) + index;
  std::memcpy(&matrices.pointer, take(services().device_bytes(slot, sizeof(void*), "the list of pointers"), 1),
              sizeof(void*));
  matrices.axes[0].count = 1;
  return matrices;
}

cublasStatus_t gemm(cublasHandle_t native, cublasOperation_t op_a, cublasOperation_t op_b, int m, int n, int k,
                    const void* alpha_at, Operand left, Operand right, const void* beta_at, Operand result, int compute,
                    int batches = 1, Batching batching = Batching::strided) {
  const Handle& handle = working_handle(native);
  const Array a =
      matrix("A", left.pointer, element_of(left.type), is_transposed(op_a), m, k, left.leading, batches, left.stride);
  const Array b = matrix("B", right.pointer, element_of(right.type), is_transposed(op_b), k, n, right.leading, batches,
                         right.stride);
  const Array c =
      matrix("C", result.pointer, element_of(result.type), false, m, n, result.leading, batches, result.stride);
  const Element scale = scale_element(compute, a.element, b.element, c.element);
  if (m == 0 || n == 0 || batches == 0) return CUBLAS_STATUS_SUCCESS;
  const Scalar alpha = handle.scalar("alpha", alpha_at, scale), beta = handle.scalar("beta", beta_at, scale);
  const std::string details = text(describe_product(a, b, c), " ", alpha.describe(), " ", beta.describe());
  if (batching == Batching::strided) {
    return handle.submit(details, {&a, &b, &c}, [=] { c.write(multiply(a, b, c, alpha.value(), beta.value())); });
  }
  for (const Array* list : {&a, &b, &c})
    Array{"the list of pointers", list->pointer, f64, {{batches, 1}}}.check_range(blas_invalid);
  return handle.submit(details, {}, [=] {
    for (int i = 0; i < batches; ++i)
      nth_of(c, i).write(multiply(nth_of(a, i), nth_of(b, i), nth_of(c, i), alpha.value(), beta.value()));
  });
}

cublasStatus_t gemv(cublasHandle_t native, cublasOperation_t op, int m, int n, const void* alpha_at, const void* a_at,
                    int lda, const void* x_at, int x_step, const void* beta_at, void* y_at, int y_step,
                    Element element) {
  const Handle& handle = working_handle(native);
  const int rows = is_transposed(op) ? n : m, columns = is_transposed(op) ? m : n;
  const Array a = matrix("A", a_at, element, is_transposed(op), rows, columns, lda);
  require(x_step != 0 && y_step != 0, blas_invalid, "an increment is 0");
  if (m == 0 || n == 0) return CUBLAS_STATUS_SUCCESS;
  const Array x{"x", x_at, element, {{1, 0}, {columns, x_step}, {1, 0}}},
      y{"y", y_at, element, {{1, 0}, {rows, y_step}, {1, 0}}};
  const Scalar alpha = handle.scalar("alpha", alpha_at, element), beta = handle.scalar("beta", beta_at, element);
  return handle.submit(text(describe_product(a, x, y), " ", alpha.describe(), " ", beta.describe()), {&a, &x, &y},
                       [=] { y.write(multiply(a, x, y, alpha.value(), beta.value())); });
}

// Short names, for the signatures below.
using H = cublasHandle_t;
using Op = cublasOperation_t;
using Type = cudaDataType;
using Stride = long long;
constexpr int r16 = CUDA_R_16F, r32 = CUDA_R_32F, r64 = CUDA_R_64F;

}  // namespace

cublasStatus_t cublasSgemm_v2(H h, Op ta, Op tb, int m, int n, int k, const float* alpha, const float* a, int lda,
                              const float* b, int ldb, const float* beta, float* c, int ldc) {
  return gemm(h, ta, tb, m, n, k, alpha, {a, r32, lda}, {b, r32, ldb}, beta, {c, r32, ldc}, CUBLAS_COMPUTE_32F);
}

cublasStatus_t cublasSgemmBatched(H h, Op ta, Op tb, int m, int n, int k, const float* alpha, const float* const a[],
                                  int lda, const float* const b[], int ldb, const float* beta, float* const c[],
                                  int ldc, int count) {
  return gemm(h, ta, tb, m, n, k, alpha, {a, r32, lda}, {b, r32, ldb}, beta, {c, r32, ldc}, CUBLAS_COMPUTE_32F, count,
              Batching::by_pointers);
}

cublasStatus_t cublasSgemmStridedBatched(H h, Op ta, Op tb, int m, int n, int k, const float* alpha, const float* a,
                                         int lda, Stride sa, const float* b, int ldb, Stride sb, const float* beta,
                                         float* c, int ldc, Stride sc, int count) {
  return gemm(h, ta, tb, m, n, k, alpha, {a, r32, lda, sa}, {b, r32, ldb, sb}, beta, {c, r32, ldc, sc},
              CUBLAS_COMPUTE_32F, count);
}

cublasStatus_t cublasDgemm_v2(H h, Op ta, Op tb, int m, int n, int k, const double* alpha, const double* a, int lda,
                              const double* b, int ldb, const double* beta, double* c, int ldc) {
  return gemm(h, ta, tb, m, n, k, alpha, {a, r64, lda}, {b, r64, ldb}, beta, {c, r64, ldc}, CUBLAS_COMPUTE_64F);
}

cublasStatus_t cublasDgemmBatched(H h, Op ta, Op tb, int m, int n, int k, const double* alpha, const double* const a[],
                                  int lda, const double* const b[], int ldb, const double* beta, double* const c[],
                                  int ldc, int count) {
  return gemm(h, ta, tb, m, n, k, alpha, {a, r64, lda}, {b, r64, ldb}, beta, {c, r64, ldc}, CUBLAS_COMPUTE_64F, count,
              Batching::by_pointers);
}

cublasStatus_t cublasDgemmStridedBatched(H h, Op ta, Op tb, int m, int n, int k, const double* alpha, const double* a,
                                         int lda, Stride sa, const double* b, int ldb, Stride sb, const double* beta,
                                         double* c, int ldc, Stride sc, int count) {
  return gemm(h, ta, tb, m, n, k, alpha, {a, r64, lda, sa}, {b, r64, ldb, sb}, beta, {c, r64, ldc, sc},
              CUBLAS_COMPUTE_64F, count);
}

cublasStatus_t cublasHgemm(H h, Op ta, Op tb, int m, int n, int k, const __half* alpha, const __half* a, int lda,
                           const __half* b, int ldb, const __half* beta, __half* c, int ldc) {
  return gemm(h, ta, tb, m, n, k, alpha, {a, r16, lda}, {b, r16, ldb}, beta, {c, r16, ldc}, CUBLAS_COMPUTE_16F);
}

cublasStatus_t cublasHgemmBatched(H h, Op ta, Op tb, int m, int n, int k, const __half* alpha, const __half* const a[],
                                  int lda, const __half* const b[], int ldb, const __half* beta, __half* const c[],
                                  int ldc, int count) {
  return gemm(h, ta, tb, m, n, k, alpha, {a, r16, lda}, {b, r16, ldb}, beta, {c, r16, ldc}, CUBLAS_COMPUTE_16F, count,
              Batching::by_pointers);
}

cublasStatus_t cublasHgemmStridedBatched(H h, Op ta, Op tb, int m, int n, int k, const __half* alpha, const __half* a,
                                         int lda, Stride sa, const __half* b, int ldb, Stride sb, const __half* beta,
                                         __half* c, int ldc, Stride sc, int count) {
  return gemm(h, ta, tb, m, n, k, alpha, {a, r16, lda, sa}, {b, r16, ldb, sb}, beta, {c, r16, ldc, sc},
              CUBLAS_COMPUTE_16F, count);
}

cublasStatus_t cublasSgemmEx(H h, Op ta, Op tb, int m, int n, int k, const float* alpha, const void* a, Type at,
                             int lda, const void* b, Type bt, int ldb, const float* beta, void* c, Type ct, int ldc) {
  return gemm(h, ta, tb, m, n, k, alpha, {a, at, lda}, {b, bt, ldb}, beta, {c, ct, ldc}, CUBLAS_COMPUTE_32F);
}

cublasStatus_t cublasGemmEx(H h, Op ta, Op tb, int m, int n, int k, const void* alpha, const void* a, Type at, int lda,
                            const void* b, Type bt, int ldb, const void* beta, void* c, Type ct, int ldc,
                            cublasComputeType_t compute, cublasGemmAlgo_t) {
  return gemm(h, ta, tb, m, n, k, alpha, {a, at, lda}, {b, bt, ldb}, beta, {c, ct, ldc}, compute);
}

cublasStatus_t cublasGemmBatchedEx(H h, Op ta, Op tb, int m, int n, int k, const void* alpha, const void* const a[],
                                   Type at, int lda, const void* const b[], Type bt, int ldb, const void* beta,
                                   void* const c[], Type ct, int ldc, int count, cublasComputeType_t compute,
                                   cublasGemmAlgo_t) {
  return gemm(h, ta, tb, m, n, k, alpha, {a, at, lda}, {b, bt, ldb}, beta, {c, ct, ldc}, compute, count,
              Batching::by_pointers);
}

cublasStatus_t cublasGemmStridedBatchedEx(H h, Op ta, Op tb, int m, int n, int k, const void* alpha, const void* a,
                                          Type at, int lda, Stride sa, const void* b, Type bt, int ldb, Stride sb,
                                          const void* beta, void* c, Type ct, int ldc, Stride sc, int count,
                                          cublasComputeType_t compute, cublasGemmAlgo_t) {
  return gemm(h, ta, tb, m, n, k, alpha, {a, at, lda, sa}, {b, bt, ldb, sb}, beta, {c, ct, ldc, sc}, compute, count);
}

cublasStatus_t cublasSgemv_v2(H h, Op op, int m, int n, const float* alpha, const float* a, int lda, const float* x,
                              int x_step, const float* beta, float* y, int y_step) {
  return gemv(h, op, m, n, alpha, a, lda, x, x_step, beta, y, y_step, f32);
}

cublasStatus_t cublasDgemv_v2(H h, Op op, int m, int n, const double* alpha, const double* a, int lda, const double* x,
                              int x_step, const double* beta, double* y, int y_step) {
  return gemv(h, op, m, n, alpha, a, lda, x, x_step, beta, y, y_step, f64);
}

}  // namespace cushim::sim::blas
