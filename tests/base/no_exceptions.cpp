// Compiled with -fno-exceptions and no path to NVIDIA's headers, which the public headers must bear.
#include "cushim/cushim.h"
#include "cushim/cushim.hpp"
#include "cushim/testing.hpp"

#if defined(CUDA_VERSION) || defined(_WINDOWS_) || defined(_DLFCN_H)
#error "cushim.hpp has included a header of NVIDIA's or of the OS"
#endif

bool launches_without_exceptions(const cushim::Buffer& buffer) {
  return cushim::with_kernel("key", "entry", cushim::CudaSource{"code"},
                             [&](const cushim::Kernel& kernel, const cushim::Stream& stream) {
                               return kernel.launch(stream, {1, 1}, buffer, 1);
                             })
             .has_value() &&
         buffer.to_vector<int>().value().empty();
}
