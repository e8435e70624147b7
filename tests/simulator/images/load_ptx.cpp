// Loads each module on its input, where a NUL ends each, for the newest device that it is meant for. Prints a line for
// each: "ok", or the JIT log.
#include <iostream>
#include <limits>

#include "ptx/isa/isa.hpp"
#include "ptx/ptx.hpp"

namespace {

using namespace cushim::ptx;

Target target_for(std::string_view text) {
  Target target;
  target.newest_version = std::numeric_limits<int>::max();
  const std::size_t start = text.find(".target sm_");
  if (start == std::string_view::npos) return target;
  text.remove_prefix(text.find("sm_", start));
  if (const auto wanted = isa::Architecture::parse(text.substr(0, text.find_first_of(" ,\n")))) target.sm = wanted->sm;
  return target;
}

}  // namespace

int main() {
  std::ios::sync_with_stdio(false);
  for (std::string text; std::getline(std::cin, text, '\0');) {
    const auto parsed = Module::parse(text, target_for(text));
    const auto* error = std::get_if<LoadError>(&parsed);
    std::cout << (error ? error->log() : "ok") << '\n';
  }
}
