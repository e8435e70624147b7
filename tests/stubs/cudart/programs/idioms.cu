// What CUDA programs commonly write, beside plain arithmetic. Each kernel leaves one number, which the host knows.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_pipeline.h>
#include <curand_kernel.h>
#include <mma.h>

#include <cstdio>
#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/pipeline>
#include <cuda/std/complex>

namespace cg = cooperative_groups;

__device__ int ramp[256];
__device__ int partial[8];
__device__ unsigned arrived;
__device__ int lock;

__global__ void make_ramp(int* out) {
  ramp[threadIdx.x] = threadIdx.x;
  if (threadIdx.x == 0) *out = 1;
}

__global__ void tiles(int* out) {
  const auto tile = cg::tiled_partition<16>(cg::this_thread_block());
  const int sum = cg::reduce(tile, cg::inclusive_scan(tile, 1), cg::plus<int>());
  if (tile.thread_rank() == 0) atomicAdd(out, sum);
}

__global__ void large_tiles(int* out) {
  __shared__ cg::block_tile_memory<128> scratch;
  const auto tile = cg::tiled_partition<64>(cg::this_thread_block(scratch));
  const int largest = cg::reduce(tile, static_cast<int>(threadIdx.x), cg::greater<int>());
  if (tile.thread_rank() == 0) atomicAdd(out, largest);
}

__global__ void coalesced(int* out) {
  const auto warp = cg::tiled_partition<32>(cg::this_thread_block());
  const auto same_label = cg::labeled_partition(warp, threadIdx.x % 4);
  if (same_label.thread_rank() == 0) atomicAdd(out, 100 * same_label.size());
  if (threadIdx.x % 3 != 0) return;
  const auto active = cg::coalesced_threads();
  if (active.thread_rank() == 0) atomicAdd(out, active.size());
}

__global__ void whole_grid(int* out) {
  const auto grid = cg::this_grid();
  if (threadIdx.x == 0) partial[blockIdx.x] = blockIdx.x + 1;
  grid.sync();
  if (threadIdx.x == 0) atomicAdd(out, partial[gridDim.x - 1 - blockIdx.x]);
}

__global__ void last_block_sums(int* out) {
  partial[blockIdx.x] = 2 * blockIdx.x;
  __threadfence();
  if (atomicInc(&arrived, gridDim.x) != gridDim.x - 1) return;
  __threadfence();
  for (int block = 0; block < gridDim.x; ++block) *out += static_cast<volatile int*>(partial)[block];
}

__global__ void spin_lock(int* out) {
  cuda::atomic_ref<int, cuda::thread_scope_device> held(lock);
  while (held.exchange(1, cuda::memory_order_acquire) != 0) {
  }
  *out += 1;
  held.store(0, cuda::memory_order_release);
}

__global__ void group_copy(int* out) {
  __shared__ int staged[64];
  const auto block = cg::this_thread_block();
  cg::memcpy_async(block, staged, ramp, sizeof staged);
  cg::wait(block);
  atomicAdd(out, staged[63 - threadIdx.x]);
}

__global__ void barrier_copy(int* out) {
#pragma nv_diag_suppress static_var_with_dynamic_init
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  __shared__ alignas(16) int staged[64];
  const auto block = cg::this_thread_block();
  if (threadIdx.x == 0) init(&barrier, block.size());
  block.sync();
  cuda::memcpy_async(block, staged, ramp, sizeof staged, barrier);
  barrier.arrive_and_wait();
  atomicAdd(out, staged[63 - threadIdx.x]);
}

__global__ void pipelined(int* out) {
  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
  __shared__ int staged[2][32];
  const auto block = cg::this_thread_block();
  auto pipeline = cuda::make_pipeline(block, &state);
  for (int stage = 0; stage < 2; ++stage) {
    pipeline.producer_acquire();
    cuda::memcpy_async(block, staged[stage], ramp + 32 * stage, sizeof staged[stage], pipeline);
    pipeline.producer_commit();
  }
  for (int stage = 0; stage < 2; ++stage) {
    pipeline.consumer_wait();
    atomicAdd(out, staged[stage][31 - threadIdx.x]);
    pipeline.consumer_release();
  }
}

struct Shape {
  __device__ virtual int area() const = 0;
  __device__ virtual ~Shape() {}
};

struct Square : Shape {
  __device__ int area() const override { return side * side; }
  int side = 3;
};

struct Point : Shape {
  __device__ int area() const override { return 0; }
};

__global__ void virtual_calls(int* out) {
  Shape* shape = threadIdx.x % 2 ? static_cast<Shape*>(new Square) : new Point;
  atomicAdd(out, shape->area());
  delete shape;
}

__device__ __noinline__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
__device__ int (*chosen)(int) = fibonacci;

__global__ void function_pointer(int* out) { *out = chosen(10); }

__global__ void mathematics(int* out) {
  const double x = ramp[100];
  const double one = sin(x * 1e7) * sin(x * 1e7) + cos(x * 1e7) * cos(x * 1e7);
  const float many = powf(2, x / 10) + tgammaf(x / 20) + erff(x) + __expf(logf(x));
  *out = lrint(one + many + abs(cuda::std::complex<double>(3 * x, 4 * x)));
}

__global__ void halves(int* out) {
  __shared__ __half total;
  if (threadIdx.x == 0) total = 0;
  __syncthreads();
  const __half2 pair = __hfma2(__floats2half2_rn(1, 2), __float2half2_rn(2), __float2half2_rn(0.5f));
  atomicAdd(&total, __high2half(pair) + __float2half(__bfloat162float(__float2bfloat16(ramp[2]))));
  __syncthreads();
  if (threadIdx.x == 0) *out = __half2int_rn(total);
}

__global__ void random_numbers(int* out) {
  curandState first, second;
  curand_init(1, threadIdx.x, 5, &first);
  curand_init(1, threadIdx.x, 0, &second);
  skipahead(5ULL, &second);
  atomicAdd(out, curand_normal(&first) == curand_normal(&second));
}

__global__ void tensor_cores(int* out) {
  using namespace nvcuda::wmma;
  __shared__ alignas(32) __half ones[256];
  __shared__ alignas(32) float product[256];
  for (int i = threadIdx.x; i < 256; i += 32) ones[i] = 1;
  __syncthreads();
  fragment<matrix_a, 16, 16, 16, __half, row_major> a;
  fragment<matrix_b, 16, 16, 16, __half, col_major> b;
  fragment<accumulator, 16, 16, 16, float> c;
  fill_fragment(c, 1);
  load_matrix_sync(a, ones, 16);
  load_matrix_sync(b, ones, 16);
  mma_sync(c, a, b, c);
  store_matrix_sync(product, c, 16, mem_row_major);
  __syncthreads();
  atomicAdd(out, static_cast<int>(product[threadIdx.x * 8]));
}

__global__ void clock_wait(int* out) {
  const long long start = clock64();
  while (clock64() - start < 2000) __nanosleep(10);
  *out = 1;
}

int failures = 0;

void expect(const char* name, void (*kernel)(int*), int blocks, int threads, int wanted) {
  int *out = nullptr, found = -1;
  cudaMalloc(&out, sizeof(int));
  cudaMemset(out, 0, sizeof(int));
  void* arguments[] = {&out};
  if (kernel == whole_grid) {
    cudaLaunchCooperativeKernel(kernel, blocks, threads, arguments);
  } else {
    kernel<<<blocks, threads>>>(out);
  }
  cudaMemcpy(&found, out, sizeof(int), cudaMemcpyDeviceToHost);
  cudaFree(out);
  const cudaError_t error = cudaGetLastError();
  if (error == cudaSuccess && found == wanted) return;
  std::printf("%s: %d in place of %d (%s)\n", name, found, wanted, cudaGetErrorName(error));
  ++failures;
}

#define EXPECT(kernel, ...) expect(#kernel, kernel, __VA_ARGS__)

int main() {
  EXPECT(make_ramp, 1, 256, 1);
  EXPECT(tiles, 1, 64, 4 * 136);
  EXPECT(large_tiles, 1, 128, 63 + 127);
  EXPECT(coalesced, 1, 32, 3211);
  EXPECT(whole_grid, 8, 64, 36);
  EXPECT(last_block_sums, 8, 1, 56);
  EXPECT(spin_lock, 3, 40, 120);
  EXPECT(group_copy, 1, 64, 2016);
  EXPECT(barrier_copy, 1, 64, 2016);
  EXPECT(pipelined, 1, 32, 2016);
  EXPECT(virtual_calls, 1, 8, 36);
  EXPECT(function_pointer, 1, 1, 55);
  EXPECT(mathematics, 1, 1, 1 + 1024 + 24 + 1 + 100 + 500);
  EXPECT(halves, 1, 4, 26);
  EXPECT(random_numbers, 1, 4, 4);
  EXPECT(tensor_cores, 1, 32, 32 * 17);
  EXPECT(clock_wait, 1, 1, 1);
  std::printf("%d idioms failed\n", failures);
  return failures;
}
