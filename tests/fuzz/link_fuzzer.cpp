// Feeds the PTX linker with inputs that a '~' parts, and parses what it gives.
#include "base/text.hpp"
#include "ptx/link/link.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace cushim;
  std::vector<ptx::LinkInput> inputs;
  for (std::string& text : split({data, size}, "~")) inputs.push_back({"input", std::move(text), inputs.size() > 1});
  const auto linked = ptx::link(inputs);
  if (const auto* text = std::get_if<std::string>(&linked)) ptx::Module::parse(*text, {});
  return 0;
}
