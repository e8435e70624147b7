// The first question of a process, of cushim or of static cudart. With neither, it is the baseline for size.
#include "measure.hpp"

#if defined(WITH_CUDART)
#include <cuda_runtime_api.h>
#elif !defined(WITH_NOTHING)
#include "cushim/availability.hpp"
#endif

int main() {
  int count = 0;
#if defined(WITH_CUDART)
  print_time([&] { cudaGetDeviceCount(&count); });
#elif !defined(WITH_NOTHING)
  print_time([&] { count = cushim::is_available(); });
#endif
  std::printf("found %d\n", count);
}
