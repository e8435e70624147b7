extern "C" __global__ void triple(int* values) { values[threadIdx.x] *= 3; }
