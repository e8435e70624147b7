// For tests that run unchanged on a real GPU and on the simulated one.
#pragma once

#include "cushim/api/blas.hpp"
#include "cushim/api/blas_lt.hpp"
#include "cushim/api/dnn.hpp"
#include "cushim/api/driver.hpp"
#include "support/harness.hpp"

using Floats = std::vector<float>;
using Ints = std::vector<int>;

inline void need(Library library) {
  if (const auto found = availability(library); !found) skip(found.error().message());
}

inline bool is_simulated() { return availability().value().simulated; }
inline const api::DriverTable& cu() { return api::driver(); }

struct Gpu {
  static Context first_device() {
    need(Library::driver);
    REQUIRE_MESSAGE((!is_simulated() || platform::environment("CUSHIM_DRIVER_PATH")),
                    "a stand-in is posing as the real GPU");
    return context().value();
  }
  const Context device = first_device();
};

#define MUST(...) REQUIRE(static_cast<int>(__VA_ARGS__) == 0)
#define GIVES(code, ...) CHECK(static_cast<int>(cu().__VA_ARGS__) == (code))

inline CUcontext current_context() {
  CUcontext current = nullptr;
  cu().cuCtxGetCurrent(&current);
  return current;
}

/// Small whole numbers, on which every precision and every order of summing agree.
inline Floats pattern(std::size_t count, std::size_t seed) {
  Floats values(count);
  for (std::size_t i = 0; i < count; ++i) values[i] = static_cast<float>((i * 7 + i / 5 * seed + seed) % 5) - 2;
  return values;
}

inline constexpr const char* add_ptx = R"(
.visible .entry add(.param .u64 values, .param .f32 term) {
  .reg .b32 %i, %block, %width;
  .reg .b64 %at;
  .reg .f32 %x, %term;
  mov.u32 %i, %tid.x; mov.u32 %block, %ctaid.x; mov.u32 %width, %ntid.x;
  mad.lo.u32 %i, %block, %width, %i;
  ld.param.u64 %at, [values];
  ld.param.f32 %term, [term];
  mad.wide.u32 %at, %i, 4, %at;
  ld.f32 %x, [%at];
  add.f32 %x, %x, %term;
  st.f32 [%at], %x;
}
)";

inline std::string build_add(const PtxTarget& target) { return target.header() + add_ptx; }

/// Adds `term` to each float, on the current stream.
inline Result<void> add_to(const BufferView& values, float term) {
  return with_kernel("add", "add", build_add, [&](const Kernel& kernel, const Stream& stream) {
    return kernel.launch(stream, {values.size() / sizeof(float), 1}, values, term);
  });
}

/// Column-major, m by k times k by n.
inline Floats product_on_cpu(const Floats& a, const Floats& b, std::size_t m, std::size_t n, std::size_t k) {
  Floats c(m * n);
  for (std::size_t i = 0; i < m * n; ++i) {
    for (std::size_t j = 0; j < k; ++j) c[i] += a[j * m + i % m] * b[i / m * k + j];
  }
  return c;
}

/// c = a * b on the current stream, by the best algorithm that uses the workspace. Returns the bytes that it used.
inline std::size_t lt_product(const Buffer& a, const Buffer& b, const Buffer& c, int m, int n, int k) {
  const auto& lt = api::blas_lt();
  const auto handle = blas_lt().value();
  const auto lease = blas_lt_workspace().value();
  const Workspace scratch = lease.get();
  const auto operation = create<cublasLtMatmulDesc_t>(CUBLAS_COMPUTE_32F, CUDA_R_32F).value();
  const auto left = create<cublasLtMatrixLayout_t>(CUDA_R_32F, m, k, m).value();
  const auto right = create<cublasLtMatrixLayout_t>(CUDA_R_32F, k, n, k).value();
  const auto product = create<cublasLtMatrixLayout_t>(CUDA_R_32F, m, n, m).value();
  const auto preference = create<cublasLtMatmulPreference_t>().value();
  MUST(lt.cublasLtMatmulPreferenceSetAttribute(preference.get(), CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                               &scratch.size, sizeof scratch.size));
  cublasLtMatmulHeuristicResult_t found[8];
  int count = 0;
  MUST(lt.cublasLtMatmulAlgoGetHeuristic(handle.get(), operation.get(), left.get(), right.get(), product.get(),
                                         product.get(), preference.get(), 8, found, &count));
  REQUIRE(count > 0);
  const auto* chosen =
      std::find_if(found, found + count - 1, [](const auto& result) { return result.workspaceSize > 0; });
  const float one = 1, zero = 0;
  MUST(lt.cublasLtMatmul(handle.get(), operation.get(), &one, a.data(), left.get(), b.data(), right.get(), &zero,
                         c.data(), product.get(), c.data(), product.get(), &chosen->algo, scratch.data, scratch.size,
                         current_stream()->native()));
  return chosen->workspaceSize;
}

struct ConvolutionShape {
  Ints input, filter, padding, stride, dilation;
  int groups = 1;
  cudnnTensorFormat_t format = CUDNN_TENSOR_NCHW;
  cudnnDataType_t type = CUDNN_DATA_FLOAT;
  cudnnConvolutionMode_t mode = CUDNN_CROSS_CORRELATION;
};

/// y = x convolved with w, on the current stream. Returns y's shape.
inline Ints convolve(const ConvolutionShape& shape, const Buffer& x, const Buffer& w, const Buffer& y) {
  const auto& d = api::dnn();
  const auto handle = dnn().value();
  const auto scratch = dnn_workspace().value();
  const int rank = static_cast<int>(shape.input.size());
  const bool wide = shape.type == CUDNN_DATA_DOUBLE;
  const auto input = create<cudnnTensorDescriptor_t>().value(), output = create<cudnnTensorDescriptor_t>().value();
  const auto filter = create<cudnnFilterDescriptor_t>().value();
  const auto operation = create<cudnnConvolutionDescriptor_t>().value();
  MUST(d.cudnnSetTensorNdDescriptorEx(input.get(), shape.format, shape.type, rank, shape.input.data()));
  MUST(d.cudnnSetFilterNdDescriptor(filter.get(), shape.type, shape.format, rank, shape.filter.data()));
  MUST(d.cudnnSetConvolutionNdDescriptor(operation.get(), rank - 2, shape.padding.data(), shape.stride.data(),
                                         shape.dilation.data(), shape.mode, wide ? shape.type : CUDNN_DATA_FLOAT));
  MUST(d.cudnnSetConvolutionGroupCount(operation.get(), shape.groups));
  Ints sizes(shape.input.size());
  MUST(d.cudnnGetConvolutionNdForwardOutputDim(operation.get(), input.get(), filter.get(), rank, sizes.data()));
  MUST(d.cudnnSetTensorNdDescriptorEx(output.get(), shape.format, shape.type, rank, sizes.data()));
  cudnnConvolutionFwdAlgoPerf_t found[8];
  int count = 0;
  MUST(d.cudnnGetConvolutionForwardAlgorithm_v7(handle.get(), input.get(), filter.get(), operation.get(), output.get(),
                                                8, &count, found));
  // FFT and Winograd are not exact.
  const auto* chosen = std::find_if(found, found + count, [](const auto& result) {
    return result.status == 0 && result.algo <= CUDNN_CONVOLUTION_FWD_ALGO_GEMM;
  });
  REQUIRE(chosen != found + count);
  const double wide_scales[] = {1, 0};
  const float scales[] = {1, 0};
  const auto scale = [&](int i) -> const void* {
    return wide ? static_cast<const void*>(wide_scales + i) : scales + i;
  };
  MUST(d.cudnnConvolutionForward(handle.get(), scale(0), input.get(), x.data(), filter.get(), w.data(), operation.get(),
                                 chosen->algo, scratch.get().data, scratch.get().size, scale(1), output.get(),
                                 y.data()));
  return sizes;
}
