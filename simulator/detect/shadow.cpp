#include "detect/shadow.hpp"

#include <algorithm>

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

void Shadow::check_against_ranges(u64 position, const CellAccess& access, History& history, Findings& findings) const {
  const Record& record = access.record;
  const Source& source = history[record.source];
  for (auto at = std::reverse_iterator(segments_.lower_bound(position + cell_size)); at != segments_.rend(); ++at) {
    const auto& [begin, segment] = *at;
    if (segment.end <= position) break;
    const u64 first = std::max(begin, position) - position;
    const ByteMask overlap = record.bytes & byte_span(first, std::min(segment.end - position, cell_size) - first);
    if (overlap == 0) continue;
    const auto check = [&](SourceId earlier) {
      if (!races(history[earlier], source, history)) return;
      const unsigned byte = first_byte(overlap);
      findings.add({{earlier}, record.party_at(byte), access.place.plus(byte)});
    };
    if (segment.writer) check(*segment.writer);
    if (source.writes()) std::ranges::for_each(segment.readers, check);
  }
}

void Shadow::check_against_cells(u64 begin, u64 end, SourceId source, const Place& place, History& history,
                                 Findings& findings) const {
  for (auto page = pages_.lower_bound(begin / page_size); page != pages_.end(); ++page) {
    const u64 page_begin = page->first * page_size;
    if (page_begin >= end) break;
    const u64 stop = std::min(end, page_begin + page_size);
    for (u64 from = std::max(begin, page_begin); from < stop; from += cell_size - from % cell_size) {
      const u64 first = from % cell_size;
      const ByteMask bytes = byte_span(first, std::min(stop - from, cell_size - first));
      for (const Record& record : page->second[(from - page_begin) / cell_size]) {
        if ((record.bytes & bytes) == 0 || !races(history[record.source], history[source], history)) continue;
        const unsigned byte = first_byte(record.bytes & bytes);
        findings.add({record.party_at(byte), {source}, place.plus(from - first + byte - begin)});
      }
    }
  }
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
  check_against_cells(begin, end, source, place, history, findings);
  split_at(begin);
  split_at(end);
  const Source& later = history[source];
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
  std::size_t left = 0;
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
