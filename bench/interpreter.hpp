// What the benchmarks of the interpreter and of PoCL share.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "measure.hpp"

inline constexpr int saxpy_count = 1 << 20;
inline constexpr int matmul_side = 256;
inline constexpr int matmul_tile = 16;

/// Small whole numbers, whose sums and products are exact however they are fused.
inline std::vector<float> sample_floats(std::size_t count) {
  std::vector<float> values(count);
  for (std::size_t i = 0; i < count; ++i) values[i] = static_cast<float>(i * 7 % 13) - 6;
  return values;
}

/// Equal for two runs only if they computed the same bits.
inline void print_checksum(const void* bytes, std::size_t size) {
  unsigned hash = 0;
  for (std::size_t i = 0; i < size; ++i) hash = hash * 31 + static_cast<const unsigned char*>(bytes)[i];
  std::printf("checksum %u\n", hash);
}

/// The first run is not timed, since it compiles the kernel and touches its memory for the first time.
template <class Body>
void print_median_time(const Body& body) {
  body();
  std::array seconds{seconds_of(body), seconds_of(body), seconds_of(body)};
  std::ranges::sort(seconds);
  std::printf("seconds %.9f\n", seconds[1]);
}
