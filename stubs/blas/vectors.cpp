// The routines of level 1 that write vectors: axpy, scal, copy and swap.
#include "blas/vectors.hpp"

namespace cushim::sim::blas {
namespace {

/// Programs copy integers and other bits with these routines too.
Array as_bits(Array vector) {
  vector.element = bits_of(vector.element);
  return vector;
}

}  // namespace

cublasStatus_t cublasXaxpy(cublasHandle_t h, int64_t n, Typed alpha_at, Typed x_at, int64_t incx, Typed y_at,
                           int64_t incy) {
  const Handle handle = working_handle(h);
  const Array x = vector_of("x", x_at, n, incx);
  const Array y = vector_of("y", y_at, n, incy);
  expect_type("alpha", alpha_at.element, execution_element(x.element));
  expect_type("y", y.element, x.element);
  if (length_of(x) == 0 && !alpha_at.pointer) return success;
  const Parameter alpha = handle.parameter("alpha", alpha_at.pointer, alpha_at.element);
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

cublasStatus_t cublasAxpyEx_64(cublasHandle_t h, int64_t n, const void* alpha, Type alpha_type, const void* x,
                               Type x_type, int64_t incx, void* y, Type y_type, int64_t incy, Type execution) {
  expect_execution(x_type, execution);
  return cublasXaxpy(h, n, {alpha, alpha_type}, {x, x_type}, incx, {y, y_type}, incy);
}

cublasStatus_t cublasXscal(cublasHandle_t h, int64_t n, Typed alpha_at, Typed x_at, int64_t incx) {
  const Handle handle = working_handle(h);
  const Array x = vector_of("x", x_at, n, incx);
  expect_type("alpha", alpha_at.element, execution_element(x.element));
  if (incx <= 0) return success;  // as BLAS has it
  const Parameter alpha = handle.parameter("alpha", alpha_at.pointer, alpha_at.element);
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

cublasStatus_t cublasScalEx_64(cublasHandle_t h, int64_t n, const void* alpha, Type alpha_type, void* x, Type x_type,
                               int64_t incx, Type execution) {
  expect_execution(x_type, execution);
  return cublasXscal(h, n, {alpha, alpha_type}, {x, x_type}, incx);
}

cublasStatus_t cublasXcopy(cublasHandle_t h, int64_t n, Typed x_at, int64_t incx, Typed y_at, int64_t incy) {
  Call call = working_handle(h).call();
  const Array x = vector_of("x", x_at, n, incx);
  const Array y = vector_of("y", y_at, n, incy);
  expect_type("y", y.element, x.element);
  call.copies_from(x);
  call.writes(y);
  call.submit(describe_vectors(x, y), [from = as_bits(x), to = as_bits(y)] { to.write(from.read()); });
  return success;
}

cublasStatus_t cublasCopyEx_64(cublasHandle_t h, int64_t n, const void* x, Type x_type, int64_t incx, void* y,
                               Type y_type, int64_t incy) {
  return cublasXcopy(h, n, {x, x_type}, incx, {y, y_type}, incy);
}

cublasStatus_t cublasXswap(cublasHandle_t h, int64_t n, Typed x_at, int64_t incx, Typed y_at, int64_t incy) {
  Call call = working_handle(h).call();
  const Array x = vector_of("x", x_at, n, incx);
  const Array y = vector_of("y", y_at, n, incy);
  expect_type("y", y.element, x.element);
  call.copies_from(x);
  call.copies_from(y);
  call.writes(x);
  if (x.pointer != y.pointer || incx != incy) call.writes(y);  // pivoting swaps a row with itself
  call.submit(describe_vectors(x, y), [first = as_bits(x), second = as_bits(y)] {
    const Values kept = first.read();
    first.write(second.read());
    second.write(kept);
  });
  return success;
}

cublasStatus_t cublasSwapEx_64(cublasHandle_t h, int64_t n, void* x, Type x_type, int64_t incx, void* y, Type y_type,
                               int64_t incy) {
  return cublasXswap(h, n, {x, x_type}, incx, {y, y_type}, incy);
}

}  // namespace cushim::sim::blas
