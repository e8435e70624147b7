// Feeds the PTX parser, and runs whatever it accepts.
#include "simulator/ptx/bare_device.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  const auto parsed = cushim::ptx::Module::parse({data, size}, {});
  const auto* module = std::get_if<cushim::ptx::Module>(&parsed);
  if (!module || module->kernels().empty()) return 0;
  for (const auto& variable : module->variables()) {
    if (variable.size > 65536) return 0;
  }
  BareDevice device;
  const std::uint64_t buffer = device.allocate(4096);
  device.run(*module, {buffer, buffer + 1024, buffer + 2048, 40}, 1, 40, 2000);
  return 0;
}
