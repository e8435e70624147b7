// Races with asynchronous copies, mbarriers and clusters.
#include "common.cuh"

// Macros, so that a report names the kernel's own line.
#define COPY_ASYNC(to, from) \
  asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" : : "r"(shared_address(to)), "l"(from) : "memory")
#define COPY_BULK(to, from, bytes, barrier)                                            \
  asm volatile(                                                                        \
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], " \
      "%2, [%3];" ::"r"(shared_address(to)),                                           \
      "l"(from), "r"(bytes), "r"(shared_address(barrier))                              \
      : "memory")
#define STORE_BULK(to, from, bytes)                                                                                 \
  asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2; cp.async.bulk.commit_group;" ::"l"(to), \
               "r"(shared_address(from)), "r"(bytes)                                                                \
               : "memory")
#define MULTIPLY(low, high, operand)                                                       \
  asm volatile(                                                                            \
      "wgmma.mma_async.sync.aligned.m64n8k16.f16.f16.f16 {%0, %1}, %2, %2, 1, 1, 1, 0, 0;" \
      "wgmma.commit_group.sync.aligned;"                                                   \
      : "+r"(low), "+r"(high)                                                              \
      : "l"(operand)                                                                       \
      : "memory")

using Barrier = unsigned long long;

__device__ void fence_proxy() { asm volatile("fence.proxy.async;" ::: "memory"); }

__device__ void commit() { asm volatile("cp.async.commit_group;" ::: "memory"); }

template <int still_pending>
__device__ void wait_for_copies() {
  asm volatile("cp.async.wait_group %0;" : : "n"(still_pending) : "memory");
}

__device__ void initialize(Barrier* barrier, int count) {
  if (TID == 0) asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(shared_address(barrier)), "r"(count));
  fence_proxy();
  __syncthreads();
}

__device__ void arrive(Barrier* barrier, int bytes = 0) {
  asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(shared_address(barrier)), "r"(bytes)
               : "memory");
}

__device__ void wait(Barrier* barrier, int parity) {
  for (int done = 0; !done;) {
    asm volatile("{.reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2; selp.b32 %0, 1, 0, p;}"
                 : "=r"(done)
                 : "r"(shared_address(barrier)), "r"(parity)
                 : "memory");
  }
}

__device__ void sync_cluster() { asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory"); }

KERNEL(copy_not_waited_for, 1, 32) {
  __shared__ int tile[32];
  COPY_ASYNC(tile + TID, data + TID);  // reported
  commit();
  if (correct) wait_for_copies<0>();
  __syncthreads();
  data[64 + TID] = tile[TID];  // reported
}

KERNEL(copy_waited_for_without_barrier, 1, 64) {
  __shared__ int tile[64];
  COPY_ASYNC(tile + TID, data + TID);  // reported
  commit();
  wait_for_copies<0>();
  if (correct) __syncthreads();
  data[64 + TID] = tile[TID ^ 32];  // reported
}

KERNEL(wait_leaves_one_group_too_many, 1, 32) {
  __shared__ int tiles[2][32];
  for (int stage = 0; stage < 2; ++stage) {
    COPY_ASYNC(&tiles[stage][TID], data + stage * 32 + TID);  // reported
    commit();
  }
  wait_for_copies<correct ? 1 : 2>();
  data[64 + TID] = tiles[0][TID];  // reported
  wait_for_copies<0>();
}

KERNEL(stage_refilled_while_it_is_read, 1, 64) {
  __shared__ int tile[64];
  int sum = 0;
  for (int step = 0; step < 2; ++step) {
    COPY_ASYNC(tile + TID, data + step * 64 + TID);  // reported
    commit();
    wait_for_copies<0>();
    __syncthreads();
    sum += tile[63 - TID];  // reported
    if (correct) __syncthreads();
  }
  data[1024 + TID] = sum;
}

KERNEL(write_after_arriving_at_the_mbarrier, 1, 64) {
  __shared__ Barrier barrier;
  __shared__ int row[64];
  initialize(&barrier, 64);
  if (!correct) arrive(&barrier);
  row[TID] = TID;  // reported
  if (correct) arrive(&barrier);
  wait(&barrier, 0);
  data[TID] = row[63 - TID];  // reported
}

KERNEL(only_one_warp_waits_for_the_bulk_copy, 1, 64) {
  __shared__ Barrier full;
  __shared__ alignas(16) int tile[64];
  initialize(&full, 1);
  if (TID == 0) {
    arrive(&full, 256);
    COPY_BULK(tile, data, 256, &full);  // reported
  }
  if (correct || TID < 32) wait(&full, 0);
  data[64 + TID] = tile[TID];  // reported
}

KERNEL(stage_released_before_it_is_read, 1, 64) {
  __shared__ Barrier full, empty;
  __shared__ alignas(16) int tile[32];
  initialize(&full, 1);
  initialize(&empty, 32);
  for (int step = 0; step < 2; ++step) {
    if (TID == 0) {
      if (step > 0) wait(&empty, 0);
      arrive(&full, 128);
      COPY_BULK(tile, data + step * 32, 128, &full);  // reported
    } else if (TID >= 32) {
      wait(&full, step);
      if (!correct) arrive(&empty);
      data[1024 + step * 64 + TID] = tile[TID - 32];  // reported
      if (correct) arrive(&empty);
    }
  }
}

KERNEL(source_of_bulk_store_rewritten, 1, 32) {
  __shared__ alignas(16) int tile[32];
  for (int step = 0; step < 2; ++step) {
    tile[TID] = step + TID;  // reported
    fence_proxy();
    __syncthreads();
    if (TID == 0) STORE_BULK(data + step * 32, tile, 128);  // reported
    if (correct) asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory");
    __syncthreads();
  }
  asm volatile("cp.async.bulk.wait_group 0;" ::: "memory");
}

CLUSTER_KERNEL(block_barrier_within_a_cluster, 2, 32) {
  __shared__ int row[32];
  const int* other = static_cast<int*>(__cluster_map_shared_rank(row, 1 - BID));
  sync_cluster();
  row[TID] = TID;  // reported
  correct ? sync_cluster() : __syncthreads();
  data[BID * 32 + TID] = other[TID];  // reported
  sync_cluster();
}

// In the twin, both warps copy the same values to the same place.
KERNEL(two_copies_to_one_place, 1, 64) {
  __shared__ int tile[32];
  COPY_ASYNC(tile + TID % 32, data + TID % 32);                 // reported
  if (!correct && TID < 32) COPY_ASYNC(tile + 31 - TID, data);  // reported
  commit();
  wait_for_copies<0>();
  __syncthreads();
  data[64 + TID] = tile[TID % 32];
}

KERNEL(plain_arrival_for_an_asynchronous_copy, 1, 64) {
  __shared__ Barrier full;
  __shared__ int tile[64];
  initialize(&full, 64);
  COPY_ASYNC(tile + TID, data + TID);  // reported
  if (correct) asm volatile("cp.async.mbarrier.arrive.shared.b64 [%0];" ::"r"(shared_address(&full)) : "memory");
  arrive(&full);
  wait(&full, 0);
  data[64 + TID] = tile[63 - TID];  // reported
}

KERNEL(operand_rewritten_under_a_wgmma, 1, 128) {
  __shared__ alignas(128) int tile[512];
  for (int i = TID; i < 512; i += 128) tile[i] = 0;
  fence_proxy();
  __syncthreads();
  const unsigned long long operand = shared_address(tile) >> 4 | 8 << 16 | 16ULL << 32;
  int low = 0, high = 0;
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
  MULTIPLY(low, high, operand);  // reported
  if (correct) asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
  __syncthreads();
  tile[TID] = 1;  // reported
  asm volatile("wgmma.wait_group.sync.aligned 0;" : "+r"(low), "+r"(high) : : "memory");
  data[TID] = low + high;
}

CLUSTER_KERNEL(remote_write_after_the_cluster_arrival, 2, 32) {
  __shared__ int row[32];
  int* other = static_cast<int*>(__cluster_map_shared_rank(row, 1 - BID));
  sync_cluster();
  if (!correct) asm volatile("barrier.cluster.arrive;" ::: "memory");
  other[TID] = TID;  // reported
  if (correct) asm volatile("barrier.cluster.arrive;" ::: "memory");
  asm volatile("barrier.cluster.wait;" ::: "memory");
  data[BID * 32 + TID] = row[TID];  // reported
  sync_cluster();
}

KERNEL(bulk_store_without_proxy_fence, 1, 64) {
  __shared__ alignas(16) int tile[64];
  tile[TID] = TID;  // reported
  if (correct) fence_proxy();
  __syncthreads();
  if (TID == 0) STORE_BULK(data, tile, 256);  // reported
  asm volatile("cp.async.bulk.wait_group 0;" ::: "memory");
}

// In the twin, the one thread fences after the barrier.
KERNEL(proxy_fence_of_one_thread_before_the_barrier, 1, 64) {
  __shared__ alignas(16) int tile[64];
  tile[TID] = TID;  // reported
  if (TID == 63 && !correct) fence_proxy();
  __syncthreads();
  if (TID == 63 && correct) fence_proxy();
  if (TID == 63) STORE_BULK(data, tile, 256);  // reported
  asm volatile("cp.async.bulk.wait_group 0;" ::: "memory");
}

KERNEL(refill_without_proxy_fence, 1, 64) {
  __shared__ Barrier full;
  __shared__ alignas(16) int tile[64];
  initialize(&full, 1);
  int sum = 0;
  for (int step = 0; step < 2; ++step) {
    if (TID == 0) {
      arrive(&full, 256);
      COPY_BULK(tile, data + step * 64, 256, &full);  // reported
    }
    wait(&full, step);
    sum += tile[TID];  // reported
    if (correct) fence_proxy();
    __syncthreads();
  }
  data[1024 + TID] = sum;
}

KERNEL(wgmma_without_proxy_fence, 1, 128) {
  __shared__ alignas(128) int tile[512];
  for (int i = TID; i < 512; i += 128) tile[i] = 0;  // reported
  if (correct) fence_proxy();
  __syncthreads();
  const unsigned long long operand = shared_address(tile) >> 4 | 8 << 16 | 16ULL << 32;
  int low = 0, high = 0;
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
  MULTIPLY(low, high, operand);  // reported
  asm volatile("wgmma.wait_group.sync.aligned 0;" : "+r"(low), "+r"(high) : : "memory");
  data[TID] = low + high;
}

KERNEL(blocks_store_different_tiles_to_one_place, 2, 32) {
  __shared__ alignas(16) int tile[32];
  tile[TID] = correct ? TID + 1 : TID + BID;
  fence_proxy();
  __syncthreads();
  if (TID == 0) STORE_BULK(data, tile, 128);  // reported
  asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory");
}
