// Finds the files on disk that a source may include, since the disk cache must notice when they change.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "cushim/compile.hpp"

namespace cushim::detail {

/// It errs towards too many files.
struct IncludedFiles {
  /// False where an #include could not be followed, or there are thousands.
  bool complete = true;
  /// The path and a hash of each of the user's own, for the cache's key.
  std::string description;
  /// Each path, there or not, that decides what the source gets from NVRTC's own header folders. Those hold thousands
  /// of files, so a cache entry lists them with their sizes and times, and a hit reads none.
  std::vector<std::string> own_paths;
  /// More entries for CudaSource::headers. They stand in for files that start with a byte-order mark, which NVRTC
  /// refuses.
  std::map<std::string, std::string> replacements;
};

IncludedFiles find_included_files(const CudaSource& source, const std::vector<std::string>& own_folders = {});

/// The values of an option, in all its spellings: -Ix, -I=x, -I x, --include-path=x. They are views into `options`.
std::vector<std::string_view> option_values(const std::vector<std::string>& options, std::string_view brief,
                                            std::string_view full);

}  // namespace cushim::detail
