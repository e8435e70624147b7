#include "cushim/graph.hpp"

#include "runtime/allocation.hpp"
#include "runtime/ordering.hpp"
#include "runtime/recording.hpp"

namespace cushim::detail {

// A graph that is still running is destroyed when it ends, so this waits for nothing.
Recording::~Recording() {
  if (!executable) return;
  Access::state(stream)->device.releases.run_now([this] { destroy_with(nv::cuGraphExecDestroy, executable); });
}

Result<void> Recording::join(const Stream& other, CUevent event) {
  joined.push_back(other);
  StreamTail& tail = *Access::state(other)->tail;
  CUSHIM_TRY(tail.freeze());
  Result<void> waited = nv::cuStreamWaitEvent(other.native(), event, 0);
  if (!waited) tail.thaw();
  return waited;
}

void Recording::add_buffer(Allocation& memory) {
  const bool is_new = kept.insert(memory.shared_from_this()).second;
  if (is_new) buffers.push_back(&memory);
}

namespace {

/// A capture in progress. However its scope is left, the stream is usable again.
class Capture {
 public:
  Capture(StreamState& stream, Recording& recording) : stream_(stream), recording_(recording) {
    stream_.device.releases.capture_begins();
    ++stream_.capture_calls;
    open_recording = &recording;
  }
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;
  ~Capture() {
    open_recording = outer_;
    if (loader::fork_state.forbids_cuda()) return;
    if (open_) nv::cuStreamEndCapture.status(stream_.native, &graph_);
    if (graph_) nv::cuGraphDestroy.status(graph_);
    stream_.tail->thaw();
    for (const Stream& other : recording_.joined) Access::state(other)->tail->thaw();
    ++stream_.capture_calls;
    stream_.device.releases.capture_ends();
  }

  Result<void> begin() {
    constexpr int thread_local_mode = 1;
    CUSHIM_TRY(stream_.tail->freeze());
    CUSHIM_TRY(nv::cuStreamBeginCapture_v2(stream_.native, thread_local_mode));
    open_ = true;
    return {};
  }

  Result<void> end(CUgraphExec& executable) {
    open_ = false;
    CUSHIM_TRY(nv::cuStreamEndCapture(stream_.native, &graph_));
    const RelaxedCapture relaxed;
    return nv::cuGraphInstantiateWithFlags(&executable, graph_, 0);
  }

 private:
  StreamState& stream_;
  Recording& recording_;
  Recording* const outer_ = open_recording;
  bool open_ = false;
  CUgraph graph_ = nullptr;
};

Result<void> replay(const Recording& recording) {
  StreamState& stream = *Access::state(recording.stream);
  const auto launch = [&] { return nv::cuGraphLaunch(recording.executable, stream.native); };
  if (!recording.uses_leases) return submit(stream, recording.buffers, launch);
  // Otherwise it could write to a workspace between two steps of another thread's.
  CUSHIM_LET(lease, stream.lock_for_lease());
  return submit(stream, recording.buffers, launch);
}

}  // namespace
}  // namespace cushim::detail

namespace cushim {

Result<Graph> Stream::capture_erased(detail::FunctionRef<Result<void>()> body) const {
  CUSHIM_TRY(state_->device.check());
  if (!native()) {
    return detail::argument_error("the default stream cannot be captured; capture on its fork()",
                                  "fork() gives a stream that comes after this one's work so far");
  }
  CUSHIM_LET(lease, state_->lock_for_lease());
  CUSHIM_LET(lock, state_->lock_for_work());
  if (detail::is_capturing(native())) return detail::argument_error("this stream is already being captured");
  auto recording = std::make_shared<detail::Recording>(*this);
  const StreamGuard guard(*this);
  detail::Capture capture(*state_, *recording);
  CUSHIM_TRY(capture.begin());
  const unsigned long long leases_before = state_->leases_taken;
  const bool leased_already = state_->open_leases() > 1;
  CUSHIM_TRY(body());
  recording->uses_leases = leased_already || state_->leases_taken != leases_before;
  CUSHIM_TRY(capture.end(recording->executable));
  return detail::Access::make<Graph>(std::move(recording));
}

Result<void> Graph::launch() const {
  if (!recording_) return detail::argument_error("the Graph has been moved from");
  const Stream& own = recording_->stream;
  detail::Device& device = detail::Access::state(own)->device;
  CUSHIM_TRY(device.check());
  const Stream* guarded = detail::guarded_stream(device);
  if (detail::Access::state(guarded ? *guarded : own)->is_capturing_this_thread()) {
    return detail::argument_error("a graph's launch cannot be part of a capture",
                                  "enqueue the graph's work itself in the capture");
  }
  if (!guarded || *guarded == own) return detail::replay(*recording_);
  CUSHIM_TRY(own.wait(*guarded));
  CUSHIM_TRY(detail::replay(*recording_));
  return guarded->wait(own);
}

CUgraphExec Graph::native() const noexcept {
  if (!recording_) return nullptr;
  detail::StreamState& stream = *detail::Access::state(recording_->stream);
  for (detail::Allocation* memory : recording_->buffers) detail::note_raw_use(*memory, stream);
  return recording_->executable;
}

}  // namespace cushim
