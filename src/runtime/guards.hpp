// What this thread has open: its StreamGuards and its capture.
#pragma once

#include <memory>

#include "runtime/device.hpp"

namespace cushim::detail {

/// The stream of this thread's innermost guard on that device, or null.
const Stream* guarded_stream(const Device& device) noexcept;
/// What current_stream() refers to, without a copy.
Result<StreamState*> current_state();

/// The graph that this thread is capturing, or null.
extern constinit thread_local Recording* open_recording;
void add_to_recording(std::shared_ptr<const void> object);
/// The stream on which the open recording will be replayed.
const Stream& replaying_stream() noexcept;
/// Whichever is being captured, of `stream` and the one under this thread's guard; or null.
CUstream stream_in_capture(const Device& device, CUstream stream) noexcept;

/// Makes the graph that this thread is capturing, if any, keep `object` alive.
template <class T>
void keep_for_graph(const std::shared_ptr<T>& object) {
  if (open_recording) [[unlikely]] {
    add_to_recording(object);
  }
}

}  // namespace cushim::detail
