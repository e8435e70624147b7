// What the cushim command needs of the OS.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace cushim::platform {

/// The arguments after the program's name, in UTF-8 on Windows too.
std::vector<std::string> arguments(int count, char** values);
/// Whether standard output is a terminal that takes ANSI colours.
bool stdout_takes_color();

struct StartFailure {
  bool not_found;
  std::string message;
};

struct Ending {
  int status = 0;
  int signal = 0;  ///< that killed it, if one did
};

/// Runs the command to its end. Signals that are sent to this process meanwhile go to the command, and on Linux and
/// Windows it is killed if this process is.
std::variant<Ending, StartFailure> run_to_end(const std::vector<std::string>& command);
/// Ends this process as the command ended.
[[noreturn]] void end_like(const Ending& ending);

/// A path for a folder that can stand in a list such as LD_LIBRARY_PATH, which has no way to escape its separators.
class ListablePath {
 public:
  explicit ListablePath(const std::string& folder);
  ListablePath(const ListablePath&) = delete;
  ListablePath& operator=(const ListablePath&) = delete;
  ~ListablePath();

  /// The folder's own, or else that of a link which lasts as long as this does. Empty if none could be made.
  const std::string& path() const { return path_; }

 private:
  std::string path_;
  bool is_link_ = false;
};

}  // namespace cushim::platform
