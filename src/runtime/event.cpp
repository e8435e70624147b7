#include "cushim/event.hpp"

#include "runtime/event_state.hpp"

namespace cushim {

Result<std::shared_ptr<detail::EventState>> detail::EventState::create(Device& device, Flags flags) {
  auto event = std::make_shared<EventState>(device);
  CUSHIM_TRY(nv::cuEventCreate(&event->native, flags));
  return event;
}

Result<std::shared_ptr<detail::EventState>> detail::EventState::record(StreamState& stream, Flags flags) {
  CUSHIM_LET(lock, stream.lock_for_work());
  CUSHIM_LET(event, create(stream.device, flags));
  CUSHIM_TRY(nv::cuEventRecord(event->native, stream.native));
  event->captured = is_capturing(stream.native);
  return event;
}

// Destroying an event waits for nothing and needs no current context, so it disturbs no capture.
detail::EventState::~EventState() {
  if (native && may_release()) destroy_with(nv::cuEventDestroy_v2, native);
}

Result<const detail::EventState*> detail::state_of(const Event& event) {
  if (const EventState* state = Access::state(event).get()) return state;
  return argument_error("the Event has been moved from");
}

Result<Event> Event::record(const Stream& stream) {
  CUSHIM_LET(state, detail::EventState::record(*detail::Access::state(stream), detail::EventState::timed));
  return Event(std::move(state));
}

Result<bool> Event::is_done() const {
  CUSHIM_LET(state, detail::state_of(*this));
  CUSHIM_LET(bound, state->device.bind());
  const detail::RelaxedCapture relaxed;
  const int status = nv::cuEventQuery.status(state->native);
  if (status != 0 && status != nv::not_ready) return nv::cuEventQuery.error(status);
  return status == 0;
}

Result<void> Event::synchronize() const {
  CUSHIM_LET(state, detail::state_of(*this));
  CUSHIM_LET(bound, state->device.bind());
  const detail::RelaxedCapture relaxed;
  return nv::cuEventSynchronize(state->native);
}

Result<std::chrono::duration<double, std::milli>> Event::elapsed_since(const Event& start) const {
  CUSHIM_TRY(start.synchronize());
  CUSHIM_TRY(synchronize());
  if (&start.state_->device != &state_->device)
    return detail::wrong_device("the start event", start.state_->device, state_->device);
  CUSHIM_LET(bound, state_->device.bind());
  const detail::RelaxedCapture relaxed;
  float milliseconds = 0;
  CUSHIM_TRY(nv::cuEventElapsedTime(&milliseconds, start.native(), native()));
  return std::chrono::duration<double, std::milli>(milliseconds);
}

CUevent Event::native() const noexcept { return state_ ? state_->native : nullptr; }

}  // namespace cushim
