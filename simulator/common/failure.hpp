// How a stand-in refuses a call: it throws, and its generated entry point catches that and returns the status.
#pragma once

#include <string>
#include <string_view>

#include "base/text.hpp"
#include "cushim/function_ref.hpp"

namespace cushim::sim {

/// Never leaves the library that threw it, since each DLL may carry a C++ runtime of its own.
struct Failure {
  int status;  ///< in the throwing library's own numbering
  std::string message;
};

/// The value form of a Failure, which does cross libraries. A status of 0 is success.
struct Outcome {
  int status = 0;
  std::string message;
};

/// Refuses the call in progress. The message becomes cushimSimLastMessage(), after the function's name.
[[noreturn]] void fail(int status, std::string_view message);

inline void require(bool condition, int status, std::string_view message) {
  if (!condition) fail(status, message);
}

/// Runs `body`, and turns whatever it throws into an Outcome.
Outcome catch_failures(detail::FunctionRef<int()> body, int out_of_memory, int internal_error) noexcept;

}  // namespace cushim::sim
