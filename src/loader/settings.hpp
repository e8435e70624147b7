// The options in force: those of configure(), overridden by the environment, and fixed at first use.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "cushim/options.hpp"
#include "loader/catalogue.hpp"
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
  bool trace = false;
  std::vector<std::string> warnings;
  const Options* options = nullptr;

  const LibrarySettings& operator[](Library library) const { return libraries[index_of(library)]; }
};

const Settings& settings();
/// The same, as they would be now, without fixing them.
Settings preview_settings();

/// Strips what comes along when a value is pasted or read from a file: spaces, quotes, a carriage return.
std::string_view tidy(std::string_view value);
/// A variable's tidied value, unless that is empty.
std::optional<std::string> typed_value(const char* variable);
/// The same as an absolute path, with "~" filled in.
std::optional<std::string> typed_path(const char* variable);

}  // namespace cushim::loader
