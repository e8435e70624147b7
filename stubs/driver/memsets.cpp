// Memsets, and the words that a stream writes and waits for.
#include "driver/work.hpp"

namespace cushim::sim::driver {
namespace {

template <class T>
void fill(CUdeviceptr address, T value, std::size_t count, OptionalStream handle, std::size_t pitch = 0,
          std::size_t height = 1) {
  Stream& stream = usable_stream(handle.value_or(nullptr));
  if (count == 0 || height == 0) return;
  Memset work = make_memset({address, pitch, value, sizeof(T), count, height}, *stream.context);
  if (is_logging()) {
    log_entry(stream, testing::Call::Kind::copy,
              cat("to=", gpu().memory.name_of(address), " value=", work.value, " ", size_text(work.to)));
  }
  const bool waits = !handle && (!AddressSpace::is_device_address(address) || wants_synchronous_copies(work.to));
  enqueue(stream, std::move(work));
  if (waits) synchronize(stream);
}

Range checked_word(CUdeviceptr address, bool wide, Range::Use use, const Context& context) {
  Range word{address, wide ? sizeof(cuuint64_t) : sizeof(cuuint32_t), {}, use, "the word"};
  check_value(address % word.width == 0, "the address is misaligned");
  gpu().memory.check(word, &context);
  return word;
}

void queue_batch(CUstream handle, std::span<const CUstreamBatchMemOpParams> steps) {
  Stream& stream = usable_stream(handle);
  MemoryBatch batch = make_batch(steps, *stream.context);
  if (stream.capture) return enqueue(stream, std::move(batch));
  for (const auto& step : batch.steps) std::visit([&stream](const auto& work) { enqueue(stream, work); }, step);
}

// A write's parameters are laid out as a wait's.
void queue_word(CUstreamBatchMemOpType type, CUstream stream, CUdeviceptr address, cuuint64_t value, unsigned flags) {
  CUstreamBatchMemOpParams step{};
  step.waitValue.operation = type;
  step.waitValue.address = address;
  step.waitValue.value64 = value;
  step.waitValue.flags = flags;
  queue_batch(stream, {&step, 1});
}

}  // namespace

Memset make_memset(const CUDA_MEMSET_NODE_PARAMS& description, const Context& context) {
  const auto& [address, pitch, value, size, count, height] = description;
  check_value(size == 1 || size == 2 || size == 4, "the element size must be 1, 2 or 4");
  check_value(count > 0 && height > 0 && count < (1ULL << 60), "the size is 0, or too large");
  check_value(address % size == 0 && (height == 1 || pitch % size == 0), "the address or pitch is misaligned");
  if (address == 0) fail_and_explain(CUDA_ERROR_INVALID_VALUE, "the destination is null");
  Range to{address, count * size, {}, Range::Use::write, "the destination"};
  if (height > 1) {
    check_value(pitch >= to.width && pitch < extent_limit && height < extent_limit,
                "the pitch is below the width, or too large");
    to.axes.push_back({height, pitch});
  }
  gpu().memory.check(to, &context);
  return {std::move(to), value, size};
}

MemoryBatch make_batch(std::span<const CUstreamBatchMemOpParams> steps, const Context& context) {
  constexpr std::size_t most_steps = 256;
  constexpr unsigned test_bits = 3;
  check_value(!steps.empty() && steps.size() <= most_steps, "a batch has from 1 to 256 operations");
  MemoryBatch batch{{}, {steps.begin(), steps.end()}};
  for (const CUstreamBatchMemOpParams& step : steps) {
    const int type = number_of(step.operation);
    const bool wide = type == CU_STREAM_MEM_OP_WAIT_VALUE_64 || type == CU_STREAM_MEM_OP_WRITE_VALUE_64;
    if (type == CU_STREAM_MEM_OP_WAIT_VALUE_32 || type == CU_STREAM_MEM_OP_WAIT_VALUE_64) {
      const auto& wait = step.waitValue;
      require((wait.flags & CU_STREAM_WAIT_VALUE_FLUSH) == 0, CUDA_ERROR_NOT_SUPPORTED,
              "the device cannot flush remote writes");
      check_flags(wait.flags, test_bits);
      const Range word = checked_word(wait.address, wide, Range::Use::read, context);
      batch.steps.emplace_back(WaitForValue{word, wide ? wait.value64 : wait.value, wait.flags});
    } else if (type == CU_STREAM_MEM_OP_WRITE_VALUE_32 || type == CU_STREAM_MEM_OP_WRITE_VALUE_64) {
      const auto& write = step.writeValue;
      check_flags(write.flags, CU_STREAM_WRITE_VALUE_NO_MEMORY_BARRIER);
      const Range word = checked_word(write.address, wide, Range::Use::write, context);
      batch.steps.emplace_back(Memset{word, wide ? write.value64 : write.value, static_cast<unsigned>(word.width)});
    } else {
      require(type != CU_STREAM_MEM_OP_FLUSH_REMOTE_WRITES, CUDA_ERROR_NOT_SUPPORTED,
              "the device cannot flush remote writes");
      check_value(type == CU_STREAM_MEM_OP_BARRIER, "there is no such operation");
    }
  }
  return batch;
}

void cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t n, OptionalStream stream) {
  fill(to, value, n, stream);
}
void cuMemsetD16Async(CUdeviceptr to, unsigned short value, size_t n, OptionalStream stream) {
  fill(to, value, n, stream);
}
void cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t n, OptionalStream stream) { fill(to, value, n, stream); }
void cuMemsetD2D8Async(CUdeviceptr to, size_t pitch, unsigned char value, size_t n, size_t rows,
                       OptionalStream stream) {
  fill(to, value, n, stream, pitch, rows);
}
void cuMemsetD2D16Async(CUdeviceptr to, size_t pitch, unsigned short value, size_t n, size_t rows,
                        OptionalStream stream) {
  fill(to, value, n, stream, pitch, rows);
}
void cuMemsetD2D32Async(CUdeviceptr to, size_t pitch, unsigned value, size_t n, size_t rows, OptionalStream stream) {
  fill(to, value, n, stream, pitch, rows);
}

void cuStreamWaitValue32_v2(CUstream stream, CUdeviceptr address, cuuint32_t value, unsigned flags) {
  queue_word(CU_STREAM_MEM_OP_WAIT_VALUE_32, stream, address, value, flags);
}
void cuStreamWaitValue64_v2(CUstream stream, CUdeviceptr address, cuuint64_t value, unsigned flags) {
  queue_word(CU_STREAM_MEM_OP_WAIT_VALUE_64, stream, address, value, flags);
}
void cuStreamWriteValue32_v2(CUstream stream, CUdeviceptr address, cuuint32_t value, unsigned flags) {
  queue_word(CU_STREAM_MEM_OP_WRITE_VALUE_32, stream, address, value, flags);
}
void cuStreamWriteValue64_v2(CUstream stream, CUdeviceptr address, cuuint64_t value, unsigned flags) {
  queue_word(CU_STREAM_MEM_OP_WRITE_VALUE_64, stream, address, value, flags);
}
void cuStreamBatchMemOp_v2(CUstream stream, unsigned count, CUstreamBatchMemOpParams* steps, unsigned flags) {
  check_flags(flags, 0);
  queue_batch(stream, list_of(steps, count));
}

}  // namespace cushim::sim::driver
