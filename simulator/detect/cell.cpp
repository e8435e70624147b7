#include "detect/cell.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

namespace cushim::detect {
namespace {

/// Each launch keeps its own readers, up to this many records in all.
constexpr std::size_t crowded_cell = 256;

bool are_alike(const Source& a, const Source& b) { return a.kind == b.kind && a.scope == b.scope; }

/// What is wrong with two unordered accesses that PTX's memory model allows. Volatile excuses only a flag.
std::optional<Cause> misuse_of_volatile(const Source& earlier, const Source& later, bool later_compares) {
  if (later.purpose == LoadPurpose::update) return Cause::lost_update;
  // A compare-and-swap that succeeds has seen the update's store, as when that frees a lock.
  if (earlier.purpose == LoadPurpose::update && !later_compares) return Cause::lost_update;
  if (!earlier.is_volatile || !later.is_volatile || !earlier.writes()) return std::nullopt;
  if (later.writes()) return Cause::volatile_stores;
  if (later.purpose == LoadPurpose::data && later.follows_wait) return Cause::stale_data;
  return std::nullopt;
}

}  // namespace

Party Record::party_at(unsigned byte) const {
  const unsigned thread = thread_at(byte);
  const int lane = static_cast<int>(thread % ptx::warp_size);
  const int first_alike = lanes_alike > 0 ? lane + 1 : lane + lanes_alike;
  const u64 alike = ptx::low_bits(static_cast<u64>(std::abs(lanes_alike))) << first_alike;
  return {source, block, thread, in_flight, static_cast<LaneMask>(alike), changes_nothing};
}

bool Record::differs_only_in_bytes(const Record& other) const {
  return source == other.source && epoch == other.epoch && has_same_threads(other) &&
         lanes_alike == other.lanes_alike && distance == other.distance && overwritten == other.overwritten &&
         in_flight == other.in_flight && changes_nothing == other.changes_nothing;
}

void insert(Cell& cell, const Record& record) {
  for (Record& other : cell) {
    if (other.differs_only_in_bytes(record)) {
      other.bytes |= record.bytes;
      return;
    }
  }
  // Cells are most of the detector's memory, so they grow in small steps.
  if (cell.size() == cell.capacity()) cell.reserve(cell.size() + cell.size() / 4 + 2);
  cell.push_back(record);
}

void mark_overwritten(Cell& cell, ByteMask changed, History& history) {
  for (std::size_t i = 0, count = cell.size(); i < count; ++i) {
    Record part = cell[i];
    part.bytes &= changed;
    if (part.bytes == 0 || part.overwritten || part.in_flight || history[part.source].kind != ptx::Access::write)
      continue;
    part.overwritten = true;
    cell[i].bytes &= ~changed;
    if (cell[i].bytes == 0) {
      cell[i] = part;
    } else {
      insert(cell, part);
    }
  }
}

ByteMask CellChecker::unordered_bytes(const Record& old, const CellAccess& access) const {
  const Record& record = access.record;
  const BlockOrder& order = *access.order;
  const Source& source = history_[old.source];
  const Task& task = *history_[record.source].task;
  const ByteMask overlap = old.bytes & record.bytes;
  // A dependent launch starts after the primary's trigger, so the loads before that have been made.
  const bool is_primary = task.may_overlap(*source.task) && (source.writes() || source.follows_trigger);
  if (source.task != &task && !is_primary && happens_before(*source.task, task)) return 0;
  if (is_primary && history_[record.source].is_noncoherent) return overlap;
  if (source.is_pipelined && history_[record.source].is_pipelined) return 0;
  if (old.in_flight && !is_primary) return overlap;

  const bool is_same_block = source.task == &task && old.block == record.block && source.channel == 0;
  if (is_same_block && (old.epoch < order.last_barrier() || old.has_same_threads(record))) return 0;
  if (!is_same_block && !order.has_clocks()) return overlap;

  const u64 block = source.task->first_block + old.block;
  const bool overwrites_load = !source.writes() && !source.is_async && history_[record.source].writes();
  const auto is_ordered = [&](unsigned earlier, unsigned later) {
    const unsigned warp = later / ptx::warp_size;
    if (is_same_block && are_in_one_warp(earlier, later)) {
      if (earlier == later || old.epoch < order.last_warp_barrier(warp)) return true;
      if (overwrites_load && old.epoch < order.last_convergence(warp)) return true;
    }
    const ThreadClock* known = order.known(later);
    if (!known) return false;
    if (is_primary && follows_primary(*known, task.first_block)) return true;
    return source.channel != 0 ? follows_channel(*known, block, source.channel, old.epoch)
                               : follows_thread(*known, block, earlier, old.epoch);
  };
  ByteMask unordered = 0;
  for (ByteMask left = overlap; left != 0;) {
    const unsigned byte = first_byte(left);
    const ByteMask element = left & old.element_at(byte) & record.element_at(byte);
    if (!is_ordered(old.thread_at(byte), record.thread_at(byte))) unordered |= element;
    left &= ~element;
  }
  return unordered;
}

// PTX's term for two strong accesses whose scopes each include the other's thread. They do not race.
bool CellChecker::are_morally_strong(const Record& a, const Record& b) const {
  const Source& first = history_[a.source];
  const Source& second = history_[b.source];
  if (!first.scope || !second.scope) return false;
  const Task& task = *first.task;
  switch (std::min(*first.scope, *second.scope)) {
    case ptx::Scope::cta: return &task == second.task && a.block == b.block;
    case ptx::Scope::cluster: return &task == second.task && task.cluster_of(a.block) == task.cluster_of(b.block);
    case ptx::Scope::gpu: return task.device == second.task->device;
    case ptx::Scope::sys: break;
  }
  return true;
}

CellChecker::Distance CellChecker::distance_between(const Record& old, const Record& record) const {
  if (history_[old.source].task != history_[record.source].task) return other_grid;
  if (old.block != record.block) return same_grid;
  const unsigned byte = first_byte(old.bytes & record.bytes);
  return are_in_one_warp(old.thread_at(byte), record.thread_at(byte)) ? same_warp : same_block;
}

// Strong accesses do not go through the first-level cache, so after a flag they need no fence to see what it released.
ByteMask CellChecker::bytes_not_signalled(const Record& old, const CellAccess& access, ByteMask bytes) const {
  const u64 block = history_[old.source].task->first_block + old.block;
  for (ByteMask left = old.in_flight ? 0 : bytes; left != 0;) {
    const unsigned byte = first_byte(left);
    for (const ThreadClock& released : access.order->observed()) {
      if (follows_thread(released, block, old.thread_at(byte), old.epoch)) bytes &= ~old.element_at(byte);
    }
    left &= ~old.element_at(byte);
  }
  return bytes;
}

void CellChecker::report(const Record& old, const CellAccess& access, ByteMask bytes, Cause cause) {
  Record record = access.record;
  record.in_flight = false;
  while (bytes != 0) {
    const unsigned byte = first_byte(bytes);
    if (!races_.add({old.party_at(byte), record.party_at(byte), access.place.plus(byte), cause})) break;
    bytes &= ~(old.element_at(byte) & record.element_at(byte));
  }
}

void CellChecker::check_morally_strong(Record& old, const CellAccess& access, ByteMask unordered) {
  const Source& earlier = history_[old.source];
  const Source& later = history_[access.record.source];
  if (const std::optional<Cause> misuse = misuse_of_volatile(earlier, later, access.compares)) {
    const bool may_be_equal = misuse == Cause::volatile_stores && !old.overwritten;
    report(old, access, bytes_not_signalled(old, access, may_be_equal ? unordered & access.changed : unordered),
           *misuse);
  }
  if (!access.observes || !earlier.writes()) return;
  // What follows this read follows the write that it saw, and what does not is checked against the read.
  old.bytes &= ~unordered;
  const bool is_signal = !later.is_atomic || !earlier.is_atomic || access.order->has_observed();
  if (earlier.task != later.task && is_signal) history_.signal(*earlier.task, *later.task);
}

ByteMask CellChecker::check_conflict(Record& old, const CellAccess& access, ByteMask unordered) {
  const Record& record = access.record;
  const Source& earlier = history_[old.source];
  const Source& later = history_[record.source];
  if (are_morally_strong(old, record)) {
    check_morally_strong(old, access, unordered);
    return 0;
  }

  ByteMask racing = earlier.scope && later.scope ? bytes_not_signalled(old, access, unordered) : unordered;
  if (earlier.kind == ptx::Access::write && later.kind == ptx::Access::write) {
    // Threads that store the same value are let off. Memory does not show it for a block's copies that are to land yet.
    const bool is_same_block = earlier.task == later.task && old.block == record.block;
    if (later.is_async && is_same_block && earlier.instruction == later.instruction) return 0;
    const bool may_share = earlier.task == later.task || (old.is_one_thread() && record.is_one_thread());
    if (may_share && !old.overwritten && !(old.in_flight && is_same_block)) {
      racing &= access.changed;
      ++stores_compared_;
    }
  }
  report(old, access, racing, Cause::unordered);
  return racing;
}

// Whether whatever races with `old` also races with `record`, which follows it. While there is room, each line of a
// kernel keeps its own record, so that each pair of lines is reported.
bool CellChecker::can_replace(const Record& old, const Record& record, bool is_full) const {
  const Source& earlier = history_[old.source];
  const Source& later = history_[record.source];
  if (earlier.task != later.task && later.writes() && !later.scope) return true;
  if (!are_alike(earlier, later)) return false;
  return earlier.instruction == later.instruction || earlier.task != later.task || is_full;
}

// A load that the same thread's compare-and-swap follows only gave that its first guess.
void CellChecker::note_seed(const Record& old, const Record& compare_and_swap) {
  Source& earlier = history_[old.source];
  if (earlier.writes() || earlier.task != history_[compare_and_swap.source].task) return;
  const unsigned byte = first_byte(old.bytes & compare_and_swap.bytes);
  if (old.block == compare_and_swap.block && old.thread_at(byte) == compare_and_swap.thread_at(byte))
    earlier.seeds_compare_and_swap = true;
}

void CellChecker::check(Cell& cell, const CellAccess& access) {
  const Record& record = access.record;
  const Source& later = history_[record.source];
  const std::size_t count = cell.size();
  const bool is_full = count >= access.capacity && !record.in_flight;

  Peers peers;
  ByteMask touched = 0;
  if (replaceable_.size() < count) replaceable_.resize(count);
  for (std::size_t i = 0; i < count; ++i) {
    Record& old = cell[i];
    const ByteMask overlap = old.bytes & record.bytes;
    replaceable_[i] = 0;
    if (overlap == 0) continue;
    touched |= overlap;
    const Source& earlier = history_[old.source];
    const bool may_conflict = earlier.writes() || later.writes();
    const bool may_replace = can_replace(old, record, is_full);
    if (!may_conflict && !may_replace && !access.compares) continue;

    const ByteMask unordered = unordered_bytes(old, access);
    if (may_replace) replaceable_[i] = overlap & ~unordered;
    if (unordered == 0) {
      if (access.compares) note_seed(old, record);
      continue;
    }
    const Distance distance = is_full ? distance_between(old, record) : alone;
    const ByteMask racing = may_conflict ? check_conflict(old, access, unordered) : 0;
    if (!is_full || !are_alike(earlier, later) || old.in_flight) continue;
    old.bytes &= ~racing;
    if (distance == other_grid && count < crowded_cell) continue;
    peers.at[distance] |= unordered & old.bytes;
    peers.spanning[old.distance] |= unordered & old.bytes;
  }
  if (touched == 0) return insert(cell, record);
  update(cell, access, peers.bytes_to_keep(record.bytes));
}

// A full cell takes the bytes for which the new thread lies further from its peers than they do from each other.
CellChecker::BytesByDistance CellChecker::Peers::bytes_to_keep(ByteMask bytes) const {
  BytesByDistance kept{};
  ByteMask spanned = 0;
  for (std::size_t distance = other_grid; distance > alone; --distance) {
    spanned |= spanning[distance];
    kept[distance] = bytes & at[distance] & ~spanned;
    bytes &= ~at[distance];
  }
  kept[alone] = bytes;
  return kept;
}

void CellChecker::update(Cell& cell, const CellAccess& access, const BytesByDistance& kept) {
  Record record = access.record;
  const Source& later = history_[record.source];
  const std::size_t count = cell.size();
  const ByteMask all_kept = std::accumulate(kept.begin(), kept.end(), ByteMask{0}, std::bit_or{});
  for (std::size_t i = 0; i < count; ++i) {
    const Source& earlier = history_[cell[i].source];
    ByteMask replaced = replaceable_[i] & all_kept;
    // The last other value stays on record, since a store of the new one still races with it.
    const bool is_store_of_launch = earlier.kind == ptx::Access::write && earlier.task == later.task;
    if (is_store_of_launch) replaced &= cell[i].overwritten ? access.changed : ~access.changed;
    cell[i].bytes &= ~replaced;
  }
  if (access.changed != 0) mark_overwritten(cell, access.changed, history_);
  std::erase_if(cell, [](const Record& old) { return old.bytes == 0; });
  for (std::uint8_t distance = 0; distance < distance_count; ++distance) {
    record.bytes = kept[distance];
    record.distance = distance & 7U;
    if (record.bytes != 0) insert(cell, record);
  }
}

}  // namespace cushim::detect
