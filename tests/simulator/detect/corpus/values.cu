// Races that depend on what becomes of a loaded value, or on what is stored.
#include "common.cuh"

// Macros, so that a report names the kernel's own line. The compiler cannot move these loads to their uses.
#define LOAD(value, place) asm volatile("ld.b32 %0, [%1];" : "=r"(value) : "l"(place) : "memory")
#define LOAD_PAIR(low, high, place) \
  asm volatile("ld.v2.b32 {%0, %1}, [%2];" : "=r"(low), "=r"(high) : "l"(place) : "memory")
#define STORE_MATRIX(row, value)                                                                             \
  asm volatile("stmatrix.sync.aligned.m8n8.x1.shared.b16 [%0], {%1};" ::"r"(shared_address(row)), "r"(value) \
               : "memor"                                                                                     \
                 "y")
#define INITIALIZE(barrier, count) \
  asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(shared_address(barrier)), "r"(count) : "memory")

// Each lane rounds its partner's square but not its own, so their sums differ in the last bit.
template <int lanes>
__device__ float sum_of_squares(int seed) {
  const float x = 1.0F / static_cast<float>(3 + 2 * seed);
  float sum = __fmaf_rn(x, x, __shfl_xor_sync(~0U, __fmul_rn(x, x), 1));
#pragma unroll
  for (int step = 2; step < lanes; step *= 2) sum += __shfl_xor_sync(~0U, sum, step);
  return sum;
}

KERNEL(spare_threads_use_the_last_element, 1, 64) {
  int value;
  LOAD(value, data + min(TID, 44));     // reported
  if (TID < 45) data[TID] = value + 1;  // reported
  if (!correct) data[64 + TID] = value;
}

// The block that loads has ended before the one that stores starts.
KERNEL(spare_block_uses_a_later_blocks_element, 2, 32) {
  int value;
  LOAD(value, data + TID);              // reported
  if (BID == 1) data[TID] = value + 1;  // reported
  if (BID == 0 && !correct) data[64 + TID] = value;
}

KERNEL(select_keeps_the_racing_value, 1, 64) {
  int value;
  LOAD(value, data + TID % 32);   // reported
  if (TID < 32) data[TID] = TID;  // reported
  data[64 + TID] = TID < (correct ? 32 : 33) ? value : 7;
}

KERNEL(racing_value_is_shuffled_to_a_store, 1, 64) {
  int value;
  LOAD(value, data + TID % 32);  // reported
  value += __shfl_xor_sync(~0U, value, 1);
  if (TID < 32) data[TID] = value + 1;  // reported
  if (TID == 32 && !correct) data[64] = value;
}

KERNEL(racing_value_decides_against_a_store, 1, 64) {
  int value;
  LOAD(value, data + TID % 32);  // reported
  if (TID < 32) data[TID] = 1;   // reported
  if (value > 5 && (TID < 32 || !correct)) data[64 + TID] = 1;
}

// The twin's spare warp takes the same branches, and then stores nothing.
KERNEL(racing_value_goes_through_a_sine, 1, 64) {
  int value;
  LOAD(value, data + TID % 32);  // reported
  float sine = sinf(static_cast<float>(value + 1));
  asm volatile("" : "+f"(sine));
  if (TID < 32) data[TID] = __float_as_int(sine);  // reported
  if (!correct) data[64 + TID] = __float_as_int(sine);
}

KERNEL(racing_half_of_a_vector_is_used, 1, 64) {
  int low, high;
  if (TID == 32) data[1] = 1;  // reported
  LOAD_PAIR(low, high, data);  // reported
  if (TID == 0) data[64] = correct ? low : high;
}

KERNEL(one_lane_uses_what_all_have_loaded, 1, 32) {
  int value;
  LOAD(value, data);                  // reported
  if (TID == 0) data[0] = value + 1;  // reported
  if (TID == (correct ? 0 : 5)) data[64] = value;
}

KERNEL(racing_load_of_shared_memory_is_used, 1, 64) {
  __shared__ int row[32];
  if (TID < 32) row[TID] = 0;
  __syncthreads();
  int value;
  LOAD(value, row + TID % 32);         // reported
  if (TID < 32) row[TID] = value + 1;  // reported
  __syncthreads();
  data[TID] = row[TID % 32] + (correct ? 0 : value);
}

KERNEL(lanes_store_sums_of_half_a_warp, 1, 32) {
  const float sum = sum_of_squares<16>(TID);
  data[correct ? TID / 16 : 0] = __float_as_int(sum);  // reported
}

KERNEL(lanes_store_the_sum_with_their_own_term, 1, 32) {
  const float sum = sum_of_squares<2>(TID) + static_cast<float>(correct ? TID / 2 : TID);
  data[TID / 2] = __float_as_int(sum);  // reported
}

KERNEL(warps_store_their_own_sums, 1, 64) {
  __shared__ float sums[16];
  sums[TID % 32 / 2] = sqrtf(sum_of_squares<2>(correct ? TID % 32 : TID));  // reported
  __syncthreads();
  data[TID] = __float_as_int(sums[TID % 16]);
}

KERNEL(lanes_store_values_a_bit_apart, 1, 32) {
  data[0] = __float_as_int(1.0F) + (correct ? 0 : TID % 2);  // reported
}

KERNEL(rows_of_a_matrix_share_an_address, 1, 64) {
  __shared__ alignas(16) int row[4];
  STORE_MATRIX(row, correct ? TID % 4 : TID);  // reported
  __syncthreads();
  data[TID] = row[TID % 4];
}

KERNEL(mbarrier_initialized_with_two_counts, 1, 64) {
  __shared__ unsigned long long barrier;
  INITIALIZE(&barrier, correct ? 64 : 32 + TID / 32);  // reported
  __syncthreads();
}
