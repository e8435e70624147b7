// What a stream queues and a graph holds. Operations are data; execute.cpp carries them out.
#pragma once

#include <cuda.h>

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <variant>
#include <vector>

#include "common/failure.hpp"
#include "common/range.hpp"
#include "device/ordering.hpp"
#include "ptx/ptx.hpp"

namespace cushim::sim {

struct Allocation;
struct Caller;
struct Context;
struct Event;
struct Function;
struct Graph;

/// Only orders other operations, as an event's record and a wait for it do.
struct Marker {
  std::vector<std::shared_ptr<void>> keeps = {};  ///< what must live until then
};

struct LaunchShape {
  ptx::Dim3 grid{1, 1, 1};
  ptx::Dim3 block{1, 1, 1};
  std::size_t dynamic_shared_bytes = 0;
  std::optional<ptx::Dim3> cluster = {};
  bool cooperative = false;
  bool programmatic = false;  ///< on a GPU it may start before the kernel ahead of it has ended
};

struct KernelLaunch {
  std::shared_ptr<Function> function;
  LaunchShape shape;
  std::vector<std::byte> parameters;
  std::map<CUlaunchAttributeID, CUlaunchAttributeValue> hints = {};  ///< attributes that change no result
  std::shared_ptr<const Caller> caller = {};
};

/// Both ends have the same rows. Either may be pageable host memory, which is in no allocation.
struct Copy {
  Range to;
  Range from;
  /// A pageable source as it was at the call, row after row, since the caller may reuse it at once.
  std::shared_ptr<const std::vector<std::byte>> staged = {};
  /// The pinned or managed memory at its ends. Once that is freed, its address may become anything else's.
  std::vector<std::shared_ptr<const Allocation>> host_memory = {};
};

struct Memset {
  Range to;
  std::uint64_t value = 0;
  unsigned element_size = 1;
};

/// Holds its stream until a word of memory passes a test.
struct WaitForValue {
  Range word;
  std::uint64_t value = 0;
  unsigned test = CU_STREAM_WAIT_VALUE_GEQ;
};

/// Several writes and waits, in order.
struct MemoryBatch {
  std::vector<std::variant<Memset, WaitForValue>> steps;
  std::vector<CUstreamBatchMemOpParams> given;
};

struct HostFunction {
  CUhostFn function = nullptr;
  CUstreamCallback callback = nullptr;  ///< in place of `function`; it is told of a fault, and so runs after one too
  CUstream stream = nullptr;
  void* data = nullptr;
};

/// A call of cuBLAS, cuBLASLt or cuDNN, or an operator of PyTorch.
struct LibraryCall {
  std::vector<Range> ranges;
  std::function<Outcome()> compute;  ///< while it gives CUDA_ERROR_NOT_READY, the stream waits and it is asked again
  std::shared_ptr<const Caller> caller = {};
};

/// The point from which stream-ordered memory may be used.
struct Allocate {
  std::shared_ptr<Allocation> allocation;
};

struct Free {
  std::shared_ptr<Allocation> allocation;
};

// A graph's launch turns these three, and a MemoryBatch, into others.
struct RecordEvent {
  std::shared_ptr<Event> event;
};
struct WaitForEvent {
  std::shared_ptr<Event> event;
};
struct ChildGraph {
  std::shared_ptr<Graph> graph;
};

/// What a kernel sets, with cudaGraphSetConditional, and a conditional node tests.
struct Condition {
  unsigned value = 0;
  std::optional<unsigned> at_launch;  ///< the value that each launch starts with
  bool has_node = false;
};

/// Queues one of its bodies, or none, when its turn comes.
struct Conditional {
  enum class Type { if_else, loop, choice };

  std::shared_ptr<Condition> condition;
  Type type = Type::if_else;
  std::vector<std::shared_ptr<Graph>> bodies;
  bool has_run = false;
};

/// The first operation of a graph's launch.
struct ResetConditions {
  std::vector<std::shared_ptr<Condition>> conditions;
};

using Work = std::variant<Marker, KernelLaunch, Copy, Memset, WaitForValue, MemoryBatch, HostFunction, LibraryCall,
                          Allocate, Free, RecordEvent, WaitForEvent, ChildGraph, Conditional, ResetConditions>;

/// What it reads and writes; a free writes all of its allocation. A kernel's are known only as it runs, so it has none.
std::vector<Range> ranges_of(const Work& work);

/// Enough to name a stream after it is gone.
struct StreamLabel {
  std::uint64_t id = 0;
  int device = 0;
  bool legacy = false;
};

/// Where an operation came from, for messages. It is cheap to keep.
struct Origin {
  const char* call = "";  ///< "cuMemcpyHtoDAsync", "cublasSgemm"
  StreamLabel stream;
  int graph_node = -1;  ///< its index, if a graph was launched
};

class RunningKernel;

/// Work that has been queued.
struct Operation {
  enum class State { queued, started, finished };

  std::uint64_t serial = 0;  ///< counts up in the order of queueing
  Work work;
  Origin origin;
  Context* context = nullptr;
  std::vector<std::shared_ptr<Operation>> after;  ///< what it waits for, until it starts
  State state = State::queued;
  bool is_kernel = false;  ///< `work` is cleared when it finishes
  /// The one of `after` that a programmatic dependent launch may start before the end of, until it starts.
  std::shared_ptr<Operation> primary;

  // From its start on. Another operation happens before this one exactly if clock.includes(other.moment).
  Moment moment;
  Clock clock;
  /// The primary's moment, unless something else orders the two. The clock includes it all the same.
  std::optional<Moment> overlaps;

  std::shared_ptr<RunningKernel> kernel;  ///< from its start to its end
  int slices = 0;                         ///< that a kernel has used up
  /// Of a kernel that polls memory.
  struct Wait {
    std::chrono::steady_clock::time_point since;
    std::chrono::steady_clock::time_point last_poll;
    std::uint64_t steps_seen = 0;
  };
  std::optional<Wait> wait;
  std::chrono::steady_clock::time_point finish_time;
  std::uint64_t pass = 0;   ///< the scheduler's last look at it
  bool polled = false;      ///< a query has said "not ready"
  bool unattended = false;  ///< it runs while the host is free to watch memory for it
};

inline bool is_finished(const std::shared_ptr<Operation>& operation) {
  return operation->state == Operation::State::finished;
}

}  // namespace cushim::sim
