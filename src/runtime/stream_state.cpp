#include "runtime/stream_state.hpp"

#include "runtime/guards.hpp"

namespace cushim::detail {

StreamState::StreamState(Device& owner, CUstream stream, Kind of_kind)
    : device(owner),
      native(stream),
      kind(of_kind),
      tail(std::make_shared<StreamTail>(owner, stream, of_kind.borrowed != nullptr)) {}

Result<LeaseLock> StreamState::lock_for_lease() {
  CUSHIM_TRY(device.check());
  if (!lease_lock_.lock_unless_deadlock()) [[unlikely]] {
    return deadlock_error();
  }
  note_lease();
  LeaseLock lock(*this);
  CUcontext current = current_context();
  if (current != device.context) [[unlikely]] {
    CUSHIM_TRY(nv::cuCtxSetCurrent(device.context));
    if (!callers_context_) callers_context_ = current;
  }
  return lock;
}

void StreamState::unlock_lease() noexcept {
  if (lease_lock_.depth() == 1) end_last_lease();
  lease_lock_.unlock();
}

// The caller's context comes back only now, so that leases may end in any order.
inline void StreamState::end_last_lease() noexcept {
  StreamState** link = &latest_leased_;
  while (*link && *link != this) link = &(*link)->leased_before_;
  *link = leased_before_;
  if (kind.borrowed && tail.get() == tail_in_raw_use) end_raw_use(*this);
  if (callers_context_) [[unlikely]] {
    if (may_release()) nv::cuCtxSetCurrent.status(callers_context_);
    callers_context_ = nullptr;
  }
}

StreamState* StreamState::leased_by_this_thread(const Device& of_device) noexcept {
  StreamState* stream = latest_leased_;
  while (stream && &stream->device != &of_device) stream = stream->leased_before_;
  return stream;
}

bool StreamState::is_leased() noexcept {
  if (lease_lock_.is_held_by_this_thread() || !lease_lock_.try_lock()) return true;
  lease_lock_.unlock();
  return false;
}

Result<WorkLock> StreamState::lock_for_work() {
  CUSHIM_LET(bound, device.bind());
  if (!native) return WorkLock{std::move(bound), {}};  // the default stream cannot be captured
  if (!work_lock_.lock_unless_deadlock()) [[unlikely]] {
    return deadlock_error();
  }
  return WorkLock{std::move(bound), {work_lock_, std::adopt_lock}};
}

bool StreamState::is_capturing_this_thread() const noexcept {
  if (work_lock_.is_held_by_this_thread()) return is_capturing(native);
  // So it can only be a capture that the program began through the driver. Another thread's may end meanwhile.
  const unsigned before = capture_calls;
  return before % 2 == 0 && is_capturing(native) && capture_calls == before;
}

Result<void> StreamState::wait_for(const StreamState& other) const {
  CUSHIM_LET(event, other.tail->record());
  if (!event) return {};
  return wait_for_event(native, event);
}

void unlock_lease(StreamState& stream) noexcept { stream.unlock_lease(); }

}  // namespace cushim::detail
