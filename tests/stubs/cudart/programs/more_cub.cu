#include <algorithm>
#include <cub/cub.cuh>
#include <numeric>

#include "compare.hpp"

using Host = std::vector<int>;
using Device = thrust::device_vector<int>;

constexpr int count = 20011;

template <class T>
T* raw(thrust::device_vector<T>& values) {
  return thrust::raw_pointer_cast(values.data());
}

/// Calls it once for the size of its scratch memory, which is left uninitialised, and once for the work.
template <class Algorithm>
void run(const Algorithm& algorithm) {
  void* scratch = nullptr;
  std::size_t bytes = 0;
  algorithm(scratch, bytes);
  cudaMalloc(&scratch, bytes);
  if (algorithm(scratch, bytes) != cudaSuccess) ++failures;
  cudaFree(scratch);
}

#define RUN(algorithm, ...) \
  run([&](void* scratch, std::size_t& bytes) { return algorithm(scratch, bytes, __VA_ARGS__); })

struct Below {
  int limit;
  __host__ __device__ bool operator()(int value) const { return value < limit; }
};

struct Descending {
  __host__ __device__ bool operator()(int left, int right) const { return left > right; }
};

void scans_and_selections(const Host& host) {
  Device in = host, out(count), number(1);
  Host wanted(count);
  RUN(cub::DeviceReduce::Sum, raw(in), raw(number), count);
  expect("DeviceReduce", number[0] == std::accumulate(host.begin(), host.end(), 0));
  RUN(cub::DeviceScan::ExclusiveSum, raw(in), raw(out), count);
  std::exclusive_scan(host.begin(), host.end(), wanted.begin(), 0);
  expect("DeviceScan", on_host(out) == wanted);
  RUN(cub::DeviceSelect::If, raw(in), raw(out), raw(number), count, Below{30});
  wanted.erase(std::copy_if(host.begin(), host.end(), wanted.begin(), Below{30}), wanted.end());
  expect("DeviceSelect", on_host(out, number[0]) == wanted);
  RUN(cub::DevicePartition::If, raw(in), raw(out), raw(number), count, Below{30});
  expect("DevicePartition", on_host(out, number[0]) == wanted);

  Device lengths(count);
  RUN(cub::DeviceRunLengthEncode::Encode, raw(in), raw(out), raw(lengths), raw(number), count);
  wanted.clear();
  std::unique_copy(host.begin(), host.end(), std::back_inserter(wanted));
  expect("DeviceRunLengthEncode", on_host(out, number[0]) == wanted);

  RUN(cub::DeviceHistogram::HistogramEven, raw(in), raw(out), 11, 0, 100, count);
  wanted.assign(10, 0);
  for (const int value : host) ++wanted[value / 10];
  expect("DeviceHistogram", on_host(out, 10) == wanted);
}

void sorts(Host host) {
  std::vector<double> reals = seeded<double>(count, 100000);
  thrust::device_vector<double> keys = reals, sorted_keys(count);
  Device in = host, out(count);
  RUN(cub::DeviceRadixSort::SortPairs, raw(keys), raw(sorted_keys), raw(in), raw(out), count);
  std::sort(reals.begin(), reals.end());
  expect("DeviceRadixSort", on_host(sorted_keys) == reals);

  const Host offsets = {0, 3, 3, 40, 700, 9000, count};
  const int segments = static_cast<int>(offsets.size()) - 1;
  Device bounds = offsets;
  Host sums;
  for (int segment = 0; segment < segments; ++segment) {
    std::sort(host.begin() + offsets[segment], host.begin() + offsets[segment + 1]);
    sums.push_back(std::accumulate(host.begin() + offsets[segment], host.begin() + offsets[segment + 1], 0));
  }
  RUN(cub::DeviceSegmentedReduce::Sum, raw(in), raw(out), segments, raw(bounds), raw(bounds) + 1);
  expect("DeviceSegmentedReduce", on_host(out, segments) == sums);
  RUN(cub::DeviceSegmentedSort::SortKeys, raw(in), raw(out), count, segments, raw(bounds), raw(bounds) + 1);
  expect("DeviceSegmentedSort", on_host(out) == host);

  RUN(cub::DeviceMergeSort::SortKeys, raw(in), count, Descending{});
  std::sort(host.begin(), host.end(), Descending{});
  expect("DeviceMergeSort", on_host(in) == host);
}

int main() {
  const Host values = seeded(count, 100);
  scans_and_selections(values);
  sorts(values);
  return failures;
}
