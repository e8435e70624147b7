#include "cushim/graph.hpp"

#include <set>

#include "runtime/guards.hpp"

namespace cushim::detail {

struct Recording {
  explicit Recording(const Stream& capturing) : stream(capturing) {}
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording() {
    if (!executable) return;
    Access::state(stream)->device.releases.run([executable = executable] {
      check_release("cuGraphExecDestroy", executable, nv::cuGraphExecDestroy.status(executable));
    });
  }

  const Stream stream;
  std::set<std::shared_ptr<const void>> kept;
  CUgraphExec executable = nullptr;
};

constinit thread_local Recording* open_recording = nullptr;

void add_to_recording(std::shared_ptr<const void> object) { open_recording->kept.insert(std::move(object)); }

const Stream& replaying_stream() noexcept { return open_recording->stream; }

namespace {

/// A capture in progress. However its scope is left, the stream is usable again.
class Capture {
 public:
  Capture(StreamState& stream, Recording& recording)
      : stream_(stream), outer_(std::exchange(open_recording, &recording)) {
    stream_.device.releases.capture_begins();
  }
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;
  ~Capture() {
    open_recording = outer_;
    if (loader::fork_state.forbids_cuda()) return;
    if (open_) nv::cuStreamEndCapture.status(stream_.native, &graph_);
    if (graph_) nv::cuGraphDestroy.status(graph_);
    stream_.device.releases.capture_ends();
  }

  Result<void> begin() {
    constexpr int thread_local_mode = 1;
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
  Recording* outer_;
  bool open_ = false;
  CUgraph graph_ = nullptr;
};

}  // namespace
}  // namespace cushim::detail

namespace cushim {

Result<Graph> Stream::capture_erased(detail::FunctionRef<Result<void>()> body) const {
  CUSHIM_LET(turn, state_->take_turn());
  if (!native()) {
    return Error(Reason::invalid_argument, Library::driver,
                 "the default stream cannot be captured; capture on its fork()",
                 "fork() gives a stream that comes after this one's work so far");
  }
  if (detail::is_capturing(native())) {
    return Error(Reason::invalid_argument, Library::driver, "this stream is already being captured");
  }
  auto recording = std::make_shared<detail::Recording>(*this);
  const StreamGuard guard(*this);
  detail::Capture capture(*state_, *recording);
  CUSHIM_TRY(capture.begin());
  CUSHIM_TRY(body());
  CUSHIM_TRY(capture.end(recording->executable));
  return detail::Access::make<Graph>(std::move(recording));
}

Result<void> Graph::launch() const {
  if (!recording_) return Error(Reason::invalid_argument, Library::driver, "the Graph has been moved from");
  CUSHIM_LET(turn, detail::Access::state(recording_->stream)->take_turn());
  return nv::cuGraphLaunch(recording_->executable, recording_->stream.native());
}

CUgraphExec Graph::native() const noexcept { return recording_ ? recording_->executable : nullptr; }

}  // namespace cushim
