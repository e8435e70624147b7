#include "runtime/allocation.hpp"

#include "base/exceptions.hpp"
#include "base/text.hpp"
#include "platform/lifetime.hpp"
#include "runtime/guards.hpp"

namespace cushim::detail {
namespace {

Error with_size(const Error& error, std::size_t bytes) {
  return {error.reason(), error.library(), cat("allocating ", bytes, " bytes: ", error.message()), error.hint(),
          error.code()};
}

Result<void> wait_until_allocated(Allocation& memory, const StreamState& stream) {
  const RelaxedCapture relaxed;
  // A capture cannot wait for an event from outside it, so the host does.
  const int status =
      (is_capturing(stream.native) ? nv::cuEventSynchronize : nv::cuEventQuery).status(memory.allocated->native);
  if (status != 0) return nv::cuStreamWaitEvent(stream.native, memory.allocated->native, 0);
  memory.known_allocated = true;
  return {};
}

/// Each device that may be using it holds a share until its work is done, and the last share frees it.
void free_pinned(const Allocation& memory) noexcept {
  Device& home = memory.device();
  ignore_exceptions([&] {
    const std::shared_ptr<void> share(memory.data, [&home](void* data) {
      home.releases.run([data] {
        nv::cuCtxSynchronize.status();
        check_release("cuMemFreeHost", data, nv::cuMemFreeHost.status(data));
      });
    });
    for (int ordinal = 0; memory.used_on_other_devices && ordinal < device_count(); ++ordinal) {
      Device* other = cached_device(ordinal);
      if (other && other != &home) other->releases.run([share] { nv::cuCtxSynchronize.status(); });
    }
  });
}

}  // namespace

Result<std::shared_ptr<Allocation>> Allocation::on_device(const Stream& stream, std::size_t bytes) {
  StreamState& state = *Access::state(stream);
  CUSHIM_LET(turn, state.take_turn());
  platform::watch_main_thread();
  auto memory = std::make_shared<Allocation>(stream, bytes);
  if (bytes == 0) return memory;

  // In a capture a stream-ordered allocation would become a node, and exist only while the graph runs.
  const bool ordered = state.device.has_memory_pools && !is_capturing(state.native);
  const RelaxedCapture relaxed;
  nv::DevicePointer address = 0;
  const Result<void> made =
      ordered ? nv::cuMemAllocAsync(&address, bytes, state.native) : nv::cuMemAlloc_v2(&address, bytes);
  if (!made) return with_size(made.error(), bytes);
  if (address == 0) return null_result(Library::driver, "cuMemAlloc");
  memory->data = reinterpret_cast<void*>(address);
  keep_for_graph(memory);
  if (!ordered) return memory;

  memory->kind = Kind::stream_ordered;
  const SetUp setting_up(state.device);
  CUSHIM_LET(allocated, EventState::record(state, EventState::untimed));
  memory->allocated = std::move(allocated);
  return memory;
}

Result<std::shared_ptr<Allocation>> Allocation::on_host(const Stream& stream, std::size_t bytes) {
  constexpr unsigned portable = 1;
  CUSHIM_LET(bound, stream.context().bind());
  platform::watch_main_thread();
  auto memory = std::make_shared<Allocation>(stream.context().default_stream(), bytes);
  memory->kind = Kind::pinned;
  const RelaxedCapture relaxed;
  const Result<void> made = bytes == 0 ? Result<void>() : nv::cuMemHostAlloc(&memory->data, bytes, portable);
  if (!made) return with_size(made.error(), bytes);
  return memory;
}

Allocation::~Allocation() {
  if (!data || !may_release()) return;
  if (kind == Kind::pinned) {
    free_pinned(*this);
    return;
  }
  // A release that waits for the host's capture may outlive the host's stream, and so must not use it.
  const bool in_order = kind == Kind::stream_ordered && !stream_in_capture(device(), stream.native());
  device().releases.run(
      [in_order, data = data, address = address(), stream = stream, shared = used_on_other_streams.load()] {
        if (shared || !in_order) nv::cuCtxSynchronize.status();
        if (in_order) {
          check_release("cuMemFreeAsync", data, nv::cuMemFreeAsync.status(address, stream.native()));
        } else {
          check_release("cuMemFree", data, nv::cuMemFree_v2.status(address));
        }
      },
      stream.native());
}

Result<void> prepare_use(const std::shared_ptr<Allocation>& memory, StreamState& stream) {
  if (!memory) return {};
  keep_for_graph(memory);
  const bool replayed_elsewhere = open_recording && replaying_stream() != memory->stream;
  if (Access::state(memory->stream).get() == &stream && !replayed_elsewhere) [[likely]] {
    return {};
  }
  if (&stream.device != &memory->device()) memory->used_on_other_devices.store(true, std::memory_order_relaxed);
  memory->used_on_other_streams.store(true, std::memory_order_relaxed);
  if (!memory->allocated || memory->known_allocated.load(std::memory_order_relaxed)) return {};
  return wait_until_allocated(*memory, stream);
}

}  // namespace cushim::detail
