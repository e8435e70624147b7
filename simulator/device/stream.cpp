#include "device/stream.hpp"

#include <algorithm>

#include "device/gpu.hpp"
#include "platform/lifetime.hpp"

namespace cushim::sim {
namespace {

void check_valid(const Capture& capture) {
  require(!capture.invalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "an earlier error has invalidated the capture");
}

void take_tails(std::map<std::uint64_t, std::shared_ptr<Operation>>& tails, Operations& into) {
  for (auto& [stream, tail] : tails) into.push_back(std::move(tail));
  tails.clear();
}

/// For one that the host has seen, and that all later work so comes after anyway.
void drop_from_tails(Context& context, std::uint64_t stream, const std::shared_ptr<Operation>& operation) {
  for (auto* tails : {&context.tails, &context.blocking_tails}) {
    if (const auto tail = tails->find(stream); tail != tails->end() && tail->second == operation) tails->erase(tail);
  }
}

bool is_programmatic(const Work& work) {
  const auto* launch = std::get_if<KernelLaunch>(&work);
  return launch && launch->shape.programmatic;
}

void capture_work(Stream& stream, Work work) {
  check_valid(*stream.capture);
  const bool starts_early = is_programmatic(work);
  const std::shared_ptr<Node> node = add_node(*stream.capture->graph, std::move(work), stream.context);
  for (const std::shared_ptr<Node>& earlier : stream.capture_tail) {
    add_edge(*earlier, *node);
    const bool is_primary =
        earlier->stream_id == stream.id && std::holds_alternative<KernelLaunch>(earlier->contents.work);
    if (starts_early && is_primary)
      node->edge_data[earlier.get()] = {.from_port = EdgeKind::programmatic, .type = EdgeKind::programmatic};
  }
  node->stream_id = stream.id;
  stream.capture_tail = {node};
}

void join_capture(Stream& stream, const Event& event) {
  const std::shared_ptr<Capture> capture = event.capture->lock();
  require(capture != nullptr, CUDA_ERROR_INVALID_VALUE, "the event was recorded in a capture that has ended");
  if (stream.is_legacy())
    invalidate(*capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, "the legacy stream cannot join a capture");
  if (stream.capture && stream.capture != capture)
    invalidate(*capture, CUDA_ERROR_STREAM_CAPTURE_MERGE, "it would merge two captures");
  if (!stream.capture) capture->members.push_back(stream.shared_from_this());
  stream.capture = capture;
  auto& tail = stream.capture_tail;
  for (const std::shared_ptr<Node>& node : event.capture_tail) {
    if (std::ranges::find(tail, node) == tail.end()) tail.push_back(node);
  }
}

struct ThreadToken;
constinit thread_local ThreadToken* thread_token = nullptr;

struct ThreadToken final : platform::ThreadEndHook {
  ~ThreadToken() override { thread_token = nullptr; }
  std::shared_ptr<void> alive = std::make_shared<char>();
};

/// A thread's default stream is destroyed with the thread. That is noticed when another thread gets its own.
Stream& per_thread_stream(Context& context) {
  if (!thread_token) {
    thread_token = new ThreadToken;
    platform::delete_at_thread_end(thread_token);
  }
  const auto known = context.per_thread.find(thread_token->alive);
  if (known != context.per_thread.end()) return *known->second;

  std::vector<std::shared_ptr<Stream>> orphans;
  for (auto& [thread, stream] : context.per_thread) {
    if (thread.expired()) orphans.push_back(std::move(stream));
  }
  std::erase_if(context.per_thread, [](const auto& entry) { return !entry.second; });
  for (const std::shared_ptr<Stream>& orphan : orphans) abandon(*orphan);
  return *context.per_thread.emplace(thread_token->alive, make_stream(context, 0, 0)).first->second;
}

}  // namespace

std::shared_ptr<Stream> make_stream(Context& context, unsigned flags, int priority) {
  auto stream = std::make_shared<Stream>();
  stream->context = &context;
  stream->id = next_id();
  stream->flags = flags;
  stream->priority = priority;
  return stream;
}

void abandon(Stream& stream) {
  constexpr std::ptrdiff_t least_remembered = 2048;
  Context& context = *stream.context;
  Scheduler& scheduler = gpu().scheduler;
  if (!stream.last) return;
  if (scheduler.host_has_seen(*stream.last)) return drop_from_tails(context, stream.id, stream.last);
  Operations& abandoned = context.abandoned;
  abandoned.push_back(stream.last);
  if (std::ssize(abandoned) < 2 * least_remembered) return;

  const Operations oldest(abandoned.begin(), abandoned.end() - least_remembered);
  abandoned.erase(abandoned.begin(), abandoned.end() - least_remembered);
  scheduler.assume_waited_for(oldest);
  for (const std::shared_ptr<Operation>& operation : oldest) {
    if (scheduler.host_has_seen(*operation)) drop_from_tails(context, operation->origin.stream.id, operation);
  }
}

Stream& find_stream(CUstream handle) {
  if (!handle) handle = this_thread().entry->per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
  if (handle != CU_STREAM_LEGACY && handle != CU_STREAM_PER_THREAD) return *gpu().streams.at(handle);
  Context& context = current_context_even_if_faulted();
  return handle == CU_STREAM_PER_THREAD ? per_thread_stream(context) : *context.legacy;
}

Stream& usable_stream(CUstream handle) {
  Stream& stream = find_stream(handle);
  check_fault(*stream.context);
  return stream;
}

Stream& own_stream(CUstream handle) {
  const Context& context = current_context();
  Stream& stream = find_stream(handle);
  if (stream.context != &context)
    fail_and_explain(CUDA_ERROR_INVALID_HANDLE, "the stream belongs to another context than the current one");
  return stream;
}

void enqueue(Stream& stream, Work work, Operations after) {
  if (stream.capture) return capture_work(stream, std::move(work));
  Context& context = *stream.context;
  // The legacy stream and the blocking ones wait for each other.
  if (stream.is_legacy()) {
    if (Capture* capture = capture_on_blocking_stream(context))
      invalidate(*capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, "the legacy stream would wait for a capturing one");
    take_tails(context.blocking_tails, after);
  } else if (stream.is_blocking()) {
    after.push_back(context.legacy->last);
  }
  after.insert(after.begin(), stream.last);
  after.push_back(context.gate);

  const ThreadState& thread = this_thread();
  const Origin origin{thread.runtime_function ? thread.runtime_function : thread.entry->name, stream.label()};
  const bool starts_early = is_programmatic(work) && stream.last && stream.last->is_kernel;
  const std::shared_ptr<Operation> primary = starts_early ? stream.last : nullptr;
  stream.last = gpu().scheduler.add(std::move(work), origin, context, std::move(after));
  stream.last->primary = primary;
  context.tails[stream.id] = stream.last;
  if (stream.is_blocking() && !stream.is_legacy()) context.blocking_tails[stream.id] = stream.last;
}

std::shared_ptr<Operation> join_streams(Context& context) {
  if (context.tails.empty()) return context.last_join;
  Operations after{context.last_join};
  take_tails(context.tails, after);
  context.last_join = gpu().scheduler.add(Marker{}, {}, context, std::move(after));
  return context.last_join;
}

void hold_streams(Context& context, const std::shared_ptr<Operation>& operation) {
  constexpr std::uint64_t no_stream = 0;
  context.gate = gpu().scheduler.add(Marker{}, {}, context, {operation, context.gate});
  context.tails[no_stream] = context.gate;
}

void record_event(Event& event, Stream& stream) {
  if (stream.capture) {
    check_valid(*stream.capture);
    event.capture = stream.capture;
    event.capture_tail = stream.capture_tail;
    return;
  }
  enqueue(stream, Marker{});
  event.set_recorded(stream.last);
}

void wait_for_event(Stream& stream, const Event& event) {
  if (event.capture) return join_capture(stream, event);
  if (!event.recorded) return;
  if (stream.capture)
    invalidate(*stream.capture, CUDA_ERROR_STREAM_CAPTURE_ISOLATION, "a capture cannot wait for work outside it");
  enqueue(stream, Marker{}, {event.recorded});
}

std::shared_ptr<Operation> end_of(Stream& stream) {
  const Context& context = *stream.context;
  const bool waits_for_others = !context.blocking_tails.empty() || capture_on_blocking_stream(context);
  if (stream.is_legacy() && waits_for_others) enqueue(stream, Marker{});
  return stream.last;
}

void synchronize(Stream& stream) {
  if (stream.capture)
    invalidate(*stream.capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "a capturing stream cannot be waited for");
  // Another thread may destroy the stream meanwhile.
  Context& context = *stream.context;
  const std::uint64_t id = stream.id;
  const std::shared_ptr<Operation> end = end_of(stream);
  gpu().scheduler.wait_for(end);
  drop_from_tails(context, id, end);
  check_fault_after_wait(context);
}

void synchronize(Context& context) {
  check_not_capturing(context);
  finish_work(context);
  check_fault_after_wait(context);
}

CUresult query(std::shared_ptr<Operation> operation, const Context& context) {
  const bool ready = gpu().scheduler.poll(std::move(operation));
  check_fault(context);
  return ready ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

void finish_work(Context& context) {
  gpu().scheduler.wait_for(join_streams(context));
  std::erase_if(context.blocking_tails, [](const auto& tail) { return gpu().scheduler.host_has_seen(*tail.second); });
  std::erase_if(context.abandoned, [](const auto& last) { return gpu().scheduler.host_has_seen(*last); });
}

Capture* capture_on_blocking_stream(const Context& context) {
  for (const std::shared_ptr<Capture>& capture : gpu().captures) {
    for (const std::shared_ptr<Stream>& member : capture->members) {
      if (member->context == &context && member->is_blocking()) return capture.get();
    }
  }
  return nullptr;
}

void check_not_capturing(const Context& context) {
  for (const std::shared_ptr<Capture>& capture : gpu().captures) {
    if (capture->origin().context == &context)
      invalidate(*capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "it waits for the device, where a capture is open");
  }
}

void invalidate(Capture& capture, CUresult status, std::string_view why) {
  capture.invalidated = true;
  fail(status, why);
}

void unsafe_during_capture() {
  const ThreadState& thread = this_thread();
  if (thread.capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED) return;
  for (const std::shared_ptr<Capture>& capture : gpu().captures) {
    const bool both_global =
        capture->mode == CU_STREAM_CAPTURE_MODE_GLOBAL && thread.capture_mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
    const bool forbidden = capture->thread == thread.id ? capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED : both_global;
    if (forbidden)
      invalidate(*capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "it is not allowed while a capture is open");
  }
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): this resets the caller's pointer
void end_capture(std::shared_ptr<Capture> capture) {
  for (const std::shared_ptr<Stream>& member : std::exchange(capture->members, {})) {
    member->capture.reset();
    member->capture_tail.clear();
  }
  if (capture->owns_graph) gpu().graphs.remove(capture->graph->handle);
  std::erase(gpu().captures, capture);
}

}  // namespace cushim::sim
