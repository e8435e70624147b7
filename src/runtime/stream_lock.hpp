// The lock behind leases and captures.
#pragma once

#include <atomic>
#include <mutex>

#include "cushim/error.hpp"

namespace cushim::detail {

/// Its address tells threads apart.
inline constinit thread_local char thread_mark = 0;

/// A recursive mutex that refuses to wait where threads would wait for each other for ever.
class StreamLock {
 public:
  /// False where the holder is waiting, through any number of other threads, for a lock that this thread holds.
  [[nodiscard]] bool lock_unless_deadlock() { return try_lock() || wait_unless_deadlock(); }

  bool try_lock() noexcept {
    if (!is_held_by_this_thread()) {
      if (!mutex_.try_lock()) return false;
      holder_.store(&thread_mark, std::memory_order_relaxed);
    }
    ++depth_;
    return true;
  }

  void unlock() noexcept {
    if (--depth_ > 0) return;
    holder_.store(nullptr, std::memory_order_relaxed);
    mutex_.unlock();
  }

  bool is_held_by_this_thread() const noexcept { return holder_.load(std::memory_order_relaxed) == &thread_mark; }
  /// How many times it is held. Only the holder may ask.
  int depth() const noexcept { return depth_; }

 private:
  bool wait_unless_deadlock();

  std::mutex mutex_;
  std::atomic<const void*> holder_ = nullptr;
  int depth_ = 0;
};

/// `device_busy`, for a lock that was refused.
Error deadlock_error();

}  // namespace cushim::detail
