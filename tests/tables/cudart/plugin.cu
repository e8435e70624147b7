// A plug-in with a kernel, a variable and a drop-in of its own.
__device__ int result;

__global__ void square(int value) { result = value * value; }

extern "C" int square_on_gpu(int value) {
  int squared = -1;
  square<<<1, 1>>>(value);
  cudaMemcpyFromSymbol(&squared, result, sizeof squared);
  return squared;
}
