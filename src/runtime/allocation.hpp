// What lies behind a Buffer or a PinnedBuffer.
#pragma once

#include <atomic>
#include <memory>

#include "runtime/buffer_uses.hpp"
#include "runtime/event_state.hpp"

namespace cushim::detail {

struct Allocation : std::enable_shared_from_this<Allocation> {
  enum class Kind { stream_ordered, plain, pinned };

  static Result<std::shared_ptr<Allocation>> on_device(const Stream& stream, std::size_t bytes);
  static Result<std::shared_ptr<Allocation>> on_host(const Stream& stream, std::size_t bytes);

  Allocation(const Stream& on, std::size_t bytes) : stream(on), size(bytes), uses(owner()) {}
  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;
  ~Allocation();

  StreamState& owner() const { return *Access::state(stream); }
  Device& device() const { return owner().device; }
  nv::DevicePointer address() const { return reinterpret_cast<std::uintptr_t>(data); }

  const Stream stream;
  const std::size_t size;
  Kind kind = Kind::plain;
  void* data = nullptr;
  /// Stream-ordered memory exists only from this point of its stream on.
  std::shared_ptr<EventState> allocated;
  std::atomic<bool> known_allocated = false;
  /// The program did not name its stream, but got it from a guard.
  bool made_under_guard = false;
  BufferUses uses;
  /// No event is known to come after them, so freeing it must wait for the whole device.
  std::atomic<bool> has_untracked_uses = false;
  std::atomic<bool> used_on_other_devices = false;
};

}  // namespace cushim::detail
