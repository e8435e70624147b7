// The suite prints what cudart answers. What it prints must not depend on the GPU's model, on addresses or on time.
#pragma once

#include <cuda_runtime.h>

#include <cstdio>
#include <vector>

inline void show(const char* what, cudaError_t status) { std::printf("%s -> %s\n", what, cudaGetErrorName(status)); }
inline void show(const char* what, long long value) { std::printf("%s = %lld\n", what, value); }

/// Prints an expression and its value.
#define SHOW(...) show(#__VA_ARGS__, (__VA_ARGS__))
/// For a call that only prepares another: it prints nothing unless it fails.
#define MUST(...)                                          \
  do {                                                     \
    const cudaError_t status = (__VA_ARGS__);              \
    if (status != cudaSuccess) show(#__VA_ARGS__, status); \
  } while (false)

inline void show_device(const char* what, const int* device, int count) {
  std::vector<int> host(count);
  MUST(cudaMemcpy(host.data(), device, count * sizeof(int), cudaMemcpyDeviceToHost));
  std::printf("%s =", what);
  for (const int value : host) std::printf(" %d", value);
  std::printf("\n");
}

inline int* zeroed(int count) {
  int* device = nullptr;
  MUST(cudaMalloc(&device, count * sizeof(int)));
  MUST(cudaMemset(device, 0, count * sizeof(int)));
  MUST(cudaDeviceSynchronize());
  return device;
}

/// Each section runs in a process of its own, since some leave the device unusable.
struct Section {
  Section(const char* name, void (*run)()) : name(name), run(run) { all().push_back(this); }

  static std::vector<Section*>& all() {
    static std::vector<Section*> sections;
    return sections;
  }

  const char* name;
  void (*run)();
};

#define SECTION(name)                         \
  static void name();                         \
  static Section name##_section(#name, name); \
  static void name()

/// values[i] += amount, for each thread i. It is in kernels.cu.
__global__ void add(int* values, int amount);
