#include "device/execute.hpp"

#include <algorithm>
#include <cstring>

#include "device/gpu.hpp"
#include "device/kernel.hpp"
#include "platform/pages.hpp"

namespace cushim::sim {
namespace {

/// A copy of a range that spans several mappings, for a library that needs it in one piece.
struct Gathered {
  std::vector<std::byte> before;
  std::vector<std::byte> bytes;
};

/// While it lives, this thread runs an operation: its context is current, and no entry point may be called.
class WorkInProgress {
 public:
  explicit WorkInProgress(const Operation& running)
      : operation(running),
        thread_(this_thread()),
        depth_(std::exchange(thread_.depth, 1)),
        bottom_(std::exchange(thread_.stack[0], running.context->handle)) {
    ++thread_.work_depth;
    current = this;
  }
  WorkInProgress(const WorkInProgress&) = delete;
  WorkInProgress& operator=(const WorkInProgress&) = delete;
  ~WorkInProgress() {
    current = nullptr;
    --thread_.work_depth;
    thread_.depth = depth_;
    thread_.stack[0] = bottom_;
  }

  static inline WorkInProgress* current = nullptr;

  const Operation& operation;
  std::map<std::pair<std::uint64_t, std::size_t>, Gathered> gathered;  ///< by address and size

 private:
  ThreadState& thread_;
  int depth_;
  CUcontext bottom_;
};

/// The allocation may have been freed since the call.
void check_again(Range range, const char* what, const Context* context) {
  range.what = what;
  if (context || AddressSpace::is_device_address(range.address)) gpu().memory.check(range, context);
}

/// A graph keeps the addresses of its copies, and the program may have given up the host memory behind them.
void check_host_memory_is_alive(const Copy& copy) {
  for (const std::shared_ptr<const Allocation>& memory : copy.host_memory) {
    if (memory->freed)
      reject(CUDA_ERROR_INVALID_VALUE, cat("a graph's copy uses ", memory->summary(), dead_host_memory_hint));
  }
  for (const Range* end : {&copy.to, &copy.from}) {
    if (is_pageable(*end) && !platform::is_mapped(reinterpret_cast<const void*>(end->address), end->extent()))
      reject(CUDA_ERROR_INVALID_VALUE,
             cat(end->what, " of a graph's copy is host memory that was freed", dead_host_memory_hint));
  }
}

void note_write(const Range& range) {
  if (const Allocation* found = gpu().memory.find(range.address)) gpu().scheduler.may_signal_through(*found);
}

void run_copy(const Copy& copy, const Origin& origin) {
  const AddressSpace& memory = gpu().memory;
  if (origin.graph_node >= 0) check_host_memory_is_alive(copy);
  check_again(copy.to, "a copy's destination", nullptr);
  if (!copy.staged) check_again(copy.from, "a copy's source", nullptr);
  note_write(copy.to);
  const std::size_t width = copy.to.width;
  for (std::uint64_t row = 0, rows = copy.to.row_count(); row < rows; ++row) {
    const std::uint64_t from = copy.staged ? address_of(copy.staged->data()) + row * width : copy.from.row_address(row);
    for (std::size_t done = 0; done < width;) {
      const std::span<std::byte> part = memory.piece(from + done, width - done);
      memory.write(copy.to.row_address(row) + done, part);
      done += part.size();
    }
  }
}

void run_memset(const Memset& memset, const Context& context) {
  check_again(memset.to, "a memset's destination", &context);
  note_write(memset.to);
  std::array<std::byte, sizeof memset.value> pattern{};
  std::memcpy(pattern.data(), &memset.value, pattern.size());
  const std::size_t size = memset.element_size;
  const bool uniform = std::count(pattern.begin(), pattern.begin() + size, pattern[0]) == memset.element_size;

  // A workspace that is zeroed and never touched then costs the host nothing.
  const Allocation& allocation = *gpu().memory.find(memset.to.address);
  const bool is_whole = memset.to.width * memset.to.row_count() == allocation.backing->size();
  if (uniform && is_whole && allocation.kind != Allocation::Kind::mapped) return allocation.backing->fill(pattern[0]);

  for (std::uint64_t row = 0, rows = memset.to.row_count(); row < rows; ++row) {
    for (std::size_t done = 0; done < memset.to.width;) {
      const std::span<std::byte> part = gpu().memory.piece(memset.to.row_address(row) + done, memset.to.width - done);
      std::memcpy(part.data(), pattern.data(), size);
      for (std::size_t filled = size; filled < part.size(); filled *= 2)
        std::memcpy(&part[filled], part.data(), std::min(filled, part.size() - filled));
      done += part.size();
    }
  }
}

bool has_arrived(const WaitForValue& wait, const Context& context) {
  check_again(wait.word, "the word that a stream waits for", &context);
  const bool wide = wait.word.width == sizeof(std::uint64_t);
  const std::byte* bytes = gpu().memory.piece(wait.word.address, wait.word.width).data();
  const std::uint64_t word = wide ? *reinterpret_cast<const volatile std::uint64_t*>(bytes)
                                  : *reinterpret_cast<const volatile std::uint32_t*>(bytes);
  const std::uint64_t all_bits = wide ? ~std::uint64_t{0} : ~std::uint32_t{0};
  switch (wait.test) {
    case CU_STREAM_WAIT_VALUE_EQ: return word == wait.value;
    case CU_STREAM_WAIT_VALUE_AND: return (word & wait.value) != 0;
    case CU_STREAM_WAIT_VALUE_NOR: return (word | wait.value) != all_bits;
    default: return ((word - wait.value) & all_bits) <= all_bits / 2;  // at least, and it may have wrapped around
  }
}

Outcome run_library_call(const LibraryCall& call) {
  Outcome outcome = call.compute();
  for (const auto& [place, copy] : WorkInProgress::current->gathered) {
    for (std::size_t i = 0; i < copy.bytes.size(); ++i) {
      if (copy.bytes[i] != copy.before[i]) gpu().memory.write(place.first + i, {&copy.bytes[i], 1});
    }
  }
  return outcome;
}

/// A pool's memory is there from the call on. A graph's is new at each launch.
void run_allocate(Allocation& allocation) {
  if (!allocation.of_graph) return;
  gpu().memory.release(allocation);
  allocation.backing = AddressSpace::make_backing(allocation.device, allocation.size);
  allocation.freed = false;
  if (gpu().monitor) gpu().monitor->allocated(allocation);
}

Progress run_work(Operation& operation) {
  const Work& work = operation.work;
  if (std::holds_alternative<KernelLaunch>(work)) return run_kernel(operation);
  if (const auto* call = std::get_if<LibraryCall>(&work)) return {run_library_call(*call)};
  if (const auto* wait = std::get_if<WaitForValue>(&work); wait && !has_arrived(*wait, *operation.context)) return {};
  if (const auto* copy = std::get_if<Copy>(&work)) run_copy(*copy, operation.origin);
  if (const auto* memset = std::get_if<Memset>(&work)) run_memset(*memset, *operation.context);
  if (const auto* allocate = std::get_if<Allocate>(&work)) run_allocate(*allocate->allocation);
  if (const auto* free = std::get_if<Free>(&work)) gpu().memory.release(*free->allocation);
  if (const auto* reset = std::get_if<ResetConditions>(&work)) {
    for (const std::shared_ptr<Condition>& condition : reset->conditions)
      condition->value = condition->at_launch.value_or(condition->value);
  }
  return {Outcome{}};
}

}  // namespace

std::vector<Range> ranges_of(const Work& work) {
  if (const auto* copy = std::get_if<Copy>(&work)) return {copy->from, copy->to};
  if (const auto* memset = std::get_if<Memset>(&work)) return {memset->to};
  if (const auto* call = std::get_if<LibraryCall>(&work)) return call->ranges;
  if (const auto* free = std::get_if<Free>(&work))
    return {{free->allocation->address, free->allocation->size, {}, Range::Use::write, "the allocation"}};
  return {};
}

Progress execute(Operation& operation) {
  const WorkInProgress running(operation);
  Progress progress;
  Outcome thrown = attempt([&] { progress = run_work(operation); });
  if (thrown.status == 0) return progress;
  // A range that is refused has been reported already.
  if (thrown.status == CUDA_ERROR_INVALID_VALUE) return {Outcome{CUDA_ERROR_ILLEGAL_ADDRESS, thrown.message}};
  const char* call = operation.origin.call;
  attempt([&] { report_problem(problem_of_call(ProblemKind::fault, call, cat(call, ": ", thrown.message))); });
  return {Outcome{CUDA_ERROR_LAUNCH_FAILED, thrown.message}};
}

Outcome report_deadlock(const Operation& operation) {
  const std::string place = gpu().memory.describe(std::get<WaitForValue>(operation.work).word.address);
  const std::string message = cat("deadlock: ", operation.origin.call, " on ", stream_name(operation.origin.stream),
                                  " waits for a value ", place, ", which nothing writes");
  report_problem(problem_of_call(ProblemKind::fault, operation.origin.call, message));
  return {CUDA_ERROR_LAUNCH_TIMEOUT, message};
}

bool uses_host_memory(const Operation& operation) {
  const auto* wait = std::get_if<WaitForValue>(&operation.work);
  if (!wait) return operation.kernel && uses_host_memory(*operation.kernel);
  const Allocation* found = gpu().memory.find(wait->word.address);
  return found && found->on_host();
}

std::byte* library_bytes(std::uint64_t address, std::size_t size) {
  const std::span<std::byte> first = gpu().memory.piece(address, size);
  if (first.size() == size) return first.data();
  require(WorkInProgress::current != nullptr, CUDA_ERROR_INVALID_VALUE, "the range spans several mappings");
  Gathered& copy = WorkInProgress::current->gathered[{address, size}];
  if (copy.bytes.empty()) {
    copy.bytes.resize(size);
    gpu().memory.read(address, copy.bytes);
    copy.before = copy.bytes;
  }
  return copy.bytes.data();
}

void touch(const Range& range) {
  if (gpu().monitor && WorkInProgress::current) gpu().monitor->touched(WorkInProgress::current->operation, range);
}

}  // namespace cushim::sim
