// The streams that have used one buffer.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "runtime/stream_state.hpp"

namespace cushim::detail {

class BufferUses {
 public:
  /// `owner` is the buffer's own stream, which lives for as long as the buffer.
  explicit BufferUses(const StreamState& owner) : owner_(owner) {}

  /// Whether all that is not yet ordered is on this stream. It is the only test that staying on one stream pays for.
  bool are_all_on(const StreamState& stream) const noexcept { return only_pending_ == stream.tail.get(); }

  /// Call it after the work is enqueued, so that whoever sees the use also waits for it.
  void add(const StreamState& stream);
  /// Makes later work on `stream` come after every use so far. Its context must be current.
  Result<void> order_before(const StreamState& stream);
  /// An event after the work of each stream but `except` that ever had the buffer. One is null where none can be had.
  Result<std::vector<CUevent>> ends(const StreamState* except);

  /// The program may destroy a borrowed stream at any time, unless the buffer was made on it. So cushim records its
  /// tail with each use, and does not touch it later.
  bool needs_record_at_once(const StreamTail& tail) const noexcept {
    return tail.is_borrowed && &tail != owner_.tail.get();
  }

 private:
  struct Use {
    std::shared_ptr<StreamTail> tail;
    bool pending;  ///< no other stream of this list is known to have waited for it
  };

  Result<CUevent> end_of(const Use& use) const;
  void add_locked(const StreamState& stream);

  const StreamState& owner_;
  std::atomic<const StreamTail*> only_pending_ = nullptr;
  std::mutex mutex_;
  std::vector<Use> uses_;
};

}  // namespace cushim::detail
