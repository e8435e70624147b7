// What lies behind a Context. It is made once for each device, and never destroyed.
#pragma once

#include <atomic>
#include <mutex>

#include "cushim/result.hpp"
#include "loader/bindings.hpp"
#include "loader/fork_state.hpp"
#include "loader/simulation.hpp"
#include "runtime/access.hpp"
#include "runtime/releases.hpp"
#include "runtime/stream_pool.hpp"

namespace cushim::detail {

inline constexpr unsigned non_blocking_flag = 1;

/// This thread's, or null.
inline CUcontext current_context() noexcept {
  CUcontext current = nullptr;
  nv::cuCtxGetCurrent.status(&current);
  return current;
}

struct Device {
  Device(DeviceInfo device_info, const LibraryInfo& driver, CUcontext primary);

  bool is_healthy() const noexcept {
    return !faulted.load(std::memory_order_relaxed) && !loader::fork_state.forbids_cuda();
  }

  /// Fails in a forked child, and for as long as the driver reports a kernel's fault.
  Result<void> check() {
    if (is_healthy()) [[likely]] {
      return {};
    }
    return explain_failure();
  }

  bool is_current() const noexcept { return current_context() == context; }

  /// check(), then make_current().
  Result<ContextGuard> bind() {
    CUSHIM_TRY(check());
    return make_current();
  }

  Result<ContextGuard> make_current() const {
    CUcontext current = current_context();
    if (current == context) [[likely]] {
      return Access::make<ContextGuard>(nullptr);
    }
    CUSHIM_TRY(nv::cuCtxSetCurrent(context));
    return Access::make<ContextGuard>(current);
  }

  void note_fault(const Error& error);

  const DeviceInfo info;
  const Version driver_version;
  const bool simulated;
  CUctx_st* const context;
  bool has_memory_pools = false;
  int lowest_priority = 0;
  int highest_priority = 0;
  /// Never captured, so that set-up can run there during a capture.
  CUstream setup_stream = nullptr;
  /// Never captured either. It frees buffers whose own stream is busy.
  CUstream release_stream = nullptr;
  StreamState default_stream;
  StreamPool streams;
  Releases releases;

 private:
  Result<void> explain_failure();

  std::atomic<bool> faulted = false;
  std::mutex fault_mutex;
  std::optional<Error> first_fault;
};

/// Whether any has been asked for, with a driver that works.
bool has_made_a_device() noexcept;
/// Null until its context has been made.
Device* cached_device(int ordinal) noexcept;
Result<Device*> find_device(int ordinal);
/// The one behind current_stream() where no guard is open.
Result<Device*> default_device();
/// What that has given, or null.
inline constinit std::atomic<Device*> known_default_device = nullptr;

bool is_capturing(CUstream stream) noexcept;
/// The same, and true too of the default stream while a blocking one is captured. The context must be current.
bool touches_capture(CUstream stream) noexcept;

/// Lets this thread allocate and wait while a capture is open.
class RelaxedCapture {
 public:
  RelaxedCapture() noexcept : exchanged_(nv::cuThreadExchangeStreamCaptureMode.status(&mode_) == 0) {}
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;
  ~RelaxedCapture() {
    if (exchanged_) nv::cuThreadExchangeStreamCaptureMode.status(&mode_);
  }

 private:
  int mode_ = 2;  // CU_STREAM_CAPTURE_MODE_RELAXED
  bool exchanged_;
};

/// Marks the making of what cushim itself keeps. It is safe in a capture, and no leak to the simulated GPU.
class SetUp {
 public:
  explicit SetUp(const Device& device) noexcept : simulated_(device.simulated) {
    if (simulated_) loader::simulated_owned_scope(1);
  }
  SetUp(const SetUp&) = delete;
  SetUp& operator=(const SetUp&) = delete;
  ~SetUp() {
    if (simulated_) loader::simulated_owned_scope(-1);
  }

 private:
  RelaxedCapture relaxed_;
  bool simulated_;
};

/// Gives `handle` back through `destroy`, and logs one line if that fails.
template <class Handle>
void destroy_with(const nv::Binding<int(Handle)>& destroy, Handle handle) noexcept {
  check_release(destroy.name(), handle, destroy.status(handle));
}

/// `invalid_argument`.
Error argument_error(std::string message, const char* hint = "");
/// `call_failed`, for a function that claimed success and gave nothing.
Error null_result(Library library, std::string_view function);
/// `context_mismatch`.
Error wrong_device(const char* what, const Device& its, const Device& wanted);

}  // namespace cushim::detail
