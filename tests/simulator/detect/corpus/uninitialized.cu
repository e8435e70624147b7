// Uses of values that were never written.
#include "common.cuh"

KERNEL(accumulates_into_fresh_memory, 1, 32) {
  if (correct) fresh[TID] = 0;
  compiler_barrier();
  fresh[TID] += TID;  // reported
}

KERNEL(atomic_on_a_fresh_counter, 1, 32) {
  if (correct && TID == 0) fresh[0] = 0;
  __syncthreads();
  atomicAdd(fresh, 1);  // reported
}

KERNEL(fresh_value_decides_a_branch, 1, 32) {
  const int value = (correct ? data : fresh)[TID];  // reported
  if (value > 0) atomicAdd(data + 64, 1);           // reported
}

KERNEL(fresh_value_is_an_index, 1, 32) {
  const int index = (correct ? data : fresh)[TID] & 31;  // reported
  data[64 + TID] = data[index];                          // reported
}

KERNEL(maximum_hides_the_nan, 1, 32) {
  const float value = __int_as_float((correct ? data : fresh)[TID]);  // reported
  data[64 + TID] = __float_as_int(fmaxf(value, 0));                   // reported
}

// The twin loads the same unwritten tail, and drops it.
KERNEL(sum_runs_over_the_tail, 1, 32) {
  if (TID < 30) fresh[TID] = TID;
  __syncthreads();
  int sum = load_volatile(fresh + TID);
  if (correct && TID >= 30) sum = 0;
  for (int step = 16; step > 0; step /= 2) sum += __shfl_xor_sync(~0U, sum, step);
  data[TID] = sum;  // reported
}

KERNEL(only_one_byte_was_written, 1, 32) {
  reinterpret_cast<char*>(fresh + TID)[0] = 1;
  __syncthreads();
  const int word = fresh[TID];                     // reported
  data[TID] = (correct ? word & 0xff : word) + 1;  // reported
}

// The twin makes the same copy, and does not use it.
KERNEL(copy_of_fresh_memory_is_used, 1, 32) {
  data[TID] = fresh[TID];
  __syncthreads();
  data[64 + TID] = data[correct ? 32 + TID : 31 - TID] * 3;  // reported
}

KERNEL(fresh_value_passes_through_shared_memory, 1, 32) {
  __shared__ int tile[32];
  tile[TID] = (TID < 16 ? data : fresh)[TID];
  __syncthreads();
  data[64 + TID] = tile[correct ? TID / 2 : 31 - TID] + 1;  // reported
}

KERNEL(local_array_partly_filled, 1, 32) {
  int table[16];
  const int filled = data[0] + (correct ? 16 : 8);
  for (int i = 0; i < filled; ++i) table[i] = i * TID;
  data[64 + TID] = table[TID % 16];  // reported
}

// In PTX, since a C++ compiler may give an unset variable any value.
KERNEL(accumulator_never_cleared, 1, 32) {
  asm volatile(".reg .b32 total;");
  if (correct) asm volatile("mov.b32 total, 0;");
  int sum;
  asm volatile("add.s32 %0, total, %1;" : "=r"(sum) : "r"(TID));
  data[TID] = sum;  // reported
}

KERNEL(masked_load_without_a_default, 1, 32) {
  asm volatile(".reg .b32 loaded; .reg .pred inside;");
  if (correct) asm volatile("mov.b32 loaded, 0;");
  int value;
  asm volatile("setp.lt.s32 inside, %1, 20; @inside ld.b32 loaded, [%2]; mov.b32 %0, loaded;"
               : "=r"(value)
               : "r"(TID), "l"(data + TID));
  data[64 + TID] = value;  // reported
}

KERNEL(fresh_memory_doubled_in_place, 1, 32) {
  (correct ? data : fresh)[TID] *= 2;  // reported
}

KERNEL(fresh_bytes_widened, 1, 32) {
  data[64 + TID] = reinterpret_cast<unsigned char*>(correct ? data : fresh)[TID];  // reported
}

// Setting a bit field loads and stores its neighbours.
KERNEL(bit_field_never_set, 1, 32) {
  struct Fields {
    unsigned first : 3, second : 13, third : 16;
  };
  Fields* fields = reinterpret_cast<Fields*>(fresh);
  fields[TID].first = 1;
  __syncthreads();
  fields[TID].second = TID;
  __syncthreads();
  data[TID] = (correct ? fields[31 - TID].second : fields[31 - TID].third) + 1;  // reported
}

// The twin copies a struct's padding from shared and from local memory.
KERNEL(member_never_set, 1, 32) {
  struct alignas(16) Padded {
    int x, y, z;
  };
  __shared__ Padded tile[32];
  Padded own[4];
  for (int i = 0; i < 4 + data[0]; ++i) {
    own[i].x = own[i].y = i;
    if (correct) own[i].z = i;
  }
  tile[TID].x = tile[TID].y = tile[TID].z = TID;
  __syncthreads();
  Padded* out = reinterpret_cast<Padded*>(fresh);
  out[TID] = own[TID % 4];
  out[32 + TID] = tile[31 - TID];
  __syncthreads();
  data[64 + TID] = out[31 - TID].z + out[32].z;  // reported
}

// The twin shuffles from the same lanes, and drops what it gets.
KERNEL(shuffle_from_a_lane_that_has_exited, 1, 32) {
  if (TID >= 16) return;
  const int other = __shfl_down_sync(~0U, TID, 8);  // reported
  data[TID] = correct && TID >= 8 ? 0 : other;      // reported
}

KERNEL(shuffle_from_outside_the_member_mask, 1, 32) {
  const int other = __shfl_xor_sync(TID < 16 ? 0xffff : 0xffff0000, TID, correct ? 8 : 16);  // reported
  data[TID] = other;                                                                         // reported
}
