// The routines of level 1 that write vectors: axpy, scal, copy and swap.
#include "blas/vectors.hpp"

namespace cushim::sim::blas {
namespace {

cublasStatus_t axpy(cublasHandle_t native, const void* alpha_at, int alpha_type, const Array& x, const Array& y,
                    int execution_type) {
  const Handle handle = working_handle(native);
  const Element execution = execution_element(x, execution_type);
  expect_type("alpha", element_of(alpha_type), execution);
  expect_type("y", y.element, x.element);
  if (length_of(x) == 0 && !alpha_at) return success;
  const Parameter alpha = handle.parameter("alpha", alpha_at, execution);
  Call call = handle.call();
  call.reads(alpha);
  if (!alpha.is_known_to_be(0)) call.reads_in_place(x);
  call.updates(y);
  call.submit(cat(describe_vectors(x, y), " ", alpha.describe()), [=] {
    if (alpha.value() == 0) return;
    Values values = x.read();
    blend(values, alpha.value(), 1, y);
    y.write(values);
  });
  return success;
}

cublasStatus_t scal(cublasHandle_t native, const void* alpha_at, int alpha_type, const Array& x, int execution_type) {
  const Handle handle = working_handle(native);
  const Element execution = execution_element(x, execution_type);
  expect_type("alpha", element_of(alpha_type), execution);
  if (increment_of(x) <= 0) return success;  // as BLAS has it
  const Parameter alpha = handle.parameter("alpha", alpha_at, execution);
  Call call = handle.call();
  call.reads(alpha);
  call.updates(x);
  call.submit(cat(describe_vectors(x), " ", alpha.describe()), [=] {
    const double factor = alpha.value();
    Values values = x.read();
    for (double& value : values) value *= factor;
    x.write(values);
  });
  return success;
}

/// Programs copy integers and other bits with these routines too.
Array as_bits(Array vector) {
  vector.element = bits_of(vector.element);
  return vector;
}

cublasStatus_t copy_vector(cublasHandle_t native, const Array& x, const Array& y) {
  Call call = working_handle(native).call();
  expect_type("y", y.element, x.element);
  call.copies_from(x);
  call.writes(y);
  call.submit(describe_vectors(x, y), [from = as_bits(x), to = as_bits(y)] { to.write(from.read()); });
  return success;
}

cublasStatus_t swap_vectors(cublasHandle_t native, const Array& x, const Array& y) {
  Call call = working_handle(native).call();
  expect_type("y", y.element, x.element);
  call.copies_from(x);
  call.copies_from(y);
  call.writes(x);
  if (x.pointer != y.pointer || increment_of(x) != increment_of(y)) call.writes(y);  // pivoting swaps a row with itself
  call.submit(describe_vectors(x, y), [first = as_bits(x), second = as_bits(y)] {
    const Values kept = first.read();
    first.write(second.read());
    second.write(kept);
  });
  return success;
}

}  // namespace

cublasStatus_t cublasSaxpy_v2_64(cublasHandle_t h, int64_t n, const float* alpha, const float* x, int64_t incx,
                                 float* y, int64_t incy) {
  return axpy(h, alpha, CUDA_R_32F, vector_of("x", x, CUDA_R_32F, n, incx), vector_of("y", y, CUDA_R_32F, n, incy),
              CUDA_R_32F);
}

cublasStatus_t cublasDaxpy_v2_64(cublasHandle_t h, int64_t n, const double* alpha, const double* x, int64_t incx,
                                 double* y, int64_t incy) {
  return axpy(h, alpha, CUDA_R_64F, vector_of("x", x, CUDA_R_64F, n, incx), vector_of("y", y, CUDA_R_64F, n, incy),
              CUDA_R_64F);
}

cublasStatus_t cublasAxpyEx_64(cublasHandle_t h, int64_t n, const void* alpha, cudaDataType alpha_type, const void* x,
                               cudaDataType x_type, int64_t incx, void* y, cudaDataType y_type, int64_t incy,
                               cudaDataType execution) {
  return axpy(h, alpha, alpha_type, vector_of("x", x, x_type, n, incx), vector_of("y", y, y_type, n, incy), execution);
}

cublasStatus_t cublasSscal_v2_64(cublasHandle_t h, int64_t n, const float* alpha, float* x, int64_t incx) {
  return scal(h, alpha, CUDA_R_32F, vector_of("x", x, CUDA_R_32F, n, incx), CUDA_R_32F);
}

cublasStatus_t cublasDscal_v2_64(cublasHandle_t h, int64_t n, const double* alpha, double* x, int64_t incx) {
  return scal(h, alpha, CUDA_R_64F, vector_of("x", x, CUDA_R_64F, n, incx), CUDA_R_64F);
}

cublasStatus_t cublasScalEx_64(cublasHandle_t h, int64_t n, const void* alpha, cudaDataType alpha_type, void* x,
                               cudaDataType x_type, int64_t incx, cudaDataType execution) {
  return scal(h, alpha, alpha_type, vector_of("x", x, x_type, n, incx), execution);
}

cublasStatus_t cublasScopy_v2_64(cublasHandle_t h, int64_t n, const float* x, int64_t incx, float* y, int64_t incy) {
  return copy_vector(h, vector_of("x", x, CUDA_R_32F, n, incx), vector_of("y", y, CUDA_R_32F, n, incy));
}

cublasStatus_t cublasDcopy_v2_64(cublasHandle_t h, int64_t n, const double* x, int64_t incx, double* y, int64_t incy) {
  return copy_vector(h, vector_of("x", x, CUDA_R_64F, n, incx), vector_of("y", y, CUDA_R_64F, n, incy));
}

cublasStatus_t cublasCopyEx_64(cublasHandle_t h, int64_t n, const void* x, cudaDataType x_type, int64_t incx, void* y,
                               cudaDataType y_type, int64_t incy) {
  return copy_vector(h, vector_of("x", x, x_type, n, incx), vector_of("y", y, y_type, n, incy));
}

cublasStatus_t cublasSswap_v2_64(cublasHandle_t h, int64_t n, float* x, int64_t incx, float* y, int64_t incy) {
  return swap_vectors(h, vector_of("x", x, CUDA_R_32F, n, incx), vector_of("y", y, CUDA_R_32F, n, incy));
}

cublasStatus_t cublasDswap_v2_64(cublasHandle_t h, int64_t n, double* x, int64_t incx, double* y, int64_t incy) {
  return swap_vectors(h, vector_of("x", x, CUDA_R_64F, n, incx), vector_of("y", y, CUDA_R_64F, n, incy));
}

cublasStatus_t cublasSwapEx_64(cublasHandle_t h, int64_t n, void* x, cudaDataType x_type, int64_t incx, void* y,
                               cudaDataType y_type, int64_t incy) {
  return swap_vectors(h, vector_of("x", x, x_type, n, incx), vector_of("y", y, y_type, n, incy));
}

}  // namespace cushim::sim::blas
