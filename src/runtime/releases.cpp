#include "runtime/releases.hpp"

#include "base/exceptions.hpp"
#include "base/text.hpp"
#include "loader/common/log.hpp"
#include "loader/fork_state.hpp"
#include "platform/lifetime.hpp"
#include "runtime/guards.hpp"

namespace cushim::detail {
namespace {

/// Log lines wait here while a release runs, since a log sink may start a capture, which waits for that release.
constinit thread_local std::vector<std::string>* held_log_lines = nullptr;

}  // namespace

bool may_release() noexcept { return !platform::is_exiting() && !loader::fork_state.forbids_cuda(); }

void check_release(std::string_view operation, const void* address, int status) noexcept {
  if (status == 0 || status == nv::deinitialized) return;  // the driver has seen the exit before cushim has
  ignore_exceptions([&] {
    std::string line =
        cat(operation, "(0x", hex(reinterpret_cast<std::uintptr_t>(address)), ") failed with code ", status);
    if (held_log_lines) {
      held_log_lines->push_back(std::move(line));
    } else {
      loader::complain(line);
    }
  });
}

void Releases::submit(std::function<void()> release, CUstream stream) {
  std::unique_lock lock(mutex_);
  if (captures_ > 0) {
    deferred_.push_back(std::move(release));
    return;
  }
  if (CUstream captured = stream_in_capture(device_, stream)) {
    deferred_for_host_[captured].push_back(std::move(release));
    return;
  }
  ++running_;
  lock.unlock();

  std::vector<std::string> log_lines;
  std::vector<std::string>* const outer = std::exchange(held_log_lines, &log_lines);
  ignore_exceptions([&] {
    const Result<ContextGuard> bound = device_.make_current();
    const RelaxedCapture relaxed;  // the host program may have a capture of its own open
    release();
  });
  held_log_lines = outer;

  lock.lock();
  if (--running_ == 0) idle_.notify_all();
  lock.unlock();
  for (const std::string& line : log_lines) loader::complain(line);
}

void Releases::capture_begins() {
  std::unique_lock lock(mutex_);
  ++captures_;
  idle_.wait(lock, [this] { return running_ == 0; });
}

void Releases::capture_ends() noexcept {
  std::vector<std::function<void()>> due;
  {
    const std::lock_guard lock(mutex_);
    if (--captures_ == 0) due.swap(deferred_);
  }
  for (std::function<void()>& release : due) run(std::move(release));
}

void Releases::resume(CUstream stream) noexcept {
  std::unique_lock lock(mutex_);
  if (!deferred_for_host_.contains(stream) || is_capturing(stream)) return;
  const auto due = deferred_for_host_.extract(stream);
  lock.unlock();
  for (std::function<void()>& release : due.mapped()) run(std::move(release));
}

}  // namespace cushim::detail
