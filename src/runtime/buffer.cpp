#include "cushim/buffer.hpp"

#include "base/exceptions.hpp"
#include "base/text.hpp"
#include "runtime/ordering.hpp"

namespace cushim {
namespace {

using detail::Access;
using detail::Allocation;
using detail::argument_error;
using detail::StreamState;

/// Where a buffer's copies run.
StreamState& stream_of(const Allocation& memory) {
  const Stream* guarded = detail::guarded_stream(memory.device());
  return *Access::state(guarded ? *guarded : memory.stream);
}

/// Where the program is about to use a buffer's pointer.
StreamState& stream_for_pointer(const Allocation& memory) {
  if (const Stream* guarded = detail::guarded_stream(memory.device())) return *Access::state(*guarded);
  StreamState* leased = StreamState::leased_by_this_thread(memory.device());
  return leased ? *leased : memory.device().default_stream;
}

nv::DevicePointer address_of(const BufferView& buffer) {
  return reinterpret_cast<std::uintptr_t>(Access::pointer(buffer));
}

/// Calls `enqueue` with the stream of `buffer`'s copies. `other` is the copy's other end, or null.
template <class Enqueue>
Result<void> submit_copy(const BufferView& buffer, Allocation* other, const Enqueue& enqueue) {
  if (buffer.size() == 0) return {};
  Allocation& memory = *Access::memory(buffer);
  StreamState& stream = stream_of(memory);
  Allocation* const both[] = {&memory, other};
  const detail::Buffers buffers(both, other ? 2 : 1);
  if (!memory.made_under_guard || detail::guarded_stream(stream.device)) {
    return submit(stream, buffers, [&] { return enqueue(stream.native); });
  }
  // The guard has ended, so the program expects the default stream. The copy takes its place in that stream's order.
  const StreamState& expected = stream.device.default_stream;
  return submit(stream, buffers, [&]() -> Result<void> {
    CUSHIM_TRY(stream.wait_for(expected));
    CUSHIM_TRY(enqueue(stream.native));
    return expected.wait_for(stream);
  });
}

bool is_pageable(const void* pointer) {
  int memory_type_attribute = 2;  // CU_POINTER_ATTRIBUTE_MEMORY_TYPE
  unsigned memory_type = 0;
  void* answer = &memory_type;
  const detail::RelaxedCapture relaxed;
  nv::cuPointerGetAttributes.status(1, &memory_type_attribute, &answer, reinterpret_cast<std::uintptr_t>(pointer));
  return memory_type == 0;
}

/// The same for a copy from or to `host`, which is done on return unless it is captured.
template <class Enqueue>
Result<void> copy_and_wait(const BufferView& buffer, const void* host, const Enqueue& enqueue) {
  if (!host && buffer.size() > 0) return argument_error("the host pointer of a copy is null");
  return submit_copy(buffer, nullptr, [&](CUstream stream) -> Result<void> {
    const bool captured = detail::is_capturing(stream);
    if (captured && is_pageable(host)) {
      return argument_error(
          "a copy from or to pageable memory cannot be captured, since the graph would outlive that memory",
          "use upload_async() or download_async() with a PinnedBuffer, or copy outside the capture");
    }
    CUSHIM_TRY(enqueue(stream));
    if (captured) return {};
    const detail::RelaxedCapture relaxed;  // this thread may be capturing another stream
    return nv::cuStreamSynchronize(stream);
  });
}

/// It holds one stream's lock at a time, so two threads that copy in opposite directions cannot deadlock.
Result<void> copy_between_devices(const BufferView& target, const BufferView& source) {
  Allocation& from = *Access::memory(source);
  const Allocation& to = *Access::memory(target);
  StreamState& reader = stream_of(from);
  const StreamState& writer = stream_of(to);
  CUSHIM_TRY(reader.device.check());
  if (reader.is_capturing_this_thread() || writer.is_capturing_this_thread()) {
    return Error(Reason::context_mismatch, Library::driver, "a copy between two devices cannot be part of a capture",
                 "copy before the capture, or after it");
  }
  CUSHIM_TRY(submit_copy(source, nullptr, [](CUstream) { return Result<void>(); }));  // for its ordering alone
  CUSHIM_TRY(submit_copy(target, nullptr, [&](CUstream stream) -> Result<void> {
    CUSHIM_TRY(writer.wait_for(reader));
    return nv::cuMemcpyPeerAsync(address_of(target), to.device().context, address_of(source), from.device().context,
                                 source.size(), stream);
  }));
  return submit_copy(source, nullptr, [&](CUstream) { return reader.wait_for(writer); });
}

}  // namespace

Result<PinnedBuffer> PinnedBuffer::allocate(std::size_t bytes) {
  CUSHIM_LET(stream, current_stream());
  CUSHIM_LET(memory, Allocation::on_host(stream, bytes));
  return PinnedBuffer(std::move(memory));
}

void* PinnedBuffer::data() const noexcept {
  if (!memory_) return nullptr;
  if (detail::open_recording) ignore_exceptions([&] { detail::open_recording->add_buffer(*memory_); });
  return memory_->data;
}

std::size_t PinnedBuffer::size() const noexcept { return memory_ ? memory_->size : 0; }

Result<Buffer> Stream::allocate(std::size_t bytes) const {
  CUSHIM_LET(memory, Allocation::on_device(*this, bytes));
  return Access::make<Buffer>(std::move(memory));
}

Buffer::Buffer(const std::shared_ptr<Allocation>& memory) noexcept : BufferView(memory, memory->data, memory->size) {}

Result<Buffer> Buffer::allocate(std::size_t bytes) {
  CUSHIM_LET(stream, current_stream());
  CUSHIM_LET(memory, Allocation::on_device(stream, bytes));
  memory->made_under_guard = stream.native() != nullptr;
  return Buffer(memory);
}

Result<Buffer> Buffer::from_bytes(const void* source, std::size_t bytes) {
  CUSHIM_LET(buffer, allocate(bytes));
  StreamState& stream = Access::memory(buffer)->owner();
  CUSHIM_LET(lock, stream.lock_for_work());
  if (bytes > 0 && detail::is_capturing(stream.native)) {
    const detail::RelaxedCapture relaxed;
    CUSHIM_TRY(nv::cuMemcpyHtoDAsync_v2(address_of(buffer), source, bytes, stream.device.setup_stream));
    CUSHIM_TRY(nv::cuStreamSynchronize(stream.device.setup_stream));
  } else {
    CUSHIM_TRY(buffer.upload(source, bytes));
  }
  return buffer;
}

void* BufferView::data() const noexcept {
  if (!memory_) return nullptr;
  StreamState& stream = stream_for_pointer(*memory_);
  if (memory_->uses.needs_record_at_once(*stream.tail)) detail::begin_raw_use(stream);
  note_raw_use(*memory_, stream);
  return data_;
}

unsigned long long BufferView::native() const noexcept { return reinterpret_cast<std::uintptr_t>(data()); }

Result<BufferView> BufferView::view(std::size_t offset, std::size_t bytes) const {
  if (offset > size() || bytes > size() - offset) {
    return argument_error(cat(bytes, " bytes at offset ", offset, " pass the end of a buffer of ", size(), " bytes"));
  }
  return BufferView(memory_, static_cast<char*>(data_) + offset, bytes);
}

Result<void> BufferView::zero() const {
  return submit_copy(*this, nullptr,
                     [&](CUstream stream) { return nv::cuMemsetD8Async(address_of(*this), 0, size(), stream); });
}

Result<void> BufferView::copy_from(const BufferView& source, std::size_t offset) const {
  CUSHIM_LET(target, view(offset, source.size()));
  if (source.size() == 0) return {};
  if (&source.memory_->device() != &memory_->device()) return copy_between_devices(target, source);
  const nv::DevicePointer to = address_of(target), from = address_of(source);
  if (to != from && to < from + source.size() && from < to + source.size()) {
    return argument_error("the source and the destination of a copy overlap", "copy through a second buffer");
  }
  return submit_copy(target, source.memory_.get(),
                     [&](CUstream stream) { return nv::cuMemcpyDtoDAsync_v2(to, from, source.size(), stream); });
}

Result<void> BufferView::upload_async(const PinnedBuffer& source, std::size_t offset) const {
  CUSHIM_LET(target, view(offset, source.size()));
  return submit_copy(target, Access::memory(source).get(), [&](CUstream stream) {
    return nv::cuMemcpyHtoDAsync_v2(address_of(target), source.data(), source.size(), stream);
  });
}

Result<void> BufferView::download_async(const PinnedBuffer& destination, std::size_t offset) const {
  CUSHIM_LET(source, view(offset, destination.size()));
  return submit_copy(source, Access::memory(destination).get(), [&](CUstream stream) {
    return nv::cuMemcpyDtoHAsync_v2(destination.data(), address_of(source), source.size(), stream);
  });
}

Result<void> BufferView::upload(const void* source, std::size_t bytes, std::size_t offset) const {
  CUSHIM_LET(target, view(offset, bytes));
  return copy_and_wait(target, source, [&](CUstream stream) {
    return nv::cuMemcpyHtoDAsync_v2(address_of(target), source, bytes, stream);
  });
}

Result<void> BufferView::download(void* destination, std::size_t bytes, std::size_t offset) const {
  CUSHIM_LET(source, view(offset, bytes));
  return copy_and_wait(source, destination, [&](CUstream stream) {
    return nv::cuMemcpyDtoHAsync_v2(destination, address_of(source), bytes, stream);
  });
}

Result<void> BufferView::check_to_vector(std::size_t element_size) const {
  if (size() % element_size != 0) {
    return argument_error(
        cat("a buffer of ", size(), " bytes holds no whole number of ", element_size, "-byte values"));
  }
  if (!memory_) return {};
  CUSHIM_TRY(memory_->device().check());
  if (!stream_of(*memory_).is_capturing_this_thread()) return {};
  return argument_error("to_vector() has no values to give during a capture", "call it after Graph::launch()");
}

}  // namespace cushim
