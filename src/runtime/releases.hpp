// Giving back to the driver. It may synchronise the device, which would ruin any capture there.
#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <vector>

#include "cushim/check.hpp"
#include "cushim/function_ref.hpp"
#include "cushim/native.hpp"
#include "cushim/result.hpp"

namespace cushim::detail {

struct Device;

/// Logs one line if `status` is a failure.
void check_release(std::string_view operation, const void* address, int status) noexcept;

/// Keeps one device's releases and its captures apart.
class Releases {
 public:
  explicit Releases(Device& device) : device_(device) {}

  /// Runs `release` with the context current: now, or when the last open capture ends. Of the captures that the program
  /// begins through the driver, it sees those of `stream` and of this thread's guard, and resume() sees their end.
  template <class Release>
  void run(Release&& release, CUstream stream = nullptr) noexcept {
    if (!may_release()) return;
    try {
      submit(std::forward<Release>(release), stream);
    } catch (...) {  // NOLINT(bugprone-empty-catch): with no memory to queue it in, it is left to the OS
    }
  }

  /// The same for a release that does not synchronise, and so need not wait for captures.
  void run_now(FunctionRef<void()> release) noexcept;

  /// Calls `attempt`. If that runs out of memory while releases are pending, it waits for them and tries once more.
  Result<void> allocate(FunctionRef<Result<void>()> attempt);

  void capture_begins();
  void capture_ends() noexcept;
  /// Runs what waits for the program's own capture of `stream`, if that has ended. The context must be current.
  void resume(CUstream stream) noexcept;

 private:
  using Clock = std::chrono::steady_clock;
  using List = std::vector<std::function<void()>>;

  static constexpr Clock::duration first_timeout = std::chrono::milliseconds(100);

  void submit(std::function<void()> release, CUstream stream);
  /// No capture is open. It unlocks `lock`.
  void run_outside_captures(List releases, CUstream stream, std::unique_lock<std::mutex>& lock);
  /// Gives the open captures time to end, so that the deferred releases run.
  void wait_for_deferred(std::unique_lock<std::mutex>& lock);
  /// Whether any release was pending.
  bool finish_pending();

  Device& device_;
  std::mutex mutex_;
  std::condition_variable idle_;
  int captures_ = 0;
  int running_ = 0;
  List deferred_;
  std::map<CUstream, List> deferred_for_program_;
  // The retry back-off of wait_for_deferred().
  Clock::duration timeout_ = first_timeout;
  Clock::time_point next_wait_;
};

}  // namespace cushim::detail
