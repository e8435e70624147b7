// CUB's sort, scan and select over many tiles, and over a last one that is not full. The detectors must be silent.
#include <algorithm>
#include <cub/cub.cuh>
#include <numeric>

#include "../../../stubs/cudart/programs/compare.hpp"

template <class T>
T* raw(thrust::device_vector<T>& values) {
  return thrust::raw_pointer_cast(values.data());
}

/// The scratch memory is never initialised.
template <class Algorithm>
void with_scratch(Algorithm algorithm) {
  void* scratch = nullptr;
  std::size_t bytes = 0;
  algorithm(scratch, bytes);
  cudaMalloc(&scratch, bytes);
  algorithm(scratch, bytes);
  cudaFree(scratch);
}

struct Padded {
  char tag;
  double value;

  __host__ __device__ bool operator==(const Padded& other) const { return tag == other.tag && value == other.value; }
  __host__ __device__ Padded operator+(const Padded& other) const { return {other.tag, value + other.value}; }
};

struct IsOdd {
  __host__ __device__ bool operator()(int value) const { return value % 2 != 0; }
};

template <class T>
void check_sort(int count) {
  std::vector<T> keys = seeded<T>(count, 30000);
  thrust::device_vector<T> in = keys, out(count);
  with_scratch(
      [&](void* at, std::size_t& bytes) { cub::DeviceRadixSort::SortKeys(at, bytes, raw(in), raw(out), count); });
  std::sort(keys.begin(), keys.end());
  expect("radix sort", on_host(out) == keys);
}

template <class T>
void check_scan(std::vector<T> values) {
  thrust::device_vector<T> device = values;
  const int count = static_cast<int>(values.size());
  with_scratch(
      [&](void* at, std::size_t& bytes) { cub::DeviceScan::InclusiveSum(at, bytes, raw(device), raw(device), count); });
  std::partial_sum(values.begin(), values.end(), values.begin());
  expect("scan in place", on_host(device) == values);
}

void check_select(int count) {
  std::vector<int> values = seeded(count, 1000);
  thrust::device_vector<int> device = values, selected(1);
  with_scratch([&](void* at, std::size_t& bytes) {
    cub::DeviceSelect::If(at, bytes, raw(device), raw(selected), count, IsOdd{});
  });
  values.erase(std::stable_partition(values.begin(), values.end(), IsOdd{}), values.end());
  expect("select in place", on_host(device, selected[0]) == values);
}

int main() {
  for (const int count : {1, 777, 200003}) {
    check_sort<unsigned short>(count);
    check_sort<double>(count);
    check_scan(seeded<long long>(count, 1000));
    check_scan(std::vector<Padded>(count, {1, 2}));
    check_select(count);
  }
  return failures;
}
