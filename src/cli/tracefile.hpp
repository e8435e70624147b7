// lcov's tracefile format. The simulated driver appends records to a file, and `cushim simulate` merges them.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "base/text.hpp"

namespace cushim::cli {

/// How often each line ran, by the source file's path and the line's number.
using LineCounts = std::map<std::string, std::map<std::uint64_t, std::uint64_t>>;

inline std::string to_tracefile(const LineCounts& files) {
  std::string text;
  for (const auto& [path, lines] : files) {
    text += cat("SF:", path, "\n");
    int lines_that_ran = 0;
    for (const auto& [line, count] : lines) {
      text += cat("DA:", line, ",", count, "\n");
      if (count > 0) ++lines_that_ran;
    }
    text += cat("LF:", lines.size(), "\nLH:", lines_that_ran, "\nend_of_record\n");
  }
  return text;
}

/// Rewrites the file with one record for each source file that exists. Returns false if that leaves none.
/// It throws if the file cannot be read or written.
bool merge_tracefile(const std::string& path);

}  // namespace cushim::cli
