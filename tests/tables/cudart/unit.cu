// Device code that only -rdc=true can call.
__device__ int triple(int value) { return 3 * value; }
