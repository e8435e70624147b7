#include "runtime/stream_tail.hpp"

#include "runtime/event_state.hpp"

namespace cushim::detail {

Result<CUevent> StreamTail::record() {
  const std::lock_guard lock(mutex_);
  return record_locked();
}

Result<CUevent> StreamTail::record_locked() {
  if (state_ != State::open) return event_ ? event_->native : nullptr;
  CUSHIM_LET(bound, device_.make_current());
  if (touches_capture(stream_)) return nullptr;
  const SetUp setting_up(device_);
  if (!event_) {
    CUSHIM_LET(made, EventState::create(device_, EventState::untimed));
    event_ = std::move(made);
  }
  CUSHIM_TRY(nv::cuEventRecord(event_->native, stream_));
  return event_->native;
}

CUevent StreamTail::last_recorded() {
  const std::lock_guard lock(mutex_);
  return event_ ? event_->native : nullptr;
}

Result<void> StreamTail::freeze() {
  const std::lock_guard lock(mutex_);
  CUSHIM_TRY(record_locked());
  state_ = State::frozen;
  return {};
}

void StreamTail::thaw() noexcept {
  const std::lock_guard lock(mutex_);
  state_ = State::open;
}

void StreamTail::close() {
  const std::lock_guard lock(mutex_);
  if (!is_borrowed) (void)record_locked();  // which fails only where the context is lost
  state_ = State::closed;
}

bool StreamTail::is_finished() {
  const std::lock_guard lock(mutex_);
  if (state_ != State::closed) return false;
  const RelaxedCapture relaxed;
  return !event_ || nv::cuEventQuery.status(event_->native) != nv::not_ready;
}

Result<void> wait_for_event(CUstream stream, CUevent event) {
  const RelaxedCapture relaxed;
  // A capture cannot wait for an event from outside it, so the CPU does.
  if (touches_capture(stream)) return nv::cuEventSynchronize(event);
  return nv::cuStreamWaitEvent(stream, event, 0);
}

}  // namespace cushim::detail
