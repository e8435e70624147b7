#include "runtime/stream_state.hpp"

#include "runtime/device.hpp"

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
  LeaseLock lock(*this);
  ++leases_taken;
  CUcontext current = nullptr;
  nv::cuCtxGetCurrent.status(&current);
  if (current != device.context) [[unlikely]] {
    CUSHIM_TRY(nv::cuCtxSetCurrent(device.context));
    if (!callers_context_) callers_context_ = current;
  }
  return lock;
}

// The caller's context comes back with the last lease, so that leases may end in any order.
void StreamState::unlock_lease() noexcept {
  if (callers_context_ && lease_lock_.depth() == 1) [[unlikely]] {
    if (may_release()) nv::cuCtxSetCurrent.status(callers_context_);
    callers_context_ = nullptr;
  }
  lease_lock_.unlock();
}

bool StreamState::is_leased() noexcept {
  if (is_leased_by_this_thread() || !lease_lock_.try_lock()) return true;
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
  if (!is_capturing(native)) return false;
  return !in_capture_call || work_lock_.is_held_by_this_thread();
}

Result<void> StreamState::wait_for(const StreamState& other) const {
  CUSHIM_LET(event, other.tail->record());
  if (!event) return {};
  return wait_for_event(native, event);
}

void unlock_lease(StreamState& stream) noexcept { stream.unlock_lease(); }

}  // namespace cushim::detail
