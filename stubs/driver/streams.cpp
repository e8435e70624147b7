// Streams and host functions.
#include <algorithm>

#include "driver/api.hpp"

namespace cushim::sim {
namespace {

void check_stream_attribute(int id) {
  const bool known = id == CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW ||
                     id == CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY || id == CU_LAUNCH_ATTRIBUTE_PRIORITY ||
                     id == CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP || id == CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN;
  check_value(known, "a stream has no such attribute");
}

}  // namespace

namespace driver {

CUresult cuStreamCreateWithPriority(CUstream* handle, unsigned flags, int priority) {
  pointee(handle) = nullptr;
  check_flags(flags, CU_STREAM_NON_BLOCKING);
  priority = std::clamp(priority, greatest_stream_priority, 0);
  return give(handle, gpu().streams.add(make_stream(current_context(), flags, priority)));
}

CUresult cuStreamCreate(CUstream* handle, unsigned flags) {
  return driver::cuStreamCreateWithPriority(handle, flags, 0);
}

CUresult cuStreamDestroy_v2(CUstream handle) {
  const std::shared_ptr<Stream> stream = gpu().streams.at(handle);
  if (stream->capture && &stream->capture->origin() == stream.get()) end_capture(stream->capture);
  gpu().streams.remove(handle);
  return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream handle) { return driver::cuStreamDestroy_v2(handle); }

CUresult cuStreamGetCtx(CUstream handle, CUcontext* context) {
  return give(context, find_stream(handle).context->handle);
}

#if CUDA_VERSION >= 12040
CUresult cuStreamGetGreenCtx(CUstream handle, CUgreenCtx* green) {
  find_stream(handle);
  return give(green, nullptr);
}

CUresult cuStreamGetCtx_v2(CUstream handle, CUcontext* context, CUgreenCtx* green) {
  if (green) *green = nullptr;
  return driver::cuStreamGetCtx(handle, context);
}
#endif

CUresult cuStreamGetDevice(CUstream handle, CUdevice* device) {
  return give(device, find_stream(handle).context->device);
}

CUresult cuStreamGetId(CUstream handle, unsigned long long* id) { return give(id, find_stream(handle).id); }

CUresult cuStreamGetFlags(CUstream handle, unsigned* flags) { return give(flags, usable_stream(handle).flags); }

CUresult cuStreamGetPriority(CUstream handle, int* priority) { return give(priority, usable_stream(handle).priority); }

CUresult cuStreamGetAttribute(CUstream handle, CUstreamAttrID id, CUstreamAttrValue* value) {
  Stream& stream = usable_stream(handle);
  check_stream_attribute(number_of(id));
  pointee(value) = stream.hints[id];
  if (id == CU_LAUNCH_ATTRIBUTE_PRIORITY) value->priority = stream.priority;
  if (id == CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY && number_of(value->syncPolicy) == 0)
    value->syncPolicy = CU_SYNC_POLICY_AUTO;
  return CUDA_SUCCESS;
}

CUresult cuStreamSetAttribute(CUstream handle, CUstreamAttrID id, const CUstreamAttrValue* value) {
  Stream& stream = usable_stream(handle);
  check_stream_attribute(number_of(id));
  stream.hints[id] = pointee(value);
  if (id == CU_LAUNCH_ATTRIBUTE_PRIORITY) stream.priority = std::clamp(value->priority, greatest_stream_priority, 0);
  return CUDA_SUCCESS;
}

CUresult cuStreamCopyAttributes(CUstream to, CUstream from) {
  usable_stream(to).hints = usable_stream(from).hints;
  usable_stream(to).priority = usable_stream(from).priority;
  return CUDA_SUCCESS;
}

CUresult cuStreamQuery(CUstream handle) {
  Stream& stream = usable_stream(handle);
  if (stream.capture)
    invalidate(*stream.capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "a capturing stream cannot be queried");
  unsafe_during_capture();
  return query(end_of(stream), *stream.context);
}

CUresult cuStreamSynchronize(CUstream handle) {
  Stream& stream = usable_stream(handle);
  unsafe_during_capture();
  synchronize(stream);
  return CUDA_SUCCESS;
}

CUresult cuLaunchHostFunc(CUstream handle, CUhostFn function, void* data) {
  check_value(function != nullptr, "the function is null");
  enqueue(usable_stream(handle), HostFunction{function, nullptr, handle, data});
  return CUDA_SUCCESS;
}

CUresult cuStreamAddCallback(CUstream handle, CUstreamCallback callback, void* data, unsigned flags) {
  check_value(callback && flags == 0, "the callback is null, or the flags are not 0");
  Stream& stream = usable_stream(handle);
  if (stream.capture)
    invalidate(*stream.capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "a callback cannot be captured");
  enqueue(stream, HostFunction{nullptr, callback, handle, data});
  return CUDA_SUCCESS;
}

}  // namespace driver
}  // namespace cushim::sim
