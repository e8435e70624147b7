#include "cushim/buffer.hpp"

#include "base/text.hpp"
#include "runtime/allocation.hpp"
#include "runtime/guards.hpp"

namespace cushim {
namespace {

using detail::Access;
using Memory = std::shared_ptr<detail::Allocation>;

enum class Finish { enqueued, done };

const Stream& stream_of(const detail::Allocation& memory) {
  const Stream* guarded = detail::guarded_stream(memory.device());
  return guarded ? *guarded : memory.stream;
}

detail::StreamState& stream_for(const detail::Allocation& memory) { return *Access::state(stream_of(memory)); }

Result<void> check_range(const Memory& memory, std::size_t offset, std::size_t bytes) {
  const std::size_t size = memory ? memory->size : 0;
  if (offset <= size && bytes <= size - offset) return {};
  return Error(Reason::invalid_argument, Library::driver,
               cat(bytes, " bytes at offset ", offset, " pass the end of a buffer of ", size, " bytes"));
}

/// Checks a range of `memory`, and gives `enqueue` its address and the stream. `other` is the copy's other end.
template <class Enqueue>
Result<void> with_range(const Memory& memory, std::size_t offset, std::size_t bytes, const Memory& other, Finish finish,
                        Enqueue enqueue) {
  CUSHIM_TRY(check_range(memory, offset, bytes));
  if (bytes == 0) return {};
  detail::StreamState& stream = stream_for(*memory);
  CUSHIM_LET(turn, stream.take_turn());
  CUSHIM_TRY(detail::prepare_use(memory, stream));
  CUSHIM_TRY(detail::prepare_use(other, stream));
  CUSHIM_TRY(enqueue(memory->address() + offset, stream.native));
  if (finish == Finish::enqueued || detail::is_capturing(stream.native)) return {};
  const detail::RelaxedCapture relaxed;  // this thread may be capturing another stream
  return nv::cuStreamSynchronize(stream.native);
}

/// It holds one stream's turn at a time, so two threads that copy in opposite directions cannot deadlock.
Result<void> copy_between_devices(const Memory& target, std::size_t offset, const Memory& source) {
  CUSHIM_TRY(check_range(target, offset, source->size));
  if (source->size == 0) return {};
  const Stream& reader = stream_of(*source);
  const Stream& writer = stream_of(*target);
  const auto is_captured = [](const Stream& stream) {
    const Result<ContextGuard> bound = stream.context().bind();
    return detail::is_capturing(stream.native());
  };
  if (is_captured(reader) || is_captured(writer)) {
    return Error(Reason::context_mismatch, Library::driver, "a copy between two devices cannot be part of a capture",
                 "copy before the capture, or after it");
  }
  {
    CUSHIM_LET(turn, Access::state(reader)->take_turn());
    CUSHIM_TRY(detail::prepare_use(source, *Access::state(reader)));
  }
  CUSHIM_TRY(writer.wait(reader));
  CUSHIM_TRY(with_range(target, offset, source->size, nullptr, Finish::enqueued, [&](auto address, CUstream stream) {
    return nv::cuMemcpyPeerAsync(address, target->device().context, source->address(), source->device().context,
                                 source->size, stream);
  }));
  return reader.wait(writer);
}

Result<void> check_host_pointer(const void* pointer, std::size_t bytes) {
  if (pointer || bytes == 0) return {};
  return Error(Reason::invalid_argument, Library::driver, "the host pointer of a copy is null");
}

}  // namespace

Result<PinnedBuffer> PinnedBuffer::allocate(std::size_t bytes) {
  CUSHIM_LET(stream, current_stream());
  CUSHIM_LET(memory, detail::Allocation::on_host(stream, bytes));
  return PinnedBuffer(std::move(memory));
}

void* PinnedBuffer::data() const noexcept { return memory_ ? memory_->data : nullptr; }
std::size_t PinnedBuffer::size() const noexcept { return memory_ ? memory_->size : 0; }

Result<Buffer> Stream::allocate(std::size_t bytes) const {
  CUSHIM_LET(memory, detail::Allocation::on_device(*this, bytes));
  return Access::make<Buffer>(std::move(memory));
}

Result<Buffer> Buffer::allocate(std::size_t bytes) {
  CUSHIM_LET(stream, current_stream());
  return stream.allocate(bytes);
}

Result<Buffer> Buffer::from_bytes(const void* source, std::size_t bytes) {
  CUSHIM_LET(buffer, allocate(bytes));
  detail::StreamState& stream = stream_for(*buffer.memory_);
  CUSHIM_LET(turn, stream.take_turn());
  if (bytes > 0 && detail::is_capturing(stream.native)) {
    const detail::RelaxedCapture relaxed;
    CUSHIM_TRY(nv::cuMemcpyHtoDAsync_v2(buffer.native(), source, bytes, stream.device.setup_stream));
    CUSHIM_TRY(nv::cuStreamSynchronize(stream.device.setup_stream));
  } else {
    CUSHIM_TRY(buffer.upload(source, bytes));
  }
  return std::move(buffer);
}

void* Buffer::data() const noexcept {
  if (!memory_) return nullptr;
  // A pointer that is taken under another stream's guard is as good as used there.
  if (&stream_for(*memory_) != Access::state(memory_->stream).get()) memory_->used_on_other_streams = true;
  return memory_->data;
}

unsigned long long Buffer::native() const noexcept { return reinterpret_cast<std::uintptr_t>(data()); }
std::size_t Buffer::size() const noexcept { return memory_ ? memory_->size : 0; }

Result<void> Buffer::zero() const {
  return with_range(memory_, 0, size(), nullptr, Finish::enqueued,
                    [&](auto address, CUstream stream) { return nv::cuMemsetD8Async(address, 0, size(), stream); });
}

Result<void> Buffer::copy_from(const Buffer& source, std::size_t offset) const {
  if (memory_ && source.memory_ && &source.memory_->device() != &memory_->device()) {
    return copy_between_devices(memory_, offset, source.memory_);
  }
  return with_range(memory_, offset, source.size(), source.memory_, Finish::enqueued,
                    [&](auto address, CUstream stream) {
                      return nv::cuMemcpyDtoDAsync_v2(address, source.memory_->address(), source.size(), stream);
                    });
}

Result<void> Buffer::upload_async(const PinnedBuffer& source, std::size_t offset) const {
  return with_range(memory_, offset, source.size(), Access::memory(source), Finish::enqueued,
                    [&](auto address, CUstream stream) {
                      return nv::cuMemcpyHtoDAsync_v2(address, source.data(), source.size(), stream);
                    });
}

Result<void> Buffer::download_async(const PinnedBuffer& destination, std::size_t offset) const {
  return with_range(memory_, offset, destination.size(), Access::memory(destination), Finish::enqueued,
                    [&](auto address, CUstream stream) {
                      return nv::cuMemcpyDtoHAsync_v2(destination.data(), address, destination.size(), stream);
                    });
}

Result<void> Buffer::upload(const void* source, std::size_t bytes, std::size_t offset) const {
  CUSHIM_TRY(check_host_pointer(source, bytes));
  return with_range(memory_, offset, bytes, nullptr, Finish::done, [&](auto address, CUstream stream) {
    return nv::cuMemcpyHtoDAsync_v2(address, source, bytes, stream);
  });
}

Result<void> Buffer::download(void* destination, std::size_t bytes, std::size_t offset) const {
  CUSHIM_TRY(check_host_pointer(destination, bytes));
  return with_range(memory_, offset, bytes, nullptr, Finish::done, [&](auto address, CUstream stream) {
    return nv::cuMemcpyDtoHAsync_v2(destination, address, bytes, stream);
  });
}

Result<void> Buffer::check_to_vector(std::size_t element_size) const {
  if (size() % element_size != 0) {
    return Error(Reason::invalid_argument, Library::driver,
                 cat("a buffer of ", size(), " bytes holds no whole number of ", element_size, "-byte values"));
  }
  if (!memory_) return {};
  detail::StreamState& stream = stream_for(*memory_);
  CUSHIM_LET(turn, stream.take_turn());
  if (!detail::is_capturing(stream.native)) return {};
  return Error(Reason::invalid_argument, Library::driver, "to_vector() has no values to give during a capture",
               "call it after Graph::launch()");
}

}  // namespace cushim
