// Multiplies two matrices and convolves an image: on the GPU where there is one, and on the CPU where there is none.
#include <cushim/api/blas_lt.hpp>
#include <cushim/api/dnn.hpp>
#include <cushim/cushim.hpp>
#include <iostream>
#include <numeric>
#include <vector>

namespace {

using cushim::Buffer, cushim::check, cushim::create, cushim::Result;
using Floats = std::vector<float>;
constexpr int n = 64, taps = 3, blurred = n - taps + 1;
constexpr float one = 1, zero = 0;

/// Small whole numbers, so that the two paths agree exactly.
Floats pattern(int side, int seed) {
  Floats values;
  for (int i = 0; i < side * side; ++i) values.push_back(static_cast<float>((i * seed + i / side) % 7 - 2));
  return values;
}

Floats multiply_on_cpu(const Floats& a, const Floats& b) {
  Floats c(a.size());
  for (int i = 0; i < n * n; ++i) {
    for (int k = 0; k < n; ++k) c[i] += a[k * n + i % n] * b[i / n * n + k];  // column-major, as cuBLAS is
  }
  return c;
}

Result<Floats> multiply_on_gpu(const Floats& a, const Floats& b) {
  CUSHIM_LET(handle, cushim::blas_lt());
  CUSHIM_LET(scratch, cushim::blas_lt_workspace());
  CUSHIM_LET(stream, cushim::current_stream());
  CUSHIM_LET(left, Buffer::from(a));
  CUSHIM_LET(right, Buffer::from(b));
  CUSHIM_LET(product, Buffer::allocate(left.size()));

  CUSHIM_LET(matmul, create<cublasLtMatmulDesc_t>(CUBLAS_COMPUTE_32F, CUDA_R_32F));
  CUSHIM_LET(square, create<cublasLtMatrixLayout_t>(CUDA_R_32F, n, n, n));
  const cublasStatus_t status = cushim::api::blas_lt().cublasLtMatmul(
      handle.get(), matmul.get(), &one, left.data(), square.get(), right.data(), square.get(), &zero, product.data(),
      square.get(), product.data(), square.get(), nullptr, scratch.get().data, scratch.get().size, stream.native());
  CUSHIM_TRY(check(status, "cublasLtMatmul"));
  return product.to_vector<float>();
}

Floats convolve_on_cpu(const Floats& image, const Floats& filter) {
  Floats result(std::size_t{blurred} * blurred);
  for (int i = 0; i < blurred * blurred; ++i) {
    for (int t = 0; t < taps * taps; ++t) {
      result[i] += image[(i / blurred + t / taps) * n + i % blurred + t % taps] * filter[t];
    }
  }
  return result;
}

Result<cushim::Owned<cudnnTensorDescriptor_t>> square_image(int side) {
  CUSHIM_LET(tensor, create<cudnnTensorDescriptor_t>());
  CUSHIM_TRY(check(cushim::api::dnn().cudnnSetTensor4dDescriptor(tensor.get(), CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 1,
                                                                 1, side, side)));
  return tensor;
}

Result<Floats> convolve_on_gpu(const Floats& image, const Floats& filter) {
  const auto& dnn = cushim::api::dnn();
  CUSHIM_LET(handle, cushim::dnn());
  CUSHIM_LET(scratch, cushim::dnn_workspace());
  CUSHIM_LET(x, Buffer::from(image));
  CUSHIM_LET(w, Buffer::from(filter));
  CUSHIM_LET(y, Buffer::allocate(sizeof(float) * blurred * blurred));

  CUSHIM_LET(input, square_image(n));
  CUSHIM_LET(output, square_image(blurred));
  CUSHIM_LET(weights, create<cudnnFilterDescriptor_t>());
  CUSHIM_LET(convolution, create<cudnnConvolutionDescriptor_t>());
  CUSHIM_TRY(
      check(dnn.cudnnSetFilter4dDescriptor(weights.get(), CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW, 1, 1, taps, taps)));
  CUSHIM_TRY(check(dnn.cudnnSetConvolution2dDescriptor(convolution.get(), 0, 0, 1, 1, 1, 1, CUDNN_CROSS_CORRELATION,
                                                       CUDNN_DATA_FLOAT)));
  const cudnnStatus_t status =
      dnn.cudnnConvolutionForward(handle.get(), &one, input.get(), x.data(), weights.get(), w.data(), convolution.get(),
                                  CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM, scratch.get().data,
                                  scratch.get().size, &zero, output.get(), y.data());
  CUSHIM_TRY(check(status, "cudnnConvolutionForward"));
  return y.to_vector<float>();
}

/// False if the GPU fails, or its answer is not the CPU's.
bool report(const char* name, cushim::Library library, const Result<Floats>& on_gpu, const Floats& on_cpu) {
  std::cout << name << ": checksum " << static_cast<long>(std::accumulate(on_cpu.begin(), on_cpu.end(), 0.0));
  const auto found = cushim::availability(library);
  if (!found) {
    std::cout << " on the CPU, since " << found.error().message() << " (" << found.error().reason() << ")\n";
    return true;
  }
  std::cout << " on " << (found->simulated ? "a simulated " : "") << cushim::device_name().value_or("GPU")
            << " through " << library << " " << found->version;
  if (!on_gpu) {
    std::cout << ", but it failed: " << on_gpu.error() << "\n";
    return false;
  }
  const bool same = *on_gpu == on_cpu;
  std::cout << (same ? ", the same as on the CPU\n" : ", but the GPU's result differs\n");
  return same;
}

}  // namespace

int main() {  // NOLINT(bugprone-exception-escape)
  const Floats a = pattern(n, 3), b = pattern(n, 5), filter = pattern(taps, 3);
  const bool multiplied = report("matmul", cushim::Library::blas_lt, multiply_on_gpu(a, b), multiply_on_cpu(a, b));
  const bool convolved =
      report("convolution", cushim::Library::dnn, convolve_on_gpu(a, filter), convolve_on_cpu(a, filter));
  return multiplied && convolved ? 0 : 1;
}
