#include <cstdio>

__global__ void answer(int* out) { *out = 42; }

int main() {
  int* value = nullptr;
  if (const cudaError_t error = cudaMallocManaged(&value, sizeof(int)); error != cudaSuccess) {
    std::puts(cudaGetErrorString(error));
    return 1;
  }
  answer<<<1, 1>>>(value);
  cudaDeviceSynchronize();
  return *value == 42 ? 0 : 1;
}
