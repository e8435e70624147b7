__constant__ int factor = 3;
__device__ int calls;

__device__ int scale(int value) {
  atomicAdd(&calls, 1);
  return value * factor;
}
