// NVRTC's output, kept between runs. Whatever goes wrong here is only a miss. docs/kernels.md has the format.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cushim/compile.hpp"

namespace cushim::detail {

class DiskCache {
 public:
  /// Nothing where it is turned off, or has no folder that only this user can write.
  static std::optional<DiskCache> open();

  DiskCache(std::string folder, std::uint64_t limit) : folder_(std::move(folder)), limit_(limit) {}

  const std::string& folder() const { return folder_; }
  std::optional<CompiledSource> read(const std::string& key) const;
  /// The entry holds only for as long as the files of `stamps`, from stamp_files(), stay as they are.
  void write(const std::string& key, const CompiledSource& compiled, const std::string& stamps = {}) const;

 private:
  std::string path_for(const std::string& key) const;
  void trim_to(std::uint64_t bytes) const;

  std::string folder_;
  std::uint64_t limit_;
};

/// Each path, with the size and time of what is there.
std::string stamp_files(const std::vector<std::string>& paths);

/// 64-bit FNV-1a.
std::uint64_t fingerprint(std::string_view bytes);

}  // namespace cushim::detail
