#include "runtime/stream_lock.hpp"

#include <map>

#include "base/immortal.hpp"

namespace cushim::detail {
namespace {

struct BlockedThreads {
  std::mutex mutex;
  std::map<const void*, const StreamLock*> wanted_by;
};

constinit Immortal<BlockedThreads> blocked_threads;

}  // namespace

bool StreamLock::wait_unless_deadlock() {
  auto& [guard, wanted_by] = *blocked_threads;
  {
    const std::lock_guard lock(guard);
    // A thread that has just got its lock seems to wait for itself, so the walk is bounded.
    const StreamLock* wanted = this;
    for (std::size_t step = 0; step < wanted_by.size(); ++step) {
      const auto holder = wanted_by.find(wanted->holder_.load(std::memory_order_relaxed));
      if (holder == wanted_by.end()) break;
      wanted = holder->second;
      if (wanted->is_held_by_this_thread()) return false;
    }
    wanted_by[&thread_mark] = this;
  }
  mutex_.lock();
  holder_.store(&thread_mark, std::memory_order_relaxed);
  depth_ = 1;
  const std::lock_guard lock(guard);
  wanted_by.erase(&thread_mark);
  return true;
}

Error deadlock_error() {
  return {Reason::device_busy, Library::driver,
          "deadlock: another thread is leasing or capturing this stream, and waits for one that this thread holds",
          "end this thread's lease or capture and ask again, or let all threads take streams in the same order"};
}

}  // namespace cushim::detail
