// Feeds the readers of fatbins, cubins, line tables and host objects.
#include "common/failure.hpp"
#include "images/image.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace cushim::sim;
  try {
    code::Image::of({data, size}).code_for(90);
    code::code_in_host_file({data, size}, 90);
  } catch (const Failure&) {
    return 0;
  }
  return 0;
}
