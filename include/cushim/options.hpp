// Settings that a program makes before its first question.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "cushim/result.hpp"

namespace cushim {

/// Where an environment variable says otherwise it wins, since whoever runs the program knows the host.
struct Options {
  /// A library's file or folder, with no fallback. CUSHIM_DRIVER_PATH and its like replace it.
  std::map<Library, std::string> paths = {};
  /// Folders to search first, after those of CUSHIM_SEARCH_PATH.
  std::vector<std::string> search_paths = {};
  /// Libraries that answer `disabled`, beside those of CUSHIM_DISABLE.
  std::set<Library> disabled = {};

  /// Bytes for each stream. Unset: 4 MiB, or 32 MiB from compute capability 9.0 on.
  std::optional<std::size_t> blas_lt_workspace_size = {};
  /// Bytes for each stream. Unset: 32 MiB.
  std::optional<std::size_t> dnn_workspace_size = {};

  /// Where NVRTC's output is kept. Empty: the user's cache folder. CUSHIM_CACHE_DIR replaces it.
  std::string cache_dir = {};
  /// The most bytes that the disk cache holds. 0 turns it off, as CUSHIM_CACHE_DIR=off does.
  std::uint64_t cache_size = std::uint64_t{256} << 20;

  /// Gets each of the loader's decisions and each failed release as one line, on whichever thread. It may call cushim.
  std::function<void(std::string_view)> log_sink = {};

  /// The device behind current_stream() and the singletons. CUSHIM_DEVICE replaces it.
  int default_device = 0;

  /// Libraries that the program links through the drop-in, and can do without. Where any other that it links is
  /// missing or disabled, cuInit and cudaGetDeviceCount report no device.
  std::set<Library> optional = {};
};

/// Replaces the options. It is an error once anything has been asked of cushim.
CUSHIM_API Result<void> configure(Options options);

}  // namespace cushim
