// Functions that only supply an argument of the driver's, or need no device at all.
#include <algorithm>

#include "cudart/entry.hpp"

namespace cushim::sim::cudart {

void cudaRuntimeGetVersion(int* version) { pointee(version) = release; }

void cudaGetDriverEntryPointByVersion(const char* symbol, void** function, unsigned version, unsigned long long flags,
                                      cudaDriverEntryPointQueryResult* result) {
  if (flags == cudaEnableDefault && uses_per_thread_stream()) flags = cudaEnablePerThreadDefaultStream;
  CUdriverProcAddressQueryResult found = CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
  check(cuGetProcAddress_v2(symbol, function, static_cast<int>(version), flags, &found));
  if (result) *result = static_cast<cudaDriverEntryPointQueryResult>(found);
}

void cudaGetDriverEntryPoint(const char* symbol, void** function, unsigned long long flags,
                             cudaDriverEntryPointQueryResult* result) {
  int driver = 0;
  check(cuDriverGetVersion(&driver));
  cudaGetDriverEntryPointByVersion(symbol, function, static_cast<unsigned>(std::min(driver, release)), flags, result);
}

cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w, cudaChannelFormatKind kind) {
  return {x, y, z, w, kind};
}

/// It converted for GPUs that had no doubles.
void cudaSetDouble_12(double*) {}

}  // namespace cushim::sim::cudart
