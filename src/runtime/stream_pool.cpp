#include "runtime/stream_pool.hpp"

#include <algorithm>

#include "base/exceptions.hpp"
#include "base/text.hpp"
#include "runtime/device.hpp"

namespace cushim::detail {

StreamState* StreamPool::take_idle(FunctionRef<bool(StreamState*)> suits) {
  const std::lock_guard lock(mutex_);
  const auto found = std::find_if(idle_.rbegin(), idle_.rend(), suits);
  if (found == idle_.rend()) return nullptr;
  StreamState* stream = *found;
  idle_.erase(std::next(found).base());
  return stream;
}

StreamState* StreamPool::add(CUstream native, const StreamState::Kind& kind) {
  auto stream = std::make_shared<StreamState>(device_, native, kind);
  const std::lock_guard lock(mutex_);
  return owned_.emplace(stream.get(), stream).first->first;
}

std::shared_ptr<StreamState> StreamPool::share(StreamState* stream) {
  std::shared_ptr<StreamState> shared(stream, [this](StreamState* dropped) { retire(dropped); });
  const std::lock_guard lock(mutex_);
  in_use_[stream->native] = shared;
  return shared;
}

Result<std::shared_ptr<StreamState>> StreamPool::create(int priority) {
  const SetUp setting_up(device_);
  const StreamState::Kind kind{priority};
  const auto suits = [&](StreamState* stream) { return stream->kind == kind && !stream->is_leased(); };
  if (StreamState* idle = take_idle(suits)) {
    std::shared_ptr<StreamState> stream = share(idle);
    CUSHIM_TRY(stream->resources.refresh(stream->native));
    return stream;
  }
  CUstream native = nullptr;
  CUSHIM_TRY(nv::cuStreamCreateWithPriority(&native, non_blocking_flag, priority));
  return share(add(native, kind));
}

Result<std::shared_ptr<StreamState>> StreamPool::borrow(CUstream native) {
  const std::lock_guard lock(mutex_);
  if (const auto known = in_use_.find(native); known != in_use_.end()) {
    if (std::shared_ptr<StreamState> stream = known->second.lock()) return stream;
  }
  CUcontext owner = nullptr;
  CUSHIM_TRY(nv::cuStreamGetCtx(native, &owner));
  if (owner != device_.context) {
    return Error(Reason::context_mismatch, Library::driver,
                 cat("the stream does not belong to device ", device_.info.ordinal, "'s primary context"),
                 "borrow it from the Context of its own device");
  }
  StreamState::Kind kind{0, native, 0};
  // Asking a capturing stream for its id would ruin the capture, so there its address has to do.
  const bool identified = !is_capturing(native) && nv::cuStreamGetId.status(native, &kind.borrowed_id) == 0;
  const auto suits = [&](StreamState* stream) {
    return identified ? stream->kind == kind : stream->kind.borrowed == native;
  };
  StreamState* idle = take_idle(suits);
  return share(idle ? idle : add(native, kind));
}

void StreamPool::retire(StreamState* stream) noexcept {
  if (!may_release()) return;
  ignore_exceptions([&] {
    std::unique_lock lock(mutex_);
    if (const auto known = in_use_.find(stream->native); known != in_use_.end() && known->second.expired()) {
      in_use_.erase(known);
    }
    idle_.push_back(stream);
    if (idle_.size() <= most_idle) return;
    const auto oldest = std::ranges::find_if(idle_, [](StreamState* idle) { return !idle->is_leased(); });
    if (oldest == idle_.end()) return;
    const std::shared_ptr<StreamState> surplus = owned_.extract(*oldest).mapped();
    idle_.erase(oldest);
    lock.unlock();
    device_.releases.run([surplus] {
      surplus->tail->close();
      surplus->resources.release();
      if (!surplus->kind.borrowed) destroy_with(nv::cuStreamDestroy_v2, surplus->native);
    });
  });
}

}  // namespace cushim::detail
