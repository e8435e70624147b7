// A device's primary context, which cudart, PyTorch and the rest share.
#pragma once

#include <compare>
#include <cstddef>
#include <iosfwd>
#include <optional>
#include <string>
#include <utility>

#include "cushim/availability.hpp"
#include "cushim/lease.hpp"
#include "cushim/native.hpp"

namespace cushim {

class Stream;

namespace detail {
struct Device;
}

/// Bytes of a device's memory.
struct MemoryInfo {
  std::size_t free = 0;
  std::size_t total = 0;
};

/// Keeps a context current. At its end the caller's own comes back; if there was none, this one stays.
class [[nodiscard]] CUSHIM_API ContextGuard {
 public:
  ContextGuard(ContextGuard&& other) noexcept : previous_(std::exchange(other.previous_, nullptr)) {}
  ContextGuard& operator=(ContextGuard&&) = delete;
  ~ContextGuard() {
    if (previous_) restore();
  }

 private:
  friend detail::Access;
  explicit ContextGuard(CUcontext previous) noexcept : previous_(previous) {}
  void restore() noexcept;

  CUcontext previous_;
};

/// Cheap to copy, and valid until the process ends. Whatever gives a Result here, or on a Stream, Event, Graph or
/// Kernel, fails with `context_lost` after a kernel's fault, and with `forked` in a child of a process that used CUDA.
class CUSHIM_API Context {
 public:
  /// The device's number among those that CUDA_VISIBLE_DEVICES lists.
  int ordinal() const noexcept;
  /// What device_info() gives for it.
  const DeviceInfo& info() const noexcept;
  /// The primary context, which cushim keeps retained.
  CUcontext native() const noexcept;
  /// Makes it current on this thread, for calls through the tables.
  Result<ContextGuard> bind() const;
  /// The device's memory as it is now, with what every process holds.
  Result<MemoryInfo> memory() const;

  /// The legacy stream, whose handles and workspaces are the process-wide singletons.
  Stream default_stream() const noexcept;
  /// This thread's innermost StreamGuard on this device, or else the default stream.
  Stream stream() const noexcept;
  /// This thread's own non-blocking stream. It is recycled when the thread ends.
  Result<Stream> thread_stream() const;
  /// A non-blocking stream. A lower number is a higher priority, clamped to the device's range.
  Result<Stream> create_stream(int priority = 0) const;
  /// Wraps a stream that the program owns, and keeps for as long as the Stream and the buffers made on it live.
  /// Null and CU_STREAM_LEGACY give the default stream. CU_STREAM_PER_THREAD is `invalid_argument`, and a stream of
  /// another context is `context_mismatch`.
  Result<Stream> borrow_stream(CUstream native) const;

  friend auto operator<=>(const Context&, const Context&) = default;

 private:
  friend detail::Access;
  explicit Context(detail::Device& device) noexcept : device_(&device) {}

  detail::Device* device_;
};

/// "device 0 (NVIDIA H100)".
CUSHIM_API std::string to_string(const Context& context);
CUSHIM_API std::ostream& operator<<(std::ostream& out, const Context& context);

/// A device's context, made on first use. Making one never holds up another's. It fails as availability() does, with
/// `invalid_argument` where there is no such device, and with `out_of_memory` or `device_busy`, which are not cached.
CUSHIM_API Result<Context> context(int ordinal);
/// That of the default device: CUSHIM_DEVICE, or Options::default_device, or 0.
CUSHIM_API Result<Context> context();
/// The context if it has been made. It never loads or creates.
CUSHIM_API std::optional<Context> cached_context(int ordinal) noexcept;
/// The same for the default device.
CUSHIM_API std::optional<Context> cached_context() noexcept;
/// Whether any context, cushim's or not, is current on this thread. It never loads.
CUSHIM_API bool has_current_context() noexcept;

}  // namespace cushim
