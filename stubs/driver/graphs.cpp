// Stream capture, and replaying what was captured.
#include <algorithm>

#include "driver/journal.hpp"
#include "driver/scheduler.hpp"

namespace cushim::sim {
namespace {

CUstreamCaptureStatus capture_status(const Stream& stream) {
  if (!stream.capture) return CU_STREAM_CAPTURE_STATUS_NONE;
  return stream.capture->ruined ? CU_STREAM_CAPTURE_STATUS_INVALIDATED : CU_STREAM_CAPTURE_STATUS_ACTIVE;
}

CUresult capture_info(CUstream handle, CUstreamCaptureStatus* status, cuuint64_t* id, bool wants_nodes) {
  const Stream& stream = find_stream(handle);
  if (stream.capture && wants_nodes) reject(CUDA_ERROR_NOT_SUPPORTED, "a graph's nodes are not simulated");
  if (stream.capture && id) *id = stream.capture->id;
  return give(status, capture_status(stream));
}

}  // namespace

namespace driver {

CUresult cuStreamBeginCapture_v2(CUstream handle, CUstreamCaptureMode mode) {
  Stream& stream = find_stream(handle);
  check_fault(*stream.context);
  require(&stream != stream.context->legacy.get(), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
          "the legacy stream cannot be captured");
  require(!stream.capture, CUDA_ERROR_ILLEGAL_STATE, "the stream is being captured already");
  stream.capture = std::make_shared<Capture>(
      Capture{next_id(), this_thread().id, mode, false, {stream.context, {}}, {stream.shared_from_this()}});
  gpu().captures.push_back(stream.capture);
  return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream handle, CUgraph* graph) {
  if (graph) *graph = nullptr;
  Stream& stream = find_stream(handle);
  const std::shared_ptr<Capture> capture = stream.capture;
  require(capture != nullptr, CUDA_ERROR_ILLEGAL_STATE, "the stream is not being captured");
  if (capture->members[0].get() != &stream)
    ruin(*capture, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED, "the capture began on another stream");
  const bool joined = std::all_of(capture->members.begin(), capture->members.end(), [&](const auto& member) {
    return stream.clock[member.get()] == member->clock[member.get()];
  });
  dissolve(capture);
  require(capture->mode == CU_STREAM_CAPTURE_MODE_RELAXED || capture->thread == this_thread().id,
          CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD, "the capture began on another thread");
  require(!capture->ruined, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "an earlier error has ruined the capture");
  require(joined, CUDA_ERROR_STREAM_CAPTURE_UNJOINED,
          "a stream that joined the capture has work that was never waited for");
  return graph ? give(graph, gpu().graphs.add(std::make_shared<Graph>(std::move(capture->graph)))) : CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream handle, CUstreamCaptureStatus* status) {
  return give(status, capture_status(find_stream(handle)));
}

CUresult cuStreamGetCaptureInfo_v2(CUstream handle, CUstreamCaptureStatus* status, cuuint64_t* id, CUgraph* graph,
                                   const CUgraphNode** nodes, size_t* count) {
  return capture_info(handle, status, id, graph || nodes || count);
}

#if CUDA_VERSION >= 12030
CUresult cuStreamGetCaptureInfo_v3(CUstream handle, CUstreamCaptureStatus* status, cuuint64_t* id, CUgraph* graph,
                                   const CUgraphNode** nodes, const CUgraphEdgeData** edges, size_t* count) {
  return capture_info(handle, status, id, graph || nodes || edges || count);
}
#endif

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  return give(mode, std::exchange(this_thread().capture_mode, out(mode)));
}

CUresult cuGraphGetNodes(CUgraph handle, CUgraphNode* nodes, size_t* count) {
  if (nodes) reject(CUDA_ERROR_NOT_SUPPORTED, "a graph's nodes can be counted, but are not simulated");
  return give(count, gpu().graphs.at(handle, CUDA_ERROR_INVALID_VALUE)->work.size());
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph handle, unsigned long long) {
  current_context();
  out(executable) = nullptr;
  return give(executable, gpu().executables.add(gpu().graphs.at(handle, CUDA_ERROR_INVALID_VALUE)));
}

CUresult cuGraphLaunch(CUgraphExec handle, CUstream stream_handle) {
  const std::shared_ptr<Graph> graph = gpu().executables.at(handle, CUDA_ERROR_INVALID_VALUE);
  Stream& stream = find_stream(stream_handle);
  check_fault(*stream.context);
  if (graph->context != stream.context)
    reject(CUDA_ERROR_INVALID_VALUE, "the graph was captured in another context than the stream's");
  if (stream.capture)
    ruin(*stream.capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "a graph's launch cannot be captured");
  log_entry(stream, testing::Call::Kind::library, text("nodes=", graph->work.size()));
  for (const Work& work : graph->work) enqueue(stream, {{}, work});
  return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph handle) {
  gpu().graphs.at(handle, CUDA_ERROR_INVALID_VALUE);
  gpu().graphs.remove(handle);
  return CUDA_SUCCESS;
}

CUresult cuGraphExecDestroy(CUgraphExec handle) {
  gpu().executables.at(handle, CUDA_ERROR_INVALID_VALUE);
  gpu().executables.remove(handle);
  return CUDA_SUCCESS;
}

}  // namespace driver
}  // namespace cushim::sim
