// Multiplies two matrices and convolves an image: on the GPU where there is one, and on the CPU where there is none.
#include <cushim/api/blas_lt.hpp>
#include <cushim/api/dnn.hpp>
#include <cushim/cushim.hpp>
#include <iostream>
#include <numeric>
#include <stdexcept>
#include <vector>

namespace {

using Floats = std::vector<float>;
constexpr int n = 64, taps = 3, blurred = n - taps + 1;
constexpr float one = 1, zero = 0;

/// Small whole numbers, so that the two paths agree exactly.
Floats pattern(int side, int seed) {
  Floats values;
  for (int i = 0; i < side * side; ++i) values.push_back(static_cast<float>((i * seed + i / side) % 7 - 2));
  return values;
}

void check(int status) {
  if (status != 0) throw std::runtime_error("a call failed with status " + std::to_string(status));
}

Floats multiply_on_cpu(const Floats& a, const Floats& b) {
  Floats c(a.size());
  for (int i = 0; i < n * n; ++i) {
    for (int k = 0; k < n; ++k) c[i] += a[k * n + i % n] * b[i / n * n + k];  // column-major, as cuBLAS is
  }
  return c;
}

Floats multiply_on_gpu(const Floats& a, const Floats& b) {
  const auto& lt = cushim::api::blas_lt();
  const auto handle = cushim::blas_lt().value();
  const auto scratch = cushim::blas_lt_workspace().value();
  const auto left = cushim::Buffer::from(a).value(), right = cushim::Buffer::from(b).value();
  const auto product = cushim::Buffer::allocate(left.size()).value();

  cublasLtMatmulDesc_t matmul = nullptr;
  cublasLtMatrixLayout_t square = nullptr;
  check(lt.cublasLtMatmulDescCreate(&matmul, CUBLAS_COMPUTE_32F, CUDA_R_32F));
  check(lt.cublasLtMatrixLayoutCreate(&square, CUDA_R_32F, n, n, n));
  check(lt.cublasLtMatmul(handle.get(), matmul, &one, left.data(), square, right.data(), square, &zero, product.data(),
                          square, product.data(), square, nullptr, scratch.get().data, scratch.get().size,
                          cushim::current_stream()->native()));
  lt.cublasLtMatrixLayoutDestroy(square);
  lt.cublasLtMatmulDescDestroy(matmul);
  return product.to_vector<float>().value();
}

Floats convolve_on_cpu(const Floats& image, const Floats& filter) {
  Floats result(std::size_t{blurred} * blurred);
  for (int i = 0; i < blurred * blurred; ++i) {
    for (int t = 0; t < taps * taps; ++t)
      result[i] += image[(i / blurred + t / taps) * n + i % blurred + t % taps] * filter[t];
  }
  return result;
}

Floats convolve_on_gpu(const Floats& image, const Floats& filter) {
  const auto& dnn = cushim::api::dnn();
  const auto handle = cushim::dnn().value();
  const auto scratch = cushim::dnn_workspace().value();
  const auto x = cushim::Buffer::from(image).value(), w = cushim::Buffer::from(filter).value();
  const auto y = cushim::Buffer::allocate(sizeof(float) * blurred * blurred).value();

  cudnnTensorDescriptor_t input = nullptr, output = nullptr;
  cudnnFilterDescriptor_t weights = nullptr;
  cudnnConvolutionDescriptor_t convolution = nullptr;
  check(dnn.cudnnCreateTensorDescriptor(&input));
  check(dnn.cudnnCreateTensorDescriptor(&output));
  check(dnn.cudnnCreateFilterDescriptor(&weights));
  check(dnn.cudnnCreateConvolutionDescriptor(&convolution));
  check(dnn.cudnnSetTensor4dDescriptor(input, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 1, 1, n, n));
  check(dnn.cudnnSetTensor4dDescriptor(output, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 1, 1, blurred, blurred));
  check(dnn.cudnnSetFilter4dDescriptor(weights, CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW, 1, 1, taps, taps));
  check(dnn.cudnnSetConvolution2dDescriptor(convolution, 0, 0, 1, 1, 1, 1, CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT));
  check(dnn.cudnnConvolutionForward(handle.get(), &one, input, x.data(), weights, w.data(), convolution,
                                    CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM, scratch.get().data,
                                    scratch.get().size, &zero, output, y.data()));
  dnn.cudnnDestroyConvolutionDescriptor(convolution);
  dnn.cudnnDestroyFilterDescriptor(weights);
  dnn.cudnnDestroyTensorDescriptor(output);
  dnn.cudnnDestroyTensorDescriptor(input);
  return y.to_vector<float>().value();
}

using Job = Floats(const Floats&, const Floats&);

/// False if the GPU's answer is not the CPU's.
bool run(const char* name, cushim::Library library, Job on_gpu, Job on_cpu, const Floats& a, const Floats& b) {
  const Floats expected = on_cpu(a, b);
  std::cout << name << ": checksum " << static_cast<long>(std::accumulate(expected.begin(), expected.end(), 0.0));
  const auto found = cushim::availability(library);
  if (!found) {
    std::cout << " on the CPU, since " << found.error().message() << " (" << found.error().reason() << ")\n";
    return true;
  }
  const bool same = on_gpu(a, b) == expected;
  std::cout << " on " << (found->simulated ? "a simulated " : "") << cushim::device_name().value() << " through "
            << library << " " << found->version
            << (same ? ", the same as on the CPU\n" : ", but the GPU's result differs\n");
  return same;
}

}  // namespace

int main() try {
  const Floats a = pattern(n, 3), b = pattern(n, 5), filter = pattern(taps, 3);
  const bool multiplied = run("matmul", cushim::Library::blas_lt, multiply_on_gpu, multiply_on_cpu, a, b);
  const bool convolved = run("convolution", cushim::Library::dnn, convolve_on_gpu, convolve_on_cpu, a, filter);
  return multiplied && convolved ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << "\n" << error.what() << "\n";
  return 1;
}
