// Generates a kernel for each spelling in the interpreter's table that depends on nothing but its operands and one
// word of memory, and runs it on edge values.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "ptx/ptx.hpp"
#include "ptx/types.hpp"

namespace differential {

using Words = std::vector<std::uint64_t>;

struct Case {
  std::string name;   ///< such as "add.rn.f32"
  std::string group;  ///< its opcode and types, such as "add.f32"
  std::string kernel;
  std::vector<const cushim::ptx::Type*> inputs;
  const cushim::ptx::Type* result = nullptr;

  /// Four words for each thread.
  Words operands() const;
  bool is_approximate() const;
  /// Of a thread's two words of output, clears what the ISA leaves open.
  void normalize(const std::uint64_t* operands, std::uint64_t* output) const;
  /// For an approximate instruction: whether two results lie within its documented error of each other.
  bool is_close(const std::uint64_t* operands, std::uint64_t a, std::uint64_t b) const;
};

inline constexpr const char* header = ".version 8.1\n.target sm_90\n.address_size 64\n";
inline constexpr unsigned block_size = 32;

std::vector<Case> all_cases();
Words run_for(const cushim::ptx::Target& target, const Case& of, const Words& operands);
Words run_interpreted(const Case& of, const Words& operands);
/// A line for each group, with a hash of its exact cases' normalised output. `run` gives a case's raw output.
std::string make_record(const std::vector<Case>& cases, const std::function<Words(const Case&, const Words&)>& run);

}  // namespace differential
