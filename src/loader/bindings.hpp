// The few functions that cushim itself calls, by their CUDA 12.0 export names and with plain types.
//
// So the library compiles without NVIDIA's headers, works on a 12.0 driver whatever headers built the tables, and
// resolves only what it uses. tests/tables/bindings_test.cpp checks each signature against NVIDIA's declaration.
#pragma once

#include <atomic>
#include <cstddef>

#include "cushim/native.hpp"
#include "cushim/result.hpp"
#include "loader/common/status.hpp"

namespace cushim::nv {

using DevicePointer = unsigned long long;
using Program = struct NvrtcProgram*;

/// Null if the library is not loaded, or lacks the function.
void* resolve(Library library, const char* name) noexcept;
int not_supported_status(Library library) noexcept;
std::string out_of_memory_hint();
/// The error for a status that `function` returned. With no `name` for the status, it asks the library for one.
Error call_error(Library library, std::string_view function, int status, const char* name = nullptr);

constexpr std::string_view without_revision(std::string_view function) {
  return function.ends_with("_v2") ? function.substr(0, function.size() - 3) : function;
}

template <class Signature>
class Binding;

template <class... Parameters>
class Binding<int(Parameters...)> {
 public:
  constexpr Binding(Library library, const char* name) : library_(library), name_(name) {}

  Library library() const noexcept { return library_; }
  /// As users write it.
  std::string_view name() const noexcept { return without_revision(name_); }
  bool exists() const noexcept { return address() != nullptr; }

  /// Calls it, and gives NVIDIA's own status.
  int status(Parameters... arguments) const noexcept {
    const auto function = reinterpret_cast<int (*)(Parameters...)>(address());
    return function ? function(arguments...) : not_supported_status(library_);
  }

  Result<void> operator()(Parameters... arguments) const {
    const int code = status(arguments...);
    if (code != 0) [[unlikely]] {
      return error(code);
    }
    return {};
  }

  Error error(int code) const { return call_error(library_, name_, code); }

 private:
  void* address() const noexcept {
    void* known = address_.load(std::memory_order_acquire);
    if (!known) [[unlikely]] {
      known = resolve(library_, name_);
      address_.store(known, std::memory_order_release);
    }
    return known;
  }

  Library library_;
  const char* name_;
  mutable std::atomic<void*> address_ = nullptr;
};

// clang-format off
#define CUSHIM_DRIVER_BINDINGS(X) \
  X(cuInit, unsigned) \
  X(cuGetErrorName, int, const char**) \
  X(cuDeviceGetCount, int*) \
  X(cuDeviceGet, int*, int) \
  X(cuDeviceGetName, char*, int, int) \
  X(cuDeviceGetUuid_v2, void*, int) \
  X(cuDeviceGetAttribute, int*, int, int) \
  X(cuDeviceGetPCIBusId, char*, int, int) \
  X(cuDeviceTotalMem_v2, std::size_t*, int) \
  X(cuDevicePrimaryCtxRetain, CUcontext*, int) \
  X(cuCtxGetCurrent, CUcontext*) \
  X(cuCtxSetCurrent, CUcontext) \
  X(cuCtxSynchronize) \
  X(cuCtxGetStreamPriorityRange, int*, int*) \
  X(cuStreamCreateWithPriority, CUstream*, unsigned, int) \
  X(cuStreamDestroy_v2, CUstream) \
  X(cuStreamGetCtx, CUstream, CUcontext*) \
  X(cuStreamGetId, CUstream, unsigned long long*) \
  X(cuStreamQuery, CUstream) \
  X(cuStreamSynchronize, CUstream) \
  X(cuStreamWaitEvent, CUstream, CUevent, unsigned) \
  X(cuStreamIsCapturing, CUstream, int*) \
  X(cuStreamBeginCapture_v2, CUstream, int) \
  X(cuStreamEndCapture, CUstream, CUgraph*) \
  X(cuThreadExchangeStreamCaptureMode, int*) \
  X(cuGraphInstantiateWithFlags, CUgraphExec*, CUgraph, unsigned long long) \
  X(cuGraphLaunch, CUgraphExec, CUstream) \
  X(cuGraphDestroy, CUgraph) \
  X(cuGraphExecDestroy, CUgraphExec) \
  X(cuEventCreate, CUevent*, unsigned) \
  X(cuEventDestroy_v2, CUevent) \
  X(cuEventRecord, CUevent, CUstream) \
  X(cuEventQuery, CUevent) \
  X(cuEventSynchronize, CUevent) \
  X(cuEventElapsedTime, float*, CUevent, CUevent) \
  X(cuMemGetInfo_v2, std::size_t*, std::size_t*) \
  X(cuMemAlloc_v2, DevicePointer*, std::size_t) \
  X(cuMemFree_v2, DevicePointer) \
  X(cuMemAllocAsync, DevicePointer*, std::size_t, CUstream) \
  X(cuMemFreeAsync, DevicePointer, CUstream) \
  X(cuMemHostAlloc, void**, std::size_t, unsigned) \
  X(cuMemFreeHost, void*) \
  X(cuPointerGetAttributes, unsigned, int*, void**, DevicePointer) \
  X(cuMemsetD8Async, DevicePointer, unsigned char, std::size_t, CUstream) \
  X(cuMemcpyHtoDAsync_v2, DevicePointer, const void*, std::size_t, CUstream) \
  X(cuMemcpyDtoHAsync_v2, void*, DevicePointer, std::size_t, CUstream) \
  X(cuMemcpyDtoDAsync_v2, DevicePointer, DevicePointer, std::size_t, CUstream) \
  X(cuMemcpyPeerAsync, DevicePointer, CUcontext, DevicePointer, CUcontext, std::size_t, CUstream) \
  X(cuModuleLoadDataEx, CUmodule*, const void*, unsigned, int*, void**) \
  X(cuModuleUnload, CUmodule) \
  X(cuModuleGetFunction, CUfunction*, CUmodule, const char*) \
  X(cuFuncGetAttribute, int*, int, CUfunction) \
  X(cuFuncSetAttribute, CUfunction, int, int) \
  X(cuLaunchKernel, CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, CUstream, void**, void**)

#define CUSHIM_BLAS_BINDINGS(X) \
  X(cublasCreate_v2, cublasHandle_t*) \
  X(cublasDestroy_v2, cublasHandle_t) \
  X(cublasSetStream_v2, cublasHandle_t, CUstream) \
  X(cublasSetPointerMode_v2, cublasHandle_t, int) \
  X(cublasSetMathMode, cublasHandle_t, int) \
  X(cublasSetAtomicsMode, cublasHandle_t, int)

#define CUSHIM_BLAS_LT_BINDINGS(X) \
  X(cublasLtCreate, cublasLtHandle_t*) \
  X(cublasLtDestroy, cublasLtHandle_t)

#define CUSHIM_DNN_BINDINGS(X) \
  X(cudnnCreate, cudnnHandle_t*) \
  X(cudnnDestroy, cudnnHandle_t) \
  X(cudnnSetStream, cudnnHandle_t, CUstream)

#define CUSHIM_SPARSE_BINDINGS(X) \
  X(cusparseCreate, cusparseHandle_t*) \
  X(cusparseDestroy, cusparseHandle_t) \
  X(cusparseSetStream, cusparseHandle_t, CUstream) \
  X(cusparseSetPointerMode, cusparseHandle_t, int)

#define CUSHIM_SOLVER_BINDINGS(X) \
  X(cusolverDnCreate, cusolverDnHandle_t*) \
  X(cusolverDnDestroy, cusolverDnHandle_t) \
  X(cusolverDnSetStream, cusolverDnHandle_t, CUstream) \
  X(cusolverSpCreate, cusolverSpHandle_t*) \
  X(cusolverSpDestroy, cusolverSpHandle_t) \
  X(cusolverSpSetStream, cusolverSpHandle_t, CUstream)

#define CUSHIM_NVRTC_BINDINGS(X) \
  X(nvrtcGetNumSupportedArchs, int*) \
  X(nvrtcGetSupportedArchs, int*) \
  X(nvrtcCreateProgram, Program*, const char*, const char*, int, const char* const*, const char* const*) \
  X(nvrtcDestroyProgram, Program*) \
  X(nvrtcAddNameExpression, Program, const char*) \
  X(nvrtcCompileProgram, Program, int, const char* const*) \
  X(nvrtcGetLoweredName, Program, const char*, const char**) \
  X(nvrtcGetProgramLogSize, Program, std::size_t*) \
  X(nvrtcGetProgramLog, Program, char*) \
  X(nvrtcGetPTXSize, Program, std::size_t*) \
  X(nvrtcGetPTX, Program, char*) \
  X(nvrtcGetCUBINSize, Program, std::size_t*) \
  X(nvrtcGetCUBIN, Program, char*)

#define CUSHIM_BIND(library, name, ...) inline constinit Binding<int(__VA_ARGS__)> name{Library::library, #name};
#define CUSHIM_BIND_DRIVER(name, ...) CUSHIM_BIND(driver, name, __VA_ARGS__)
#define CUSHIM_BIND_BLAS(name, ...) CUSHIM_BIND(blas, name, __VA_ARGS__)
#define CUSHIM_BIND_BLAS_LT(name, ...) CUSHIM_BIND(blas_lt, name, __VA_ARGS__)
#define CUSHIM_BIND_DNN(name, ...) CUSHIM_BIND(dnn, name, __VA_ARGS__)
#define CUSHIM_BIND_SPARSE(name, ...) CUSHIM_BIND(sparse, name, __VA_ARGS__)
#define CUSHIM_BIND_SOLVER(name, ...) CUSHIM_BIND(solver, name, __VA_ARGS__)
#define CUSHIM_BIND_NVRTC(name, ...) CUSHIM_BIND(nvrtc, name, __VA_ARGS__)
CUSHIM_DRIVER_BINDINGS(CUSHIM_BIND_DRIVER)
CUSHIM_BLAS_BINDINGS(CUSHIM_BIND_BLAS)
CUSHIM_BLAS_LT_BINDINGS(CUSHIM_BIND_BLAS_LT)
CUSHIM_DNN_BINDINGS(CUSHIM_BIND_DNN)
CUSHIM_SPARSE_BINDINGS(CUSHIM_BIND_SPARSE)
CUSHIM_SOLVER_BINDINGS(CUSHIM_BIND_SOLVER)
CUSHIM_NVRTC_BINDINGS(CUSHIM_BIND_NVRTC)

// Optional: from driver 12.4 on.
CUSHIM_BIND_DRIVER(cuFuncGetParamInfo, CUfunction, std::size_t, std::size_t*, std::size_t*)
// Optional: from NVRTC 13.3 on.
CUSHIM_BIND_NVRTC(nvrtcInstallBundledHeaders, const char*, unsigned, const char**)
CUSHIM_BIND_NVRTC(nvrtcRemoveBundledHeaders, const char*, const char**)
// clang-format on

// The values of NVIDIA's enumerators that go with them.
enum DeviceAttribute {
  max_shared_memory_per_block = 8,
  multiprocessor_count = 16,
  compute_capability_major = 75,
  compute_capability_minor = 76,
  max_shared_memory_per_multiprocessor = 81,
  max_shared_memory_per_block_optin = 97,
  memory_pools_supported = 115,
};

/// Whether a driver status is a sticky error, after which cuda.h says that the process must be relaunched.
bool is_fatal(int status) noexcept;
/// Is told of each such error, on the thread that met it.
extern std::atomic<void (*)(const Error&)> fault_observer;

}  // namespace cushim::nv
