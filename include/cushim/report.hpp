// Everything that cushim knows about the host, for a log or a bug report.
#pragma once

#include <array>
#include <chrono>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "cushim/availability.hpp"

namespace cushim {

struct TriedFile {
  std::string path;
  std::string outcome;
};

struct LibraryReport {
  std::optional<Error> error;  ///< empty where the library is available
  /// The file that was loaded or, for a library that is installed but cannot be used, that would have been. Its version
  /// is 0.0 where nothing tells it.
  std::optional<LibraryInfo> info;
  std::vector<TriedFile> tried;
  /// It was looked for and not loaded. With no error, a file is there that passed the checks which need no loading.
  bool located_only = false;

  bool available() const noexcept { return !error; }
};

struct EnvironmentVariable {
  std::string name;
  std::string value;
};

struct TextStyle {
  bool verbose = false;  ///< list every file tried
  bool color = false;    ///< use ANSI escapes
};

struct CUSHIM_API Report {
  std::array<LibraryReport, known_libraries.size()> libraries;  ///< in the order of known_libraries
  std::vector<DeviceInfo> devices;
  std::vector<std::string> warnings;
  std::vector<EnvironmentVariable> environment;  ///< those that are set and bear on the search

  const LibraryReport& operator[](Library library) const { return libraries[static_cast<std::size_t>(library)]; }
  LibraryReport& operator[](Library library) { return libraries[static_cast<std::size_t>(library)]; }
  /// Whether the driver is.
  bool available() const noexcept { return (*this)[Library::driver].available(); }

  /// Control characters and bytes that are not UTF-8 come out escaped.
  std::string to_text(TextStyle style = {}) const;
  /// Valid JSON whatever bytes a path holds. docs/doctor.md lists the fields.
  std::string to_json() const;
};

/// Loads those of core_libraries that are usable, and locates the rest.
CUSHIM_API Report report();
/// Loads these, with the driver if one of them needs it, and locates the rest.
CUSHIM_API Report report(const std::set<Library>& to_load);

/// The same, found out in a child process: it survives a driver that crashes or hangs, and leaves this process free to
/// fork workers. Best called before threads start. Once the driver is initialised here, and on Windows, it is report().
CUSHIM_API Report probe_isolated(std::chrono::milliseconds deadline);
CUSHIM_API Report probe_isolated(std::chrono::milliseconds deadline, const std::set<Library>& to_load);

}  // namespace cushim
