// The end of a stream's work so far, for other streams to wait for.
#pragma once

#include <memory>
#include <mutex>

#include "cushim/native.hpp"
#include "cushim/result.hpp"

namespace cushim::detail {

struct Device;
struct EventState;

/// Its event is recorded only when another stream needs it, so work that stays on one stream pays nothing. It outlives
/// its stream, and asking it never waits for a lease or a capture.
class StreamTail {
 public:
  StreamTail(Device& device, CUstream stream, bool borrowed)
      : is_borrowed(borrowed), device_(device), stream_(stream) {}

  /// An event that comes after the work so far. Null during a capture that the program began through the driver.
  Result<CUevent> record();
  /// What record() last gave, or null. It does not touch the stream, which the program may have destroyed.
  CUevent last_recorded();

  /// Records for the last time until thaw(). Call it before the stream is captured, which leaves its work as it is.
  Result<void> freeze();
  void thaw() noexcept;
  /// Call it before the stream is destroyed or forgotten.
  void close();
  /// Whether it is closed, and all of its work is done.
  bool is_finished();

  const bool is_borrowed;

 private:
  enum class State { open, frozen, closed };

  Result<CUevent> record_locked();

  Device& device_;
  CUstream_st* const stream_;
  std::mutex mutex_;
  State state_ = State::open;
  std::shared_ptr<EventState> event_;
};

/// That of the borrowed stream on which this thread is using a buffer's raw pointer, under a guard or a lease; or null.
/// cushim cannot see when that work is enqueued, so it records the tail when the guard and the lease have ended.
inline constinit thread_local StreamTail* tail_in_raw_use = nullptr;

/// Makes later work on `stream` come after `event`, which is of no capture. The stream's context must be current.
Result<void> wait_for_event(CUstream stream, CUevent event);

}  // namespace cushim::detail
