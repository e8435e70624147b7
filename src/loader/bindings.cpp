#include "loader/bindings.hpp"

#include "cushim_config.h"
#include "loader/verdicts.hpp"
#include "platform/text.hpp"

namespace cushim::nv {
namespace {

constexpr bool is_cudnn_8 = CUSHIM_CUDNN_MAJOR == 8;

Reason driver_reason(int status) {
  if (is_fatal(status)) return Reason::context_lost;
  switch (status) {
    case invalid_value:
    case 101:  // no such device
    case 400:  // no such handle
      return Reason::invalid_argument;
    case out_of_memory: return Reason::out_of_memory;
    case 46:  // the device is in exclusive or prohibited mode
    case 216: return Reason::device_busy;
    case 201: return Reason::context_mismatch;
    default: return Reason::call_failed;
  }
}

Reason reason_for(Library library, int status) {
  if (library == Library::driver) return driver_reason(status);
  if (library == Library::nvrtc) return status == 1 ? Reason::out_of_memory : Reason::call_failed;
  const bool dnn = library == Library::dnn;
  if (dnn ? (is_cudnn_8 ? status == 2 : status == 4003 || status == 4004) : status == 3) return Reason::out_of_memory;
  return status == (dnn ? (is_cudnn_8 ? 6 : 3007) : 8) ? Reason::unsupported_device : Reason::call_failed;
}

const char* status_name(Library library, int status) {
  const char* name = nullptr;
  if (library == Library::driver) return cuGetErrorName.status(status, &name) == 0 ? name : nullptr;
  constexpr const char* getters[] = {nullptr, "cublasGetStatusName", "cublasLtGetStatusName", "cudnnGetErrorString",
                                     "nvrtcGetErrorString"};
  const auto get = reinterpret_cast<const char* (*)(int)>(resolve(library, getters[loader::index_of(library)]));
  return get ? get(status) : nullptr;
}

}  // namespace

constinit std::atomic<void (*)(const Error&)> fault_observer = nullptr;

void* resolve(Library library, const char* name) noexcept {
  const platform::LibraryHandle handle = loader::loaded_handle(library);
  return handle ? platform::find_symbol(handle, name) : nullptr;
}

int not_supported_status(Library library) noexcept {
  constexpr int statuses[] = {not_supported, 15, 15, is_cudnn_8 ? 9 : 3000, 11};
  return statuses[loader::index_of(library)];
}

bool is_fatal(int status) noexcept {
  return status == 214 || status == 700 || status == 702 || status == 710 || (status >= 714 && status <= 719);
}

Error call_error(Library library, const char* function, int status) {
  const char* detail = nullptr;
  const bool simulated = library != Library::nvrtc && cushimSimLastMessage.status(&detail) == 0 && detail && *detail;
  const std::string explanation = simulated ? cat(": ", detail) : "";  // before the next call replaces it
  const char* name = status_name(library, status);
  std::string_view call = function;
  if (call.ends_with("_v2")) call.remove_suffix(3);
  const Reason reason = reason_for(library, status);
  const char* hint = reason == Reason::out_of_memory ? "free some memory, and try again"
                     : reason == Reason::device_busy
                         ? "another process may hold the GPU in exclusive mode; see nvidia-smi"
                     : reason == Reason::context_lost
                         ? "a kernel has faulted, and the process must be restarted; compute-sanitizer finds the kernel"
                         : "";
  const Error error{reason, library, cat(call, " failed with ", name ? name : "status", " (", status, ")", explanation),
                    hint, status};
  if (const auto observe = fault_observer.load(); observe && reason == Reason::context_lost) observe(error);
  return error;
}

}  // namespace cushim::nv
