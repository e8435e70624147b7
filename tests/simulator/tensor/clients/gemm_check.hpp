// Operands for an f16 GEMM with A by rows and B by columns, and the check of its result, which is by rows.
#pragma once

#include <cuda_runtime.h>
#include <cutlass/cutlass.h>
#include <cutlass/half.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

inline void require(bool holds, const char* what) {
  if (holds) return;
  std::printf("failed: %s\n", what);
  std::exit(1);
}

struct Problem {
  using Half = cutlass::half_t;
  // No multiple of a tile, and deep enough for each stage of the pipeline to be used again.
  static constexpr int m = 200, n = 264, k = 520;

  std::vector<Half> host_a = small_numbers(m * k, 1), host_b = small_numbers(n * k, 2),
                    host_c = small_numbers(m * n, 3);
  Half *a = upload(host_a), *b = upload(host_b), *c = upload(host_c), *d = upload(host_c);

  /// D must be A * B + 2 * C, which is exact.
  void check(const char* name) const {
    std::vector<Half> result(m * n);
    require(cudaMemcpy(result.data(), d, m * n * sizeof(Half), cudaMemcpyDeviceToHost) == cudaSuccess,
            "the kernel runs");
    const std::vector<float> left(host_a.begin(), host_a.end()), right(host_b.begin(), host_b.end());
    for (int i = 0; i < m * n; ++i) {
      float sum = 2 * float(host_c[i]);
      for (int j = 0; j < k; ++j) sum += left[i / n * k + j] * right[i % n * k + j];
      require(float(result[i]) == sum, "the product is right");
    }
    std::printf("%s: ok\n", name);
  }

  static std::vector<Half> small_numbers(int count, unsigned state) {
    std::vector<Half> values(count);
    for (Half& value : values) {
      state = state * 1664525 + 1013904223;
      value = Half(static_cast<int>((state >> 16) % 5) - 2);
    }
    return values;
  }

  static Half* upload(const std::vector<Half>& values) {
    Half* copy = nullptr;
    const std::size_t size = values.size() * sizeof(Half);
    require(cudaMalloc(&copy, size) == cudaSuccess, "cudaMalloc");
    require(cudaMemcpy(copy, values.data(), size, cudaMemcpyHostToDevice) == cudaSuccess, "cudaMemcpy");
    return copy;
  }
};
