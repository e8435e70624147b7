#include "cushim/stream.hpp"

#include <ostream>

#include "base/text.hpp"
#include "runtime/event_state.hpp"
#include "runtime/recording.hpp"

namespace cushim {

CUstream Stream::native() const noexcept { return state_->native; }

Context Stream::context() const noexcept { return detail::Access::make<Context>(state_->device); }

Result<Stream> Stream::fork() const {
  CUSHIM_LET(child, context().create_stream(state_->kind.priority));
  CUSHIM_TRY(child.wait(*this));
  return child;
}

Result<void> Stream::wait(const Stream& other) const {
  CUSHIM_TRY(state_->device.check());
  if (other == *this) return {};
  if (other.state_->is_capturing_this_thread()) {
    CUSHIM_LET(marker, detail::EventState::record(*other.state_, detail::EventState::untimed));
    return wait(detail::Access::make<Event>(std::move(marker)));
  }
  CUSHIM_TRY(other.state_->device.check());
  CUSHIM_LET(lock, state_->lock_for_work());
  return state_->wait_for(*other.state_);
}

Result<void> Stream::wait(const Event& event) const {
  CUSHIM_LET(marker, detail::state_of(event));
  CUSHIM_LET(lock, state_->lock_for_work());
  if (!marker->captured) return detail::wait_for_event(native(), marker->native);
  if (native() && !detail::is_capturing(native())) {
    // A graph is replayed on the capturing stream, with no regard for the earlier work of one that joined it.
    CUSHIM_TRY(synchronize());
    if (detail::open_recording) return detail::open_recording->join(*this, marker->native);
  }
  return nv::cuStreamWaitEvent(native(), marker->native, 0);
}

Result<void> Stream::synchronize() const {
  CUSHIM_LET(lock, state_->lock_for_work());
  state_->device.releases.resume(native());
  const detail::RelaxedCapture relaxed;  // this thread may be capturing another stream
  return nv::cuStreamSynchronize(native());
}

std::string to_string(const Stream& stream) {
  const auto address = reinterpret_cast<std::uintptr_t>(stream.native());
  return cat(address == 0 ? "default stream" : "stream 0x" + hex(address), " of device ", stream.context().ordinal());
}

std::ostream& operator<<(std::ostream& out, const Stream& stream) { return out << to_string(stream); }

}  // namespace cushim
