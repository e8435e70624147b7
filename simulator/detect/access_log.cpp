#include "detect/access_log.hpp"

#include <algorithm>
#include <map>
#include <tuple>

namespace cushim::detect {
namespace {

/// In place of what it makes redundant, unless its launch has such a record of those bytes already.
void record_first(Cell& cell, Record record, History& history) {
  const Source& later = history[record.source];
  for (const Record& old : cell) {
    const Source& earlier = history[old.source];
    if (earlier.task == later.task && earlier.kind == later.kind) record.bytes &= ~old.bytes;
  }
  if (record.bytes == 0) return;
  for (Record& old : cell) {
    const Source& earlier = history[old.source];
    const bool can_replace = later.writes() || (!earlier.writes() && !earlier.scope);
    if (can_replace && happens_before(*earlier.task, *later.task)) old.bytes &= ~record.bytes;
  }
  std::erase_if(cell, [](const Record& old) { return old.bytes == 0; });
  insert(cell, record);

  // The order of the runs depends on where the host's pages end, and that of the reports must not.
  const auto is_own = [&](const Record& each) { return history[each.source].task == later.task; };
  const auto place = [&](const Record& each) { return std::pair(history[each.source].kind, first_byte(each.bytes)); };
  std::ranges::sort(std::ranges::find_if(cell, is_own), cell.end(), {}, place);
}

/// Each run's cluster, whether it overwrites, and its index, sorted by those.
std::vector<std::tuple<u64, bool, std::size_t>> in_order_of_grid(const AccessLog& log, const Task& task) {
  std::vector<std::tuple<u64, bool, std::size_t>> order;
  order.reserve(log.runs.size());
  for (const ptx::GlobalRun& run : log.runs)
    order.emplace_back(task.cluster_of(run.block), run.overwrites, order.size());
  std::ranges::sort(order);
  return order;
}

}  // namespace

void AccessLog::add(const ptx::GlobalRun& run) {
  runs.push_back(run);
  begin = std::min(begin, run.address);
  end = std::max(end, run.address + run.size);
  writes = writes || run.writes;
}

void drop_superseded(std::vector<AccessLog>& logs, History& history) {
  ptx::ByteSet written;
  ptx::ByteSet touched;
  const Task* later = nullptr;
  for (auto log = logs.rbegin(); log != logs.rend(); ++log) {
    const Task& task = *history[log->launch].task;
    if (later && !happens_before(task, *later)) {
      written.clear();
      touched.clear();
    }
    later = &task;
    std::erase_if(log->runs,
                  [&](const ptx::GlobalRun& run) { return (run.writes ? written : touched).holds_all(run.bytes()); });
    for (const ptx::GlobalRun& run : log->runs) {
      touched.insert(run.bytes());
      if (run.writes) written.insert(run.bytes());
    }
  }
  std::erase_if(logs, [](const AccessLog& log) { return log.runs.empty(); });
}

void record_in_cells(const AccessLog& log, History& history, detail::FunctionRef<Cell&(u64)> cell_at) {
  Task& task = *history[log.launch].task;
  std::map<std::pair<u32, bool>, SourceId> sources;
  for (const auto& [cluster, overwrites, index] : in_order_of_grid(log, task)) {
    const ptx::GlobalRun& run = log.runs[index];
    const auto [source, is_new] = sources.try_emplace({run.instruction, run.writes});
    if (is_new) {
      const ptx::Access kind = run.writes ? ptx::Access::write : ptx::Access::read;
      source->second =
          history.add({.task = &task, .instruction = run.instruction, .kind = kind, .is_async = run.is_async});
    }
    const unsigned shift = std::min<unsigned>(run.element_shift, cell_shift);
    Record record{.source = source->second, .block = run.block};
    record.element_shift = static_cast<std::int16_t>(shift);
    for (u64 done = 0; done < run.size;) {
      const u64 first = (run.address + done) % cell_size;
      const u64 count = std::min(run.size - done, cell_size - first);
      record.bytes = byte_span(first, count);
      record.first_thread = static_cast<std::int16_t>(run.thread_at(done) - (first >> shift));
      Cell& cell = cell_at(run.address + done - first);
      if (overwrites) mark_overwritten(cell, record.bytes, history);
      record_first(cell, record, history);
      done += count;
    }
  }
}

}  // namespace cushim::detect
