// cudart under a test's control, and beside cushim and the library stand-ins. It needs no nvcc.
#include <cuda_runtime_api.h>

#include "support/scope.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" void** __cudaRegisterFatBinary(void*);
extern "C" void __cudaUnregisterFatBinary(void**);
extern "C" void __cudaRegisterFunction(void**, const char*, char*, const char*, int, uint3*, uint3*, dim3*, dim3*,
                                       int*);
// NOLINTEND(bugprone-reserved-identifier)

namespace {

/// Registers a kernel as nvcc's start-up code does. The driver takes plain PTX wherever it takes a fatbin.
class Program {
 public:
  Program() : handle_(__cudaRegisterFatBinary(ptx_.data())) {
    __cudaRegisterFunction(handle_, &host_function_, nullptr, "add", -1, nullptr, nullptr, nullptr, nullptr, nullptr);
  }
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program() { unregister(); }

  /// As nvcc's code does at exit, which may be before other destructors run.
  void unregister() {
    if (handle_) __cudaUnregisterFatBinary(std::exchange(handle_, nullptr));
  }

  cudaError_t add(void* values, float term, cudaStream_t stream = nullptr) const {
    void* arguments[] = {&values, &term};
    return cudaLaunchKernel(&host_function_, 1, 4, arguments, 0, stream);
  }

 private:
  std::string ptx_ = cat(".version 7.0\n.target sm_70\n.address_size 64\n", add_ptx);
  char host_function_ = 0;
  void** handle_;
};

float* upload(const Floats& values) {
  void* memory = nullptr;
  MUST(cudaMalloc(&memory, values.size() * sizeof(float)));
  MUST(cudaMemcpy(memory, values.data(), values.size() * sizeof(float), cudaMemcpyHostToDevice));
  return static_cast<float*>(memory);
}

Floats download_and_free(float* memory) {
  Floats values(4);
  MUST(cudaMemcpy(values.data(), memory, values.size() * sizeof(float), cudaMemcpyDeviceToHost));
  MUST(cudaFree(memory));
  return values;
}

}  // namespace

TEST_CASE_FIXTURE(Simulated, "a scope logs cudart's launches, and does not count its code as a leak") {
  const Program program;
  float* values = upload({1, 2, 3, 4});
  MUST(program.add(values, 10));
  CHECK(download_and_free(values) == Floats{11, 12, 13, 14});
  REQUIRE(scope.launches().size() == 1);
  CHECK(scope.launches()[0].arguments[0].text == "buffer1");
  CHECK(scope.finish().empty());
}

TEST_CASE("a fault ends with its scope, and so does the last error") {
  const Program program;
  {
    testing::Scope scope;
    MUST(program.add(nullptr, 1));
    CHECK(cudaDeviceSynchronize() == cudaErrorIllegalAddress);
    CHECK(cudaPeekAtLastError() == cudaErrorIllegalAddress);
    CHECK(scope.finish().size() == 1);
  }
  testing::Scope scope;
  CHECK(cudaGetLastError() == cudaSuccess);
  float* values = upload({1, 2, 3, 4});
  MUST(program.add(values, 1));
  CHECK(download_and_free(values) == Floats{2, 3, 4, 5});
  CHECK(scope.finish().empty());
}

TEST_CASE_FIXTURE(Simulated, "a failure is injected by cudart's name or by the driver's, and is not remembered") {
  const Program program;
  void* memory = nullptr;
  scope.fail("cudaMalloc", cudaErrorMemoryAllocation);
  CHECK(cudaMalloc(&memory, 16) == cudaErrorMemoryAllocation);
  CHECK(cudaGetLastError() == cudaErrorMemoryAllocation);
  float* values = upload({0, 0, 0, 0});
  scope.fail("cuLibraryLoadData", CUDA_ERROR_OUT_OF_MEMORY);
  CHECK(program.add(values, 1) == cudaErrorMemoryAllocation);
  MUST(program.add(values, 2));
  CHECK(download_and_free(values) == Floats{2, 2, 2, 2});
}

TEST_CASE_FIXTURE(Simulated, "mistakes and what is not simulated are reported by cudart's names") {
  cudaTextureObject_t texture = 0;
  CHECK(cudaCreateTextureObject(&texture, nullptr, nullptr, nullptr) == cudaErrorNotSupported);
  CHECK(problem() == "cudaCreateTextureObject: it is not simulated");
  float* values = upload({1});
  MUST(cudaFree(values));
  CHECK(cudaFree(values) == cudaErrorInvalidValue);
  CHECK(problem().starts_with("cudaFree: "));
  upload({1});
  const std::vector<std::string> leaks = scope.finish();
  REQUIRE(leaks.size() == 1);
  CHECK(contains(leaks[0], "buffer2"));
}

TEST_CASE_FIXTURE(Simulated, "each thread has its own device, and a kernel runs on any") {
  const Program program;
  MUST(cudaSetDevice(1));
  float* values = upload({1, 2, 3, 4});
  CHECK(scope.live_allocations().at(0).device == 1);
  MUST(program.add(values, 1));
  std::thread([&] {
    int device = -1;
    MUST(cudaGetDevice(&device));
    CHECK(device == 0);
    float* copy = upload({0, 0, 0, 0});
    MUST(cudaMemcpyPeer(copy, 0, values, 1, 16));
    MUST(program.add(copy, 1));
    CHECK(download_and_free(copy) == Floats{3, 4, 5, 6});
  }).join();
  MUST(cudaFree(values));
}

TEST_CASE_FIXTURE(Simulated, "cudart works on cushim's buffers and streams") {
  const Program program;
  const Buffer values = Buffer::from(Floats{1, 2, 3, 4}).value();
  MUST(program.add(values.data(), 1, current_stream()->native()));
  CHECK(values.to_vector<float>().value() == Floats{2, 3, 4, 5});
}

TEST_CASE_FIXTURE(Simulated, "cuBLAS and cuDNN follow cudart's device and streams, after a reset too") {
  const Program program;
  MUST(cudaSetDevice(1));
  MUST(cudaDeviceReset());
  cublasHandle_t blas = nullptr;
  cudnnHandle_t dnn = nullptr;
  cudaStream_t stream = nullptr;
  MUST(cublasCreate(&blas));
  MUST(cudnnCreate(&dnn));
  MUST(cudaStreamCreate(&stream));
  MUST(cublasSetStream(blas, stream));
  MUST(cudnnSetStream(dnn, stream));
  float* values = upload({1, 2, 3, 4});
  const float two = 2;
  MUST(program.add(values, 1, stream));
  MUST(cublasSscal(blas, 4, &two, values, 1));
  CHECK(download_and_free(values) == Floats{4, 6, 8, 10});
  MUST(cudnnDestroy(dnn));
  MUST(cublasDestroy(blas));
  MUST(cudaStreamDestroy(stream));
}

TEST_CASE_FIXTURE(Simulated, "a launch of code that was unregistered, as during exit, fails and is no problem") {
  Program program;
  float* values = upload({1, 2, 3, 4});
  MUST(program.add(values, 1));
  program.unregister();
  CHECK(program.add(values, 1) == cudaErrorCudartUnloading);
  CHECK(download_and_free(values) == Floats{2, 3, 4, 5});
}

TEST_CASE_FIXTURE(Simulated, "a captured call of cuBLAS is a kernel that cudart does not know") {
  cublasHandle_t blas = nullptr;
  cudaGraph_t graph = nullptr;
  float* values = upload({1, 2, 3, 4});
  const float two = 2;
  MUST(cublasCreate(&blas));
  MUST(cublasSetStream(blas, cudaStreamPerThread));
  MUST(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeRelaxed));
  MUST(cublasSscal(blas, 4, &two, values, 1));
  MUST(cudaStreamEndCapture(cudaStreamPerThread, &graph));
  cudaGraphNode_t node = nullptr;
  std::size_t count = 1;
  MUST(cudaGraphGetNodes(graph, &node, &count));
  cudaKernelNodeParams parameters{};
  CHECK(cudaGraphKernelNodeGetParams(node, &parameters) == cudaErrorInvalidDeviceFunction);
  MUST(cudaGraphDestroy(graph));
  MUST(cublasDestroy(blas));
  MUST(cudaFree(values));
}
