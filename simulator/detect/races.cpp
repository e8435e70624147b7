#include "detect/races.hpp"

#include "detect/written.hpp"

namespace cushim::detect {
namespace {

constexpr u64 largest_flag = 8;

template <class... Kinds>
bool is_one_of(const sim::Operation& operation) {
  return (std::holds_alternative<Kinds>(operation.work) || ...);
}

/// A wait for a value is meant to run beside the write, and the scheduler orders the two.
bool can_race(const sim::Operation& operation) {
  return is_one_of<sim::KernelLaunch, sim::Copy, sim::Memset, sim::LibraryCall, sim::Allocate, sim::Free>(operation);
}

}  // namespace

void Races::released(const sim::Allocation& allocation) {
  shadows_.forget(allocation);
  if (!allocation.on_host()) return;
  uploads_.forget_allocation(allocation.id);
  downloads_.forget_overlapping(allocation.address, allocation.size);
}

void Races::queued(const sim::Operation& operation) {
  if (!can_race(operation)) return;
  // A queued operation's clock is the host's, and all later ones follow that too.
  if (queued_.empty() && running_.empty() && history_.is_known_to(operation.clock)) {
    shadows_ = {};
    history_ = {};
  }
  queued_.emplace_hint(queued_.end(), operation.serial, operation.clock);
  uploads_.queued(operation);
  downloads_.queued(operation);
}

void Races::started(const sim::Operation& operation) {
  const auto host = queued_.extract(operation.serial);
  if (!host) return;
  if (running_.empty() && history_.is_due_for_pruning()) {
    const bool is_oldest = queued_.empty() || operation.serial < queued_.begin()->first;
    shadows_.prune(history_, is_oldest ? host.mapped() : queued_.begin()->second);
  }
  running_[operation.serial] = &history_.start(operation, host.mapped());
  uploads_.started(operation);
  downloads_.started(operation);
  if (const auto* allocate = std::get_if<sim::Allocate>(&operation.work)) {
    const sim::Allocation& allocation = *allocate->allocation;
    return touched(operation, {allocation.address, allocation.size, {}, sim::Range::Use::write});
  }
  const auto* copy = std::get_if<sim::Copy>(&operation.work);
  if (copy && copy->staged) return touched(operation, copy->to);
  for (const sim::Range& range : sim::ranges_of(operation.work)) touched(operation, range);
}

std::unique_ptr<KernelRaces> Races::watch(const sim::Operation& kernel, ptx::Observer& uses) {
  Task& task = *running_.at(kernel.serial);
  return std::make_unique<KernelRaces>(task, history_, shadows_, facts_of(task.function->module), uses);
}

CodeFacts& Races::facts_of(const std::shared_ptr<sim::Module>& module) {
  const auto [facts, is_new] = facts_.try_emplace(module, module->code.program());
  if (is_new) std::erase_if(facts_, [](const auto& entry) { return entry.first.expired(); });
  return facts->second;
}

void Races::touched(const sim::Operation& operation, const sim::Range& range) {
  // A test's host function may use all or none of the memory that its kernel's arguments point to.
  if (is_one_of<sim::KernelLaunch>(operation)) return excuse_host_after(operation);
  if (range.is_written()) uploads_.forget_overlapping(range);

  Source source{.task = running_.at(operation.serial)};
  source.kind = range.is_written() ? ptx::Access::write : ptx::Access::read;
  source.is_flag = is_one_of<sim::Copy, sim::Memset>(operation) && range.extent() <= largest_flag;
  if (is_one_of<sim::Allocate>(operation)) source.verb = "allocation";
  if (is_one_of<sim::Free>(operation)) source.verb = "free";
  const SourceId id = history_.add(source);

  Findings findings(history_);
  std::optional<Window> window;
  for_each_piece(range, [&](const sim::Allocation&, u64 address, u64 size) {
    if (!window || !window->holds(address)) window = shadows_.find(address);
    if (!window) return;
    const u64 begin = window->position_of(address);
    window->shadow->add_range(begin, begin + size, id, window->place_of(address), history_, findings);
  });
  findings.report(reporter_);
}

void Races::finished(const sim::Operation& operation, KernelRaces* kernel) {
  if (is_one_of<sim::HostFunction, sim::WaitForValue>(operation)) excuse_host_after(operation);
  running_.erase(operation.serial);
  if (!kernel) return;
  kernel->findings().report(reporter_);
  if (kernel->has_polled_host()) excuse_host_after(operation);
  for (const u64 allocation : kernel->host_memory_written()) uploads_.forget_allocation(allocation);
}

void Races::host_ordered(const sim::Clock& host, bool has_waited) {
  uploads_.host_ordered(host, has_waited);
  downloads_.host_ordered(host, has_waited);
}

void Races::excuse_host_after(const sim::Operation& operation) {
  uploads_.excuse_after(operation);
  downloads_.forget_all();
}

}  // namespace cushim::detect
