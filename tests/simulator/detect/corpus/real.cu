// Whole kernels, from which mutation_test.cpp removes each barrier in turn.
// A barrier that is marked "survives" may go without a race, for the reason given.
#include "common.cuh"

KERNEL(tiled_matmul, 4, 64) {
  constexpr int tile = 8, size = 16;
  __shared__ int a[tile][tile], b[tile][tile];
  const int x = TID % tile, y = TID / tile, row = BID / 2 * tile + y, column = BID % 2 * tile + x;
  int sum = 0;
  for (int start = 0; start < size + data[0]; start += tile) {
    a[y][x] = data[row * size + start + x];
    b[y][x] = data[256 + (start + y) * size + column];
    __syncthreads();
    for (int k = 0; k < tile; ++k) sum += a[y][k] * b[k][x];
    __syncthreads();
  }
  fresh[row * size + column] = sum;
}

KERNEL(transpose, 2, 256) {
  __shared__ int tile[16][17];
  tile[TID / 16][TID % 16] = data[BID * 256 + TID];
  __syncthreads();
  fresh[BID * 256 + TID] = tile[TID % 16][TID / 16];
  __syncthreads();  // survives: nothing follows it
}

KERNEL(work_efficient_scan, 1, 64) {
  __shared__ int tree[128];
  const int count = 2 * blockDim.x;
  tree[TID] = data[TID];
  tree[TID + 64] = data[TID + 64];
  int offset = 1;
  for (int active = count / 2; active > 0; active /= 2) {
    __syncthreads();
    if (TID < active) tree[offset * (2 * TID + 2) - 1] += tree[offset * (2 * TID + 1) - 1];
    offset *= 2;
  }
  __syncthreads();  // survives: thread 0 made the last sum, and is the one to clear it
  if (TID == 0) tree[count - 1] = 0;
  for (int active = 1; active < count; active *= 2) {
    offset /= 2;
    __syncthreads();
    if (TID >= active) continue;
    const int left = offset * (2 * TID + 1) - 1, right = left + offset, carried = tree[left];
    tree[left] = tree[right];
    tree[right] += carried;
  }
  __syncthreads();
  fresh[TID] = tree[TID] + tree[TID + 64];
}

KERNEL(bitonic_sort, 1, 64) {
  __shared__ int keys[64];
  keys[TID] = TID * 37 % 64;
  __syncthreads();
  for (int size = 2; size <= blockDim.x; size *= 2) {
    for (int step = size / 2; step > 0; step /= 2) {
      const int mine = keys[TID], other = keys[TID ^ step];
      __syncthreads();
      keys[TID] = ((TID & step) == 0) == ((TID & size) == 0) ? min(mine, other) : max(mine, other);
      __syncthreads();
    }
  }
  fresh[TID] = keys[TID];
}

KERNEL(softmax, 2, 128) {
  __shared__ float partial[4];
  const float value = __int_as_float(data[BID * 128 + TID]) + TID;
  float most = value;
  for (int step = 16; step > 0; step /= 2) most = fmaxf(most, __shfl_xor_sync(~0U, most, step));
  if (TID % 32 == 0) partial[TID / 32] = most;
  __syncthreads();
  most = fmaxf(fmaxf(partial[0], partial[1]), fmaxf(partial[2], partial[3]));
  float sum = __expf(value - most);
  __syncwarp();  // survives: a shuffle needs no barrier, and the next one covers the block
  for (int step = 16; step > 0; step /= 2) sum += __shfl_xor_sync(~0U, sum, step);
  __syncthreads();
  if (TID % 32 == 0) partial[TID / 32] = sum;
  __syncthreads();
  fresh[BID * 128 + TID] = __float_as_int(__expf(value - most) / (partial[0] + partial[1] + partial[2] + partial[3]));
}

KERNEL(histogram, 4, 64) {
  __shared__ int bins[32];
  if (TID < 32) bins[TID] = 0;
  __syncthreads();
  atomicAdd(&bins[(data[TID] + TID * 7) % 32], 1);
  __syncthreads();
  if (TID < 32) atomicAdd(data + 1024 + TID, bins[TID]);
}

KERNEL(single_pass_reduction, 4, 64) {
  __shared__ int sums[64];
  __shared__ bool is_last;
  sums[TID] = data[64 + BID * 64 + TID];
  __syncthreads();
  if (TID < 32) {
    for (int step = blockDim.x / 2; step > 0; step /= 2) {
      if (TID < step) sums[TID] += sums[TID + step];
      __syncwarp();
    }
  }
  if (TID == 0) {
    fresh[BID] = sums[0];
    __threadfence();
    is_last = atomicAdd(data, 1) == gridDim.x - 1;
  }
  __syncthreads();
  if (is_last && TID < 4) atomicAdd(data + 1, fresh[TID]);
}
