__global__ void double_each(float* values) { values[threadIdx.x] *= 2; }

void double_with_chevrons(float* values, int count) { double_each<<<1, count>>>(values); }
