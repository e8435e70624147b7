// From the start of a process to its first cuBLASLt result, linked directly or with the drop-in.
#include <cublasLt.h>
#include <cuda.h>

#include "measure.hpp"

#ifdef WITH_WARM_UP
#include "cushim/warm_up.hpp"
#endif

int main() {
#ifdef WITH_WARM_UP
  cushim::warm_up({cushim::Library::blas_lt});
#endif
  CUcontext context = nullptr;
  CUdeviceptr memory = 0;
  float values[] = {3, 0};
  const float one = 1, zero = 0;
  must(cuInit(0) == 0 && cuDevicePrimaryCtxRetain(&context, 0) == 0 && cuCtxSetCurrent(context) == 0);
  must(cuMemAlloc(&memory, 512) == 0 && cuMemcpyHtoD(memory, values, 4) == 0);
  cublasLtHandle_t handle = nullptr;
  cublasLtMatmulDesc_t matmul = nullptr;
  cublasLtMatrixLayout_t layout = nullptr;
  must(cublasLtCreate(&handle) == 0 && cublasLtMatmulDescCreate(&matmul, CUBLAS_COMPUTE_32F, CUDA_R_32F) == 0);
  must(cublasLtMatrixLayoutCreate(&layout, CUDA_R_32F, 1, 1, 1) == 0);
  auto *in = reinterpret_cast<void*>(memory), *out = reinterpret_cast<void*>(memory + 256);
  must(cublasLtMatmul(handle, matmul, &one, in, layout, in, layout, &zero, out, layout, out, layout, nullptr, nullptr,
                      0, nullptr) == 0);
  must(cuMemcpyDtoH(values + 1, memory + 256, 4) == 0 && values[1] == 9);
  std::printf("clock %.9f\n",
              std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count());
}
