#include "audit/keep_ptx.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <utility>

namespace cushim::sim {
namespace {

/// Both functions have this shape.
using Compile = int(void* handle, int option_count, const char* const* options);

constexpr int most_options = 1024;
constexpr std::size_t most_compilers = 64;  // each copy of each library, under each of its names

std::array<std::atomic<std::uintptr_t>, most_compilers> real_compilers;

/// Full debug information holds the PTX too, and ptxas warns if it is given both.
bool keeps_ptx(const char* option) {
  const auto is_option = [&](const char* known) { return std::strcmp(option, known) == 0; };
  const auto known = {"-G", "-g", "--device-debug", "-lineinfo", "--generate-line-info", "-Xptxas=-lineinfo"};
  return std::any_of(known.begin(), known.end(), is_option);
}

int compile_keeping_ptx(Compile* real, void* handle, int count, const char* const* options) {
  if (count < 0 || count > most_options || (count > 0 && !options)) return real(handle, count, options);
  std::array<const char*, most_options + 1> extended{};
  for (int i = 0; i < count; ++i) {
    if (!options[i] || keeps_ptx(options[i])) return real(handle, count, options);
    extended[i] = options[i];
  }
  extended[count] = "-Xptxas=-lineinfo";  // unlike a plain -lineinfo, it leaves the PTX as it is
  return real(handle, count + 1, extended.data());
}

/// A C function pointer carries no state, so each real function needs a wrapper of its own.
template <std::size_t slot>
int wrapper(void* handle, int count, const char* const* options) {
  return compile_keeping_ptx(reinterpret_cast<Compile*>(real_compilers[slot].load()), handle, count, options);
}

template <std::size_t... slots>
constexpr std::array<Compile*, sizeof...(slots)> wrappers_for(std::index_sequence<slots...>) {
  return {wrapper<slots>...};
}

}  // namespace

std::uintptr_t keeping_ptx(std::uintptr_t compile) {
  static constexpr auto wrappers = wrappers_for(std::make_index_sequence<most_compilers>());
  for (std::size_t slot = 0; slot < most_compilers; ++slot) {
    std::uintptr_t holder = 0;
    const bool was_free = real_compilers[slot].compare_exchange_strong(holder, compile);
    if (was_free || holder == compile) return reinterpret_cast<std::uintptr_t>(wrappers[slot]);
  }
  return compile;
}

}  // namespace cushim::sim
