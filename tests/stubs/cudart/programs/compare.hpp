// For programs that check a device algorithm against the standard library's.
#pragma once

#include <thrust/device_vector.h>

#include <cstdio>
#include <random>
#include <vector>

inline int failures = 0;

inline void expect(const char* what, bool holds) {
  const cudaError_t error = cudaDeviceSynchronize();
  const bool passed = holds && error == cudaSuccess;
  std::printf("%s: %s\n", what, passed ? "ok" : error == cudaSuccess ? "wrong" : cudaGetErrorName(error));
  if (!passed) ++failures;
}

template <class T = int>
std::vector<T> seeded(std::size_t count, unsigned limit) {
  std::mt19937 generator(limit);
  std::vector<T> values(count);
  for (T& value : values) value = static_cast<T>(generator() % limit);
  return values;
}

template <class T>
std::vector<T> on_host(const thrust::device_vector<T>& values, std::size_t count = ~std::size_t{0}) {
  std::vector<T> copy(std::min(count, values.size()));
  thrust::copy_n(values.begin(), copy.size(), copy.begin());
  return copy;
}
