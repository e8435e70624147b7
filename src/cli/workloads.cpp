#include "cli/workloads.hpp"

#include "base/text.hpp"
#include "cushim/config.h"

#if CUSHIM_HAVE_BLAS_LT
#include "cushim/api/blas_lt.hpp"
#endif
#if CUSHIM_HAVE_DNN
#include "cushim/api/dnn.hpp"
#endif

namespace cushim::cli {
namespace {

constexpr const char* square_kernel = R"(
.visible .entry square(.param .u64 values) {
  .reg .b32 %index;
  .reg .b64 %address;
  .reg .f32 %value;
  ld.param.u64 %address, [values];
  mov.u32 %index, %tid.x;
  mad.wide.u32 %address, %index, 4, %address;
  ld.f32 %value, [%address];
  mul.f32 %value, %value, %value;
  st.f32 [%address], %value;
  ret;
})";

}  // namespace

Result<void> compare(const Buffer& result, const Floats& expected) {
  CUSHIM_LET(values, result.to_vector<float>());
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (values[i] == expected[i]) continue;
    return Error(Reason::call_failed, Library::driver, cat("element ", i, " is ", values[i], ", not ", expected[i]));
  }
  return {};
}

Result<void> check_kernel() {
  CUSHIM_LET(values, Buffer::from(Floats{1, 2, 3, 4}));
  CUSHIM_TRY(with_kernel(
      "doctor", "square", [](const PtxTarget& target) { return target.header() + square_kernel; },
      [&](const Kernel& kernel, const Stream& stream) { return kernel.launch(stream, {1, 4}, values); }));
  return compare(values, {1, 4, 9, 16});
}

Result<void> check_gemm() {
  CUSHIM_LET(handle, blas_lt());
#if CUSHIM_HAVE_BLAS_LT
  CUSHIM_LET(scratch, blas_lt_workspace());
  CUSHIM_LET(a, Buffer::from(Floats{1, 2, 3, 4}));
  CUSHIM_LET(b, Buffer::from(Floats{5, 6, 7, 8}));
  CUSHIM_LET(c, Buffer::allocate(a.size()));
  CUSHIM_LET(operation, create<cublasLtMatmulDesc_t>(CUBLAS_COMPUTE_32F, CUDA_R_32F));
  CUSHIM_LET(layout, create<cublasLtMatrixLayout_t>(CUDA_R_32F, 2, 2, 2));
  const float one = 1, zero = 0;
  CUSHIM_CALL(blas_lt, cublasLtMatmul, handle.get(), operation.get(), &one, a.data(), layout.get(), b.data(),
              layout.get(), &zero, c.data(), layout.get(), c.data(), layout.get(), nullptr, scratch.get().data,
              scratch.get().size, nullptr);
  return compare(c, {23, 34, 31, 46});
#else
  return without_header(Library::blas_lt);
#endif
}

Result<void> check_convolution() {
  CUSHIM_LET(handle, dnn());
#if CUSHIM_HAVE_DNN
  CUSHIM_LET(x, Buffer::from(Floats{1, 2, 3, 4, 5, 6, 7, 8, 9}));
  CUSHIM_LET(w, Buffer::from(Floats{1, 2, 3, 4}));
  CUSHIM_LET(y, Buffer::allocate(w.size()));
  CUSHIM_LET(input, create<cudnnTensorDescriptor_t>());
  CUSHIM_LET(output, create<cudnnTensorDescriptor_t>());
  CUSHIM_LET(filter, create<cudnnFilterDescriptor_t>());
  CUSHIM_LET(operation, create<cudnnConvolutionDescriptor_t>());
  const float one = 1, zero = 0;
  CUSHIM_CALL(dnn, cudnnSetTensor4dDescriptor, input.get(), CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 1, 1, 3, 3);
  CUSHIM_CALL(dnn, cudnnSetTensor4dDescriptor, output.get(), CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 1, 1, 2, 2);
  CUSHIM_CALL(dnn, cudnnSetFilter4dDescriptor, filter.get(), CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW, 1, 1, 2, 2);
  CUSHIM_CALL(dnn, cudnnSetConvolution2dDescriptor, operation.get(), 0, 0, 1, 1, 1, 1, CUDNN_CROSS_CORRELATION,
              CUDNN_DATA_FLOAT);
  CUSHIM_CALL(dnn, cudnnConvolutionForward, handle.get(), &one, input.get(), x.data(), filter.get(), w.data(),
              operation.get(), CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM, nullptr, 0, &zero, output.get(), y.data());
  return compare(y, {37, 47, 67, 77});
#else
  return without_header(Library::dnn);
#endif
}

}  // namespace cushim::cli
