// What lies behind an Event.
#pragma once

#include <memory>

#include "runtime/device.hpp"

namespace cushim::detail {

struct EventState {
  enum Flags : unsigned { timed = 0, untimed = 2 };

  static Result<std::shared_ptr<EventState>> record(StreamState& stream, Flags flags);

  explicit EventState(Device& owner) : device(owner) {}
  EventState(const EventState&) = delete;
  EventState& operator=(const EventState&) = delete;
  ~EventState();

  Device& device;
  CUevent native = nullptr;
};

/// Fails for an Event that has been moved from.
Result<const EventState*> state_of(const Event& event);

}  // namespace cushim::detail
