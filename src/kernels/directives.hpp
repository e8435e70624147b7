// Finds the files that a text of CUDA C++ names, without preprocessing it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cushim::detail {

inline constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

/// Editors on Windows start UTF-8 with one. nvcc takes it, but NVRTC and the driver's JIT do not.
inline const char* after_byte_order_mark(const std::string& text) {
  return text.c_str() + (text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
}

struct IncludedNames {
  std::vector<std::string> names;
  bool complete = true;  ///< false where a macro names a file
};

/// Those of #include, #include_next, #import, #embed and __has_include. It reads past #if, which can only add names.
IncludedNames included_names(std::string_view text);

}  // namespace cushim::detail
