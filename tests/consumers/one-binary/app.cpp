// Asks for a device on behalf of a back end in another shared library.
#include <cuda_runtime_api.h>

#include <cstdio>

float sum_of_ramp();

int main() {
  int count = 0;
  if (cudaGetDeviceCount(&count) == cudaSuccess && count > 0) {
    std::printf("on the GPU: %g\n", sum_of_ramp());
  } else {
    std::printf("on the CPU\n");
  }
}
