// What the toolkit's own headers emit: cuda::barrier, cuda::pipeline, cuda::ptx, cooperative groups and nvcuda::wmma.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cuda.h>
#include <cuda_fp16.h>
#include <mma.h>

#include <cstdio>
#include <cstdlib>
#include <cuda/barrier>
#include <cuda/pipeline>
#include <cuda/ptx>
#include <numeric>
#include <vector>

#pragma nv_diag_suppress static_var_with_dynamic_init

namespace cg = cooperative_groups;
namespace ptx = cuda::ptx;
using Barrier = cuda::barrier<cuda::thread_scope_block>;

constexpr int threads = 128, blocks = 4, count = threads * blocks, trips = 6;

// Each kernel gets in[i] = i, and gives one result for each thread.
__device__ int own_index() { return blockIdx.x * threads + threadIdx.x; }

template <class Size>
__global__ void barrier_copy(const int* in, int* out) {
  __shared__ alignas(16) int tile[threads];
  __shared__ Barrier barrier;
  const cg::thread_block block = cg::this_thread_block();
  if (threadIdx.x == 0) init(&barrier, threads);
  block.sync();
  int sum = 0;
  for (int trip = 0; trip < trips; ++trip) {
    cuda::memcpy_async(block, tile, in + trip * threads, Size(sizeof tile), barrier);
    barrier.arrive_and_wait();
    sum += tile[threads - 1 - threadIdx.x];
    barrier.wait(barrier.arrive());
  }
  out[own_index()] = sum;
}

// The first half of the block fetches for the second.
__global__ void partitioned_pipeline(const int* in, int* out) {
  constexpr int stages = 2, half = threads / 2;
  __shared__ int tiles[stages][half];
  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, stages> state;
  auto pipeline = cuda::make_pipeline(cg::this_thread_block(), &state, half);
  int sum = 0;
  for (int trip = 0; trip < trips; ++trip) {
    if (threadIdx.x < half) {
      pipeline.producer_acquire();
      cuda::memcpy_async(&tiles[trip % stages][threadIdx.x], in + trip * threads + threadIdx.x, sizeof(int), pipeline);
      pipeline.producer_commit();
    } else {
      pipeline.consumer_wait();
      sum += tiles[trip % stages][threads - 1 - threadIdx.x];
      pipeline.consumer_release();
    }
  }
  out[own_index()] = sum;
}

__global__ void group_copy(const int* in, int* out) {
  __shared__ int tile[threads];
  const cg::thread_block block = cg::this_thread_block();
  int sum = 0;
  for (int trip = 0; trip < trips; ++trip) {
    cg::memcpy_async(block, tile, in + trip * threads, sizeof tile);
    cg::wait(block);
    sum += tile[threads - 1 - threadIdx.x];
    block.sync();
  }
  out[own_index()] = sum;
}

__global__ void whole_grid(const int* in, int* out) {
  const cg::grid_group grid = cg::this_grid();
  out[own_index()] = in[own_index()];
  for (int trip = 0; trip < trips; ++trip) {
    grid.sync();
    const int next = out[(own_index() + threads) % count];
    grid.sync();
    out[own_index()] = next;
  }
}

// Each warp squares a matrix of ones through shared memory, and scales its fragment in place.
__global__ void fragments(const int*, int* out) {
  using namespace nvcuda::wmma;
  __shared__ alignas(32) half ones[256];
  __shared__ alignas(32) float products[threads / 32][256];
  for (int i = threadIdx.x; i < 256; i += threads) ones[i] = 1;
  __syncthreads();
  fragment<matrix_a, 16, 16, 16, half, row_major> a;
  fragment<matrix_b, 16, 16, 16, half, col_major> b;
  fragment<accumulator, 16, 16, 16, float> sums;
  load_matrix_sync(a, ones, 16);
  load_matrix_sync(b, ones, 16);
  fill_fragment(sums, 0);
  mma_sync(sums, a, b, sums);
  for (int i = 0; i < sums.num_elements; ++i) sums.x[i] *= threadIdx.x % 32;
  store_matrix_sync(products[threadIdx.x / 32], sums, 16, mem_row_major);
  __syncwarp();
  out[own_index()] = products[threadIdx.x / 32][threadIdx.x % 32];
}

#if ARCHITECTURE >= 90
// A histogram whose bins are spread over the cluster.
__global__ void __cluster_dims__(blocks) spread_histogram(const int* in, int* out) {
  __shared__ int bins[threads];
  const cg::cluster_group cluster = cg::this_cluster();
  bins[threadIdx.x] = 0;
  cluster.sync();
  for (int rank = 0; rank < blocks; ++rank)
    atomicAdd(cluster.map_shared_rank(bins, rank) + threadIdx.x, in[own_index()] * rank);
  cluster.barrier_wait(cluster.barrier_arrive());
  out[own_index()] = bins[threadIdx.x];
}

// Each block sends its values to the next. The launch gives the cluster's size.
__global__ void ring(const int* in, int* out) {
  __shared__ int inbox[threads];
  __shared__ std::uint64_t barrier;
  const cg::cluster_group cluster = cg::this_cluster();
  if (threadIdx.x == 0) ptx::mbarrier_init(&barrier, 1);
  cluster.sync();
  const int next = (cluster.block_rank() + 1) % cluster.num_blocks();
  ptx::st_async(cluster.map_shared_rank(&inbox[threadIdx.x], next), in[own_index()],
                cluster.map_shared_rank(&barrier, next));
  if (threadIdx.x == 0)
    ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cluster, ptx::space_shared, &barrier, sizeof inbox);
  while (!ptx::mbarrier_try_wait_parity(ptx::sem_acquire, ptx::scope_cluster, &barrier, 0)) {
  }
  out[own_index()] = inbox[threadIdx.x];
  cluster.sync();
}

// Each thread adds its number to its element of four rows of 32, which lie swizzled in between.
__global__ void tensor_round_trip(const __grid_constant__ CUtensorMap from, const __grid_constant__ CUtensorMap to) {
  __shared__ alignas(1024) int tile[threads];
  __shared__ Barrier barrier;
  const int corner[] = {0, static_cast<int>(blockIdx.x) * 4};
  if (threadIdx.x == 0) {
    init(&barrier, threads);
    ptx::fence_proxy_async(ptx::space_shared);
  }
  __syncthreads();
  if (threadIdx.x == 0) {
    ptx::cp_async_bulk_tensor(ptx::space_cluster, ptx::space_global, tile, &from, corner,
                              cuda::device::barrier_native_handle(barrier));
  }
  barrier.wait(threadIdx.x == 0 ? cuda::device::barrier_arrive_tx(barrier, 1, sizeof tile) : barrier.arrive());
  tile[threadIdx.x ^ (threadIdx.x / 32 * 4)] += threadIdx.x;
  ptx::fence_proxy_async(ptx::space_shared);
  __syncthreads();
  if (threadIdx.x != 0) return;
  ptx::cp_async_bulk_tensor(ptx::space_global, ptx::space_shared, &to, corner, tile);
  ptx::cp_async_bulk_commit_group();
  ptx::cp_async_bulk_wait_group_read(ptx::n32_t<0>());
}

__global__ void primary(const int* in, int* out) {
  cudaTriggerProgrammaticLaunchCompletion();
  out[own_index()] = in[own_index()];
}

__global__ void dependent(const int*, int* out) {
  cudaGridDependencySynchronize();
  out[own_index()] *= 3;
}
#endif

void require(bool holds, const char* what) {
  if (holds) return;
  std::printf("failed: %s\n", what);
  std::exit(1);
}

struct Buffers {
  Buffers() {
    std::vector<int> counting(trips * threads);
    std::iota(counting.begin(), counting.end(), 0);
    const std::size_t size = counting.size() * sizeof(int);
    require(cudaMalloc(&in, size) == cudaSuccess && cudaMalloc(&out, count * sizeof(int)) == cudaSuccess, "cudaMalloc");
    require(cudaMemcpy(in, counting.data(), size, cudaMemcpyHostToDevice) == cudaSuccess, "cudaMemcpy");
  }

  void launch(void (*kernel)(const int*, int*), cudaLaunchAttribute attribute = {}) const {
    const cudaLaunchConfig_t config{blocks, threads, 0, nullptr, &attribute, 1};
    require(cudaLaunchKernelEx(&config, kernel, in, out) == cudaSuccess, "the launch");
  }

  /// `expected` takes a block and a thread.
  void check(const char* name, int (*expected)(int, int)) const {
    std::vector<int> results(count);
    require(cudaMemcpy(results.data(), out, count * sizeof(int), cudaMemcpyDeviceToHost) == cudaSuccess, name);
    for (int i = 0; i < count; ++i) require(results[i] == expected(i / threads, i % threads), name);
    require(cudaMemset(out, 0xff, count * sizeof(int)) == cudaSuccess, "cudaMemset");
    std::printf("%s: ok\n", name);
  }

  int *in = nullptr, *out = nullptr;
};

int mirrored_sum(int, int thread) { return threads * trips * (trips - 1) / 2 + trips * (threads - 1 - thread); }

#if ARCHITECTURE >= 90
CUtensorMap map_of(int* rows) {
  void* encode = nullptr;
  require(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &encode, 12000, cudaEnableDefault) == cudaSuccess,
          "finding the encoder");
  const cuuint64_t sizes[] = {32, count / 32}, strides[] = {32 * sizeof(int)};
  const cuuint32_t box[] = {32, 4}, steps[] = {1, 1};
  CUtensorMap map;
  const CUresult status = reinterpret_cast<decltype(&cuTensorMapEncodeTiled)>(encode)(
      &map, CU_TENSOR_MAP_DATA_TYPE_INT32, 2, rows, sizes, strides, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
      CU_TENSOR_MAP_SWIZZLE_128B, CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  require(status == CUDA_SUCCESS, "encoding a tensor map");
  return map;
}

void run_hopper_kernels(const Buffers& buffers) {
  buffers.launch(spread_histogram);
  buffers.check("distributed shared memory",
                [](int block, int thread) { return block * (blocks * thread + threads * blocks * (blocks - 1) / 2); });

  cudaLaunchAttribute pairs{cudaLaunchAttributeClusterDimension};
  pairs.val.clusterDim = {2, 1, 1};
  buffers.launch(ring, pairs);
  buffers.check("st.async", [](int block, int thread) { return (block ^ 1) * threads + thread; });

  tensor_round_trip<<<blocks, threads>>>(map_of(buffers.in), map_of(buffers.out));
  buffers.check("tensor copies", [](int block, int thread) { return block * threads + 2 * thread; });

  cudaLaunchAttribute early{cudaLaunchAttributeProgrammaticStreamSerialization};
  early.val.programmaticStreamSerializationAllowed = 1;
  buffers.launch(primary);
  buffers.launch(dependent, early);
  buffers.check("dependent launch", [](int block, int thread) { return 3 * (block * threads + thread); });
}
#endif

int main() {
  const Buffers buffers;
  buffers.launch(barrier_copy<std::size_t>);
  buffers.check("memcpy_async on a barrier", mirrored_sum);
  buffers.launch(barrier_copy<cuda::aligned_size_t<16>>);
  buffers.check("aligned memcpy_async on a barrier", mirrored_sum);
  buffers.launch(group_copy);
  buffers.check("a group's memcpy_async", mirrored_sum);
  buffers.launch(partitioned_pipeline);
  buffers.check("a pipeline",
                [](int block, int thread) { return thread < threads / 2 ? 0 : mirrored_sum(block, thread); });
  buffers.launch(fragments);
  buffers.check("wmma", [](int, int thread) { return 16 * (thread % 32 / 16 * 4 + thread % 8 / 2); });

  cudaLaunchAttribute cooperative{cudaLaunchAttributeCooperative};
  cooperative.val.cooperative = 1;
  buffers.launch(whole_grid, cooperative);
  buffers.check("cooperative launch",
                [](int block, int thread) { return (block + trips) % blocks * threads + thread; });
  const cudaLaunchConfig_t too_large{1 << 16, threads, 0, nullptr, &cooperative, 1};
  require(cudaLaunchKernelEx(&too_large, whole_grid, buffers.in, buffers.out) == cudaErrorCooperativeLaunchTooLarge,
          "a grid that cannot be resident is refused");
#if ARCHITECTURE >= 90
  run_hopper_kernels(buffers);
#endif
}
