// libcu++'s and cooperative groups' ways to synchronise, used correctly. The detectors must be silent.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

#include <cstdio>
#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/latch>
#include <cuda/pipeline>
#include <cuda/semaphore>

namespace cg = cooperative_groups;

constexpr int blocks = 4, threads = 128;

// Each kernel leaves blocks * threads in data[0]. The rest of `data` starts as zeros.
__global__ void semaphore(int* data) {
  static __device__ cuda::binary_semaphore<cuda::thread_scope_device> lock(1);
  if (threadIdx.x % 32 != 0) return;
  lock.acquire();
  data[0] += 32;
  lock.release();
}

__global__ void ticket_lock(int* data) {
  cuda::atomic_ref<int, cuda::thread_scope_device> next(data[1]), serving(data[2]);
  if (threadIdx.x % 16 != 0) return;
  const int ticket = next.fetch_add(1, cuda::memory_order_relaxed);
  while (serving.load(cuda::memory_order_acquire) != ticket) continue;
  data[0] += 16;
  serving.store(ticket + 1, cuda::memory_order_release);
}

__global__ void latch(int* data) {
  static __device__ cuda::latch<cuda::thread_scope_device> done(blocks);
  data[threads + blockIdx.x * threads + threadIdx.x] = 1;
  __syncthreads();
  if (threadIdx.x == 0) done.arrive_and_wait();
  __syncthreads();
  atomicAdd(data, data[threads + (blocks - 1 - blockIdx.x) * threads + threadIdx.x]);
}

__global__ void byte_atomics(int* data) {
  cuda::atomic_ref<char, cuda::thread_scope_device>(reinterpret_cast<char*>(data + 1)[threadIdx.x % 4]).fetch_or(1);
  cuda::atomic_ref<int>(data[0])++;
}

__global__ void split_barrier(int* data) {
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  __shared__ int row[threads];
  if (threadIdx.x == 0) init(&barrier, threads);
  __syncthreads();
  int value = 0;
  for (int round = 0; round < 6; ++round) {
    row[threadIdx.x] = round % 2;
    barrier.wait(barrier.arrive());
    value = row[threads - 1 - threadIdx.x];
    barrier.arrive_and_wait();
  }
  atomicAdd(data, value);
}

__global__ void staged_pipeline(int* data) {
  constexpr int stages = 2, steps = 6;
  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, stages> state;
  __shared__ alignas(16) int tiles[stages][threads];
  const cg::thread_block block = cg::this_thread_block();
  auto pipeline = cuda::make_pipeline(block, &state);
  int sum = 1;
  for (int used = 0, fetched = 0; used < steps; ++used) {
    for (; fetched < steps && fetched < used + stages; ++fetched) {
      pipeline.producer_acquire();
      cuda::memcpy_async(block, tiles[fetched % stages], data + (1 + fetched) * threads, sizeof tiles[0], pipeline);
      pipeline.producer_commit();
    }
    pipeline.consumer_wait();
    sum += tiles[used % stages][threads - 1 - threadIdx.x];
    pipeline.consumer_release();
  }
  atomicAdd(data, sum);
}

__global__ void barrier_copy(int* data) {
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  __shared__ alignas(16) int tile[threads];
  if (threadIdx.x == 0) init(&barrier, threads);
  __syncthreads();
  int sum = 1;
  for (int step = 1; step < 4; ++step) {
    cuda::memcpy_async(cg::this_thread_block(), tile, data + step * threads, cuda::aligned_size_t<16>(sizeof tile),
                       barrier);
    barrier.arrive_and_wait();
    sum += tile[threads - 1 - threadIdx.x];
    barrier.arrive_and_wait();
  }
  atomicAdd(data, sum);
}

__global__ void tiles_of_two_warps(int* data) {
  __shared__ cg::block_tile_memory<threads> scratch;
  __shared__ int row[threads];
  const auto tile = cg::tiled_partition<64>(cg::this_thread_block(scratch));
  row[threadIdx.x] = cg::inclusive_scan(tile, 1);
  tile.sync();
  const int sum = cg::reduce(tile, row[threadIdx.x ^ 32] > 0 ? 1 : 0, cg::plus<int>());
  const int shuffled = tile.shfl(sum, 40);
  if (tile.thread_rank() == 0) atomicAdd(data, shuffled);
}

__global__ void small_tiles(int* data) {
  __shared__ int row[threads];
  const auto tile = cg::tiled_partition<8>(cg::this_thread_block());
  row[threadIdx.x] = 1;
  for (int step = 4; step > 0; step /= 2) {
    tile.sync();
    if (tile.thread_rank() < step) row[threadIdx.x] += row[threadIdx.x + step];
  }
  if (tile.thread_rank() == 0) atomicAdd(data, row[threadIdx.x]);
}

__global__ void grid_barrier(int* data) {
  const cg::grid_group grid = cg::this_grid();
  int value = 1;
  for (int round = 0; round < 3; ++round) {
    data[threads + grid.thread_rank()] = value;
    grid.sync();
    value = data[threads + grid.size() - 1 - grid.thread_rank()];
    grid.sync();
  }
  atomicAdd(data, value);
}

int main() {
  int failures = 0;
  for (const auto kernel : {semaphore, ticket_lock, latch, byte_atomics, split_barrier, staged_pipeline, barrier_copy,
                            tiles_of_two_warps, small_tiles, grid_barrier}) {
    int* data = nullptr;
    int total = 0;
    void* arguments[] = {&data};
    cudaMalloc(&data, 4096);
    cudaMemset(data, 0, 4096);
    cudaLaunchCooperativeKernel(kernel, blocks, threads, arguments);
    cudaMemcpy(&total, data, sizeof total, cudaMemcpyDeviceToHost);
    cudaFree(data);
    std::printf("%d: %s\n", total, cudaGetErrorName(cudaGetLastError()));
    if (total != blocks * threads) ++failures;
  }
  return failures;
}
