#include "cushim/error.hpp"

#include "base/text.hpp"
#include "cushim/availability.hpp"
#include "cushim/result.hpp"

namespace cushim {

std::string_view to_string(Library library) noexcept {
  static constexpr const char* names[] = {"driver", "blas",   "blas_lt", "dnn",  "nvrtc",    "fft",   "rand",
                                          "sparse", "solver", "nccl",    "nvml", "jit_link", "cudart"};
  static_assert(std::size(names) == known_libraries.size());
  const auto index = static_cast<std::size_t>(library);
  return index < std::size(names) ? names[index] : "unknown";
}

std::string_view to_string(Reason reason) noexcept {
  static constexpr const char* names[] = {"compiled_out",     "disabled",     "unsupported_platform",
                                          "not_found",        "bad_file",     "missing_dependency",
                                          "missing_symbol",   "toolkit_stub", "too_old",
                                          "version_mismatch", "no_device",    "devices_hidden",
                                          "init_failed",      "needs_driver", "forked",
                                          "crashed",          "timed_out",    "invalid_argument",
                                          "out_of_memory",    "device_busy",  "unsupported_device",
                                          "context_mismatch", "context_lost", "compile_failed",
                                          "call_failed"};
  static_assert(std::size(names) == static_cast<std::size_t>(Reason::call_failed) + 1);
  const auto index = static_cast<std::size_t>(reason);
  return index < std::size(names) ? names[index] : "unknown";
}

struct Error::Details {
  Reason reason;
  Library library;
  std::string message;
  std::string hint;
  int code;
};

Error::Error(Reason reason, Library library, std::string message, std::string hint, int code)
    : details_(new Details{reason, library, std::move(message), std::move(hint), code}) {}
Error::Error(const Error&) noexcept = default;
Error& Error::operator=(const Error&) noexcept = default;
Error::~Error() = default;

Reason Error::reason() const noexcept { return details_->reason; }
Library Error::library() const noexcept { return details_->library; }
int Error::code() const noexcept { return details_->code; }
const std::string& Error::message() const noexcept { return details_->message; }
const std::string& Error::hint() const noexcept { return details_->hint; }

std::string to_string(const Error& error) {
  std::string text = cat(to_string(error.library()), ": ", to_string(error.reason()), ": ");
  // A compiler's log is many lines. A path's own newline stays escaped, so that it cannot pose as one.
  std::string lines;
  for (const std::string& line : split(error.message(), error.reason() == Reason::compile_failed ? "\n" : "")) {
    append_item(lines, "\n", printable(line));
  }
  text += lines;
  return error.hint().empty() ? text : cat(text, " (hint: ", printable(error.hint()), ")");
}

std::string to_string(const Version& version) {
  const std::string text = cat(version.major, ".", version.minor);
  return version.patch == 0 ? text : cat(text, ".", version.patch);
}

BadResultAccess::BadResultAccess(const Error& error) : error_(error), text_(new std::string(to_string(error))) {}

const char* BadResultAccess::what() const noexcept { return text_->c_str(); }

void detail::throw_bad_access(const Error& error) { throw BadResultAccess(error); }

}  // namespace cushim
