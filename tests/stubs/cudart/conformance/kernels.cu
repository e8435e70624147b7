#include <cassert>

#include "show.hpp"

__global__ void add(int* values, int amount) { values[threadIdx.x] += amount; }

namespace {

__device__ int counter = 5;
__device__ int table[4] = {1, 2, 3, 4};
__constant__ int factors[2];
__managed__ int shared_with_host = 11;

struct Wide {
  char tag;
  double scale;
  short offsets[3];
};

template <class T>
__global__ void mixed(T* out, char small, Wide wide, long long large) {
  out[blockIdx.y * 2 + threadIdx.z] = small + wide.tag + wide.scale * wide.offsets[2] + (large >> 40) + blockIdx.y;
}

__global__ void nothing() {}
__global__ void __launch_bounds__(64) bounded() {}

__global__ void reverse(int* values) {
  extern __shared__ int staged[];
  staged[threadIdx.x] = values[threadIdx.x] + threadIdx.x;
  __syncthreads();
  values[threadIdx.x] = staged[blockDim.x - 1 - threadIdx.x];
}

__global__ void use_symbols() {
  counter += table[3] * factors[1];
  shared_with_host += 1;
}

__global__ void greet(int number) { printf("thread %d says %s and %.2f\n", threadIdx.x, "hello", number / 4.0); }
__global__ void insist(int value) { assert(value == 1); }

__global__ void use_heap(int* out) {
  int* block = static_cast<int*>(malloc(8));
  block[1] = 42;
  *out = static_cast<volatile int*>(block)[1];
  free(block);
}

int launch_inside_arguments(int* values) {
  add<<<1, 1>>>(values, 100);
  return 1;
}

void not_a_kernel() {}

}  // namespace

SECTION(launches) {
  int* values = zeroed(4);
  mixed<<<dim3(1, 2), dim3(1, 1, 2)>>>(values, 1, Wide{2, 0.5, {0, 0, 8}}, 3LL << 40);
  show_device("mixed", values, 4);
  reverse<<<1, 4, 16, cudaStreamPerThread>>>(values);
  show_device("reversed", values, 4);
  add<<<1, 4>>>(values, launch_inside_arguments(values));
  show_device("nested", values, 4);
  cudaLaunchConfig_t config = {};
  config.gridDim = 1;
  config.blockDim = 2;
  cudaLaunchAttribute priority = {};
  priority.id = cudaLaunchAttributePriority;
  config.attrs = &priority;
  config.numAttrs = 1;
  SHOW(cudaLaunchKernelEx(&config, add, values, 1000));
  int amount = 7;
  void* arguments[] = {&values, &amount};
  SHOW(cudaLaunchCooperativeKernel(add, 1, 1, arguments));
  SHOW(cudaLaunchCooperativeKernel(nothing, 1 << 20, 1024, nullptr));
  cudaKernel_t handle;
  SHOW(cudaGetKernel(&handle, add));
  SHOW(cudaLaunchKernel(static_cast<const void*>(handle), 1, 1, arguments, 0, nullptr));
  show_device("by function", values, 4);
  greet<<<1, 2>>>(5);
  use_heap<<<1, 1>>>(values);
  MUST(cudaDeviceSynchronize());
  show_device("through the heap", values, 1);
}

SECTION(bad_launches) {
  const cudaError_t bad_shape = CUDART_VERSION >= 13000 ? cudaErrorInvalidValue : cudaErrorInvalidConfiguration;
  nothing<<<0, 1>>>();
  show("no blocks is a bad shape", cudaGetLastError() == bad_shape);
  nothing<<<1, 1025>>>();
  show("too many threads is a bad shape", cudaGetLastError() == bad_shape);
  nothing<<<1, dim3(1, 1, 65)>>>();
  show("too deep a block is a bad shape", cudaGetLastError() == bad_shape);
  nothing<<<dim3(1, 65536), 1>>>();
  show("too tall a grid is a bad shape", cudaGetLastError() == bad_shape);
  nothing<<<1, 1, 49153>>>();
  show("too much shared memory", cudaGetLastError());
  bounded<<<1, 128>>>();
  show("past its bounds", cudaGetLastError());
  SHOW(cudaLaunchKernel(static_cast<const void*>(nullptr), 1, 1, nullptr, 0, nullptr));
  SHOW(cudaLaunchKernel(not_a_kernel, 1, 1, nullptr, 0, nullptr));
  SHOW(cudaLaunchKernel(add, 1, 1, nullptr, 0, nullptr));
  SHOW(cudaDeviceSynchronize());
}

SECTION(functions) {
  cudaFuncAttributes attributes;
  SHOW(cudaFuncGetAttributes(&attributes, bounded));
  SHOW(attributes.maxThreadsPerBlock);
  SHOW(attributes.sharedSizeBytes);
  SHOW(attributes.maxDynamicSharedSizeBytes);
  SHOW(attributes.ptxVersion >= 50 && attributes.ptxVersion <= 75);
  SHOW(cudaFuncGetAttributes(&attributes, not_a_kernel));
  SHOW(cudaFuncSetAttribute(nothing, cudaFuncAttributeMaxDynamicSharedMemorySize, 60000));
  SHOW(cudaFuncSetAttribute(nothing, cudaFuncAttributeMaxDynamicSharedMemorySize, 1 << 20));
  SHOW(cudaLaunchKernel(nothing, 1, 1, nullptr, 60000, nullptr));
  SHOW(cudaFuncSetCacheConfig(nothing, cudaFuncCachePreferL1));
  int blocks = 0, grid = 0, block = 0, threads = 0;
  MUST(cudaDeviceGetAttribute(&threads, cudaDevAttrMaxThreadsPerMultiProcessor, 0));
  SHOW(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, add, 256, 0));
  SHOW(blocks == threads / 256);
  SHOW(cudaOccupancyMaxPotentialBlockSize(&grid, &block, bounded));
  SHOW(block);
  const char* name = "";
  SHOW(cudaFuncGetName(&name, add));
  std::puts(name);
  size_t offset = 0, size = 0;
  SHOW(cudaFuncGetParamInfo(reinterpret_cast<void*>(mixed<int>), 2, &offset, &size));
  SHOW(offset * 100 + size);
}

SECTION(symbols) {
  int value = 0;
  const int two[] = {2, 3};
  size_t size = 0;
  SHOW(shared_with_host);
  shared_with_host = 20;
  SHOW(cudaMemcpyToSymbol(factors, two, sizeof two));
  SHOW(cudaMemcpyToSymbolAsync(table, two, 4, 12));
  use_symbols<<<1, 1>>>();
  SHOW(cudaMemcpyFromSymbol(&value, counter, 4));
  SHOW(value);
  SHOW(shared_with_host);
  SHOW(cudaMemcpyFromSymbol(&value, shared_with_host, 4));
  SHOW(value);
  SHOW(cudaGetSymbolSize(&size, table));
  SHOW(size);
  int* address = nullptr;
  SHOW(cudaGetSymbolAddress(reinterpret_cast<void**>(&address), table));
  show_device("table", address, 4);
  SHOW(cudaMemcpyToSymbol(counter, address, 4, 0, cudaMemcpyDeviceToDevice));
  SHOW(cudaMemcpyToSymbol(table, two, 8, 12));
  SHOW(cudaMemcpyToSymbol(table, two, 4, 0, cudaMemcpyDeviceToHost));
  SHOW(cudaMemcpyFromSymbol(&value, table, 4, 0, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpyToSymbol(value, two, 4));
  SHOW(cudaMemcpyToSymbol("table", two, 4));
  SHOW(cudaGetSymbolSize(&size, value));

  SHOW(cudaDeviceReset());
  SHOW(cudaMemcpyFromSymbol(&value, counter, 4));
  SHOW(value);
  SHOW(cudaLaunchKernel(nothing, 1, 1, nullptr, 0, nullptr));
}

SECTION(sticky_error) {
  int* values = zeroed(1);
  add<<<1, 1>>>(nullptr, 1);
  SHOW(cudaDeviceSynchronize());
  SHOW(cudaGetLastError());
  SHOW(cudaGetLastError());
  SHOW(cudaPeekAtLastError());
  SHOW(cudaMalloc(&values, 4));
  SHOW(cudaFree(nullptr));
  int number = 0;
  SHOW(cudaGetDeviceCount(&number));
  SHOW(cudaGetDevice(&number));
  SHOW(cudaSetDevice(0));
  nothing<<<1, 1>>>();
  SHOW(cudaGetLastError());
  SHOW(cudaDeviceReset());
  SHOW(cudaMalloc(&values, 4));
}

SECTION(failed_assertion) {
  insist<<<1, 1>>>(1);
  SHOW(cudaDeviceSynchronize());
  insist<<<1, 1>>>(2);
  SHOW(cudaDeviceSynchronize());
}
