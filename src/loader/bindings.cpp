#include "loader/bindings.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "loader/diagnose/hints.hpp"
#include "loader/load.hpp"
#include "loader/simulation.hpp"

namespace cushim::nv {
namespace {

bool is_among(std::span<const int> statuses, int status) {
  return std::ranges::find(statuses, status) != statuses.end();
}

Reason driver_reason(int status) {
  if (is_fatal(status)) return Reason::context_lost;
  switch (status) {
    case invalid_value:
    case invalid_device:
    case invalid_handle: return Reason::invalid_argument;
    case device_unavailable:
    case context_in_use: return Reason::device_busy;
    case invalid_context: return Reason::context_mismatch;
    default: return Reason::call_failed;
  }
}

Reason reason_for(Library library, int status) {
  const loader::Statuses& statuses = loader::entry(library).statuses;
  if (is_among(statuses.out_of_memory, status)) return Reason::out_of_memory;
  if (is_among(statuses.unsupported_device, status)) return Reason::unsupported_device;
  const bool has_drivers_numbers = library == Library::driver || library == Library::cudart;
  return has_drivers_numbers ? driver_reason(status) : Reason::call_failed;
}

const char* status_name(Library library, int status) {
  const char* name = nullptr;
  if (library == Library::driver) return cuGetErrorName.status(status, &name) == 0 ? name : nullptr;
  const auto get =
      reinterpret_cast<const char* (*)(int)>(resolve(library, loader::entry(library).status_name_function));
  return get ? get(status) : nullptr;
}

std::string hint_for(Library library, Reason reason, int status) {
  if (reason == Reason::out_of_memory) return out_of_memory_hint();
  if (reason == Reason::context_lost && loader::last_simulated_failure()) {
    return "fix the kernel that the message names; on a GPU this error is sticky";
  }
  std::string hint = library == Library::driver ? loader::hint_for(loader::Moment::driver_call, status) : "";
  if (reason == Reason::context_lost) {
    const char* cure = hint.empty() ? "if a kernel faulted, compute-sanitizer finds it" : hint.c_str();
    return cat("this error is sticky, and the process must be restarted; ", cure);
  }
  // What was only a warning when the library was loaded may be the cause now.
  if (reason == Reason::call_failed && loader::loaded_handle(library)) {
    for (const std::string& warning : loader::loaded(library)->warnings) append_item(hint, "; ", warning);
  }
  return hint;
}

}  // namespace

constinit std::atomic<void (*)(const Error&)> fault_observer = nullptr;

void* resolve(Library library, const char* name) noexcept {
  const platform::LibraryHandle handle = loader::loaded_handle(library);
  return handle ? platform::find_symbol(handle, name) : nullptr;
}

int not_supported_status(Library library) noexcept { return loader::entry(library).statuses.missing; }

bool is_fatal(int status) noexcept {
  constexpr int sticky[] = {
      ecc_uncorrectable,    contained,           illegal_address,       launch_timeout,        assert_failed,
      hardware_stack_error, illegal_instruction, misaligned_address,    invalid_address_space, invalid_pc,
      launch_failed,        tensor_memory_leak,  mps_client_terminated, external_device};
  return is_among(sticky, status);
}

std::string out_of_memory_hint() {
  std::string hint = loader::hint_for(loader::Moment::allocation, out_of_memory);
  append_item(hint, "; ", "free some memory, and try again");
  return hint;
}

Error call_error(Library library, std::string_view function, int status, const char* name) {
  // Before the next call replaces it.
  const std::string detail = loader::entry(library).has_stand_in() ? loader::last_simulated_failure().value_or("") : "";
  if (!name) name = status_name(library, status);
  const std::string_view call = without_revision(function);
  const Reason reason = reason_for(library, status);
  std::string message = cat(call, " failed with ", name ? name : "status", " (", status, ")");
  append_item(message, ": ", detail);
  const Error error(reason, library, std::move(message), hint_for(library, reason, status), status);
  if (const auto observe = fault_observer.load(); observe && reason == Reason::context_lost) observe(error);
  return error;
}

}  // namespace cushim::nv
