// Races in global memory, within one kernel.
#include "common.cuh"

KERNEL(blocks_sum_without_atomics, 4, 32) {
  if (correct && TID == 0) atomicAdd(data, 1);
  if (!correct && TID == 0) data[0] += 1;  // reported
}

KERNEL(index_lacks_the_block, 2, 64) {
  data[correct ? BID * 64 + TID : TID] = BID + 1;  // reported
}

KERNEL(stencil_in_place, 2, 64) {
  const int i = BID * 64 + TID;
  const int right = data[i + 1];             // reported
  data[correct ? 1024 + i : i] = right + 1;  // reported
}

KERNEL(warps_exchange_through_global_memory, 1, 64) {
  data[TID] = TID + 1;  // reported
  if (correct) __syncthreads();
  data[64 + TID] = data[TID ^ 32];  // reported
}

KERNEL(block_barrier_between_blocks, 2, 32) {
  data[BID * 32 + TID] = TID + 1;  // reported
  __syncthreads();
  data[1024 + BID * 32 + TID] = data[(correct ? BID : 1 - BID) * 32 + 31 - TID];  // reported
}

KERNEL(block_scope_atomic_between_blocks, 2, 32) {
  atomicAdd_block(correct ? data + BID : data, 1);  // reported
}

KERNEL(counter_cleared_by_the_kernel_that_adds, 2, 32) {
  if (TID == 0 && (correct || BID == 0)) data[BID] = 0;  // reported
  __syncthreads();
  atomicAdd(correct ? data + BID : data, 1);  // reported
}

KERNEL(flag_without_release_fence, 2, 1) {
  if (BID == 0) {
    data[1] = 42;  // reported
    correct ? __threadfence() : compiler_barrier();
    store_volatile(data, 1);
  } else {
    while (load_volatile(data) == 0) continue;
    __threadfence();
    data[2] = data[1];  // reported
  }
}

// The consumer runs first here.
KERNEL(flag_without_acquire, 2, 1) {
  if (BID == 1) {
    data[1] = 42;  // reported
    store_release(data, 1);
  } else {
    while ((correct ? load_acquire(data) : load_volatile(data)) == 0) compiler_barrier();
    data[2] = data[1];  // reported
  }
}

KERNEL(fence_of_too_narrow_scope, 2, 1) {
  if (BID == 0) {
    data[1] = 42;  // reported
    correct ? __threadfence() : __threadfence_block();
    atomicExch(data, 1);
  } else {
    while (load_acquire(data) == 0) continue;
    data[2] = data[1];  // reported
  }
}

KERNEL(write_after_the_fence, 2, 1) {
  if (BID == 0) {
    if (correct) data[1] = 42;
    __threadfence();
    if (!correct) data[1] = 42;  // reported
    atomicExch(data, 1);
  } else {
    while (load_acquire(data) == 0) continue;
    data[2] = data[1];  // reported
  }
}

KERNEL(flag_set_before_the_block_is_done, 2, 64) {
  if (BID == 0) {
    data[64 + TID] = TID;  // reported
    if (correct) __syncthreads();
    if (TID == 0) store_release(data, 1);
  } else {
    while (TID == 0 && load_acquire(data) == 0) continue;
    __syncthreads();
    data[128 + TID] = data[64 + TID];  // reported
  }
}

KERNEL(lock_without_fences, 4, 4) {
  while (atomicCAS(data, 0, 1) != 0) continue;
  if (correct) __threadfence();
  data[1] += 1;  // reported
  if (correct) __threadfence();
  atomicExch(data, 0);
}

KERNEL(two_locks_for_one_counter, 4, 1) {
  int* lock = correct ? data : data + BID % 2;
  while (atomicCAS(lock, 0, 1) != 0) continue;
  __threadfence();
  data[2] += 1;  // reported
  __threadfence();
  atomicExch(lock, 0);
}

// The twin is the pattern of the CUDA Programming Guide, which has no fence after the ticket.
KERNEL(last_block_reduction_without_fence, 8, 32) {
  __shared__ bool is_last;
  if (TID == 0) {
    data[32 + BID] = BID;  // reported
    if (correct) __threadfence();
    is_last = atomicInc(reinterpret_cast<unsigned*>(data), gridDim.x) == gridDim.x - 1;
  }
  __syncthreads();
  if (is_last && TID < 8) atomicAdd(data + 1, data[32 + TID]);  // reported
  if (is_last && TID == 0) data[0] = 0;
}

KERNEL(look_back_without_release, 8, 32) {
  int* ready = data;
  int* prefix = data + 32;
  if (TID != 0) return;
  while (BID > 0 && load_acquire(ready + BID - 1) == 0) continue;
  const int before = BID > 0 ? prefix[BID - 1] : 0;  // reported
  prefix[BID] = before + 1;                          // reported
  correct ? store_release(ready + BID, 1) : store_volatile(ready + BID, 1);
}

KERNEL(one_reader_is_not_waited_for, 5, 1) {
  if (BID < 4) {
    data[64 + BID] = data[32];  // reported
    store_release(data + BID, 1);
    return;
  }
  for (int reader = 0; reader < 4; ++reader) {
    while ((correct || reader != 2) && load_acquire(data + reader) == 0) continue;
  }
  data[32] = 1;  // reported
}

// The twin starts its loop from a plain load, as the Programming Guide's atomicAdd for doubles does.
KERNEL(maximum_without_compare_and_swap, 4, 8) {
  const int mine = BID * 8 + TID;
  int seen = data[0];                           // reported
  if (!correct && seen < mine) data[0] = mine;  // reported
  while (correct && seen < mine) seen = atomicCAS(data, seen, mine);
}

KERNEL(grid_barrier_without_fences, 4, 32) {
  data[64 + BID * 32 + TID] = TID;  // reported
  __syncthreads();
  if (TID == 0) {
    if (correct) __threadfence();
    atomicAdd(data, 1);
    while (load_volatile(data) < 4) continue;
    if (correct) __threadfence();
  }
  __syncthreads();
  data[1024 + BID * 32 + TID] = data[64 + (3 - BID) * 32 + TID];  // reported
}

// One lane draws the ticket, and tells the others with a shuffle.
KERNEL(last_warp_reduction_without_fence, 8, 32) {
  int ticket = 0;
  if (TID == 0) {
    data[32 + BID] = BID;  // reported
    if (correct) __threadfence();
    ticket = atomicAdd(data, 1);
  }
  if (__shfl_sync(~0U, ticket, 0) == 7 && TID < 8) atomicAdd(data + 1, data[32 + TID]);  // reported
}
