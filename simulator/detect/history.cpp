#include "detect/history.hpp"

#include <algorithm>
#include <utility>

namespace cushim::detect {
namespace {

ptx::Dim3 cluster_size(const sim::KernelLaunch& launch) {
  if (launch.shape.cluster) return *launch.shape.cluster;
  if (launch.function->required_cluster[0] != 0) return launch.function->required_cluster;
  return launch.function->kernel().required_cluster.value_or(ptx::Dim3{1, 1, 1});
}

/// Whether the one is the kernel just before the other in their stream.
bool can_overlap(const Task& previous, const Task& task) {
  const sim::Moment next{previous.moment.chain, previous.moment.position + 1};
  return previous.function && task.moment == next && task.origin.graph_node < 0 && previous.origin.graph_node < 0;
}

/// CUB asks for an early start even where it was compiled for a target that cannot wait (NVIDIA/cccl#9134).
bool starts_early(const sim::KernelLaunch& launch) {
  return launch.shape.programmatic && !launch.function->kernel().is_from_cccl();
}

/// These kernels order a tile's loads before their look-back flag by a dependency through shared memory, not by a
/// fence.
bool compacts_in_place(const ptx::Kernel& kernel) {
  const auto is_named = [&](const char* part) { return kernel.name.find(part) != std::string::npos; };
  return kernel.is_from_cccl() && (is_named("DeviceSelectSweep") || is_named("UniqueAgent") || is_named("UniqueByKey"));
}

}  // namespace

u64 Task::cluster_of(u64 block_index) const {
  u64 first = 0;
  u64 stride = 1;
  for (std::size_t axis = 0; axis < grid.size(); ++axis) {
    const u64 position = block_index / stride % grid[axis];
    first += (position - position % cluster[axis]) * stride;
    stride *= grid[axis];
  }
  return first;
}

bool happens_before(const Task& earlier, const Task& later) {
  if (earlier.precedes == &later) return true;
  if (&earlier == &later) return false;
  const auto is_before = [&](const Task* signaller) {
    return signaller != &earlier && signaller->clock.includes(earlier.moment);
  };
  if (!later.clock.includes(earlier.moment) &&
      std::none_of(later.signallers.begin(), later.signallers.end(), is_before))
    return false;
  earlier.precedes = &later;
  return true;
}

Task& History::start(const sim::Operation& operation, const sim::Clock& host) {
  Task& task = tasks_.emplace_back();
  task.serial = operation.serial;
  task.origin = operation.origin;
  task.device = operation.origin.stream.device;
  task.moment = operation.moment;
  task.clock = operation.clock;
  for (const Signal& signal : signals_) {
    if (task.clock.includes(signal.to->moment)) task.clock.join(signal.from->clock);
  }
  const Task* previous = std::exchange(latest_in_stream_[task.origin.stream.id], &task);
  if (const auto* launch = std::get_if<sim::KernelLaunch>(&operation.work)) {
    task.function = launch->function;
    task.grid = launch->shape.grid;
    task.block = launch->shape.block;
    task.cluster = cluster_size(*launch);
    task.compacts_in_place = compacts_in_place(launch->function->kernel());
    if (starts_early(*launch) && previous && can_overlap(*previous, task) && !host.includes(previous->moment))
      task.primary = previous;
    task.first_block = blocks_;
    blocks_ += u64{task.grid[0]} * task.grid[1] * task.grid[2];
  }
  return task;
}

SourceId History::add(const Source& source) {
  sources_.push_back(source);
  return static_cast<SourceId>(sources_.size() - 1);
}

void History::signal(const Task& from, Task& to) {
  if (std::find(to.signallers.begin(), to.signallers.end(), &from) != to.signallers.end()) return;
  to.signallers.push_back(&from);
  signals_.push_back({&from, &to});
  // Between two kernels, the threads' own clocks say which accesses are ordered.
  if (!from.function || !to.function) to.clock.join(from.clock);
}

bool History::is_known_to(const sim::Clock& host) {
  while (known_to_host_ < tasks_.size() && host.includes(tasks_[known_to_host_].moment)) ++known_to_host_;
  return known_to_host_ == tasks_.size();
}

}  // namespace cushim::detect
