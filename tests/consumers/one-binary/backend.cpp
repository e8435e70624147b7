// A back end that takes its libraries for granted, as a directly linked one may.
#include <cublas_v2.h>
#include <cuda.h>
#include <cuda_runtime.h>

#include <cstdlib>

void launch_ramp(float* values, unsigned count);

static void require(int status) {
  if (status != 0) std::abort();
}

float sum_of_ramp() {
  constexpr int count = 32;
  cudaDeviceProp properties;
  CUdevice device = 0;
  require(cudaGetDeviceProperties(&properties, 0));
  require(properties.warpSize != count);
  require(cuDeviceGet(&device, 0));

  float* values = nullptr;
  require(cudaMalloc(&values, count * sizeof(float)));
  launch_ramp(values, count);
  require(cudaGetLastError());

  float sum = 0;
  cublasHandle_t blas = nullptr;
  require(cublasCreate(&blas));
  require(cublasSasum(blas, count, values, 1, &sum));
  require(cublasDestroy(blas));
  require(cudaFree(values));
  return sum;
}
