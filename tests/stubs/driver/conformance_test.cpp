// The driver's answers, mistakes included. The real driver and the simulated one must both pass.
#include "support/gpu.hpp"

namespace {

struct Driver : Gpu {
  Driver() {
    allow_output();
    MUST(cu().cuMemAlloc(&memory, 256));
    MUST(cu().cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    MUST(cu().cuStreamCreate(&other, CU_STREAM_NON_BLOCKING));
    MUST(cu().cuEventCreate(&event, 0));
  }

  static int load(const std::string& image) {
    CUmodule module = nullptr;
    return cu().cuModuleLoadData(&module, image.c_str());
  }

  CUfunction add_kernel() {
    CUfunction function = nullptr;
    MUST(cu().cuModuleLoadData(&module, (header + add_ptx).c_str()));
    MUST(cu().cuModuleGetFunction(&function, module, "add"));
    return function;
  }

  void begin(CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL) const {
    MUST(cu().cuStreamBeginCapture(stream, mode));
  }
  int end() { return cu().cuStreamEndCapture(stream, &graph); }

  /// A kernel that faults is launched all the same. Every call after it gives `status`.
  void check_fault(const std::string& body, CUresult status) {
    const std::string ptx = header + ".entry k(.param .u64 p) { .reg .b64 %p; ld.param.u64 %p, [p];" + body + "}";
    CUfunction function = nullptr;
    MUST(cu().cuModuleLoadData(&module, ptx.c_str()));
    MUST(cu().cuModuleGetFunction(&function, module, "k"));
    void* pointers[] = {&memory};
    GIVES(CUDA_SUCCESS, cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, pointers, nullptr));
    GIVES(status, cuCtxSynchronize());
    GIVES(status, cuMemAlloc(&spare, 4));
  }

  const std::string header = ".version 8.0\n.target sm_75\n.address_size 64\n";
  CUdeviceptr memory = 0, spare = 0;
  CUstream stream = nullptr, other = nullptr;
  CUevent event = nullptr;
  CUmodule module = nullptr;
  CUgraph graph = nullptr;
  char host[512] = {};
  int number = 0;
};

}  // namespace

TEST_CASE("conformance: before cuInit, and with no context") {
  int number = 0;
  if (cu().cuDriverGetVersion(&number) != CUDA_SUCCESS) skip("there is no driver");
  CUcontext primary = nullptr;
  CUdeviceptr memory = 0;
  CUstream stream = nullptr;
  GIVES(CUDA_ERROR_NOT_INITIALIZED, cuDeviceGetCount(&number));
  GIVES(CUDA_ERROR_NOT_INITIALIZED, cuCtxGetCurrent(&primary));
  GIVES(CUDA_ERROR_INVALID_VALUE, cuInit(1));
  GIVES(CUDA_SUCCESS, cuInit(0));
  GIVES(CUDA_ERROR_INVALID_DEVICE, cuDeviceGet(&number, 9999));
  GIVES(CUDA_ERROR_INVALID_VALUE, cuDeviceGetCount(nullptr));
  GIVES(CUDA_SUCCESS, cuDevicePrimaryCtxRetain(&primary, 0));
  GIVES(CUDA_ERROR_INVALID_CONTEXT, cuMemAlloc(&memory, 4));
  GIVES(CUDA_ERROR_INVALID_CONTEXT, cuStreamCreate(&stream, 0));
  GIVES(CUDA_ERROR_INVALID_CONTEXT, cuCtxSynchronize());
  GIVES(CUDA_ERROR_INVALID_CONTEXT, cuCtxPopCurrent(&primary));
  GIVES(CUDA_SUCCESS, cuCtxPushCurrent(primary));
  GIVES(CUDA_ERROR_INVALID_CONTEXT, cuCtxDestroy(primary));
  GIVES(CUDA_SUCCESS, cuCtxSetCurrent(nullptr));
  CHECK(current_context() == nullptr);
}

TEST_CASE_FIXTURE(Driver, "conformance: names and look-up") {
  const char* name = "";
  GIVES(CUDA_ERROR_INVALID_VALUE, cuGetErrorName(static_cast<CUresult>(998), &name));
  CHECK(name == nullptr);
  void* function = nullptr;
  CUdriverProcAddressQueryResult status{};
  GIVES(CUDA_ERROR_INVALID_VALUE, cuGetProcAddress("cuInit", &function, 99000, 0, &status));
  GIVES(CUDA_SUCCESS, cuGetProcAddress("cuNothing", &function, 12000, 0, &status));
  CHECK(status == CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
  GIVES(CUDA_SUCCESS, cuGetProcAddress("cuMemAllocAsync", &function, 10000, 0, &status));
  CHECK(status == CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT);
  GIVES(CUDA_SUCCESS, cuGetProcAddress("cuMemAlloc", &function, 12000, 0, &status));
  CHECK(reinterpret_cast<decltype(cu().cuMemAlloc)>(function)(&spare, 4) == CUDA_SUCCESS);
}

TEST_CASE_FIXTURE(Driver, "conformance: allocation") {
  GIVES(CUDA_ERROR_INVALID_VALUE, cuMemAlloc(&spare, 0));
  GIVES(CUDA_ERROR_OUT_OF_MEMORY, cuMemAlloc(&spare, std::size_t{1} << 45));
  GIVES(CUDA_SUCCESS, cuMemAlloc(&spare, 4));
  GIVES(CUDA_SUCCESS, cuMemFree(0));
  GIVES(CUDA_ERROR_INVALID_VALUE, cuMemFree(memory + 16));
  GIVES(CUDA_ERROR_INVALID_VALUE, cuMemFreeHost(host));
  GIVES(CUDA_SUCCESS, cuMemFree(spare));
  GIVES(CUDA_ERROR_INVALID_VALUE, cuMemFree(spare));
  GIVES(CUDA_SUCCESS, cuMemAllocAsync(&spare, 0, stream));
  std::size_t size = 0;
  GIVES(CUDA_SUCCESS, cuMemGetAddressRange(&spare, &size, memory + 16));
  CHECK((spare == memory && size == 256));
  GIVES(CUDA_SUCCESS, cuPointerGetAttribute(&number, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, memory));
  CHECK(number == CU_MEMORYTYPE_DEVICE);
  GIVES(CUDA_ERROR_INVALID_VALUE,
        cuPointerGetAttribute(&number, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, reinterpret_cast<CUdeviceptr>(host)));
  GIVES(CUDA_SUCCESS, cuMemHostRegister(host, sizeof host, 0));
  GIVES(CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED, cuMemHostRegister(host, sizeof host, 0));
  GIVES(CUDA_SUCCESS, cuMemHostUnregister(host));
  GIVES(CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED, cuMemHostUnregister(host));
}

TEST_CASE_FIXTURE(Driver, "conformance: copies and memsets") {
  GIVES(CUDA_ERROR_INVALID_VALUE, cuMemcpyHtoD(memory, host, 257));
  GIVES(CUDA_ERROR_INVALID_VALUE, cuMemcpyDtoH(host, memory + 200, 100));
  GIVES(CUDA_ERROR_INVALID_VALUE, cuMemcpyHtoD(memory, nullptr, 4));
  GIVES(CUDA_SUCCESS, cuMemcpyHtoD(0, nullptr, 0));
  GIVES(CUDA_ERROR_INVALID_VALUE, cuMemsetD8(memory, 0, 257));
  GIVES(CUDA_ERROR_INVALID_VALUE, cuMemsetD32(memory + 2, 0, 1));
  GIVES(CUDA_SUCCESS, cuMemsetD8(memory, '.', 256));
  GIVES(CUDA_SUCCESS, cuMemsetD2D16(memory + 2, 8, 0x6261, 2, 2));
  CUDA_MEMCPY2D copy{};
  std::tie(copy.srcMemoryType, copy.srcDevice, copy.srcPitch, copy.srcXInBytes) =
      std::tuple(CU_MEMORYTYPE_DEVICE, memory, 8, 1);
  std::tie(copy.dstMemoryType, copy.dstHost, copy.dstPitch, copy.WidthInBytes, copy.Height) =
      std::tuple(CU_MEMORYTYPE_HOST, host, 4, 4, 3);
  GIVES(CUDA_SUCCESS, cuMemcpy2D(&copy));
  CHECK(std::string(host) == ".aba.aba....");
  copy.dstPitch = 3;
  GIVES(CUDA_ERROR_INVALID_VALUE, cuMemcpy2D(&copy));
}

TEST_CASE_FIXTURE(Driver, "conformance: modules") {
  CHECK(load("hello") == CUDA_ERROR_INVALID_IMAGE);
  CHECK(load(header + ".entry k() { oops; }") == CUDA_ERROR_INVALID_PTX);
  CHECK(load(".version 99.0\n.target sm_75\n.address_size 64\n") == CUDA_ERROR_UNSUPPORTED_PTX_VERSION);
  CHECK(load(".version 8.7\n.target sm_120\n.address_size 64\n.entry k() { ret; }") == CUDA_ERROR_INVALID_PTX);
  GIVES(CUDA_ERROR_FILE_NOT_FOUND, cuModuleLoad(&module, "no such file"));
  CUfunction function = add_kernel();
  GIVES(CUDA_ERROR_NOT_FOUND, cuModuleGetFunction(&function, module, "nothing"));
  GIVES(CUDA_ERROR_NOT_FOUND, cuModuleGetGlobal(&spare, nullptr, module, "nothing"));
  MUST(cu().cuModuleLoadData(&module, (header + ".visible .global .u32 table[3] = {7, 8};").c_str()));
  std::size_t size = 0;
  GIVES(CUDA_SUCCESS, cuModuleGetGlobal(&spare, &size, module, "table"));
  Ints table(size / 4, -1);
  GIVES(CUDA_SUCCESS, cuMemcpyDtoH(table.data(), spare, size));
  CHECK(table == Ints{7, 8, 0});
}

TEST_CASE_FIXTURE(Driver, "conformance: launches") {
  CUfunction function = add_kernel();
  struct {
    CUdeviceptr values;
    float term;
  } packed{memory, 2};
  void* pointers[] = {&packed.values, &packed.term};
  std::size_t size = 12;
  void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
  GIVES(CUDA_ERROR_INVALID_VALUE, cuLaunchKernel(function, 0, 1, 1, 1, 1, 1, 0, nullptr, pointers, nullptr));
  GIVES(CUDA_ERROR_INVALID_VALUE, cuLaunchKernel(function, 1, 65536, 1, 1, 1, 1, 0, nullptr, pointers, nullptr));
  GIVES(CUDA_ERROR_INVALID_VALUE, cuLaunchKernel(function, 1, 1, 1, 1025, 1, 1, 0, nullptr, pointers, nullptr));
  GIVES(CUDA_ERROR_INVALID_VALUE, cuLaunchKernel(function, 1, 1, 1, 1, 1, 65, 0, nullptr, pointers, nullptr));
  GIVES(CUDA_ERROR_INVALID_VALUE, cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 49153, nullptr, pointers, nullptr));
  GIVES(CUDA_ERROR_INVALID_VALUE, cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr));
  GIVES(CUDA_ERROR_INVALID_VALUE, cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, pointers, extra));
  GIVES(CUDA_ERROR_INVALID_HANDLE, cuLaunchKernel(nullptr, 1, 1, 1, 1, 1, 1, 0, nullptr, pointers, nullptr));
  GIVES(CUDA_SUCCESS, cuMemsetD32(memory, 0, 1));
  GIVES(CUDA_SUCCESS, cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, pointers, nullptr));
  GIVES(CUDA_SUCCESS, cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, extra));
  float sum = 0;
  GIVES(CUDA_SUCCESS, cuMemcpyDtoH(&sum, memory, 4));
  CHECK(sum == 4);
  GIVES(CUDA_ERROR_INVALID_VALUE,
        cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 1 << 20));
  GIVES(CUDA_SUCCESS, cuOccupancyMaxActiveBlocksPerMultiprocessor(&number, function, 256, 0));
  int threads = 0;
  GIVES(CUDA_SUCCESS, cuDeviceGetAttribute(&threads, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, 0));
  CHECK(number == threads / 256);
}

TEST_CASE_FIXTURE(Driver, "conformance: events and host functions") {
  float milliseconds = 0;
  GIVES(CUDA_SUCCESS, cuEventQuery(event));
  GIVES(CUDA_ERROR_INVALID_HANDLE, cuEventElapsedTime(&milliseconds, event, event));
  GIVES(CUDA_ERROR_INVALID_HANDLE, cuEventRecord(nullptr, stream));
  GIVES(CUDA_ERROR_INVALID_HANDLE, cuStreamDestroy(nullptr));
  GIVES(CUDA_ERROR_INVALID_VALUE, cuStreamCreate(&other, 64));
  GIVES(CUDA_SUCCESS, cuLaunchHostFunc(stream, [](void* count) { ++*static_cast<int*>(count); }, &number));
  GIVES(CUDA_SUCCESS, cuEventRecord(event, stream));
  while (cu().cuEventQuery(event) == CUDA_ERROR_NOT_READY) std::this_thread::yield();
  CHECK(number == 1);
}

TEST_CASE_FIXTURE(Driver, "conformance: what ruins a capture") {
  GIVES(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, cuStreamBeginCapture(nullptr, CU_STREAM_CAPTURE_MODE_GLOBAL));
  CHECK(end() == 401);
  begin();
  GIVES(CUDA_ERROR_ILLEGAL_STATE, cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  GIVES(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, cuStreamSynchronize(stream));
  GIVES(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, cuMemsetD8Async(memory, 0, 4, stream));
  CHECK(end() == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
  begin();
  GIVES(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, cuMemAlloc(&spare, 4));
  CHECK(end() == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
  begin();
  GIVES(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, cuStreamSynchronize(other));
  CHECK(end() == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
  begin(CU_STREAM_CAPTURE_MODE_RELAXED);
  GIVES(CUDA_SUCCESS, cuMemAlloc(&spare, 4));
  GIVES(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, cuCtxSynchronize());
  CHECK(end() == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
  GIVES(CUDA_SUCCESS, cuEventRecord(event, other));
  begin();
  GIVES(CUDA_ERROR_STREAM_CAPTURE_ISOLATION, cuStreamWaitEvent(stream, event, 0));
  end();
}

TEST_CASE_FIXTURE(Driver, "conformance: forks in a capture") {
  for (const bool joined : {true, false}) {
    begin();
    GIVES(CUDA_SUCCESS, cuEventRecord(event, stream));
    GIVES(CUDA_SUCCESS, cuStreamWaitEvent(other, event, 0));
    GIVES(CUDA_SUCCESS, cuMemsetD8Async(memory, 0, 4, other));
    GIVES(CUDA_SUCCESS, cuEventRecord(event, other));
    if (joined) GIVES(CUDA_SUCCESS, cuStreamWaitEvent(stream, event, 0));
    CHECK(end() == (joined ? CUDA_SUCCESS : CUDA_ERROR_STREAM_CAPTURE_UNJOINED));
  }
}

TEST_CASE_FIXTURE(Driver, "conformance: a kernel with a wild store") {
  check_fault("mov.u64 %p, 64; st.global.u32 [%p], 1;", CUDA_ERROR_ILLEGAL_ADDRESS);
}

TEST_CASE_FIXTURE(Driver, "conformance: a kernel with a misaligned store") {
  check_fault("st.global.u32 [%p+2], 1;", CUDA_ERROR_MISALIGNED_ADDRESS);
}

TEST_CASE_FIXTURE(Driver, "conformance: a kernel with a trap") { check_fault("trap;", CUDA_ERROR_LAUNCH_FAILED); }
