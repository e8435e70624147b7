// The back end's device code.
__constant__ float step = 2;

__global__ void ramp(float* values) { values[threadIdx.x] = step * static_cast<float>(threadIdx.x); }

void launch_ramp(float* values, unsigned count) { ramp<<<1, count>>>(values); }
