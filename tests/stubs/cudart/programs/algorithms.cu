// The few algorithms that are quick to compile. more_thrust.cu and more_cub.cu have the rest.
#include <thrust/reduce.h>
#include <thrust/scan.h>

#include <numeric>

#include "compare.hpp"

int main() {
  std::vector<int> host = seeded(12001, 1000);  // several tiles, and a partial one
  thrust::device_vector<int> device = host;
  expect("reduce", thrust::reduce(device.begin(), device.end()) == std::accumulate(host.begin(), host.end(), 0));
  thrust::inclusive_scan(device.begin(), device.end(), device.begin());
  std::partial_sum(host.begin(), host.end(), host.begin());
  expect("scan", on_host(device) == host);
  return failures;
}
