#include "driver/scheduler.hpp"

#include <algorithm>

#include "driver/journal.hpp"

namespace cushim::sim {
namespace {

constexpr std::size_t longest_queue = 4096;

bool is_blocking(const Stream& stream) { return (stream.flags & CU_STREAM_NON_BLOCKING) == 0; }

/// The legacy stream and the blocking ones wait for each other.
void add_implicit_order(Stream& stream, std::vector<Marker>& after) {
  Context& context = *stream.context;
  if (&stream != context.legacy.get()) {
    if (is_blocking(stream)) after.push_back(context.legacy->end());
    return;
  }
  for (const std::shared_ptr<Stream>& other : context.streams) {
    if (other.get() == &stream || !is_blocking(*other)) continue;
    if (other->capture)
      ruin(*other->capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, "the legacy stream would wait for a capturing one");
    if (!other->pending.empty()) after.push_back(other->end());
  }
}

bool has_work_before(const Marker& marker) {
  const std::shared_ptr<Stream> stream = marker.stream.lock();
  if (!stream || marker.position <= stream->finished) return false;
  const auto end = stream->pending.begin() + static_cast<std::ptrdiff_t>(marker.position - stream->finished);
  return std::any_of(stream->pending.begin(), end, [](const Operation& operation) {
    const auto unreached = [](const Marker& earlier) {
      const std::shared_ptr<Stream> other = earlier.stream.lock();
      return other && other->finished < earlier.position;
    };
    return (operation.work && !operation.survives_faults) ||
           std::any_of(operation.after.begin(), operation.after.end(), unreached);
  });
}

}  // namespace

std::shared_ptr<Stream> make_stream(Context& context, unsigned flags, int priority) {
  std::erase_if(context.streams, [](const auto& stream) { return stream->destroyed && stream->pending.empty(); });
  const std::shared_ptr<Stream>& stream = context.streams.emplace_back(std::make_shared<Stream>());
  stream->context = &context;
  stream->id = next_id();
  stream->flags = flags;
  stream->priority = priority;
  return stream;
}

Stream& find_stream(CUstream handle) {
  const ThreadState& thread = this_thread();
  if (!handle) handle = thread.entry->per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
  if (handle != CU_STREAM_LEGACY && handle != CU_STREAM_PER_THREAD) return *gpu().streams.at(handle);
  Context& context = current_context_even_if_faulted();
  std::shared_ptr<Stream>& stream = handle == CU_STREAM_LEGACY ? context.legacy : context.per_thread[thread.id];
  if (!stream) stream = make_stream(context, 0, 0);
  return *stream;
}

Stream& own_stream(CUstream handle) {
  const Context& context = current_context();
  Stream& stream = find_stream(handle);
  if (stream.context != &context)
    reject(CUDA_ERROR_INVALID_HANDLE, "the stream belongs to another context than the current one");
  return stream;
}

void enqueue(Stream& stream, Operation operation) {
  if (stream.capture) {
    require(!stream.capture->ruined, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "an earlier error has ruined the capture");
    if (operation.work) stream.capture->graph.work.push_back(std::move(operation.work));
    ++stream.clock[&stream];
    return;
  }
  add_implicit_order(stream, operation.after);
  stream.pending.push_back(std::move(operation));
  if (stream.pending.size() > longest_queue) run_until({stream.weak_from_this(), stream.finished + 1});
}

void enqueue_work(Stream& stream, std::function<void()> work) {
  enqueue(stream, {{}, [work = std::move(work)] {
                     Outcome outcome = barrier([&work] { return work(), 0; }, 1, 1);
                     if (outcome.status != 0) outcome.status = CUDA_ERROR_ILLEGAL_ADDRESS;
                     return outcome;
                   }});
}

void run_until(const Marker& marker) {
  const std::shared_ptr<Stream> stream = marker.stream.lock();
  while (stream && stream->finished < marker.position && !stream->pending.empty()) {
    for (const Marker& earlier : std::exchange(stream->pending.front().after, {})) run_until(earlier);
    const Operation operation = std::move(stream->pending.front());
    stream->pending.pop_front();
    ++stream->finished;
    Context& context = *stream->context;
    if (!operation.work || (context.fault.status != 0 && !operation.survives_faults)) continue;
    const WorkInProgress running(context);
    if (Outcome outcome = operation.work(); outcome.status != 0) context.fault = std::move(outcome);
  }
}

bool poll(const Marker& marker) {
  const std::shared_ptr<Stream> stream = marker.stream.lock();
  if (has_work_before(marker) && stream->polled < marker.position) {
    stream->polled = marker.position;
    return false;
  }
  run_until(marker);
  return true;
}

void run_all(Context& context) {
  for (const std::shared_ptr<Stream>& stream : std::vector(context.streams)) run_until(stream->end());
}

void synchronize(Stream& stream) {
  if (stream.capture)
    ruin(*stream.capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "a capturing stream cannot be waited for");
  if (&stream == stream.context->legacy.get()) enqueue(stream, {});
  run_until(stream.end());
  check_fault(*stream.context);
}

void synchronize(Context& context) {
  for (const std::shared_ptr<Capture>& capture : gpu().captures) {
    if (capture->graph.context == &context)
      ruin(*capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "it waits for the device, where a capture is open");
  }
  run_all(context);
  check_fault(context);
}

void ruin(Capture& capture, CUresult status, std::string_view why) {
  capture.ruined = true;
  fail(status, why);
}

void unsafe_during_capture() {
  const ThreadState& thread = this_thread();
  if (thread.capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED) return;
  for (const std::shared_ptr<Capture>& capture : gpu().captures) {
    const bool forbidden = capture->thread == thread.id ? capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED
                                                        : capture->mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
                                                              thread.capture_mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
    if (forbidden) ruin(*capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "it is not allowed while a capture is open");
  }
}

void dissolve(const std::shared_ptr<Capture>& capture) {
  for (const std::shared_ptr<Stream>& member : std::exchange(capture->members, {})) {
    member->capture.reset();
    member->clock.clear();
  }
  std::erase(gpu().captures, capture);
}

}  // namespace cushim::sim
