// Uses cushim-testing of commit 4fde100, and prints a golden log of each kind of call.
#include <cushim/api/blas.hpp>
#include <cushim/api/blas_lt.hpp>
#include <cushim/api/dnn.hpp>
#include <cushim/api/driver.hpp>
#include <cushim/testing.hpp>
#include <iostream>

namespace {

using cushim::Buffer;
using cushim::testing::Scope;

constexpr float one = 1, zero = 0;
constexpr const char* kernels = R"(
.visible .entry _Z4takePfiyd(.param .u64 p, .param .s32 i, .param .u64 u, .param .f64 d) { ret; }
.visible .entry blob(.param .align 4 .b8 bytes[12], .param .u8 small, .param .f32 f, .param .u32 n) { ret; }
.visible .entry poke(.param .u64 p) { .reg .b64 %p; ld.param.u64 %p, [p]; st.u32 [%p+256], 1; }
)";

const auto& cu() { return cushim::api::driver(); }
Buffer ones() { return Buffer::from(std::vector<float>(64, 1)).value(); }
float* floats(const Buffer& buffer) { return static_cast<float*>(buffer.data()); }

template <class... Arguments>
cushim::Result<void> launch(const char* entry, const cushim::LaunchConfig& config, const Arguments&... arguments) {
  return cushim::with_kernel(
      "kernels", entry, [](const cushim::PtxTarget& target) { return target.header() + kernels; },
      [&](const auto& kernel, const auto& stream) { return kernel.launch(stream, config, arguments...); });
}

void copies(Scope&) {
  const Buffer a = ones(), b = ones();
  const cushim::PinnedBuffer pinned = cushim::PinnedBuffer::allocate(64).value();
  float host[8] = {};
  a.zero().value();
  b.copy_from(a).value();
  a.upload_async(pinned, 16).value();
  a.download_async(pinned).value();
  cu().cuMemcpyDtoH(host, a.native() + 8, sizeof host);
  cu().cuMemcpy(b.native(), a.native(), 12);
  cu().cuMemsetD16(a.native(), 7, 3);
  cu().cuMemsetD2D32Async(a.native(), 32, 9, 2, 3, nullptr);
  CUDA_MEMCPY2D rows{};
  rows.srcMemoryType = CU_MEMORYTYPE_DEVICE;
  rows.dstMemoryType = CU_MEMORYTYPE_DEVICE;
  rows.srcDevice = a.native();
  rows.dstDevice = b.native();
  rows.srcPitch = 32;
  rows.dstPitch = 64;
  rows.dstY = 1;
  rows.WidthInBytes = 8;
  rows.Height = 2;
  cu().cuMemcpy2D(&rows);
  CUdeviceptr managed = 0;
  cu().cuMemAllocManaged(&managed, 32, CU_MEM_ATTACH_GLOBAL);
  cu().cuMemcpyDtoD(managed, a.native(), 32);
  cu().cuMemFree(managed);

  const cushim::Context other = cushim::context(1).value();
  const cushim::StreamGuard guard(other.create_stream().value());
  const Buffer far = ones();
  cu().cuMemcpyPeer(far.native(), other.native(), a.native(), cushim::context()->native(), 16);
}

void launches(Scope& gpu) {
  const Buffer a = ones();
  const std::array<int, 3> bytes{1, 2, 3};
  launch("_Z4takePfiyd", {{2, 3, 4}, {5, 6}, 128}, a.native() + 4, -7, 1ULL << 40, 0.25).value();
  const cushim::Stream side = cushim::current_stream()->fork().value();
  const auto record = [&] {
    a.zero().value();
    cu().cuLaunchHostFunc(side.native(), [](void*) {}, nullptr);
    const cushim::Stream branch = side.fork().value();
    launch("blob", {1, 1}, bytes, std::uint8_t{200}, 1.5F, 4000000000U).value();
    return side.wait(branch);
  };
  side.capture(record)->launch().value();
  side.synchronize().value();
  const cushim::testing::Call first = gpu.launches().at(0);
  std::cout << first.name << " " << first.grid.z << " " << first.arguments.at(1).as<int>().value() << " "
            << gpu.live_allocations().at(0).name << " " << gpu.calls().size() << "\n";
}

void blas(Scope&) {
  const Buffer a = ones(), b = ones(), c = ones();
  const auto& api = cushim::api::blas();
  const auto lease = cushim::blas().value();
  const cublasHandle_t handle = lease.get();
  float host[4] = {};
  api.cublasSgemm(handle, CUBLAS_OP_T, CUBLAS_OP_N, 2, 3, 4, &one, floats(a), 4, floats(b), 4, &zero, floats(c), 2);
  api.cublasGemmStridedBatchedEx(handle, CUBLAS_OP_N, CUBLAS_OP_T, 2, 2, 2, &one, a.data(), CUDA_R_16F, 2, 4, b.data(),
                                 CUDA_R_16F, 2, 4, &one, c.data(), CUDA_R_32F, 2, 4, 3, CUBLAS_COMPUTE_32F,
                                 CUBLAS_GEMM_DEFAULT);
  const Buffer inputs = Buffer::from(std::array{floats(a), floats(b)}).value();
  const Buffer outputs = Buffer::from(std::array{floats(c), floats(c) + 4}).value();
  auto* const* from = static_cast<float**>(inputs.data());
  api.cublasSgemmBatched(handle, CUBLAS_OP_N, CUBLAS_OP_N, 2, 2, 2, &one, from, 2, from, 2, &zero,
                         static_cast<float**>(outputs.data()), 2, 2);
  api.cublasSgemv(handle, CUBLAS_OP_N, 2, 3, &one, floats(a), 2, floats(b), 1, &zero, floats(c), 2);
  api.cublasSaxpy(handle, 4, &one, floats(a), 1, floats(b), -2);
  api.cublasScopy(handle, 4, floats(a), 1, floats(c), 1);
  api.cublasSdot(handle, 4, floats(a), 1, floats(b), 1, host);
  api.cublasSetVector(4, 4, host, 1, a.data(), 2);
  api.cublasGetMatrix(2, 2, 4, a.data(), 4, host, 2);
  api.cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE);
  api.cublasSscal(handle, 4, floats(b) + 1, floats(a), 1);
  api.cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_HOST);
  std::cout << host[0] << "\n";
}

void blas_lt(Scope&) {
  const Buffer a = ones(), bias = ones(), d = ones();
  const auto& api = cushim::api::blas_lt();
  const cushim::Workspace scratch = cushim::blas_lt_workspace()->get();
  const cublasLtEpilogue_t epilogue = CUBLASLT_EPILOGUE_RELU_BIAS;
  const void* bias_pointer = bias.data();
  cublasLtMatmulDesc_t operation = nullptr;
  cublasLtMatrixLayout_t layout = nullptr;
  api.cublasLtMatmulDescCreate(&operation, CUBLAS_COMPUTE_32F, CUDA_R_32F);
  api.cublasLtMatmulDescSetAttribute(operation, CUBLASLT_MATMUL_DESC_EPILOGUE, &epilogue, sizeof epilogue);
  api.cublasLtMatmulDescSetAttribute(operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, &bias_pointer, sizeof bias_pointer);
  api.cublasLtMatrixLayoutCreate(&layout, CUDA_R_32F, 4, 4, 4);
  api.cublasLtMatmul(cushim::blas_lt()->get(), operation, &one, a.data(), layout, a.data(), layout, &zero, d.data(),
                     layout, d.data(), layout, nullptr, scratch.data, scratch.size, nullptr);
  api.cublasLtMatrixLayoutDestroy(layout);
  api.cublasLtMatmulDescDestroy(operation);
  std::cout << d.to_vector<float>()->at(0) << "\n";
}

void dnn(Scope&) {
  const Buffer x = ones(), w = ones(), y = ones();
  const auto& api = cushim::api::dnn();
  cudnnTensorDescriptor_t image = nullptr;
  cudnnFilterDescriptor_t filter = nullptr;
  cudnnConvolutionDescriptor_t operation = nullptr;
  api.cudnnCreateTensorDescriptor(&image);
  api.cudnnSetTensor4dDescriptor(image, CUDNN_TENSOR_NHWC, CUDNN_DATA_FLOAT, 1, 2, 4, 4);
  api.cudnnCreateFilterDescriptor(&filter);
  api.cudnnSetFilter4dDescriptor(filter, CUDNN_DATA_FLOAT, CUDNN_TENSOR_NHWC, 2, 2, 3, 3);
  api.cudnnCreateConvolutionDescriptor(&operation);
  api.cudnnSetConvolution2dDescriptor(operation, 1, 1, 1, 1, 1, 1, CUDNN_CONVOLUTION, CUDNN_DATA_FLOAT);
  api.cudnnConvolutionForward(cushim::dnn()->get(), &one, image, x.data(), filter, w.data(), operation,
                              CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM, nullptr, 0, &zero, image, y.data());
  api.cudnnDestroyFilterDescriptor(filter);
  api.cudnnDestroyConvolutionDescriptor(operation);
  std::cout << y.to_vector<float>()->at(0) << "\n";  // the tensor descriptor is a leak
}

void controls(Scope& gpu) {
  const Buffer a = ones();
  gpu.set_instruction_budget(1000);
  gpu.withhold_heuristics();
  gpu.fail("cuLaunchKernel", 701, 1);
  std::cout << launch("poke", {1, 1}, a).error().code() << "\n";
  gpu.limit_memory(1024);
  std::cout << Buffer::allocate(1 << 20).error().reason() << "\n";
  gpu.clear_log();
  gpu.define_kernel("_Z4takePfiyd", [](const cushim::testing::HostLaunch& call) {
    call.memory<float>(0)[0] = static_cast<float>(call.value<int>(1));
  });
  launch("_Z4takePfiyd", {1, 1}, a, 42, 0ULL, 0.0).value();
  std::cout << a.to_vector<float>()->at(0) << "\n";
}

void fault(Scope& gpu) {
  const Buffer a = ones();
  launch("poke", {1, 1}, a).value();
  std::cout << cushim::current_stream()->synchronize().error().code() << " " << gpu.take_problems().size() << "\n";
  gpu.fail("cuMemAlloc", 2);  // never reached
}

}  // namespace

int main() {  // NOLINT(bugprone-exception-escape)
  cushim::testing::simulate({"a100", 2, cushim::Version{12, 8}, {}, std::size_t{1} << 30}).value();
  for (const auto test : {copies, launches, blas, blas_lt, dnn, controls, fault}) {
    Scope gpu;
    test(gpu);
    std::cout << gpu.log();
    const std::vector<std::string> problems = gpu.finish();
    std::cout << "any problem: " << !problems.empty() << "\n\n";
  }
}
