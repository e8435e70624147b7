// Feeds the readers of ELF, PE, Mach-O and ld.so.cache.
#include "fuzz/memory_bytes.hpp"
#include "platform/binary.hpp"
#include "platform/library.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace cushim::platform;
  const MemoryBytes bytes({data, size});
  for (const Format format : {Format::elf, Format::pe, Format::mach_o})
    expand_run_path(read_binary(bytes, format).runpath, "/origin");
  look_up_in_ld_cache({data, size}, "libcuda.so.1");
  return 0;
}
