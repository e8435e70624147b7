// dot, axpy, scal and copy, and the copies between host and device.
#include <numeric>

#include "blas/handle.hpp"

namespace cushim::sim::blas {
namespace {

Array vector_of(const char* what, const void* pointer, Element element, int count, int step) {
  return {what, pointer, element, {{std::max(count, 0), step}}};
}

std::string describe_vector(const Array& x) {
  return text(" ", x.what, "=", x.name(), ":", x.element.name, "[", x.axes[0].stride, "]");
}

/// y = alpha * x + y.
cublasStatus_t axpy(cublasHandle_t native, const void* alpha_at, Element scale, const Array& x, const Array& y) {
  const Handle& handle = working_handle(native);
  const Scalar alpha = handle.scalar("alpha", alpha_at, scale);
  return handle.submit(text("n=", x.axes[0].count, describe_vector(x), describe_vector(y), " ", alpha.describe()),
                       {&x, &y}, [=] {
                         std::vector<double> values = x.read();
                         blend(values, alpha.value(), 1, y);
                         y.write(values);
                       });
}

cublasStatus_t scal(cublasHandle_t native, const void* alpha_at, Element scale, const Array& x) {
  const Handle& handle = working_handle(native);
  if (x.axes[0].stride <= 0) return CUBLAS_STATUS_SUCCESS;  // as BLAS has it
  const Scalar alpha = handle.scalar("alpha", alpha_at, scale);
  return handle.submit(text("n=", x.axes[0].count, describe_vector(x), " ", alpha.describe()), {&x}, [=] {
    std::vector<double> values = x.read();
    for (double& value : values) value *= alpha.value();
    x.write(values);
  });
}

cublasStatus_t copy_vector(cublasHandle_t native, const Array& x, const Array& y) {
  return working_handle(native).submit(text("n=", x.axes[0].count, describe_vector(x), describe_vector(y)), {&x, &y},
                                       [=] { y.write(x.read()); });
}

cublasStatus_t dot(cublasHandle_t native, const Array& x, const Array& y, void* result, Element element) {
  const Handle& handle = working_handle(native);
  const std::string details = text("n=", x.axes[0].count, describe_vector(x), describe_vector(y));
  const auto sum = [=] {
    const std::vector<double> left = x.read(), right = y.read();
    return std::inner_product(left.begin(), left.end(), right.begin(), 0.0);
  };
  if (handle.pointer_mode == CUBLAS_POINTER_MODE_DEVICE) {
    const Array place = vector_of("the result", result, element, 1, 1);
    return handle.submit(details, {&x, &y, &place}, [=] { place.write({sum()}); });
  }
  std::byte* place = take(services().host_bytes(result, element.size, "the result"), blas_invalid);
  handle.submit(details, {&x, &y}, [=] { element.store(place, sum()); });
  return check(services().synchronize(handle.stream), blas_failed), CUBLAS_STATUS_SUCCESS;
}

enum class Direction { to_device, to_host };

/// A vector is a matrix of one row. With no stream, the copy is waited for.
cublasStatus_t transfer(Direction direction, int rows, int columns, int size, const void* from, int from_leading,
                        void* to, int to_leading, std::optional<cudaStream_t> stream = {}) {
  require(rows >= 0 && columns >= 0 && size > 0 && std::min(from_leading, to_leading) >= std::max(rows, 1),
          blas_invalid, "a size or a stride is out of range");
  if (rows == 0 || columns == 0) return CUBLAS_STATUS_SUCCESS;
  take(services().current_context(), CUBLAS_STATUS_MAPPING_ERROR);
  const auto bytes_of = [=](std::size_t column, int leading) {
    return column * static_cast<std::size_t>(leading) * static_cast<std::size_t>(size);
  };
  const auto reach = [=](const void* pointer, int leading, bool on_device) {
    const std::size_t extent = bytes_of(static_cast<std::size_t>(columns) - 1, leading) + bytes_of(1, rows);
    return take(on_device ? services().device_bytes(pointer, extent, "the device's side")
                          : services().host_bytes(pointer, extent, "the host's side"),
                CUBLAS_STATUS_MAPPING_ERROR);
  };
  const bool to_device = direction == Direction::to_device;
  reach(from, from_leading, !to_device);
  reach(to, to_leading, to_device);
  check(defer(stream.value_or(nullptr),
              [=] {
                const std::byte* source = reach(from, from_leading, !to_device);
                std::byte* target = reach(to, to_leading, to_device);
                for (std::size_t column = 0; column < static_cast<std::size_t>(columns); ++column) {
                  std::memcpy(target + bytes_of(column, to_leading), source + bytes_of(column, from_leading),
                              bytes_of(1, rows));
                }
              }),
        CUBLAS_STATUS_MAPPING_ERROR);
  services().log_call(stream.value_or(nullptr), text("to=", services().pointer_name(to), " from=",
                                                     services().pointer_name(from), " elements=", rows, "x", columns));
  // The driver is done with pageable memory when the call returns.
  const bool pageable = services().pointer_name(to_device ? from : to) == "host";
  if (!stream || (pageable && !take(services().stream_info(*stream), blas_invalid).capturing)) {
    check(services().synchronize(stream.value_or(nullptr)), CUBLAS_STATUS_MAPPING_ERROR);
  }
  return CUBLAS_STATUS_SUCCESS;
}

}  // namespace

cublasStatus_t cublasSaxpy_v2(cublasHandle_t h, int n, const float* alpha, const float* x, int x_step, float* y,
                              int y_step) {
  return axpy(h, alpha, f32, vector_of("x", x, f32, n, x_step), vector_of("y", y, f32, n, y_step));
}

cublasStatus_t cublasSscal_v2(cublasHandle_t h, int n, const float* alpha, float* x, int x_step) {
  return scal(h, alpha, f32, vector_of("x", x, f32, n, x_step));
}

cublasStatus_t cublasScopy_v2(cublasHandle_t h, int n, const float* x, int x_step, float* y, int y_step) {
  return copy_vector(h, vector_of("x", x, f32, n, x_step), vector_of("y", y, f32, n, y_step));
}

cublasStatus_t cublasSdot_v2(cublasHandle_t h, int n, const float* x, int x_step, const float* y, int y_step,
                             float* result) {
  return dot(h, vector_of("x", x, f32, n, x_step), vector_of("y", y, f32, n, y_step), result, f32);
}

cublasStatus_t cublasDaxpy_v2(cublasHandle_t h, int n, const double* alpha, const double* x, int x_step, double* y,
                              int y_step) {
  return axpy(h, alpha, f64, vector_of("x", x, f64, n, x_step), vector_of("y", y, f64, n, y_step));
}

cublasStatus_t cublasDscal_v2(cublasHandle_t h, int n, const double* alpha, double* x, int x_step) {
  return scal(h, alpha, f64, vector_of("x", x, f64, n, x_step));
}

cublasStatus_t cublasDcopy_v2(cublasHandle_t h, int n, const double* x, int x_step, double* y, int y_step) {
  return copy_vector(h, vector_of("x", x, f64, n, x_step), vector_of("y", y, f64, n, y_step));
}

cublasStatus_t cublasDdot_v2(cublasHandle_t h, int n, const double* x, int x_step, const double* y, int y_step,
                             double* result) {
  return dot(h, vector_of("x", x, f64, n, x_step), vector_of("y", y, f64, n, y_step), result, f64);
}

cublasStatus_t cublasAxpyEx(cublasHandle_t h, int n, const void* alpha, cudaDataType alpha_type, const void* x,
                            cudaDataType x_type, int x_step, void* y, cudaDataType y_type, int y_step, cudaDataType) {
  return axpy(h, alpha, element_of(alpha_type), vector_of("x", x, element_of(x_type), n, x_step),
              vector_of("y", y, element_of(y_type), n, y_step));
}

cublasStatus_t cublasScalEx(cublasHandle_t h, int n, const void* alpha, cudaDataType alpha_type, void* x,
                            cudaDataType x_type, int x_step, cudaDataType) {
  return scal(h, alpha, element_of(alpha_type), vector_of("x", x, element_of(x_type), n, x_step));
}

cublasStatus_t cublasDotEx(cublasHandle_t h, int n, const void* x, cudaDataType x_type, int x_step, const void* y,
                           cudaDataType y_type, int y_step, void* result, cudaDataType result_type, cudaDataType) {
  return dot(h, vector_of("x", x, element_of(x_type), n, x_step), vector_of("y", y, element_of(y_type), n, y_step),
             result, element_of(result_type));
}

cublasStatus_t cublasSetVector(int n, int size, const void* from, int from_step, void* to, int to_step) {
  return transfer(Direction::to_device, 1, n, size, from, from_step, to, to_step);
}

cublasStatus_t cublasSetMatrix(int rows, int columns, int size, const void* a, int lda, void* b, int ldb) {
  return transfer(Direction::to_device, rows, columns, size, a, lda, b, ldb);
}

cublasStatus_t cublasSetVectorAsync(int n, int size, const void* from, int from_step, void* to, int to_step,
                                    cudaStream_t stream) {
  return transfer(Direction::to_device, 1, n, size, from, from_step, to, to_step, stream);
}

cublasStatus_t cublasSetMatrixAsync(int rows, int columns, int size, const void* a, int lda, void* b, int ldb,
                                    cudaStream_t stream) {
  return transfer(Direction::to_device, rows, columns, size, a, lda, b, ldb, stream);
}

cublasStatus_t cublasGetVector(int n, int size, const void* from, int from_step, void* to, int to_step) {
  return transfer(Direction::to_host, 1, n, size, from, from_step, to, to_step);
}

cublasStatus_t cublasGetMatrix(int rows, int columns, int size, const void* a, int lda, void* b, int ldb) {
  return transfer(Direction::to_host, rows, columns, size, a, lda, b, ldb);
}

cublasStatus_t cublasGetVectorAsync(int n, int size, const void* from, int from_step, void* to, int to_step,
                                    cudaStream_t stream) {
  return transfer(Direction::to_host, 1, n, size, from, from_step, to, to_step, stream);
}

cublasStatus_t cublasGetMatrixAsync(int rows, int columns, int size, const void* a, int lda, void* b, int ldb,
                                    cudaStream_t stream) {
  return transfer(Direction::to_host, rows, columns, size, a, lda, b, ldb, stream);
}

}  // namespace cushim::sim::blas
