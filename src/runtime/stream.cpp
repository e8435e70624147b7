#include "cushim/stream.hpp"

#include <ostream>

#include "base/text.hpp"
#include "runtime/event_state.hpp"
#include "runtime/guards.hpp"

namespace cushim {

CUstream Stream::native() const noexcept { return state_->native; }

Context Stream::context() const noexcept { return detail::Access::make<Context>(state_->device); }

Result<Stream> Stream::fork() const {
  CUSHIM_LET(child, context().create_stream(state_->kind.priority));
  CUSHIM_TRY(child.wait(*this));
  return child;
}

Result<void> Stream::wait(const Stream& other) const {
  if (other == *this) return state_->device.check();
  CUSHIM_LET(bound, state_->device.bind());
  // A graph is replayed on the capturing stream, with no regard for the earlier work of one that joined it.
  if (detail::is_capturing(other.native()) && !detail::is_capturing(native())) CUSHIM_TRY(synchronize());
  CUSHIM_LET(marker, detail::EventState::record(*other.state_, detail::EventState::untimed));
  return wait(detail::Access::make<Event>(std::move(marker)));
}

Result<void> Stream::wait(const Event& event) const {
  CUSHIM_LET(marker, detail::state_of(event));
  CUSHIM_LET(turn, state_->take_turn());
  detail::keep_for_graph(state_);  // it may be joining the capture, and must stay out of the pool
  return nv::cuStreamWaitEvent(native(), marker->native, 0);
}

Result<void> Stream::synchronize() const {
  CUSHIM_LET(turn, state_->take_turn());
  state_->device.releases.resume(native());
  const detail::RelaxedCapture relaxed;  // this thread may be capturing another stream
  return nv::cuStreamSynchronize(native());
}

std::ostream& operator<<(std::ostream& out, const Stream& stream) {
  const auto address = reinterpret_cast<std::uintptr_t>(stream.native());
  return out << cat(address == 0 ? "default stream" : "stream 0x" + hex(address), " of device ",
                    stream.context().ordinal());
}

}  // namespace cushim
