// The routines of level 1 that give one number: dot, nrm2, asum, iamax and iamin.
#include <numeric>

#include "blas/vectors.hpp"

namespace cushim::sim::blas {
namespace {

double norm(const Values& values) {
  // Unlike a sum of squares, this cannot overflow on the way.
  return std::accumulate(values.begin(), values.end(), 0.0, [](double sum, double x) { return std::hypot(sum, x); });
}

double sum_of_magnitudes(const Values& values) {
  return std::accumulate(values.begin(), values.end(), 0.0, [](double sum, double x) { return sum + std::abs(x); });
}

/// It counts from 1, passes over NaNs, and gives 0 for an empty vector.
double index_of_extreme(const Values& values, double direction) {
  std::size_t best = 0;
  for (std::size_t i = 1; i < values.size(); ++i) {
    if (std::isnan(values[best]) || direction * std::abs(values[i]) > direction * std::abs(values[best])) best = i;
  }
  return values.empty() ? 0 : static_cast<double>(best + 1);
}

double index_of_largest(const Values& values) { return index_of_extreme(values, 1); }
double index_of_smallest(const Values& values) { return index_of_extreme(values, -1); }

using Reduction = double (*)(const Values&);

cublasStatus_t reduce(cublasHandle_t h, Reduction reduction, int64_t n, const Typed& x_at, int64_t incx,
                      const Typed& result_at) {
  const Handle handle = working_handle(h);
  const Array x = vector_of("x", x_at, incx > 0 ? n : 0, incx);  // as BLAS has it
  const Array result = handle.by_reference("the result", result_at.pointer, result_at.element);
  Call call = handle.call();
  call.reads_in_place(x);
  call.writes(result);
  call.submit(describe_vectors(x), [=] { result.write({reduction(x.read())}); });
  return success;
}

}  // namespace

cublasStatus_t cublasXdot(cublasHandle_t h, int64_t n, Typed x_at, int64_t incx, Typed y_at, int64_t incy,
                          Typed result_at) {
  const Handle handle = working_handle(h);
  const Array x = vector_of("x", x_at, n, incx);
  const Array y = vector_of("y", y_at, n, incy);
  const Array result = handle.by_reference("the result", result_at.pointer, result_at.element);
  expect_type("y", y.element, x.element);
  expect_type("the result", result.element, x.element);
  Call call = handle.call();
  call.reads_in_place(x);
  call.reads_in_place(y);
  call.writes(result);
  call.submit(describe_vectors(x, y), [=] {
    const Values left = x.read();
    const Values right = y.read();
    result.write({std::inner_product(left.begin(), left.end(), right.begin(), 0.0)});
  });
  return success;
}

cublasStatus_t cublasDotEx_64(cublasHandle_t h, int64_t n, const void* x, Type x_type, int64_t incx, const void* y,
                              Type y_type, int64_t incy, void* result, Type result_type, Type execution) {
  expect_execution(x_type, execution);
  return cublasXdot(h, n, {x, x_type}, incx, {y, y_type}, incy, {result, result_type});
}

cublasStatus_t cublasDotcEx_64(cublasHandle_t h, int64_t n, const void* x, Type x_type, int64_t incx, const void* y,
                               Type y_type, int64_t incy, void* result, Type result_type, Type execution) {
  return blas::cublasDotEx_64(h, n, x, x_type, incx, y, y_type, incy, result, result_type, execution);
}

cublasStatus_t cublasXnrm2(cublasHandle_t h, int64_t n, Typed x, int64_t incx, Typed result) {
  return reduce(h, norm, n, x, incx, result);
}

cublasStatus_t cublasNrm2Ex_64(cublasHandle_t h, int64_t n, const void* x, Type x_type, int64_t incx, void* result,
                               Type result_type, Type execution) {
  expect_execution(x_type, execution);
  expect_type("the result", element_of(result_type), element_of(x_type));
  return cublasXnrm2(h, n, {x, x_type}, incx, {result, result_type});
}

cublasStatus_t cublasXasum(cublasHandle_t h, int64_t n, Typed x, int64_t incx, Typed result) {
  return reduce(h, sum_of_magnitudes, n, x, incx, result);
}

cublasStatus_t cublasAsumEx_64(cublasHandle_t h, int64_t n, const void* x, Type x_type, int64_t incx, void* result,
                               Type result_type, Type execution) {
  expect_execution(x_type, execution);
  expect_type("the result", element_of(result_type), element_of(execution));
  return cublasXasum(h, n, {x, x_type}, incx, {result, result_type});
}

cublasStatus_t cublasIXamax(cublasHandle_t h, int64_t n, Typed x, int64_t incx, Typed result) {
  return reduce(h, index_of_largest, n, x, incx, result);
}

cublasStatus_t cublasIamaxEx_64(cublasHandle_t h, int64_t n, const void* x, Type x_type, int64_t incx, Typed result) {
  return cublasIXamax(h, n, {x, x_type}, incx, result);
}

cublasStatus_t cublasIXamin(cublasHandle_t h, int64_t n, Typed x, int64_t incx, Typed result) {
  return reduce(h, index_of_smallest, n, x, incx, result);
}

cublasStatus_t cublasIaminEx_64(cublasHandle_t h, int64_t n, const void* x, Type x_type, int64_t incx, Typed result) {
  return cublasIXamin(h, n, {x, x_type}, incx, result);
}

}  // namespace cushim::sim::blas
