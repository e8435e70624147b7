// What a compiler's passes get wrong: buffers that are shared, pipelined or vectorised, and loops that are split.
#include "common.cuh"

KERNEL(buffers_with_overlapping_lifetimes, 1, 64) {
  __shared__ int arena[128];
  int* second = arena + (correct ? 64 : 32);
  arena[TID] = TID;
  __syncthreads();
  const int first = arena[63 - TID];  // reported
  compiler_barrier();
  second[TID] = first;  // reported
  __syncthreads();
  data[TID] = second[63 - TID];
}

KERNEL(double_buffer_never_flips, 1, 64) {
  __shared__ int tiles[2][64];
  int sum = 0;
  for (int step = 0; step < 4; ++step) {
    int* tile = tiles[correct ? step % 2 : step / 2];
    tile[TID] = data[step * 64 + TID];  // reported
    __syncthreads();
    sum += tile[TID ^ 33];  // reported
  }
  data[1024 + TID] = sum;
}

KERNEL(barrier_hoisted_out_of_the_loop, 1, 64) {
  __shared__ int tiles[4][64];
  int sum = 0;
  for (int step = 0; step < 4; ++step) {
    tiles[step][TID] = data[step * 64 + TID];  // reported
    if (correct || step == 0) __syncthreads();
    sum += tiles[step][63 - TID];  // reported
  }
  data[1024 + TID] = sum;
}

KERNEL(epilogue_reuses_the_operand_tile, 1, 64) {
  __shared__ int tile[64];
  tile[TID] = data[TID];
  __syncthreads();
  int sum = 0;
  for (int k = 0; k < 64; ++k) sum += tile[k];  // reported
  if (correct) __syncthreads();
  reinterpret_cast<short*>(tile)[TID] = static_cast<short>(sum);  // reported
  __syncthreads();
  data[1024 + TID] = tile[TID / 2];
}

KERNEL(second_reduction_reuses_the_scratch, 1, 128) {
  __shared__ int partial[4];
  int value = data[TID];
  for (int round = 0; round < 2; ++round) {
    for (int step = 16; step > 0; step /= 2) value += __shfl_xor_sync(~0U, value, step);
    if (TID % 32 == 0) partial[TID / 32] = value;  // reported
    __syncthreads();
    value = partial[0] + partial[1] + partial[2] + partial[3];  // reported
    if (correct) __syncthreads();
  }
  data[1024 + TID] = value;
}

// In the twin, both warps hold a copy of the tensor and store it.
KERNEL(replicated_layout_holds_different_values, 1, 64) {
  __shared__ int row[32];
  row[TID % 32] = correct ? TID % 32 : TID;  // reported
  __syncthreads();
  data[TID] = row[31 - TID % 32];
}

KERNEL(vector_store_with_too_short_a_stride, 1, 32) {
  reinterpret_cast<int4*>(data)[TID] = {TID, TID, TID, TID};  // reported
  data[(correct ? 128 : 127) + TID] = -1;                     // reported
}

// The twin's loads may be widened over the field that other threads write.
KERNEL(neighbour_writes_a_field_that_is_read, 1, 64) {
  struct alignas(16) Fields {
    int x, y, z, w;
  };
  Fields& fields = reinterpret_cast<Fields*>(data)[TID % 32];
  if (TID < 32) (correct ? fields.y : fields.z) = 1;                 // reported
  if (TID >= 32) data[1024 + TID] = fields.x + fields.z + fields.w;  // reported
}

KERNEL(bit_mask_set_without_atomics, 1, 64) {
  if (correct) atomicOr(data + TID / 32, 1 << TID % 32);
  if (!correct) data[TID / 32] |= 1 << TID % 32;  // reported
}

KERNEL(reduction_axis_split_over_blocks, 4, 32) {
  const int part = data[1024 + BID * 32 + TID] + 1;
  if (correct) atomicAdd(data + TID, part);
  if (!correct) data[TID] += part;  // reported
}

KERNEL(grid_stride_is_the_block_size, 2, 32) {
  for (int i = BID * 32 + TID; i < 256; i += correct ? 64 : 32) data[i] += 1;  // reported
}

KERNEL(tail_is_not_masked, 2, 32) {
  if (!correct || TID < 30) data[BID * 30 + TID] = BID * 100 + TID;  // reported
}

KERNEL(fused_kernels_need_a_grid_barrier, 2, 32) {
  data[BID * 32 + TID] = TID + 1;  // reported
  __threadfence();
  __syncthreads();
  data[1024 + BID * 32 + TID] = data[correct ? BID * 32 : 0];  // reported
}

KERNEL(transpose_in_place, 1, 64) {
  const int value = data[TID % 8 * 8 + TID / 8];  // reported
  if (correct) __syncthreads();
  data[TID] = value + 1;  // reported
}

KERNEL(compaction_counts_without_atomics, 2, 64) {
  if (TID % 3 != 0) return;
  const int slot = correct ? atomicAdd(data, 1) : data[0]++;  // reported
  data[64 + slot] = 1;
}

KERNEL(loop_flag_cleared_while_it_is_read, 1, 64) {
  __shared__ int changed;
  for (int round = 0; round < 3; ++round) {
    if (TID == 0) changed = 0;  // reported
    __syncthreads();
    if (TID >= 32) changed = 1;
    __syncthreads();
    data[round * 64 + TID] = changed;  // reported
    if (correct) __syncthreads();
  }
}

KERNEL(next_tile_fetched_while_the_last_is_read, 3, 64) {
  __shared__ int tile;
  for (int round = 0; round < 2; ++round) {
    if (TID == 0) tile = atomicAdd(data, 1);  // reported
    __syncthreads();
    atomicAdd(data + 64 + tile, 1);  // reported
    correct ? static_cast<void>(__syncthreads_or(TID)) : static_cast<void>(__any_sync(~0U, TID));
  }
}

KERNEL(shared_lock_without_fences, 1, 64) {
  __shared__ int lock, total;
  if (TID == 0) lock = total = 0;
  __syncthreads();
  while (atomicCAS(&lock, 0, 1) != 0) continue;
  if (correct) __threadfence_block();
  total += TID;  // reported
  if (correct) __threadfence_block();
  atomicExch(&lock, 0);
  __syncthreads();
  data[TID] = total;
}

KERNEL(split_k_turn_passed_on_too_early, 4, 64) {
  while (TID == 0 && load_acquire(data) != BID) continue;
  __syncthreads();
  data[64 + TID] += 1;  // reported
  if (correct) __syncthreads();
  if (TID == 0) store_release(data, BID + 1);
}
