// The numbers of cuBLAS, cuBLASLt and cuDNN, real or simulated, against loops on the CPU.
#include <numeric>

#include "common/floats.hpp"
#include "support/gpu.hpp"

namespace {

struct Precision {
  cudaDataType blas;
  cudnnDataType_t dnn;
  sim::FloatFormat format;
  std::size_t size;

  Buffer upload(const Floats& values) const {
    std::vector<char> bytes(values.size() * size);
    for (std::size_t i = 0; i < values.size(); ++i) {
      const std::uint64_t bits = sim::encode_float(values[i], format);
      std::memcpy(&bytes[i * size], &bits, size);
    }
    return Buffer::from(bytes).value();
  }

  Floats download(const Buffer& buffer) const {
    const std::vector<char> bytes = buffer.to_vector<char>().value();
    Floats values;
    for (std::size_t at = 0; at < bytes.size(); at += size) {
      std::uint64_t bits = 0;
      std::memcpy(&bits, &bytes[at], size);
      values.push_back(static_cast<float>(sim::decode_float(bits, format)));
    }
    return values;
  }
};

constexpr Precision precisions[] = {{CUDA_R_32F, CUDNN_DATA_FLOAT, sim::f32_format, 4},
                                    {CUDA_R_64F, CUDNN_DATA_DOUBLE, sim::f64_format, 8},
                                    {CUDA_R_16F, CUDNN_DATA_HALF, sim::f16_format, 2},
                                    {CUDA_R_16BF, CUDNN_DATA_BFLOAT16, sim::bf16_format, 2}};
constexpr int rows = 8, columns = 16, depth = 24, batches = 2;

/// 2 * op(A) * op(B) - C for each batch, packed and column-major.
Floats expected_gemm(const Floats& a, const Floats& b, Floats c, bool ta, bool tb) {
  for (int at = 0; at < batches * rows * columns; ++at) {
    const int batch = at / (rows * columns), i = at % rows, j = at / rows % columns;
    c[at] = -c[at];
    for (int k = 0; k < depth; ++k) {
      c[at] += 2 * a[batch * rows * depth + (ta ? i * depth + k : k * rows + i)] *
               b[batch * depth * columns + (tb ? k * columns + j : j * depth + k)];
    }
  }
  return c;
}

struct Matrices : Gpu {
  static constexpr long long a_size = 1LL * rows * depth, b_size = 1LL * depth * columns, c_size = 1LL * rows * columns;
  const Floats a = pattern(batches * a_size, 1), b = pattern(batches * b_size, 2), c = pattern(batches * c_size, 3);
  const float scales[2] = {2, -1};
  const double wide_scales[2] = {2, -1};
  const void* scale(const Precision& precision, int i) const {
    return precision.size == 8 ? static_cast<const void*>(wide_scales + i) : scales + i;
  }
};

std::size_t volume(const Ints& sizes) {
  return std::accumulate(sizes.begin(), sizes.end(), std::size_t{1}, std::multiplies<>());
}

Ints coordinates(std::size_t index, const Ints& sizes) {
  Ints at(sizes.size());
  for (std::size_t axis = sizes.size(); axis-- > 0; index /= sizes[axis])
    at[axis] = static_cast<int>(index % sizes[axis]);
  return at;
}

std::size_t offset_in(Ints at, Ints sizes, cudnnTensorFormat_t format) {
  for (Ints* list : {&at, &sizes}) {
    if (format == CUDNN_TENSOR_NHWC) std::rotate(list->begin() + 1, list->begin() + 2, list->end());
  }
  std::size_t offset = 0;
  for (std::size_t axis = 0; axis < at.size(); ++axis) offset = offset * sizes[axis] + at[axis];
  return offset;
}

Floats expected_convolution(const ConvolutionShape& s, const Ints& output, const Floats& x, const Floats& w) {
  Floats y(volume(output));
  const std::size_t taps = volume(s.filter) / s.filter[0];
  for (std::size_t i = 0; i < y.size() * taps; ++i) {
    const Ints out = coordinates(i / taps, output), tap = coordinates(out[1] * taps + i % taps, s.filter);
    Ints in{out[0], out[1] / (s.filter[0] / s.groups) * s.filter[1] + tap[1]};
    for (std::size_t d = 2; d < out.size(); ++d) {
      const int at = out[d] * s.stride[d - 2] - s.padding[d - 2] +
                     (s.mode == CUDNN_CONVOLUTION ? s.filter[d] - 1 - tap[d] : tap[d]) * s.dilation[d - 2];
      if (at >= 0 && at < s.input[d]) in.push_back(at);
    }
    if (in.size() == out.size())
      y[offset_in(out, output, s.format)] +=
          x[offset_in(in, s.input, s.format)] * w[offset_in(tap, s.filter, s.format)];
  }
  return y;
}

}  // namespace

TEST_CASE_FIXTURE(Matrices, "cuBLAS: strided GEMM in each precision and transposition") {
  for (const Precision& p : precisions) {
    for (const int flips : {0, 1, 2, 3}) {
      const bool ta = flips & 1, tb = flips & 2;
      const Buffer left = p.upload(a), right = p.upload(b), result = p.upload(c);
      MUST(api::blas().cublasGemmStridedBatchedEx(
          blas()->get(), ta ? CUBLAS_OP_T : CUBLAS_OP_N, tb ? CUBLAS_OP_T : CUBLAS_OP_N, rows, columns, depth,
          scale(p, 0), left.data(), p.blas, ta ? depth : rows, a_size, right.data(), p.blas, tb ? columns : depth,
          b_size, scale(p, 1), result.data(), p.blas, rows, c_size, batches,
          p.size == 8 ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
      CHECK(p.download(result) == expected_gemm(a, b, c, ta, tb));
    }
  }
}

TEST_CASE_FIXTURE(Matrices, "cuBLAS: GEMM by lists of pointers, and its mistakes") {
  allow_output();
  const Buffer left = Buffer::from(a).value(), right = Buffer::from(b).value(), result = Buffer::from(c).value();
  const auto floats = [](const Buffer& buffer) { return static_cast<float*>(buffer.data()); };
  const Buffer lists = Buffer::from(std::vector{floats(left), floats(left) + a_size, floats(right),
                                                floats(right) + b_size, floats(result), floats(result) + c_size})
                           .value();
  auto** list = static_cast<float**>(lists.data());
  const auto handle = blas().value();
  MUST(api::blas().cublasSgemmBatched(handle.get(), CUBLAS_OP_N, CUBLAS_OP_N, rows, columns, depth, scales, list, rows,
                                      list + 2, depth, scales + 1, list + 4, rows, batches));
  CHECK(result.to_vector<float>().value() == expected_gemm(a, b, c, false, false));
  const auto gemm = [&](cublasHandle_t with, int m, int lda) {
    return api::blas().cublasSgemm(with, CUBLAS_OP_N, CUBLAS_OP_N, m, columns, depth, scales, floats(left), lda,
                                   floats(right), depth, scales, floats(result), rows);
  };
  CHECK(gemm(handle.get(), rows, rows - 1) == CUBLAS_STATUS_INVALID_VALUE);
  CHECK(gemm(handle.get(), -1, rows) == CUBLAS_STATUS_INVALID_VALUE);
  CHECK(gemm(handle.get(), 0, rows) == CUBLAS_STATUS_SUCCESS);
  CHECK(gemm(nullptr, rows, rows) == CUBLAS_STATUS_NOT_INITIALIZED);
}

TEST_CASE_FIXTURE(Gpu, "cuBLAS: GEMV, dot, axpy, scal and the copies") {
  const auto& lib = api::blas();
  const auto handle = blas().value();
  const Buffer storage = Buffer::allocate(sizeof(float) * 12).value();
  float *a = static_cast<float*>(storage.data()), *x = a + 6, *y = a + 9, dot = 0;
  const float padded[] = {1, 2, 3, 0, 4, 5, 6, 0}, one = 1, zero = 0, two = 2;
  MUST(lib.cublasSetMatrix(3, 2, 4, padded, 4, a, 3));
  MUST(lib.cublasSetVector(3, 4, padded, 2, x, 1));                                       // 1 3 4
  MUST(lib.cublasSgemv(handle.get(), CUBLAS_OP_N, 3, 2, &one, a, 3, x, 1, &zero, y, 1));  // 13 17 21
  MUST(lib.cublasSaxpy(handle.get(), 3, &two, x, -1, y, 1));                              // 21 23 23
  MUST(lib.cublasSscal(handle.get(), 2, &two, y, 2));                                     // 42 23 46
  MUST(lib.cublasSdot(handle.get(), 3, x, 1, y, 1, &dot));
  CHECK(dot == 295);
  MUST(lib.cublasScopy(handle.get(), 3, y, 1, x, 1));
  MUST(lib.cublasSgemv(handle.get(), CUBLAS_OP_T, 3, 2, &one, a, 3, x, 1, &zero, y, 1));
  Floats result(3);
  MUST(lib.cublasGetVector(3, 4, y, 1, result.data(), 1));
  CHECK(result == Floats{226, 559, 46});
}

TEST_CASE_FIXTURE(Matrices, "cuBLASLt: batches, a transposition and each epilogue") {
  const auto& lt = api::blas_lt();
  const auto layout = [&](const Precision& p, int m, int n) {
    cublasLtMatrixLayout_t made = nullptr;
    const long long stride = 1LL * m * n;
    MUST(lt.cublasLtMatrixLayoutCreate(&made, p.blas, m, n, m));
    MUST(lt.cublasLtMatrixLayoutSetAttribute(made, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &batches, sizeof batches));
    MUST(
        lt.cublasLtMatrixLayoutSetAttribute(made, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, &stride, sizeof stride));
    return made;
  };
  for (const Precision& p : precisions) {
    for (const int epilogue : {CUBLASLT_EPILOGUE_DEFAULT, CUBLASLT_EPILOGUE_BIAS, CUBLASLT_EPILOGUE_RELU,
                               CUBLASLT_EPILOGUE_RELU_BIAS, CUBLASLT_EPILOGUE_GELU_BIAS}) {
      if (p.size == 8 && epilogue != CUBLASLT_EPILOGUE_DEFAULT) continue;
      const Floats bias = pattern(rows, 4);
      const Buffer left = p.upload(a), right = p.upload(b), prior = p.upload(c), result = p.upload(Floats(c.size())),
                   offsets = p.upload(bias);
      cublasLtMatmulDesc_t operation = nullptr;
      MUST(lt.cublasLtMatmulDescCreate(&operation, p.size == 8 ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F,
                                       p.size == 8 ? CUDA_R_64F : CUDA_R_32F));
      const auto set = [&](auto attribute, auto value) {
        MUST(lt.cublasLtMatmulDescSetAttribute(operation, attribute, &value, sizeof(decltype(value))));
      };
      set(CUBLASLT_MATMUL_DESC_TRANSA, CUBLAS_OP_T);
      set(CUBLASLT_MATMUL_DESC_EPILOGUE, epilogue);
      const Workspace scratch = blas_lt_workspace()->get();
      const auto matmul = [&] {
        return lt.cublasLtMatmul(blas_lt()->get(), operation, scale(p, 0), left.data(), layout(p, depth, rows),
                                 right.data(), layout(p, depth, columns), scale(p, 1), prior.data(),
                                 layout(p, rows, columns), result.data(), layout(p, rows, columns), nullptr,
                                 scratch.data, scratch.size, nullptr);
      };
      set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, offsets.native());
      if (epilogue == CUBLASLT_EPILOGUE_DEFAULT && p.blas == CUDA_R_32F) CHECK(matmul() == CUBLAS_STATUS_INVALID_VALUE);
      if (!(epilogue & CUBLASLT_EPILOGUE_BIAS)) set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, CUdeviceptr{0});
      MUST(matmul());
      const Floats found = p.download(result), plain = expected_gemm(a, b, c, true, false);
      for (std::size_t i = 0; i < found.size(); ++i) {
        double x = plain[i] + (epilogue & CUBLASLT_EPILOGUE_BIAS ? bias[i % rows] : 0);
        if (epilogue & CUBLASLT_EPILOGUE_RELU) x = std::max(x, 0.0);
        if (epilogue & CUBLASLT_EPILOGUE_GELU) x *= (1 + std::erf(x / std::sqrt(2.0))) / 2;
        REQUIRE_MESSAGE(std::abs(found[i] - x) <= (epilogue & CUBLASLT_EPILOGUE_GELU ? 0.02 : 0), "epilogue ", epilogue,
                        ", size ", p.size);
      }
    }
  }
}

TEST_CASE_FIXTURE(Gpu, "cuDNN: convolution in each precision, layout and geometry") {
  const std::vector<std::pair<ConvolutionShape, Ints>> cases = {
      {{{2, 4, 7, 6}, {6, 4, 3, 2}, {1, 0}, {2, 1}, {1, 2}}, {2, 6, 4, 4}},
      {{{1, 8, 5, 5}, {4, 4, 3, 3}, {1, 1}, {1, 1}, {1, 1}, 2, CUDNN_TENSOR_NHWC}, {1, 4, 5, 5}},
      {{{1, 2, 4, 5}, {2, 2, 2, 3}, {0, 2}, {1, 1}, {1, 1}, 1, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, CUDNN_CONVOLUTION},
       {1, 2, 3, 7}},
      {{{1, 2, 4, 5, 3}, {3, 2, 2, 3, 2}, {1, 0, 0}, {2, 1, 1}, {1, 1, 1}}, {1, 3, 3, 3, 2}}};
  for (auto [shape, output] : cases) {
    for (const Precision& p : precisions) {
      shape.type = p.dnn;
      const Floats x = pattern(volume(shape.input), 1), w = pattern(volume(shape.filter), 2);
      const Buffer y = p.upload(Floats(volume(output), NAN));
      REQUIRE(convolve(shape, p.upload(x), p.upload(w), y) == output);
      CHECK(p.download(y) == expected_convolution(shape, output, x, w));
    }
  }
}
