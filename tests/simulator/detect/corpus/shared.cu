// Races in shared memory.
#include "common.cuh"

KERNEL(read_before_the_barrier, 1, 64) {
  __shared__ int row[64];
  row[TID] = TID;  // reported
  if (correct) __syncthreads();
  data[TID] = row[TID ^ 32];  // reported
}

// The writer runs first here, so the numbers come out right.
KERNEL(first_warp_broadcasts, 1, 64) {
  __shared__ int value;
  if (TID == 0) value = data[100] + 1;  // reported
  if (correct) __syncthreads();
  if (TID >= 32) data[TID] = value;  // reported
}

KERNEL(last_warp_broadcasts, 1, 64) {
  __shared__ int value;
  if (TID == 63) value = data[100] + 1;  // reported
  if (correct) __syncthreads();
  if (TID < 32) data[TID] = value;  // reported
}

KERNEL(tile_reused_without_second_barrier, 2, 64) {
  __shared__ int tile[64];
  int sum = 0;
  for (int step = 0; step < 3; ++step) {
    tile[TID] = data[step * 64 + TID];  // reported
    __syncthreads();
    sum += tile[63 - TID];  // reported
    if (correct) __syncthreads();
  }
  data[1024 + BID * 64 + TID] = sum;
}

KERNEL(tree_reduction_without_barriers, 1, 128) {
  __shared__ int sums[128];
  sums[TID] = TID;
  __syncthreads();
  for (int step = 64; step > 0; step /= 2) {
    if (TID < step) sums[TID] += sums[TID + step];  // reported
    if (correct) __syncthreads();
  }
  if (TID == 0) data[0] = sums[0];
}

KERNEL(scan_in_place, 1, 64) {
  __shared__ int sums[64];
  sums[TID] = TID;
  __syncthreads();
  for (int step = 1; step < 64; step *= 2) {
    const int left = TID >= step ? sums[TID - step] : 0;  // reported
    if (correct) __syncthreads();
    sums[TID] += left;  // reported
    __syncthreads();
  }
  data[TID] = sums[TID];
}

KERNEL(volatile_warp_reduction, 1, 32) {
  __shared__ volatile int sums[32];
  sums[TID] = TID;
  __syncwarp();
  for (int step = 16; step > 0; step /= 2) {
    if (TID < step) sums[TID] = sums[TID] + sums[TID + step];  // reported
    if (correct) __syncwarp();
  }
  if (TID == 0) data[0] = sums[0];
}

KERNEL(lanes_exchange_without_syncwarp, 1, 32) {
  __shared__ int row[32];
  row[TID] = TID;  // reported
  if (correct) __syncwarp();
  data[TID] = row[TID ^ 1];  // reported
}

KERNEL(syncwarp_mask_too_narrow, 1, 32) {
  __shared__ int row[32];
  row[TID] = TID;  // reported
  __syncwarp(TID < 16 ? 0xffff : 0xffff0000);
  data[TID] = row[TID ^ (correct ? 8 : 16)];  // reported
}

KERNEL(syncwarp_between_warps, 1, 64) {
  __shared__ int row[64];
  row[TID] = TID;  // reported
  correct ? __syncthreads() : __syncwarp();
  data[TID] = row[63 - TID];  // reported
}

KERNEL(fence_in_place_of_barrier, 1, 64) {
  __shared__ int row[64];
  row[TID] = TID;  // reported
  correct ? __syncthreads() : __threadfence_block();
  data[TID] = row[63 - TID];  // reported
}

KERNEL(threads_store_different_values, 1, 64) {
  __shared__ int found;
  found = correct ? 1 : TID;  // reported
  __syncthreads();
  data[TID] = found;
}

KERNEL(histogram_without_atomics, 1, 64) {
  __shared__ int bins[4];
  if (TID < 4) bins[TID] = 0;
  __syncthreads();
  if (correct) atomicAdd(&bins[TID % 4], 1);
  if (!correct) bins[TID % 4] += 1;  // reported
  __syncthreads();
  if (TID < 4) data[TID] = bins[TID];
}

KERNEL(histogram_cleared_without_barrier, 1, 64) {
  __shared__ int bins[4];
  if (TID < 4) bins[TID] = 0;  // reported
  if (correct) __syncthreads();
  atomicAdd(&bins[TID % 4], 1);  // reported
  __syncthreads();
  if (TID < 4) data[TID] = bins[TID];
}

KERNEL(atomic_sum_read_too_early, 1, 64) {
  __shared__ int total;
  if (TID == 0) total = 0;
  __syncthreads();
  atomicAdd(&total, TID);  // reported
  if (correct) __syncthreads();
  if (TID == 63) data[0] = total;  // reported
}

KERNEL(neighbours_share_a_byte, 1, 32) {
  __shared__ char bytes[128];
  for (int i = 0; i < 3; ++i) bytes[TID * (correct ? 3 : 2) + i] = static_cast<char>(TID);  // reported
  __syncthreads();
  data[TID] = bytes[TID];
}

KERNEL(named_barrier_joins_the_wrong_warps, 1, 128) {
  __shared__ int row[128];
  row[TID] = TID;  // reported
  asm volatile("bar.sync %0, 64;" : : "r"(1 + TID / 64) : "memory");
  data[TID] = row[TID ^ (correct ? 32 : 64)];  // reported
}

KERNEL(producer_arrives_before_it_writes, 1, 64) {
  __shared__ int row[32];
  if (TID < 32) {
    if (!correct) asm volatile("bar.arrive 1, 64;" ::: "memory");
    row[TID] = TID;  // reported
    if (correct) asm volatile("bar.arrive 1, 64;" ::: "memory");
  } else {
    asm volatile("bar.sync 1, 64;" ::: "memory");
    data[TID] = row[TID - 32];  // reported
  }
}

KERNEL(shuffle_in_place_of_syncwarp, 1, 32) {
  __shared__ int row[32];
  row[TID] = TID;  // reported
  const int partner = __shfl_xor_sync(~0U, TID, 1);
  if (correct) __syncwarp();
  data[TID] = row[partner];  // reported
}

// In the twin, the first lane's store waits for the vote, and the vote for every lane's load.
KERNEL(running_maximum_replaced_while_it_is_read, 1, 32) {
  __shared__ int maximum;
  if (TID == 0) maximum = data[64];
  __syncwarp();
  int larger = maximum < TID;  // reported
  if (correct) larger = __any_sync(~0U, larger);
  compiler_barrier();
  if (TID == 0) maximum = larger;  // reported
  __syncwarp();
  data[TID] = maximum + larger;
}
