// What lies behind an Event.
#pragma once

#include <memory>

#include "runtime/device.hpp"

namespace cushim::detail {

struct EventState {
  enum Flags : unsigned { timed = 0, untimed = 2 };

  /// The device's context must be current.
  static Result<std::shared_ptr<EventState>> create(Device& device, Flags flags);
  static Result<std::shared_ptr<EventState>> record(StreamState& stream, Flags flags);

  explicit EventState(Device& owner) : device(owner) {}
  EventState(const EventState&) = delete;
  EventState& operator=(const EventState&) = delete;
  ~EventState();

  Device& device;
  CUevent native = nullptr;
  bool captured = false;  ///< it marks a point in a capture, and a stream that waits for it joins that
};

/// Fails for an Event that has been moved from.
Result<const EventState*> state_of(const Event& event);

}  // namespace cushim::detail
