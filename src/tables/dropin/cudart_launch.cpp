// What a compiler turns <<<>>> into. NVIDIA declares these in crt/host_runtime.h and crt/device_functions.h.
#include <cuda_runtime_api.h>

#include "tables/dropin/cudart.hpp"

using cushim::dropin::CudartExport;

extern "C" {

/// If it fails, the kernel's stub is not called.
unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream) {
  static constinit CudartExport push("__cudaPushCallConfiguration");
  return push.call<unsigned>(grid, block, shared_bytes, stream);
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared_bytes, void* stream) {
  static constinit CudartExport pop("__cudaPopCallConfiguration");
  return pop.call<cudaError_t>(grid, block, shared_bytes, stream);
}

// CUDA 13 launches by a handle, which each stub looks up once.

cudaError_t __cudaGetKernel(void** kernel, const void* stub) {
  static constinit CudartExport get("__cudaGetKernel");
  return get.call<cudaError_t>(kernel, stub);
}

cudaError_t __cudaLaunchKernel(void* kernel, dim3 grid, dim3 block, void** arguments, size_t shared_bytes,
                               cudaStream_t stream) {
  static constinit CudartExport launch("__cudaLaunchKernel");
  return launch.call<cudaError_t>(kernel, grid, block, arguments, shared_bytes, stream);
}

cudaError_t __cudaLaunchKernel_ptsz(void* kernel, dim3 grid, dim3 block, void** arguments, size_t shared_bytes,
                                    cudaStream_t stream) {
  static constinit CudartExport launch("__cudaLaunchKernel_ptsz");
  return launch.call<cudaError_t>(kernel, grid, block, arguments, shared_bytes, stream);
}

}  // extern "C"
