// A child process that reports through a pipe, and may crash or hang.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cushim/function_ref.hpp"

namespace cushim::platform {

using Clock = std::chrono::steady_clock;
using Send = detail::FunctionRef<void(std::string_view)>;

class Child {
 public:
  /// Runs `body` in a copy of this process, whose standard streams go nowhere. Null where there is no fork, or it
  /// fails.
  static std::unique_ptr<Child> fork(detail::FunctionRef<void(Send)> body);
  /// The same, but no fork handler runs, cushim's own included. A copy in which another thread has left the C library
  /// locked or halfway through a change is replaced before `body` runs. Null also if none was sound by the deadline.
  static std::unique_ptr<Child> fork_unnoticed(detail::FunctionRef<void(Send)> body, Clock::time_point deadline);
  /// Runs a program whose standard output is the pipe. Null if it cannot be started.
  static std::unique_ptr<Child> start(const std::vector<std::string>& command);

  Child(std::intptr_t process, std::intptr_t pipe) : process_(process), pipe_(pipe) {}
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  /// Kills the child if it still runs, and leaves no zombie.
  ~Child();

  /// More of its output. Empty once the child has ended; nothing at the deadline.
  std::optional<std::string> read(Clock::time_point deadline, std::size_t most_bytes = 4096);
  /// After an empty read(): such as "signal 11 (SIGSEGV)" or "exit status 1".
  const std::string& ending() const { return ending_; }

 private:
  bool has_ended();

  std::intptr_t process_;
  std::intptr_t pipe_;
  std::string ending_;
};

/// How many forked children must crash before their work is blamed. Where the process has other threads it takes
/// several, since a child can also die of what one of those left half done.
int crashes_to_believe();

struct ChildAnswer {
  enum class Ending { answered, no_child, no_sound_child, crashed, timed_out };

  Ending ending;
  std::string text;  ///< the answer, or how it crashed
};

/// Runs `question` in a child of fork_unnoticed().
ChildAnswer ask_child(detail::FunctionRef<std::string()> question, std::chrono::milliseconds allowed);

/// Gives this process's standard output to `body` alone, in binary, so that what a library prints cannot mix with it.
void serve_parent(detail::FunctionRef<void(Send)> body);

}  // namespace cushim::platform
