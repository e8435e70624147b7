#include "loader/bindings.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "loader/rules/hints.hpp"
#include "loader/verdicts/verdicts.hpp"

namespace cushim::nv {
namespace {

template <class Statuses>
bool is_among(const Statuses& statuses, int status) {
  return std::find(std::begin(statuses), std::end(statuses), status) != std::end(statuses);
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
  return library == Library::driver ? driver_reason(status) : Reason::call_failed;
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
  if (reason == Reason::context_lost) {
    if (cushimSimLastMessage.exists()) return "fix the kernel that the message names; on a GPU this error is sticky";
    return "this error is sticky, and the process must be restarted; if a kernel faulted, compute-sanitizer finds it";
  }
  std::string hint = library == Library::driver ? loader::hint_for(loader::Moment::driver_call, status) : "";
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
  constexpr int sticky[] = {214, 226, 700, 702, 710, 714, 715, 716, 717, 718, 719, 721, 810, 911};
  return is_among(sticky, status);
}

std::string out_of_memory_hint() {
  std::string hint = loader::hint_for(loader::Moment::allocation, out_of_memory);
  append_item(hint, "; ", "free some memory, and try again");
  return hint;
}

Error call_error(Library library, const char* function, int status) {
  const char* detail = nullptr;
  const bool explained = loader::entry(library).has_stand_in() && cushimSimLastMessage.status(&detail) == 0 && *detail;
  const std::string explanation = explained ? cat(": ", detail) : "";  // before the next call replaces it
  const char* name = status_name(library, status);
  const std::string_view call = without_revision(function);
  const Reason reason = reason_for(library, status);
  const Error error{reason, library, cat(call, " failed with ", name ? name : "status", " (", status, ")", explanation),
                    hint_for(library, reason, status), status};
  if (const auto observe = fault_observer.load(); observe && reason == Reason::context_lost) observe(error);
  return error;
}

}  // namespace cushim::nv
