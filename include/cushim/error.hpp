// Why something failed, as a value.
#pragma once

#include <array>
#include <iosfwd>
#include <memory>
#include <string>
#include <string_view>

#include "cushim/export.h"

namespace cushim {

enum class Library { driver, blas, blas_lt, dnn, nvrtc, fft, rand, sparse, solver, nccl, nvml, jit_link, cudart };

/// What report() loads.
inline constexpr std::array core_libraries{Library::driver, Library::blas, Library::blas_lt, Library::dnn,
                                           Library::nvrtc};
/// Every enumerator, in order.
inline constexpr std::array known_libraries{
    Library::driver, Library::blas,   Library::blas_lt, Library::dnn,  Library::nvrtc,    Library::fft,   Library::rand,
    Library::sparse, Library::solver, Library::nccl,    Library::nvml, Library::jit_link, Library::cudart};

/// docs/troubleshooting.md has a row for each.
enum class Reason {
  // Why a library is unavailable.
  compiled_out,
  disabled,
  unsupported_platform,
  not_found,
  bad_file,
  missing_dependency,
  missing_symbol,
  toolkit_stub,
  too_old,
  version_mismatch,
  no_device,
  devices_hidden,
  init_failed,
  needs_driver,
  forked,
  crashed,
  timed_out,
  // Why a call failed.
  invalid_argument,
  out_of_memory,
  device_busy,
  unsupported_device,
  context_mismatch,
  context_lost,
  compile_failed,
  call_failed,
};

/// The enumerator's name. The text is static and ends in a NUL.
CUSHIM_API std::string_view to_string(Library library) noexcept;
CUSHIM_API std::string_view to_string(Reason reason) noexcept;

/// Immutable and cheap to copy.
class CUSHIM_API Error {
 public:
  Error(Reason reason, Library library, std::string message, std::string hint = {}, int code = 0);
  // Declared so that a move copies, and no Error is ever empty.
  Error(const Error&) noexcept;
  Error& operator=(const Error&) noexcept;
  ~Error();

  Reason reason() const noexcept;
  Library library() const noexcept;
  /// The status that NVIDIA's library returned, or 0.
  int code() const noexcept;
  const std::string& message() const noexcept;
  /// What to do about it. It may be empty.
  const std::string& hint() const noexcept;

 private:
  struct Details;
  std::shared_ptr<const Details> details_;
};

/// "driver: not_found: <message> (hint: <hint>)", safe to write to a terminal.
CUSHIM_API std::string to_string(const Error& error);

CUSHIM_API std::ostream& operator<<(std::ostream& out, Library library);
CUSHIM_API std::ostream& operator<<(std::ostream& out, Reason reason);
CUSHIM_API std::ostream& operator<<(std::ostream& out, const Error& error);

}  // namespace cushim
