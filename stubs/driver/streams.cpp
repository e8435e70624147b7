// Streams, events and host functions.
#include <algorithm>

#include "driver/scheduler.hpp"

namespace cushim::sim {
namespace {

using Clock = std::chrono::steady_clock;

Stream& usable_stream(CUstream handle) {
  Stream& stream = find_stream(handle);
  check_fault(*stream.context);
  return stream;
}

CUresult create_stream(CUstream* handle, unsigned flags, int priority) {
  out(handle) = nullptr;
  require(flags <= CU_STREAM_NON_BLOCKING, CUDA_ERROR_INVALID_VALUE, "there is no such flag");
  return give(handle, gpu().streams.add(make_stream(current_context(), flags, std::clamp(priority, -5, 0))));
}

CUresult record_event(CUevent handle, CUstream stream_handle) {
  Event& event = *gpu().events.at(handle);
  Stream& stream = usable_stream(stream_handle);
  if (event.context != stream.context)
    reject(CUDA_ERROR_INVALID_HANDLE, "the event and the stream belong to different contexts");
  event.capture.reset();
  if (stream.capture) {
    require(!stream.capture->ruined, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "an earlier error has ruined the capture");
    event.capture = stream.capture;
    event.clock = stream.clock;
    return CUDA_SUCCESS;
  }
  event.time = std::make_shared<Clock::time_point>();
  enqueue(stream, {{}, [time = event.time] { return *time = Clock::now(), Outcome{}; }, true});
  event.marker = stream.end();
  return CUDA_SUCCESS;
}

/// For the host to wait for, or to ask about.
Event& uncaptured_event(CUevent handle) {
  Event& event = *gpu().events.at(handle);
  check_fault(*event.context);
  if (!event.capture) return event;
  if (const auto capture = event.capture->lock())
    ruin(*capture, CUDA_ERROR_CAPTURED_EVENT, "the event was recorded in a capture");
  fail(CUDA_ERROR_INVALID_VALUE, "the event was recorded in a capture");
}

void join_capture(Stream& stream, const Event& event) {
  const std::shared_ptr<Capture> capture = event.capture->lock();
  require(capture != nullptr, CUDA_ERROR_INVALID_VALUE, "the event was recorded in a capture that has ended");
  if (&stream == stream.context->legacy.get())
    ruin(*capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, "the legacy stream cannot join a capture");
  if (stream.capture && stream.capture != capture)
    ruin(*capture, CUDA_ERROR_STREAM_CAPTURE_MERGE, "it would merge two captures");
  if (!stream.capture) capture->members.push_back(stream.shared_from_this());
  stream.capture = capture;
  for (const auto& [member, count] : event.clock) stream.clock[member] = std::max(stream.clock[member], count);
}

CUresult query(const Marker& marker, const Context& context) {
  const bool ready = poll(marker);
  check_fault(context);
  return ready ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult elapsed_time(float* milliseconds, CUevent start, CUevent end) {
  const Event &first = uncaptured_event(start), &second = uncaptured_event(end);
  for (const Event* event : {&first, &second}) {
    require(event->marker && (event->flags & CU_EVENT_DISABLE_TIMING) == 0, CUDA_ERROR_INVALID_HANDLE,
            "an event was never recorded, or keeps no time");
    if (const CUresult status = query(*event->marker, *event->context)) return status;
  }
  return give(milliseconds, std::chrono::duration<float, std::milli>(*second.time - *first.time).count());
}

}  // namespace

namespace driver {

CUresult cuStreamCreate(CUstream* handle, unsigned flags) { return create_stream(handle, flags, 0); }

CUresult cuStreamCreateWithPriority(CUstream* handle, unsigned flags, int priority) {
  return create_stream(handle, flags, priority);
}

CUresult cuStreamDestroy_v2(CUstream handle) {
  const std::shared_ptr<Stream> stream = gpu().streams.at(handle);
  if (const std::shared_ptr<Capture> capture = stream->capture; capture && capture->members[0] == stream)
    dissolve(capture);
  stream->destroyed = true;
  gpu().streams.remove(handle);
  return CUDA_SUCCESS;
}

CUresult cuStreamGetCtx(CUstream handle, CUcontext* context) {
  return give(context, find_stream(handle).context->handle);
}

CUresult cuStreamGetDevice(CUstream handle, CUdevice* device) {
  return give(device, find_stream(handle).context->device);
}

CUresult cuStreamGetId(CUstream handle, unsigned long long* id) { return give(id, find_stream(handle).id); }

CUresult cuStreamGetFlags(CUstream handle, unsigned* flags) { return give(flags, usable_stream(handle).flags); }

CUresult cuStreamGetPriority(CUstream handle, int* priority) { return give(priority, usable_stream(handle).priority); }

CUresult cuStreamQuery(CUstream handle) {
  Stream& stream = usable_stream(handle);
  if (stream.capture)
    ruin(*stream.capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "a capturing stream cannot be queried");
  unsafe_during_capture();
  return query(stream.end(), *stream.context);
}

CUresult cuStreamSynchronize(CUstream handle) {
  Stream& stream = usable_stream(handle);
  unsafe_during_capture();
  return synchronize(stream), CUDA_SUCCESS;
}

CUresult cuStreamWaitEvent(CUstream handle, CUevent event_handle, unsigned flags) {
  if (flags != 0) reject(CUDA_ERROR_NOT_SUPPORTED, "external event nodes are not simulated");
  Stream& stream = usable_stream(handle);
  const Event& event = *gpu().events.at(event_handle);
  if (event.capture) {
    join_capture(stream, event);
  } else if (event.marker) {
    if (stream.capture)
      ruin(*stream.capture, CUDA_ERROR_STREAM_CAPTURE_ISOLATION, "a capture cannot wait for work outside it");
    enqueue(stream, {{*event.marker}, nullptr});
  }
  return CUDA_SUCCESS;
}

CUresult cuLaunchHostFunc(CUstream handle, CUhostFn function, void* data) {
  require(function != nullptr, CUDA_ERROR_INVALID_VALUE, "the function is null");
  enqueue_work(usable_stream(handle), [=] { function(data); });
  return CUDA_SUCCESS;
}

CUresult cuStreamAddCallback(CUstream handle, CUstreamCallback callback, void* data, unsigned flags) {
  require(callback && flags == 0, CUDA_ERROR_INVALID_VALUE, "the callback is null, or the flags are not 0");
  Stream& stream = usable_stream(handle);
  if (stream.capture) ruin(*stream.capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "a callback cannot be captured");
  const auto work = [=, context = stream.context] {
    return callback(handle, static_cast<CUresult>(context->fault.status), data), Outcome{};
  };
  enqueue(stream, {{}, work, true});
  return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent* handle, unsigned flags) {
  out(handle) = nullptr;
  require(flags <= (CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING | CU_EVENT_INTERPROCESS), CUDA_ERROR_INVALID_VALUE,
          "there is no such flag");
  auto event = std::make_shared<Event>();
  event->context = &current_context();
  event->flags = flags;
  return give(handle, gpu().events.add(std::move(event)));
}

CUresult cuEventDestroy_v2(CUevent handle) {
  gpu().events.at(handle);
  gpu().events.remove(handle);
  return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent handle, CUstream stream) { return record_event(handle, stream); }

CUresult cuEventRecordWithFlags(CUevent handle, CUstream stream, unsigned flags) {
  if (flags != 0) reject(CUDA_ERROR_NOT_SUPPORTED, "external event nodes are not simulated");
  return record_event(handle, stream);
}

CUresult cuEventQuery(CUevent handle) {
  const Event& event = uncaptured_event(handle);
  unsafe_during_capture();
  return query(event.marker.value_or(Marker{}), *event.context);
}

CUresult cuEventSynchronize(CUevent handle) {
  const Event& event = uncaptured_event(handle);
  unsafe_during_capture();
  run_until(event.marker.value_or(Marker{}));
  return check_fault(*event.context), CUDA_SUCCESS;
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  return elapsed_time(milliseconds, start, end);
}

CUresult cuEventElapsedTime_v2(float* milliseconds, CUevent start, CUevent end) {
  return elapsed_time(milliseconds, start, end);
}

}  // namespace driver
}  // namespace cushim::sim
