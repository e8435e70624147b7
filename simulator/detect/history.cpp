#include "detect/history.hpp"

#include <algorithm>
#include <unordered_set>

namespace cushim::detect {
namespace {

ptx::Dim3 cluster_size(const sim::KernelLaunch& launch) {
  if (launch.shape.cluster) return *launch.shape.cluster;
  if (launch.function->required_cluster[0] != 0) return launch.function->required_cluster;
  return launch.function->kernel().required_cluster.value_or(ptx::Dim3{1, 1, 1});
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
  if (earlier.precedes == later.serial) return true;
  if (&earlier == &later) return false;
  const auto is_before = [&](const Task* signaller) {
    return signaller != &earlier && signaller->clock.includes(earlier.moment);
  };
  if (!later.clock.includes(earlier.moment) && std::ranges::none_of(later.signallers, is_before)) return false;
  earlier.precedes = later.serial;
  return true;
}

Task& History::start(const sim::Operation& operation, const sim::Clock& host) {
  Task& task = *tasks_.emplace_back(std::make_unique<Task>());
  task.serial = operation.serial;
  task.origin = operation.origin;
  task.device = operation.origin.stream.device;
  task.moment = operation.moment;
  task.clock = operation.clock;
  for (const Signal& signal : signals_) {
    if (task.clock.includes(signal.to)) task.clock.join(signal.clock_of_from);
  }
  if (const auto* launch = std::get_if<sim::KernelLaunch>(&operation.work)) {
    task.function = launch->function;
    task.grid = launch->shape.grid;
    task.block = launch->shape.block;
    task.cluster = cluster_size(*launch);
    if (operation.overlaps && !host.includes(*operation.overlaps)) task.primary = operation.overlaps;
    task.first_block = blocks_;
    blocks_ += ptx::volume(task.grid);
  }
  return task;
}

SourceId History::add(const Source& source) {
  if (free_sources_.empty()) {
    sources_.push_back(source);
    return static_cast<SourceId>(sources_.size() - 1);
  }
  const SourceId id = free_sources_.back();
  free_sources_.pop_back();
  sources_[id] = source;
  return id;
}

void History::signal(const Task& from, Task& to) {
  if (std::ranges::find(to.signallers, &from) != to.signallers.end()) return;
  to.signallers.push_back(&from);
  signals_.push_back({from.moment, from.clock, to.moment});
  // Between two kernels, the threads' own clocks say which accesses are ordered.
  if (!from.function || !to.function) to.clock.join(from.clock);
}

bool History::is_known_to(const sim::Clock& host) {
  while (known_to_host_ < tasks_.size() && host.includes(tasks_[known_to_host_]->moment)) ++known_to_host_;
  return known_to_host_ == tasks_.size();
}

void History::prune(const std::vector<bool>& is_referenced, std::size_t records, const sim::Clock& host) {
  std::unordered_set<const Task*> referenced_tasks;
  free_sources_.clear();
  for (SourceId id = 0; id < sources_.size(); ++id) {
    if (is_referenced[id]) {
      referenced_tasks.insert(sources_[id].task);
    } else {
      free_sources_.push_back(id);
    }
  }
  std::erase_if(tasks_, [&](const std::unique_ptr<Task>& task) { return !referenced_tasks.contains(task.get()); });
  for (const std::unique_ptr<Task>& task : tasks_) task->signallers.clear();
  std::erase_if(signals_, [&](const Signal& signal) { return host.includes(signal.from); });
  known_to_host_ = 0;

  constexpr std::size_t records_per_source = 64;  // a record is that much cheaper to look at than a source is to make
  prune_at_ =
      least_pruned + 2 * (tasks_.size() + sources_.size() - free_sources_.size()) + records / records_per_source;
}

u64 History::oldest_block() const {
  const auto kernel = std::ranges::find_if(tasks_, [](const auto& task) { return task->function != nullptr; });
  return kernel == tasks_.end() ? blocks_ : (*kernel)->first_block;
}

}  // namespace cushim::detect
