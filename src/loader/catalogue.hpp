// One record for each library: its names, where it is shipped, and the rules that a copy must pass.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "cushim/error.hpp"

namespace cushim::loader {

struct Rules;

struct Entry {
  const char* title;          ///< for messages
  const char* words;          ///< what people call it in CUSHIM_DISABLE, in lower case, without "_" or "-"
  const char* variable;       ///< names its file or folder
  const char* stem;           ///< of its file name
  std::array<int, 2> majors;  ///< those that cushim loads, best first; 0 for none
  int other_major;            ///< one that is looked for only to explain why it is not used
  const char* wheel;          ///< its folder under site-packages/nvidia, beside cu13
  const char* required;       ///< the functions without which it is of no use
  const char* build_option;
  bool compiled_in;
  bool needs_driver;
  const Rules* rules;
};

const Entry& entry(Library library);

inline constexpr std::size_t library_count = all_libraries.size();
inline std::size_t index_of(Library library) { return static_cast<std::size_t>(library); }

/// Such as libcublas.so.13 or cublas64_13.dll.
std::string versioned_name(std::string_view stem, int major);
/// The development link, such as libcublas.so. Empty on Windows, which has none.
std::string unversioned_name(std::string_view stem);

std::optional<Library> library_named(std::string_view word);

}  // namespace cushim::loader
