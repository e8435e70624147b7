#include <thrust/adjacent_difference.h>
#include <thrust/binary_search.h>
#include <thrust/copy.h>
#include <thrust/count.h>
#include <thrust/extrema.h>
#include <thrust/find.h>
#include <thrust/inner_product.h>
#include <thrust/merge.h>
#include <thrust/partition.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sequence.h>
#include <thrust/set_operations.h>
#include <thrust/sort.h>
#include <thrust/transform.h>
#include <thrust/unique.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "compare.hpp"

using Host = std::vector<int>;
using Device = thrust::device_vector<int>;

struct IsOdd {
  __host__ __device__ bool operator()(int value) const { return value % 2 != 0; }
};

struct ByLastDigit {
  __host__ __device__ bool operator()(int left, int right) const { return left % 10 < right % 10; }
};

struct Square {
  __host__ __device__ int operator()(int value) const { return value * value; }
};

void elementwise(const Host& host) {
  const Device device = host;
  Device out(host.size());
  Host wanted(host.size());
  thrust::transform(device.begin(), device.end(), out.begin(), Square{});
  std::transform(host.begin(), host.end(), wanted.begin(), Square{});
  expect("transform", on_host(out) == wanted);
  thrust::adjacent_difference(device.begin(), device.end(), out.begin());
  std::adjacent_difference(host.begin(), host.end(), wanted.begin());
  expect("adjacent_difference", on_host(out) == wanted);
}

void reductions(const Host& host) {
  const Device device = host;
  expect("count_if",
         thrust::count_if(device.begin(), device.end(), IsOdd{}) == std::count_if(host.begin(), host.end(), IsOdd{}));
  expect("max_element", thrust::max_element(device.begin(), device.end()) - device.begin() ==
                            std::max_element(host.begin(), host.end()) - host.begin());
  expect("find", thrust::find(device.begin(), device.end(), 77) - device.begin() ==
                     std::find(host.begin(), host.end(), 77) - host.begin());
  expect("inner_product", thrust::inner_product(device.begin(), device.end(), device.begin(), 0.0) ==
                              std::inner_product(host.begin(), host.end(), host.begin(), 0.0));
}

void selections(Host host) {
  Device device = host, out(host.size());
  Host wanted;
  const auto end = thrust::copy_if(device.begin(), device.end(), out.begin(), IsOdd{});
  std::copy_if(host.begin(), host.end(), std::back_inserter(wanted), IsOdd{});
  expect("copy_if", on_host(out, end - out.begin()) == wanted);
  thrust::stable_partition(device.begin(), device.end(), IsOdd{});
  std::stable_partition(host.begin(), host.end(), IsOdd{});
  expect("stable_partition", on_host(device) == host);
  thrust::stable_sort(device.begin(), device.end(), ByLastDigit{});
  std::stable_sort(host.begin(), host.end(), ByLastDigit{});
  expect("merge sort", on_host(device) == host);
}

void by_key(Host host) {
  Device keys = host, values(host.size()), unique_keys(host.size()), sums(host.size());
  thrust::sequence(values.begin(), values.end());
  thrust::sort_by_key(keys.begin(), keys.end(), values.begin());
  const auto ends = thrust::reduce_by_key(keys.begin(), keys.end(), values.begin(), unique_keys.begin(), sums.begin());
  std::map<int, int> sum_of_key;
  for (std::size_t index = 0; index < host.size(); ++index) sum_of_key[host[index]] += static_cast<int>(index);
  Host wanted;
  for (const auto& entry : sum_of_key) wanted.push_back(entry.second);
  expect("sort_by_key and reduce_by_key", on_host(sums, ends.second - sums.begin()) == wanted);
  thrust::inclusive_scan_by_key(keys.begin(), keys.end(), values.begin(), sums.begin());
  expect("inclusive_scan_by_key", sums.back() == wanted.back());
  expect("unique", static_cast<std::size_t>(thrust::unique(keys.begin(), keys.end()) - keys.begin()) == wanted.size());
}

void on_sorted(Host left, Host right) {
  std::sort(left.begin(), left.end());
  std::sort(right.begin(), right.end());
  const Device first = left, second = right;
  Device out(left.size() + right.size());
  Host wanted;
  thrust::merge(first.begin(), first.end(), second.begin(), second.end(), out.begin());
  std::merge(left.begin(), left.end(), right.begin(), right.end(), std::back_inserter(wanted));
  expect("merge", on_host(out) == wanted);
  wanted.clear();
  const auto end = thrust::set_intersection(first.begin(), first.end(), second.begin(), second.end(), out.begin());
  std::set_intersection(left.begin(), left.end(), right.begin(), right.end(), std::back_inserter(wanted));
  expect("set_intersection", on_host(out, end - out.begin()) == wanted);
  thrust::lower_bound(first.begin(), first.end(), second.begin(), second.end(), out.begin());
  expect("lower_bound", out[100] == std::lower_bound(left.begin(), left.end(), right[100]) - left.begin());
}

int main() {
  const Host values = seeded(20011, 1000);
  elementwise(values);
  reductions(values);
  selections(values);
  by_key(values);
  on_sorted(values, seeded(5003, 1500));
  return failures;
}
