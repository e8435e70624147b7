// Turns at a stream's handles and workspaces.
#pragma once

#include <cstddef>
#include <utility>

#include "cushim/export.h"

namespace cushim {

/// Scratch memory on the device. It starts zeroed and 256-byte aligned.
struct Workspace {
  void* data = nullptr;
  std::size_t size = 0;

  friend bool operator==(const Workspace&, const Workspace&) = default;
};

namespace detail {

class StreamState;
struct Access;  // the library's own way into the public classes

CUSHIM_API void end_turn(StreamState& stream) noexcept;

/// One hold on a stream's lock.
class Turn {
 public:
  explicit Turn(StreamState& locked) noexcept : stream_(&locked) {}
  Turn(Turn&& other) noexcept : stream_(std::exchange(other.stream_, nullptr)) {}
  Turn& operator=(Turn&& other) noexcept {
    Turn taken(std::move(other));
    std::swap(stream_, taken.stream_);
    return *this;
  }
  ~Turn() {
    if (stream_) end_turn(*stream_);
  }

 private:
  StreamState* stream_;
};

}  // namespace detail

/// While it lives, this thread has the stream to itself and the stream's context is current.
///
/// Leases nest, and end in any order, on the thread that took them. Hold one stream's at a time.
template <class T>
class [[nodiscard]] Lease {
 public:
  Lease(detail::Turn turn, T value) noexcept : turn_(std::move(turn)), value_(value) {}

  T get() const noexcept { return value_; }

 private:
  detail::Turn turn_;
  T value_;
};

}  // namespace cushim
