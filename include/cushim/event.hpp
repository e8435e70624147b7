// A point in a stream's work, to wait for or to time.
#pragma once

#include <chrono>
#include <memory>

#include "cushim/stream.hpp"

namespace cushim {

namespace detail {
struct EventState;
}

/// Each question of one that has been moved from is `invalid_argument`.
class CUSHIM_API Event {
 public:
  /// Marks the end of all that the stream holds so far.
  static Result<Event> record(const Stream& stream);

  Event(Event&&) noexcept = default;
  Event& operator=(Event&&) noexcept = default;

  /// Whether the work before it has finished. It does not wait.
  Result<bool> is_done() const;
  /// Blocks until the work before it has finished.
  Result<void> synchronize() const;
  /// Waits for both events, and gives the device's time between them. Those of two devices are `context_mismatch`.
  Result<std::chrono::duration<double, std::milli>> elapsed_since(const Event& start) const;
  /// It stays this object's. Null where that has been moved from.
  CUevent native() const noexcept;

 private:
  friend detail::Access;
  explicit Event(std::shared_ptr<detail::EventState> state) noexcept : state_(std::move(state)) {}

  std::shared_ptr<detail::EventState> state_;
};

}  // namespace cushim
