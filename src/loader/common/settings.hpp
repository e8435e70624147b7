// The options in force: those of configure(), overridden by the environment, and fixed at first use.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "cushim/options.hpp"
#include "loader/common/catalogue.hpp"
#include "platform/library.hpp"

namespace cushim::loader {

struct LibrarySettings {
  std::optional<platform::SearchFolder> path;  ///< its file or folder, and what said so
  const char* disabled_by = nullptr;
};

struct Settings {
  std::array<LibrarySettings, library_count> libraries;
  std::vector<platform::SearchFolder> search_paths;
  std::string system_root;  ///< stands for "/" in the system's own places
  std::string cache_dir;
  std::uint64_t cache_size = 0;
  std::optional<int> default_device;   ///< nothing where CUSHIM_DEVICE makes no sense
  std::string default_device_setting;  ///< for messages, such as CUSHIM_DEVICE="1"
  bool trace = false;
  std::vector<std::string> warnings;
  const Options* options = nullptr;

  const LibrarySettings& operator[](Library library) const { return libraries[index_of(library)]; }
};

const Settings& settings();
/// The same, as they would be now, without fixing them.
Settings preview_settings();

/// A place of the system's own, such as /dev/nvidiactl, under CUSHIM_SYSTEM_ROOT.
std::string system_path(std::string_view path);

/// A variable's tidied value as an absolute path, with "~" filled in.
std::optional<std::string> typed_path(const char* variable);

}  // namespace cushim::loader
