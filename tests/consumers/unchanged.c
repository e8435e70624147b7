/* An ordinary program of the driver API, NVRTC and cuBLAS, which knows nothing of cushim. */
#include <cublas_v2.h>
#include <cuda.h>
#include <nvrtc.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(call)                              \
  if ((call) != 0) {                             \
    fprintf(stderr, "this failed: %s\n", #call); \
    return 1;                                    \
  }

static char ptx[65536];

int main(void) {
  const CUresult started = cuInit(0);
  if (started != CUDA_SUCCESS) {
    const char* why = "";
    cuGetErrorString(started, &why);
    printf("no GPU: %s\n", why);
    return 0;
  }

  nvrtcProgram program;
  const char* options[] = {"--gpu-architecture=compute_75"};
  size_t size = 0;
  CHECK(nvrtcCreateProgram(&program,
                           "extern \"C\" __global__ void fill(float* x) { x[threadIdx.x] = threadIdx.x + 1; }",
                           "fill.cu", 0, NULL, NULL))
  CHECK(nvrtcCompileProgram(program, 1, options))
  CHECK(nvrtcGetPTXSize(program, &size) || size > sizeof ptx || nvrtcGetPTX(program, ptx))

  CUcontext context;
  CUmodule module;
  CUfunction fill;
  CUdeviceptr memory;
  void* arguments[] = {&memory};
  CHECK(cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context))
  CHECK(cuModuleLoadData(&module, ptx) || cuModuleGetFunction(&fill, module, "fill"))
  CHECK(cuMemAlloc(&memory, 8 * sizeof(float)))
  CHECK(cuLaunchKernel(fill, 1, 1, 1, 4, 1, 1, 0, NULL, arguments, NULL))

  cublasHandle_t handle;
  const float one = 1, zero = 0;
  float *a = (float*)memory, square[4];
  CHECK(cublasCreate(&handle))
  CHECK(cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, 2, 2, 2, &one, a, 2, a, 2, &zero, a + 4, 2))
  CHECK(cuMemcpyDtoH(square, memory + sizeof square, sizeof square))
  printf("square: %g %g %g %g\n", square[0], square[1], square[2], square[3]);
  return 0;
}
