// The part of cushim.h that needs a context. It is apart, so that a C program which only asks links no runtime.
#include "base/exceptions.hpp"
#include "cushim/context.hpp"
#include "cushim/cushim.h"

int cushim_device_memory(int ordinal, size_t* free_bytes, size_t* total_bytes) {
  int succeeded = 0;
  cushim::ignore_exceptions([&] {
    const cushim::Result<cushim::Context> context = cushim::context(ordinal);
    if (!context) return;
    const cushim::Result<cushim::MemoryInfo> memory = context->memory();
    if (!memory) return;
    if (free_bytes) *free_bytes = memory->free;
    if (total_bytes) *total_bytes = memory->total;
    succeeded = 1;
  });
  return succeeded;
}
