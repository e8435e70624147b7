// Cooperative groups, and libcu++'s barriers, pipelines and atomics. It is compiled and loaded, not run.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/pipeline>

namespace cg = cooperative_groups;

template <unsigned size>
__global__ void tiles(int* data) {
  __shared__ cg::block_tile_memory<256> memory;
  const auto tile = cg::tiled_partition<size>(cg::this_thread_block(memory));
  const int value = data[threadIdx.x];
  data[threadIdx.x] = cg::reduce(tile, value, cg::plus<int>()) + cg::inclusive_scan(tile, value) + tile.any(value);
}
template __global__ void tiles<4>(int*);
template __global__ void tiles<32>(int*);
template __global__ void tiles<128>(int*);

__global__ void partitions(float* data, const int* labels) {
  const auto group = cg::labeled_partition(cg::coalesced_threads(), labels[threadIdx.x]);
  data[threadIdx.x] = cg::reduce(group, data[threadIdx.x], cg::greater<float>()) + group.shfl(data[0], 0);
  cg::this_grid().sync();
}

__global__ void copies(int4* data) {
  __shared__ int4 staged[64];
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  const auto block = cg::this_thread_block();
  if (block.thread_rank() == 0) init(&barrier, block.size());
  cg::memcpy_async(block, staged, data, sizeof staged);
  cg::wait(block);
  cuda::memcpy_async(block, staged, data + 64, cuda::aligned_size_t<16>(sizeof staged), barrier);
  barrier.arrive_and_wait();

  auto pipeline = cuda::make_pipeline();
  pipeline.producer_acquire();
  cuda::memcpy_async(staged + threadIdx.x, data + 128, sizeof(int4), pipeline);
  pipeline.producer_commit();
  pipeline.consumer_wait();
  data[threadIdx.x] = staged[63 - threadIdx.x];
}

__global__ void atomics(long long* wide, short* narrow, float* real) {
  cuda::atomic_ref<long long, cuda::thread_scope_system> flag(*wide);
  flag.wait(0, cuda::memory_order_acquire);
  flag.fetch_max(cuda::atomic_ref<short, cuda::thread_scope_device>(*narrow).fetch_add(1), cuda::memory_order_release);
  cuda::atomic_ref<float, cuda::thread_scope_block>(*real).fetch_add(1.0f);
}

#if __CUDA_ARCH__ >= 900
__global__ void __cluster_dims__(2) clusters(int* data) {
  __shared__ int own;
  const auto cluster = cg::this_cluster();
  own = data[cluster.block_rank()];
  cluster.sync();
  data[cluster.thread_rank()] = *cluster.map_shared_rank(&own, cluster.block_rank() ^ 1);
  cluster.barrier_wait(cluster.barrier_arrive());
}
#endif
