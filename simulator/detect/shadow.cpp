#include "detect/shadow.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "device/gpu.hpp"

namespace cushim::detect {
namespace {

constexpr std::size_t cached_pages = 64;
/// A reader looks among this many for those that it follows, so that streams which take turns keep one each.
constexpr std::ptrdiff_t recent_readers = 16;

/// A copy of one word may set a flag that a kernel polls, or fetch one that a kernel sets.
bool is_signal(const Source& flag, const Source& other) {
  return flag.is_flag && flag.writes() != other.writes() && other.scope && !other.is_atomic;
}

/// For two accesses to the same bytes, at least one of them not a thread's. `later` may learn of a signal.
bool races(const Source& earlier, const Source& later, History& history) {
  if (!earlier.writes() && !later.writes()) return false;
  if (earlier.task == later.task || happens_before(*earlier.task, *later.task)) return false;
  if (!is_signal(earlier, later) && !is_signal(later, earlier)) return true;
  if (earlier.writes()) history.signal(*earlier.task, *later.task);
  return false;
}

}  // namespace

Cell& Shadow::cell_at(u64 position) {
  const u64 index = position / page_size;
  cache_.resize(cached_pages);
  CachedPage& cached = cache_[index % cached_pages];
  if (!cached.page || cached.index != index) cached = {index, &pages_[index]};
  return (*cached.page)[position % page_size / cell_size];
}

template <class Visit>
void Shadow::for_each_segment(u64 begin, u64 end, const Visit& visit) const {
  for (auto at = std::reverse_iterator(segments_.lower_bound(end)); at != segments_.rend(); ++at) {
    if (at->second.end <= begin) break;
    visit(at->first, at->second);
  }
}

template <class Visit>
void Shadow::for_each_record(u64 begin, u64 end, const Visit& visit) const {
  for (auto page = pages_.lower_bound(begin / page_size); page != pages_.end(); ++page) {
    const u64 page_begin = page->first * page_size;
    if (page_begin >= end) break;
    const u64 stop = std::min(end, page_begin + page_size);
    for (u64 from = std::max(begin, page_begin); from < stop; from += cell_size - from % cell_size) {
      const u64 first = from % cell_size;
      const ByteMask bytes = byte_span(first, std::min(stop - from, cell_size - first));
      for (const Record& record : page->second[(from - page_begin) / cell_size]) {
        if ((record.bytes & bytes) != 0) visit(record, from - first + first_byte(record.bytes & bytes));
      }
    }
  }
}

void Shadow::check_against_ranges(u64 position, const CellAccess& access, History& history, Findings& findings) const {
  const Record& record = access.record;
  const Source& source = history[record.source];
  for_each_segment(position, position + cell_size, [&](u64 begin, const Segment& segment) {
    const u64 first = std::max(begin, position) - position;
    const ByteMask overlap = record.bytes & byte_span(first, std::min(segment.end - position, cell_size) - first);
    if (overlap == 0) return;
    const auto check = [&](SourceId earlier) {
      if (!races(history[earlier], source, history)) return;
      const unsigned byte = first_byte(overlap);
      findings.add({{earlier}, record.party_at(byte), access.place.plus(byte)});
    };
    if (segment.writer) check(*segment.writer);
    if (source.writes()) std::ranges::for_each(segment.readers, check);
  });
}

void Shadow::move_logs_to_cells(History& history) {
  for (const AccessLog& log : std::exchange(logs_, {}))
    record_in_cells(log, history, [this](u64 position) -> Cell& { return cell_at(position); });
}

void Shadow::record_logs_that_matter(const Task& task, u64 begin, u64 end, bool writes, History& history) {
  const auto matters = [&](const AccessLog& log) {
    return log.may_conflict(begin, end, writes) && !happens_before(*history[log.launch].task, task);
  };
  if (std::ranges::any_of(logs_, matters)) move_logs_to_cells(history);
}

bool Shadow::may_race_with(const AccessLog& log, History& history) {
  const Task& task = *history[log.launch].task;
  record_logs_that_matter(task, log.begin, log.end, log.writes, history);
  bool may_race = false;
  const auto check_range = [&](u64 begin, u64 end, bool writes) {
    const auto check = [&](SourceId id) {
      const Source& other = history[id];
      if ((writes || other.writes()) && !happens_before(*other.task, task)) may_race = true;
    };
    for_each_record(begin, end, [&](const Record& record, u64) { check(record.source); });
    for_each_segment(begin, end, [&](u64, const Segment& segment) {
      if (segment.writer) check(*segment.writer);
      if (writes) std::ranges::for_each(segment.readers, check);
    });
  };
  // Usually all that is on record around the log's bytes is ordered with it. That is quick to see if the log is dense.
  if ((log.end - log.begin) / page_size <= log.runs.size()) {
    check_range(log.begin, log.end, log.writes);
    if (!std::exchange(may_race, false)) return false;
  }
  for (const ptx::GlobalRun& run : log.runs) check_range(run.address, run.address + run.size, run.writes);
  return may_race;
}

bool Shadow::has_too_many_logs() const {
  constexpr std::size_t most_logs = 16, most_runs = 1 << 20;
  std::size_t runs = 0;
  for (const AccessLog& log : logs_) runs += log.runs.size();
  return logs_.size() > most_logs || (logs_.size() > 2 && runs > most_runs);
}

void Shadow::add_log(AccessLog log, History& history) {
  logs_.push_back(std::move(log));
  // So a loop of launches keeps few logs, and launches that repeat nothing are seldom searched.
  const bool has_doubled = logs_.size() >= 4 && std::has_single_bit(logs_.size());
  if (has_doubled || has_too_many_logs()) drop_superseded(logs_, history);
  if (has_too_many_logs()) move_logs_to_cells(history);
}

void Shadow::split_at(u64 position) {
  const auto next = segments_.lower_bound(position);
  if (next == segments_.begin()) return;
  Segment& before = std::prev(next)->second;
  if (before.end <= position) return;
  segments_.emplace_hint(next, position, before);
  before.end = position;
}

void Shadow::add_range(u64 begin, u64 end, SourceId source, const Place& place, History& history, Findings& findings) {
  record_logs_that_matter(*history[source].task, begin, end, history[source].writes(), history);
  const Source& later = history[source];
  for_each_record(begin, end, [&](const Record& record, u64 position) {
    if (races(history[record.source], later, history))
      findings.add({record.party_at(position % cell_size), {source}, place.plus(position - begin)});
  });
  split_at(begin);
  split_at(end);
  auto at = segments_.lower_bound(begin);
  for (u64 from = begin; from < end; ++at) {
    if (at == segments_.end() || at->first > from) {
      const u64 gap_end = at == segments_.end() ? end : std::min(end, at->first);
      at = segments_.emplace_hint(at, from, Segment{gap_end, {}, {}});
    }
    const auto check = [&](SourceId earlier) {
      if (races(history[earlier], later, history)) findings.add({{earlier}, {source}, place.plus(from - begin)});
    };
    auto& [segment_end, writer, readers] = at->second;
    if (writer) check(*writer);
    if (later.writes()) {
      std::ranges::for_each(readers, check);
    } else {
      const auto is_redundant = [&](SourceId reader) { return happens_before(*history[reader].task, *later.task); };
      const auto recent = readers.end() - std::min(std::ssize(readers), recent_readers);
      readers.erase(std::remove_if(recent, readers.end(), is_redundant), readers.end());
      readers.push_back(source);
    }
    from = segment_end;
  }
  if (!later.writes()) return;
  const auto next = segments_.erase(segments_.find(begin), at);
  segments_.emplace_hint(next, begin, Segment{end, source, {}});
}

std::size_t Shadow::prune(detail::FunctionRef<bool(SourceId)> keep) {
  std::erase_if(logs_, [&](const AccessLog& log) { return !keep(log.launch); });
  std::size_t left = logs_.size();
  for (auto& [index, page] : pages_) {
    for (Cell& cell : page) {
      std::erase_if(cell, [&](const Record& record) { return !keep(record.source); });
      left += cell.size();
    }
  }
  for (auto& [begin, segment] : segments_) {
    if (segment.writer && !keep(*segment.writer)) segment.writer.reset();
    std::erase_if(segment.readers, [&](SourceId reader) { return !keep(reader); });
    left += 1 + segment.readers.size();
  }
  cache_.clear();
  std::erase_if(pages_, [](const auto& page) { return std::ranges::all_of(page.second, std::ranges::empty); });
  std::erase_if(segments_, [](const auto& at) { return !at.second.writer && at.second.readers.empty(); });
  return left;
}

void Shadows::prune(History& history, const sim::Clock& host) {
  std::vector<bool> is_referenced(history.source_count());
  const auto keep = [&](SourceId source) {
    if (!is_referenced[source] && host.includes(history[source].task->moment)) return false;
    is_referenced[source] = true;
    return true;
  };
  std::size_t records = 0;
  for (auto& [backing, entry] : shadows_) records += entry.shadow->prune(keep);
  history.prune(is_referenced, records, host);

  const u64 oldest_block = history.oldest_block();
  for (auto& [backing, entry] : shadows_) {
    for (auto& [flag, released] : entry.shadow->releases) forget_blocks_before(released, oldest_block);
    std::erase_if(entry.shadow->releases, [](const auto& release) { return release.second.empty(); });
  }
}

std::optional<Window> Shadows::find(u64 address) {
  const sim::Allocation* allocation = sim::gpu().memory.find(address);
  if (!allocation || !allocation->backing) return std::nullopt;
  Entry& entry = shadows_[allocation->backing.get()];
  if (entry.backing.expired()) entry = {allocation->backing, std::make_shared<Shadow>()};
  return Window{allocation->shared_from_this(), entry.shadow};
}

void Shadows::forget(const sim::Allocation& allocation) { shadows_.erase(allocation.backing.get()); }

}  // namespace cushim::detect
