// What a forked child must know of its parent: CUDA does not survive a fork, and neither does another thread's lock.
#pragma once

#include <array>
#include <atomic>
#include <mutex>

#include "base/immortal.hpp"
#include "loader/common/catalogue.hpp"

namespace cushim::loader {

class ForkState {
 public:
  /// True in a child that was forked after the driver started, or while a thread was loading.
  bool forbids_cuda() const noexcept { return forbids_cuda_.load(std::memory_order_relaxed); }
  /// Whether a thread of the parent held the loader's mutex, which nobody will now release.
  bool inherited_lock() const noexcept { return inherited_lock_; }
  /// Whether a thread of the parent was inside that library.
  bool forked_inside(Library library) const noexcept;
  /// Whether a parent may have started the driver without cushim's knowledge.
  bool driver_may_be_inherited() const;
  /// Whether cuInit has been called, here or in a parent.
  bool driver_started() const noexcept { return driver_started_; }
  /// Whether some thread has yet to come back from that call.
  bool driver_is_starting() const noexcept { return driver_started_ && !start_ended_; }

  /// The first call begins to watch for forks.
  std::mutex& loader_mutex();
  /// This process has mapped the driver, or knows that no parent has started it.
  void own_driver() noexcept;
  /// From now on, a forked child answers `forked`.
  void begin_start() noexcept;
  void end_start() noexcept { start_ended_ = true; }
  /// The same as begin_start(), ahead of a thread that will start the driver.
  void forbid_cuda_after_fork() noexcept;

  /// Runs first in a child, when it has one thread.
  void enter_child() noexcept;

 private:
  friend class InsideLibrary;

  // Kept by every process.
  Immortal<std::mutex> loader_mutex_;
  std::atomic<bool> watching_ = false;
  std::atomic<bool> driver_started_ = false;
  std::atomic<bool> start_ended_ = false;
  std::atomic<long> driver_owner_ = 0;  ///< a process id, or 0 if cushim did not map the driver
  std::array<std::atomic<int>, library_count> threads_inside_{};

  // Set only in a child.
  std::atomic<bool> forbids_cuda_ = false;
  std::atomic<bool> inherited_lock_ = false;
  std::atomic<LibraryMask> forked_inside_ = 0;
};

extern ForkState fork_state;

/// Marks a long call into a library that takes locks. A child that is forked meanwhile would hang on them, so there
/// the library answers `forked`.
class InsideLibrary {
 public:
  explicit InsideLibrary(Library library) noexcept : threads_(fork_state.threads_inside_[index_of(library)]) {
    ++threads_;
  }
  InsideLibrary(const InsideLibrary&) = delete;
  InsideLibrary& operator=(const InsideLibrary&) = delete;
  ~InsideLibrary() { --threads_; }

 private:
  std::atomic<int>& threads_;
};

}  // namespace cushim::loader
