// Giving back to the driver. It may synchronise the device, which would ruin any capture there.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <vector>

#include "cushim/result.hpp"

namespace cushim::detail {

struct Device;

/// False at exit and in a forked child, where what is held is left to the OS.
bool may_release() noexcept;

/// Logs one line if `status` is a failure.
void check_release(const char* operation, const void* address, int status) noexcept;

/// Keeps one device's releases and its captures apart.
class Releases {
 public:
  explicit Releases(Device& device) : device_(device) {}

  /// Runs `release` with the context current: now, or when the last open capture ends.
  template <class Release>
  void run(Release&& release) noexcept {
    if (!may_release()) return;
    try {
      submit(std::forward<Release>(release));
    } catch (...) {  // NOLINT(bugprone-empty-catch): with no memory to queue it in, it is left to the OS
    }
  }

  void capture_begins();
  void capture_ends() noexcept;

 private:
  void submit(std::function<void()> release);

  Device& device_;
  std::mutex mutex_;
  std::condition_variable idle_;
  int captures_ = 0;
  int running_ = 0;
  std::vector<std::function<void()>> put_off_;
};

}  // namespace cushim::detail
