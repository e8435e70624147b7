// Uses the feature that its argument names, and exits with 1 if that fails.
#include <cstring>

__global__ void child(int* out) { *out = 1; }
__global__ void parent(int* out) { child<<<1, 1>>>(out); }

int main(int, char** arguments) {
  int* values = nullptr;
  cudaMalloc(&values, 256);
  cudaResourceDesc resource = {};
  resource.resType = cudaResourceTypeLinear;
  resource.res.linear = {values, cudaCreateChannelDesc<int>(), 256};
  if (std::strcmp(arguments[1], "texture") == 0) {
    const cudaTextureDesc sampling = {};
    cudaTextureObject_t texture;
    cudaCreateTextureObject(&texture, &resource, &sampling, nullptr);
  } else if (std::strcmp(arguments[1], "surface") == 0) {
    cudaSurfaceObject_t surface;
    cudaCreateSurfaceObject(&surface, &resource);
  } else {
    parent<<<1, 1>>>(values);
    cudaDeviceSynchronize();
  }
  return cudaGetLastError() == cudaSuccess ? 0 : 1;
}
