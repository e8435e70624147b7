#include "runtime/guards.hpp"

#include "base/exceptions.hpp"
#include "base/immortal.hpp"

namespace cushim {
namespace {

using detail::innermost_guard;

// It fails only where the context is lost, which the next call will meet too.
void record_raw_use() noexcept {
  if (detail::tail_in_raw_use && detail::may_release())
    ignore_exceptions([] { (void)detail::tail_in_raw_use->record(); });
}

}  // namespace

StreamGuard::StreamGuard(const Stream& stream) noexcept
    : stream_(stream), outer_(std::exchange(innermost_guard, this)) {}

// A guard in an optional or on the heap may end out of turn.
StreamGuard::~StreamGuard() {
  for (StreamGuard** link = &innermost_guard; *link; link = &(*link)->outer_) {
    if (*link == this) {
      *link = outer_;
      break;
    }
  }
  const detail::StreamState& state = *detail::Access::state(stream_);
  if (state.tail.get() == detail::tail_in_raw_use) detail::end_raw_use(state);
}

void detail::begin_raw_use(const StreamState& stream) noexcept {
  if (tail_in_raw_use != stream.tail.get()) record_raw_use();
  tail_in_raw_use = stream.tail.get();
}

void detail::end_raw_use(const StreamState& stream) noexcept {
  const Stream* guarded = guarded_stream(stream.device);
  if (guarded && Access::state(*guarded).get() == &stream) return;
  record_raw_use();
  if (StreamState::leased_by_this_thread(stream.device) != &stream) tail_in_raw_use = nullptr;
}

const Stream* detail::guarded_stream(const Device& device) noexcept {
  for (const StreamGuard* guard = innermost_guard; guard; guard = Access::outer(*guard)) {
    if (&Access::state(Access::stream(*guard))->device == &device) return &Access::stream(*guard);
  }
  return nullptr;
}

CUstream detail::stream_in_capture(const Device& device, CUstream stream) noexcept {
  const Stream* guarded = guarded_stream(device);
  CUstream captured = nullptr;
  ignore_exceptions([&] {
    const Result<ContextGuard> bound = device.make_current();
    if (guarded && is_capturing(guarded->native())) captured = guarded->native();
    if (is_capturing(stream)) captured = stream;
  });
  return captured;
}

Result<Stream> current_stream() {
  if (!detail::known_current_state()) CUSHIM_TRY(detail::default_device());
  detail::StreamState& state = *detail::known_current_state();
  CUSHIM_TRY(state.device.check());
  return innermost_guard ? detail::Access::stream(*innermost_guard) : detail::Access::make<Stream>(unowned(state));
}

}  // namespace cushim
