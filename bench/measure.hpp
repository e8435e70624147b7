// Each cold program prints what it measured as "name value" lines.
#pragma once

#include <chrono>
#include <cstdio>
#include <cstdlib>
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
void print_time(const Body& body) {
  std::chrono::steady_clock::now();  // the first reading of the clock faults its pages in
  const auto start = std::chrono::steady_clock::now();
  body();
  std::printf("seconds %.9f\n", std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
}

inline constexpr const char* empty_ptx =
    ".version 8.0\n.target sm_75\n.address_size 64\n.entry k(.param .u64 p, .param .u32 n) { ret; }";
