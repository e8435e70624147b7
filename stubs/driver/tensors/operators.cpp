// PyTorch's operators, as operations of a stream. Python computes them; the driver orders and checks their accesses.
#include <set>

#include "device/caller.hpp"
#include "driver/tensors/entry.hpp"

namespace cushim::sim {
namespace {

/// The nodes of graphs that have started, and wait for Python.
class WaitingNodes {
 public:
  /// What the running node's work is.
  Outcome wait(std::uint64_t number) {
    const std::uint64_t serial = gpu().scheduler.running()->serial;
    if (computed_.erase(serial) > 0) return {};
    if (!is_attended_)
      fail(CUDA_ERROR_NOT_SUPPORTED, "in a graph, it is simulated only under CUDAGraph.replay() of Python");
    numbers_.emplace(serial, number);
    return {CUDA_ERROR_NOT_READY, {}};
  }

  void set_attended(bool is_attended) { is_attended_ = is_attended; }

  /// 0 for none.
  std::uint64_t give_next() {
    if (numbers_.empty()) return 0;
    given_ = numbers_.begin()->first;
    return numbers_.begin()->second;
  }

  void end_given() {
    if (numbers_.erase(given_) > 0) computed_.insert(given_);
  }

 private:
  std::map<std::uint64_t, std::uint64_t> numbers_;  ///< by serial, as are the others
  std::uint64_t given_ = 0;
  std::set<std::uint64_t> computed_;
  bool is_attended_ = false;
};

constinit Immortal<WaitingNodes> waiting_nodes;
/// An operation keeps its call's name, as a pointer.
constinit Immortal<std::set<std::string>> operator_names;

int enter_operator(const CushimSimCall& call, detail::FunctionRef<void()> body) {
  const char* name = nullptr;
  const int status =
      enter_tensor_hook("an operator", [&] { name = operator_names->emplace(call.name).first->c_str(); });
  return status != 0 ? status : enter_tensor_hook(name, body);
}

std::span<CushimSimTensor> tensors_of(const CushimSimCall& call) { return list_of(call.tensors, call.tensor_count); }

Range range_of(const CushimSimTensor& tensor) {
  Range range{tensor.address, tensor.layout->width};
  for (const CushimSimAxis& axis : list_of(tensor.layout->axes, tensor.layout->axis_count))
    range.axes.push_back({axis.count, axis.stride});
  range.use = tensor.use == CUSHIM_SIM_WRITE ? Range::Use::write : Range::Use::read;
  range.what = tensor.name;
  range.only_copied = tensor.use == CUSHIM_SIM_COPIED;
  return range;
}

Caller caller_of(const CushimSimCall& call) {
  Caller caller{call.place, {}};
  for (const CushimSimTensor& tensor : tensors_of(call)) {
    if (const Allocation* allocation = gpu().memory.find(tensor.address))
      caller.tensors.push_back({tensor.address, allocation->name, tensor.name, tensor.layout->description});
  }
  return caller;
}

void queue_operator(const CushimSimCall& call, std::function<Outcome()> compute) {
  LibraryCall work{{}, std::move(compute), std::make_shared<Caller>(caller_of(call))};
  for (const CushimSimTensor& tensor : tensors_of(call)) {
    if (tensor.use != 0 && tensor.layout->width > 0) work.ranges.push_back(range_of(tensor));
  }
  enqueue(tensor_stream(call.device, call.stream), std::move(work));
}

void map_tensor(CushimSimTensor& tensor) {
  if (tensor.layout->width == 0) return;
  const Range range = range_of(tensor);
  const std::size_t size = range.extent();
  const Allocation& allocation = gpu().memory.check(range, nullptr);
  const std::span<std::byte> bytes = gpu().memory.piece(range.address, size);
  if (bytes.size() < size)
    fail_not_simulated(CUDA_ERROR_NOT_SUPPORTED, "a tensor that spans several mappings is not simulated");
  tensor.bytes = bytes.data();
  const std::uint8_t* flags = range.only_copied ? written_flags(allocation, range.address, size) : nullptr;
  tensor.has_unwritten = flags && std::memchr(flags, 0, size) ? 1 : 0;
}

}  // namespace

CUSHIM_SIM_EXPORT void cushimSimWatchLaunches(void (*describe)(), void* (*knows_thread)()) {
  enter_tensor_hook("a launch", [&] { watch_launches(describe, knows_thread); });
}

CUSHIM_SIM_EXPORT void cushimSimDescribeLaunch(const CushimSimCall* call) {
  enter_tensor_hook("a launch", [&] { set_launch_caller(caller_of(*call)); });
}

CUSHIM_SIM_EXPORT int cushimSimRunOperator(CushimSimCall* call) {
  return enter_operator(*call, [call] {
    const Stream& stream = tensor_stream(call->device, call->stream);
    queue_operator(*call, [] { return Outcome{}; });
    require(!stream.capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "its stream is being captured, on another device");
    Context& context = *stream.context;
    if (const auto operation = stream.last; !gpu().scheduler.run_unseen(operation)) gpu().scheduler.wait_for(operation);
    check_fault_after_wait(context);
    for (CushimSimTensor& tensor : tensors_of(*call)) map_tensor(tensor);
  });
}

CUSHIM_SIM_EXPORT int cushimSimCaptureOperator(const CushimSimCall* call, uint64_t number) {
  return enter_operator(*call, [&] { queue_operator(*call, [number] { return waiting_nodes->wait(number); }); });
}

CUSHIM_SIM_EXPORT void cushimSimAttendToGraphs(int attend) {
  enter_tensor_hook("a graph's replay", [attend] { waiting_nodes->set_attended(attend != 0); });
}

CUSHIM_SIM_EXPORT int cushimSimNextOperator(int device, CUstream handle, uint64_t* number) {
  return enter_tensor_hook("a graph's replay", [&] {
    waiting_nodes->end_given();
    const std::shared_ptr<Operation> last = tensor_stream(device, handle).last;
    const bool has_finished = !last || gpu().scheduler.run_unseen(last);
    pointee(number) = waiting_nodes->give_next();
    require(has_finished || *number != 0, CUDA_ERROR_NOT_READY, "the stream waits for other work");
  });
}

CUSHIM_SIM_EXPORT int cushimSimMapTensors(CushimSimCall* call) {
  return enter_operator(*call, [call] {
    for (CushimSimTensor& tensor : tensors_of(*call)) map_tensor(tensor);
  });
}

CUSHIM_SIM_EXPORT uint8_t* cushimSimWrittenFlags(const CushimSimTensor* tensor) {
  std::uint8_t* flags = nullptr;
  enter_tensor_hook("an operator", [&] {
    const Range range = range_of(*tensor);
    if (range.extent() > 0) flags = written_flags(gpu().memory.check(range, nullptr), range.address, range.extent());
  });
  return flags;
}

}  // namespace cushim::sim
