#include "runtime/allocation.hpp"

#include <algorithm>

#include "base/exceptions.hpp"
#include "base/text.hpp"
#include "platform/lifetime.hpp"
#include "runtime/recording.hpp"

namespace cushim::detail {
namespace {

Error with_size(const Error& error, std::size_t bytes) {
  return {error.reason(), error.library(), cat("allocating ", bytes, " bytes: ", error.message()), error.hint(),
          error.code()};
}

/// Enqueues the free after the buffer's uses, which needs no wait and disturbs no capture. False where it cannot.
bool free_in_stream_order(Allocation& memory) {
  if (memory.kind != Allocation::Kind::stream_ordered || memory.has_untracked_uses) return false;
  StreamState& owner = memory.owner();
  const std::unique_lock lock = owner.try_lock_for_work();
  const bool on_owner = lock.owns_lock() && !touches_capture(owner.native);
  const Result<std::vector<CUevent>> ends = memory.uses.ends(on_owner ? &owner : nullptr);
  if (!ends || std::ranges::count(*ends, nullptr) > 0) return false;

  CUstream stream = on_owner ? owner.native : owner.device.release_stream;
  for (CUevent end : *ends) {
    if (nv::cuStreamWaitEvent.status(stream, end, 0) != 0) return false;
  }
  check_release("cuMemFreeAsync", memory.data, nv::cuMemFreeAsync.status(memory.address(), stream));
  return true;
}

/// Each device that may be using it holds a share until its work is done, and the last share frees it.
void free_pinned(const Allocation& memory) noexcept {
  Device& home = memory.device();
  ignore_exceptions([&] {
    const std::shared_ptr<void> share(memory.data, [&home](void* data) {
      home.releases.run([data] {
        nv::cuCtxSynchronize.status();
        destroy_with(nv::cuMemFreeHost, data);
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
  CUSHIM_LET(lock, state.lock_for_work());
  platform::watch_main_thread();
  auto memory = std::make_shared<Allocation>(stream, bytes);
  if (bytes == 0) return memory;

  // In a capture a stream-ordered allocation would become a node, and exist only while the graph runs.
  const bool ordered = state.device.has_memory_pools && !is_capturing(state.native);
  const RelaxedCapture relaxed;
  nv::DevicePointer address = 0;
  const Result<void> made = state.device.releases.allocate([&] {
    return ordered ? nv::cuMemAllocAsync(&address, bytes, state.native) : nv::cuMemAlloc_v2(&address, bytes);
  });
  if (!made) return with_size(made.error(), bytes);
  if (address == 0) return null_result(Library::driver, "cuMemAlloc");
  memory->data = reinterpret_cast<void*>(address);
  if (open_recording) open_recording->add_buffer(*memory);
  if (!ordered) return memory;

  memory->kind = Kind::stream_ordered;
  memory->uses.add(state);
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
  if (bytes == 0) return memory;
  const Result<void> made =
      memory->device().releases.allocate([&] { return nv::cuMemHostAlloc(&memory->data, bytes, portable); });
  if (!made) return with_size(made.error(), bytes);
  return memory;
}

Allocation::~Allocation() {
  if (!data || !may_release()) return;
  if (kind == Kind::pinned) {
    free_pinned(*this);
    return;
  }
  Releases& releases = device().releases;
  bool freed = false;
  releases.run_now([&] { freed = free_in_stream_order(*this); });
  if (freed) return;
  // This may run after the program has destroyed a borrowed stream, and so must not use it.
  const auto free_after_all_work = [data = data, address = address()] {
    nv::cuCtxSynchronize.status();
    check_release("cuMemFree", data, nv::cuMemFree_v2.status(address));
  };
  releases.run(free_after_all_work, stream.native());
}

}  // namespace cushim::detail
