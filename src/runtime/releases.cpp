#include "runtime/releases.hpp"

#include "base/exceptions.hpp"
#include "base/text.hpp"
#include "loader/common/log.hpp"
#include "loader/fork_state.hpp"
#include "platform/lifetime.hpp"
#include "runtime/guards.hpp"
#include "runtime/recording.hpp"

namespace cushim::detail {
namespace {

/// Log lines wait here while a release runs, since a log sink may start a capture, which waits for that release.
constinit thread_local std::vector<std::string>* held_log_lines = nullptr;

/// Gives the lines that it has to log.
std::vector<std::string> run_in_context(const Device& device, FunctionRef<void()> release) noexcept {
  std::vector<std::string> log_lines;
  std::vector<std::string>* const outer = std::exchange(held_log_lines, &log_lines);
  ignore_exceptions([&] {
    const Result<ContextGuard> bound = device.make_current();
    const RelaxedCapture relaxed;  // the program may have a capture of its own open
    release();
  });
  held_log_lines = outer;
  return log_lines;
}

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

void Releases::run_now(FunctionRef<void()> release) noexcept {
  if (!may_release()) return;
  for (const std::string& line : run_in_context(device_, release)) loader::complain(line);
}

void Releases::submit(std::function<void()> release, CUstream stream) {
  std::unique_lock lock(mutex_);
  if (captures_ > 0) {
    deferred_.push_back(std::move(release));
  } else {
    run_outside_captures({std::move(release)}, stream, lock);
  }
}

void Releases::run_outside_captures(List releases, CUstream stream, std::unique_lock<std::mutex>& lock) {
  if (CUstream captured = stream_in_capture(device_, stream)) {
    List& waiting = deferred_for_program_[captured];
    waiting.insert(waiting.end(), releases.begin(), releases.end());
    lock.unlock();
    return;
  }
  ++running_;
  lock.unlock();
  const std::vector<std::string> log_lines = run_in_context(device_, [&] {
    for (const std::function<void()>& release : releases) release();
  });
  lock.lock();
  if (--running_ == 0) idle_.notify_all();
  lock.unlock();
  for (const std::string& line : log_lines) loader::complain(line);
}

// An open capture may itself be waiting for this thread, so the wait is bounded. It is tried again less and less often,
// and for longer, which outlasts slow captures and costs little beside one that never ends.
void Releases::wait_for_deferred(std::unique_lock<std::mutex>& lock) {
  if (deferred_.empty() || open_recording || Clock::now() < next_wait_) return;
  if (idle_.wait_for(lock, timeout_, [this] { return deferred_.empty(); }) || Clock::now() < next_wait_) return;
  timeout_ *= 2;
  next_wait_ = Clock::now() + 2 * timeout_;
}

bool Releases::finish_pending() {
  constexpr Clock::duration least_timeout = std::chrono::seconds(2);
  std::unique_lock lock(mutex_);
  const bool was_pending = !deferred_.empty() || running_ > 0;
  if (!deferred_.empty() && !open_recording) {
    // So that new captures hold back for as long.
    timeout_ = std::max(timeout_, least_timeout);
    next_wait_ = {};
    idle_.wait_for(lock, least_timeout, [this] { return deferred_.empty(); });
  }
  idle_.wait(lock, [this] { return running_ == 0; });
  lock.unlock();
  if (nv::cuStreamQuery.status(device_.release_stream) != nv::not_ready) return was_pending;
  return nv::cuStreamSynchronize.status(device_.release_stream) == 0;
}

Result<void> Releases::allocate(FunctionRef<Result<void>()> attempt) {
  Result<void> made = attempt();
  if (made || made.error().reason() != Reason::out_of_memory || !finish_pending()) return made;
  return attempt();
}

// Captures that overlap would otherwise defer the releases for ever.
void Releases::capture_begins() {
  std::unique_lock lock(mutex_);
  wait_for_deferred(lock);
  ++captures_;
  idle_.wait(lock, [this] { return running_ == 0; });
}

void Releases::capture_ends() noexcept {
  std::unique_lock lock(mutex_);
  if (--captures_ > 0 || deferred_.empty() || !may_release()) return;
  timeout_ = first_timeout;
  next_wait_ = {};
  idle_.notify_all();
  ignore_exceptions([&] { run_outside_captures(std::exchange(deferred_, {}), nullptr, lock); });
}

void Releases::resume(CUstream stream) noexcept {
  std::unique_lock lock(mutex_);
  if (!deferred_for_program_.contains(stream) || is_capturing(stream)) return;
  const auto due = deferred_for_program_.extract(stream);
  lock.unlock();
  for (std::function<void()>& release : due.mapped()) run(std::move(release));
}

}  // namespace cushim::detail
