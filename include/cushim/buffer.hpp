// Memory on a device, and page-locked memory on the host.
#pragma once

#include <cstddef>
#include <iterator>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "cushim/stream.hpp"

namespace cushim {

namespace detail {

struct Allocation;

/// A vector, array or span of plain values.
template <class Range>
concept HostArray = requires(Range& range) {
  std::size(range);
  requires std::is_trivially_copyable_v<std::remove_reference_t<decltype(*std::data(range))>>;
};

template <HostArray Range>
std::size_t bytes_in(const Range& range) noexcept {
  return std::size(range) * sizeof(*std::data(range));
}

}  // namespace detail

/// Page-locked host memory, which any device can copy to and from while the CPU goes on. It is freed after that work.
class CUSHIM_API PinnedBuffer {
 public:
  /// In the context of current_stream(), with undefined contents. It fails with `out_of_memory`, or as that does.
  static Result<PinnedBuffer> allocate(std::size_t bytes);

  /// An empty buffer, as one that has been moved from is.
  PinnedBuffer() noexcept = default;
  PinnedBuffer(PinnedBuffer&&) noexcept = default;
  PinnedBuffer& operator=(PinnedBuffer&&) noexcept = default;

  /// Null for an empty buffer. It waits for nothing: synchronise the stream before you touch what a copy is using.
  /// In Stream::capture(), it makes the graph keep the buffer.
  void* data() const noexcept;
  /// In bytes.
  std::size_t size() const noexcept;
  /// data(), as so many whole values as fit.
  template <class T>
  std::span<T> as() const noexcept {
    return {static_cast<T*>(data()), size() / sizeof(T)};
  }

 private:
  friend detail::Access;
  explicit PinnedBuffer(std::shared_ptr<detail::Allocation> memory) noexcept : memory_(std::move(memory)) {}

  std::shared_ptr<detail::Allocation> memory_;
};

/// A range of a Buffer. It is cheap to copy, and keeps the whole buffer alive. Every Buffer is one too.
///
/// Its copies run on this thread's innermost StreamGuard on its device, or else on the stream that allocated it. With
/// no guard open, a copy or a launch comes after cushim's earlier calls on the buffer, whichever stream they ran on.
///
/// Sizes and offsets are in bytes, and a range that passes the end is `invalid_argument`. Each copy can also fail with
/// `context_lost` or `forked`.
class CUSHIM_API BufferView {
 public:
  /// An empty view, as one that has been moved from is.
  BufferView() noexcept = default;
  BufferView(const BufferView&) noexcept = default;
  BufferView& operator=(const BufferView&) noexcept = default;
  BufferView(BufferView&& other) noexcept { *this = std::move(other); }
  BufferView& operator=(BufferView&& other) noexcept {
    memory_ = std::exchange(other.memory_, nullptr);
    data_ = std::exchange(other.data_, nullptr);
    size_ = std::exchange(other.size_, 0);
    return *this;
  }

  /// A device pointer, null for an empty buffer. Call it where you use the pointer, since it counts as a use: on the
  /// guard's stream, else on that of this thread's latest lease, else on the default stream.
  /// In Stream::capture(), it makes the graph keep the buffer.
  void* data() const noexcept;
  /// The same as a CUdeviceptr.
  unsigned long long native() const noexcept;
  std::size_t size() const noexcept { return size_; }
  /// A part of it.
  Result<BufferView> view(std::size_t offset, std::size_t bytes) const;

  // These enqueue their work and return.

  /// Sets every byte to 0.
  Result<void> zero() const;
  /// Copies all of `source` to `offset`. Ranges that partly overlap are `invalid_argument`. A source on another device
  /// is ordered with the streams of both, and in a capture it is `context_mismatch`.
  Result<void> copy_from(const BufferView& source, std::size_t offset = 0) const;
  /// Copies all of `source` to `offset`.
  Result<void> upload_async(const PinnedBuffer& source, std::size_t offset = 0) const;
  /// Fills `destination` from `offset`.
  Result<void> download_async(const PinnedBuffer& destination, std::size_t offset = 0) const;

  // These return when the copy is done. In a capture a copy of page-locked memory is only recorded, and one of pageable
  // memory is `invalid_argument`, as a null pointer always is.

  /// Copies from the host to `offset`.
  Result<void> upload(const void* source, std::size_t bytes, std::size_t offset = 0) const;
  /// Copies from `offset` to the host.
  Result<void> download(void* destination, std::size_t bytes, std::size_t offset = 0) const;
  /// Copies a whole vector, array or span to the start.
  template <detail::HostArray Range>
  Result<void> upload(const Range& values) const {
    return upload(std::data(values), detail::bytes_in(values));
  }
  /// Fills a vector, array or span from the start. It resizes nothing.
  template <detail::HostArray Range>
  Result<void> download(Range&& values) const {
    return download(std::data(values), detail::bytes_in(values));
  }
  /// All of its values. It is `invalid_argument` in a capture, and where size() is no multiple of sizeof(T).
  template <class T>
  Result<std::vector<T>> to_vector() const {
    CUSHIM_TRY(check_to_vector(sizeof(T)));
    std::vector<T> values(size() / sizeof(T));
    CUSHIM_TRY(download(values));
    return values;
  }

 protected:
  BufferView(std::shared_ptr<detail::Allocation> memory, void* start, std::size_t bytes) noexcept
      : memory_(std::move(memory)), data_(start), size_(bytes) {}

 private:
  friend detail::Access;
  Result<void> check_to_vector(std::size_t element_size) const;

  std::shared_ptr<detail::Allocation> memory_;
  void* data_ = nullptr;
  std::size_t size_ = 0;
};

/// Owns device memory, and has all the members of BufferView. The memory is freed once its views and graphs are gone
/// too, after the work of every stream that used it.
class CUSHIM_API Buffer : public BufferView {
 public:
  /// On current_stream(), with undefined contents. It fails with `out_of_memory`, or as that does.
  static Result<Buffer> allocate(std::size_t bytes);
  /// The same, holding a copy of `values`. The copy is made now, even in a capture, whose replays do not repeat it.
  template <detail::HostArray Range>
  static Result<Buffer> from(const Range& values) {
    return from_bytes(std::data(values), detail::bytes_in(values));
  }

  /// An empty buffer, as one that has been moved from is.
  Buffer() noexcept = default;
  Buffer(Buffer&&) noexcept = default;
  Buffer& operator=(Buffer&&) noexcept = default;

 private:
  friend detail::Access;
  explicit Buffer(const std::shared_ptr<detail::Allocation>& memory) noexcept;
  static Result<Buffer> from_bytes(const void* source, std::size_t bytes);
};

}  // namespace cushim
