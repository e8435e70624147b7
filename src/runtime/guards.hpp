// This thread's StreamGuards.
#pragma once

#include "runtime/device.hpp"

namespace cushim::detail {

inline constinit thread_local StreamGuard* innermost_guard = nullptr;

/// What current_stream() refers to, without a copy. Null until the default device's context is made, if it is that
/// one's.
inline StreamState* known_current_state() noexcept {
  if (innermost_guard) return Access::state(Access::stream(*innermost_guard)).get();
  Device* device = known_default_device.load(std::memory_order_acquire);
  return device ? &device->default_stream : nullptr;
}

/// The stream of this thread's innermost guard on that device, or null.
const Stream* guarded_stream(const Device& device) noexcept;
/// Makes `stream`'s tail the tail_in_raw_use. This thread must have a guard or a lease on it.
void begin_raw_use(const StreamState& stream) noexcept;
/// Call it for the tail_in_raw_use, when a guard or the last lease on its stream has ended.
void end_raw_use(const StreamState& stream) noexcept;
/// Whichever is being captured, of `stream` and the one under this thread's guard; or null.
CUstream stream_in_capture(const Device& device, CUstream stream) noexcept;

}  // namespace cushim::detail
