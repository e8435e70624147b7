#include "runtime/stream_state.hpp"

#include "runtime/device.hpp"

namespace cushim::detail {
namespace {

constinit thread_local char thread_mark = 0;  // its address tells threads apart

}  // namespace

Result<Turn> StreamState::take_turn() {
  CUSHIM_TRY(device.check());
  if (holder_.load(std::memory_order_relaxed) != &thread_mark) {
    mutex_.lock();
    holder_.store(&thread_mark, std::memory_order_relaxed);
  }
  ++depth_;
  Turn turn(*this);
  CUcontext current = nullptr;
  nv::cuCtxGetCurrent.status(&current);
  if (current != device.context) [[unlikely]] {
    CUSHIM_TRY(nv::cuCtxSetCurrent(device.context));
    if (!callers_context_) callers_context_ = current;
  }
  return turn;
}

// The caller's context comes back with the last turn, so that leases may end in any order.
void StreamState::end_turn() noexcept {
  if (--depth_ > 0) return;
  if (callers_context_) [[unlikely]] {
    if (may_release()) nv::cuCtxSetCurrent.status(callers_context_);
    callers_context_ = nullptr;
  }
  holder_.store(nullptr, std::memory_order_relaxed);
  mutex_.unlock();
}

bool StreamState::is_leased() noexcept {
  if (holder_.load(std::memory_order_relaxed) || !mutex_.try_lock()) return true;
  mutex_.unlock();
  return false;
}

void end_turn(StreamState& stream) noexcept { stream.end_turn(); }

}  // namespace cushim::detail
