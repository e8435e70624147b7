// Each cold program prints what it measured as "name value" lines.
#pragma once

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <string>

inline void must(bool condition) {
  if (!condition) std::abort();
}

/// Not from getrusage, whose peak starts at that of the process that started this one.
inline double peak_memory() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (word != "VmHWM:") must(static_cast<bool>(status >> word));
  double kib = 0;
  status >> kib;
  return kib * 1024;
}

template <class Body>
double seconds_of(const Body& body) {
  const auto start = std::chrono::steady_clock::now();
  body();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

template <class Body>
void print_time(const Body& body) {
  std::chrono::steady_clock::now();  // the first reading of the clock faults its pages in
  std::printf("seconds %.9f\n", seconds_of(body));
}

template <class Body>
void print_cpu_time(const Body& body) {
  const std::clock_t start = std::clock();
  body();
  std::printf("seconds %.9f\n", static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
}

inline constexpr const char* empty_ptx =
    ".version 8.0\n.target sm_75\n.address_size 64\n.entry k(.param .u64 p, .param .u32 n) { ret; }";

/// c = a * b in tiles of 16 by 16, where b is n by n.
inline constexpr const char* matmul_source = R"(
extern "C" __global__ void matmul(const float* a, const float* b, float* c, int n) {
  __shared__ float left[16][16], right[16][16];
  const int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * 16 + y, column = blockIdx.x * 16 + x;
  float sum = 0;
  for (int start = 0; start < n; start += 16) {
    left[y][x] = a[row * n + start + x];
    right[y][x] = b[(start + y) * n + column];
    __syncthreads();
    for (int k = 0; k < 16; ++k) sum += left[y][k] * right[k][x];
    __syncthreads();
  }
  c[row * n + column] = sum;
})";
