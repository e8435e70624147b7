// A program that could call four of NVIDIA's libraries, and calls none.
#include <cublasLt.h>
#include <cublas_v2.h>
#include <cudnn.h>
#include <nvrtc.h>

#include <cstdio>

int main(int count, char**) {
  if (count > 9)
    return cublasCreate(nullptr) + int{cublasLtCreate(nullptr)} + cudnnCreate(nullptr) + nvrtcVersion(nullptr, nullptr);
  std::FILE* status = std::fopen("/proc/self/status", "r");
  long kib = 0;
  for (char line[256]; status && std::fgets(line, sizeof line, status);) std::sscanf(line, "VmRSS: %ld", &kib);
  std::printf("resident %ld\n", kib * 1024);
}
