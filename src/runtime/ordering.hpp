// Enqueues work on buffers. Where no guard is open, it comes after the earlier work on them, on whichever stream.
#pragma once

#include <span>

#include "runtime/allocation.hpp"
#include "runtime/guards.hpp"
#include "runtime/recording.hpp"

namespace cushim::detail {

using Buffers = std::span<Allocation* const>;

// The two halves of submit(). Both need the stream's context to be current.
Result<void> order_work(StreamState& stream, Buffers buffers);
Result<void> note_work(StreamState& stream, Buffers buffers);

/// Whether there is anything to order or to note.
inline bool needs_tracking(const StreamState& stream, Buffers buffers) noexcept {
  for (const Allocation* memory : buffers) {
    if (!memory->uses.are_all_on(stream)) return true;
  }
  return stream.kind.borrowed || open_recording;
}

/// Calls `enqueue`, which puts work that touches `buffers` on `stream`.
template <class Enqueue>
Result<void> submit(StreamState& stream, Buffers buffers, const Enqueue& enqueue) {
  CUSHIM_LET(lock, stream.lock_for_work());
  if (needs_tracking(stream, buffers)) CUSHIM_TRY(order_work(stream, buffers));
  CUSHIM_TRY(enqueue());
  // Another thread may have ordered a buffer's uses meanwhile, so the answer from before does not hold.
  if (needs_tracking(stream, buffers)) return note_work(stream, buffers);
  return {};
}

/// For a pointer or a graph that is handed to the program, which will use it on `stream` in ways that cushim cannot
/// see.
void note_raw_use(Allocation& memory, StreamState& stream) noexcept;

}  // namespace cushim::detail
