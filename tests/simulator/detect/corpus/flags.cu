// Volatile words, cache operators and spin locks. Volatile excuses a flag, and nothing else.
#include "common.cuh"

// The first word of `data` is the lock, or the flag.
__device__ void take_lock(int* data) {
  while (atomicCAS(data, 0, 1) != 0) continue;
}

__device__ void await_flag(int* data) {
  while (atomicAdd(data, 0) == 0) continue;
}

KERNEL(volatile_counter, 4, 1) {
  volatile int* counter = data;
  if (correct) atomicAdd(data, 1);
  if (!correct) *counter = *counter + 1;  // reported
}

// The lanes all store the same value.
KERNEL(volatile_counter_in_one_warp, 1, 32) {
  volatile int* counter = data + (correct ? TID : 0);
  *counter = *counter + 1;  // reported
}

KERNEL(counter_through_cache_operators, 4, 1) {
  int* counter = data + (correct ? BID : 0);
  __stcg(counter, __ldcg(counter) + 1);  // reported
}

KERNEL(volatile_counter_with_a_limit, 4, 1) {
  volatile int* counter = data + (correct ? BID : 0);
  if (*counter < 100) *counter = *counter + 1;  // reported
}

// In the twin, one thread counts and the others watch.
KERNEL(volatile_update_beside_an_atomic, 2, 1) {
  volatile int* progress = data;
  if (BID == 0) *progress = *progress + 1;       // reported
  if (BID == 1 && !correct) atomicAdd(data, 1);  // reported
  if (BID == 1 && correct) data[1] = *progress;
}

// In the twin, each block counts only when the word says that it is its turn.
KERNEL(volatile_counter_without_turns, 4, 1) {
  volatile int* turn = data;
  while (correct && *turn != BID) continue;
  *turn = *turn + 1;  // reported
}

KERNEL(volatile_data_with_a_narrow_fence, 2, 1) {
  volatile int* message = data + 1;
  if (BID == 0) {
    *message = 42;  // reported
    correct ? __threadfence() : __threadfence_block();
    atomicExch(data, 1);
  } else {
    await_flag(data);
    data[2] = *message;  // reported
  }
}

KERNEL(volatile_partial_sums_without_fence, 8, 1) {
  volatile int* sums = data + 32;
  sums[BID] = BID;  // reported
  if (correct) __threadfence();
  if (atomicAdd(data, 1) == 7) data[1] = sums[(BID + 1) % 8];  // reported
}

// The simulated GPU gives the lock to the blocks in their order.
KERNEL(first_holder_lacks_its_fence, 2, 1) {
  take_lock(data);
  if (correct || BID != 0) __threadfence();
  data[1] += 1;  // reported
  __threadfence();
  atomicExch(data, 0);
}

KERNEL(last_holder_lacks_its_fence, 2, 1) {
  take_lock(data);
  __threadfence();
  data[1] += 1;  // reported
  if (correct || BID != 1) __threadfence();
  atomicExch(data, 0);
}

KERNEL(first_holder_has_a_narrow_fence, 2, 1) {
  take_lock(data);
  correct || BID != 0 ? __threadfence() : __threadfence_block();
  data[1] = BID + 1;  // reported
  __threadfence();
  atomicExch(data, 0);
}

KERNEL(first_warp_lacks_its_fence, 1, 64) {
  if (TID % 32 != 0) return;
  while (atomicExch_block(data, 1) != 0) continue;
  if (correct || TID != 0) __threadfence_block();
  *static_cast<volatile int*>(data + 1) = TID + 1;  // reported
  __threadfence_block();
  atomicExch_block(data, 0);
}

KERNEL(block_holds_the_lock_without_a_fence, 2, 64) {
  if (TID == 0) take_lock(data);
  if (TID == 0 && (correct || BID != 0)) __threadfence();
  __syncthreads();
  if (TID >= 32) data[TID] += 1;  // reported
  __syncthreads();
  if (TID == 0) store_release(data, 0);
}

KERNEL(volatile_store_outside_the_lock, 2, 1) {
  const bool locks = correct || BID == 1;
  if (locks) take_lock(data);
  __threadfence();
  *static_cast<volatile int*>(data + 1) = BID + 1;  // reported
  __threadfence();
  if (locks) atomicExch(data, 0);
}

// In the twin, any one of the threads may win.
KERNEL(plain_store_of_any_winner, 4, 32) {
  if (!correct) data[0] = BID * 32 + TID + 1;  // reported
  if (correct && load_volatile(data) == 0) store_volatile(data, BID * 32 + TID + 1);
}
