#include "ptx/parallel/journal.hpp"

#include <cstring>

namespace cushim::ptx {
namespace {

static_assert(HostBytes::page_size <= UndoLog::longest_entry);

// Code that is older than PTX's memory model passes flags with .cg, .cv and .wt. A copy with .cg passes none.
bool may_communicate(const MemoryAccess& access) {
  if (access.kind == Access::update || access.atomic != MemoryAccess::Atomic::none) return true;
  return access.order != MemoryOrder::weak || (access.async == 0 && access.site.op->bypasses_cache);
}

/// How many of the first `most` addresses lie `step` apart.
unsigned count_evenly_spaced(const u64* addresses, unsigned most, u64 step) {
  unsigned count = 1;
  for (u64 next = addresses[0] + step; count < most && addresses[count] == next; next += step) ++count;
  return count;
}

bool is_continued_by(const GlobalRun& earlier, const GlobalRun& run) {
  if (earlier.bytes().end() != run.host_address || earlier.address + earlier.size != run.address) return false;
  if (earlier.instruction != run.instruction || earlier.block != run.block) return false;
  if (earlier.writes != run.writes || earlier.overwrites != run.overwrites) return false;
  return earlier.element_shift == run.element_shift && earlier.thread_at(earlier.size) == run.thread;
}

}  // namespace

Claims::Bitmap& Claims::bitmap_of(u64 page) {
  const std::lock_guard lock(mutex_);
  return pages_[page];
}

bool Claims::hold_any(const ByteSet& bytes) const {
  u64 held = 0;
  bytes.for_each_page([&](u64 page, const ByteSet::Bitmap& bitmap) {
    const auto claimed = pages_.find(page);
    if (claimed == pages_.end()) return;
    for (std::size_t word = 0; word < bitmap.size(); ++word)
      held |= bitmap[word] & claimed->second[word].load(std::memory_order_relaxed);
  });
  return held != 0;
}

const Region& Journal::region_at(u64 address) {
  constexpr std::size_t most_regions = 16;
  for (const Region& region : regions_) {
    if (address - region.address < region.size) return region;
  }
  const std::optional<Region> found = memory_.find(address);
  if (!found || address - found->address >= found->size) throw Rollback{};
  if (regions_.size() == most_regions) regions_.clear();
  return regions_.emplace_back(*found);
}

std::span<const GlobalRun> Journal::add(const MemoryAccess& access) {
  constexpr std::size_t widest_element = 32;
  if (may_communicate(access)) throw Rollback{};
  latest_.clear();
  const bool can_join = std::has_single_bit(access.size) && access.size <= widest_element;
  for (LaneMask left = access.site.lanes; left != 0;) {
    const unsigned lane = first_of(left);
    const auto neighbours = static_cast<unsigned>(std::countr_one(left >> lane));
    const u64* addresses = access.addresses + lane;
    const bool is_aligned = can_join && (addresses[0] & (access.size - 1)) == 0;
    const unsigned in_row = is_aligned ? count_evenly_spaced(addresses, neighbours, access.size) : 1;
    const unsigned in_one_place = count_evenly_spaced(addresses, neighbours, 0);

    GlobalRun run{.address = addresses[0],
                  .block = static_cast<u32>(access.site.block),
                  .instruction = access.site.instruction,
                  .thread = static_cast<std::uint16_t>(access.site.warp * warp_size + lane),
                  .writes = access.kind == Access::write,
                  .is_async = access.async != 0,
                  .is_broadcast = in_one_place > 1};
    if (in_row > 1) run.element_shift = static_cast<std::uint8_t>(std::countr_zero(access.size));
    add_pieces(run, in_row * access.size, access.values ? access.value_of(lane) : nullptr);
    left &= ~static_cast<LaneMask>(low_bits(lane + std::max(in_row, in_one_place)));
  }
  return latest_;
}

// Each piece lies in one region and in one page.
void Journal::add_pieces(GlobalRun run, u64 size, const std::byte* values) {
  while (size > 0) {
    const Region& region = region_at(run.address);
    const u64 offset = run.address - region.address;
    run.host_address = reinterpret_cast<std::uintptr_t>(region.bytes + offset);
    const u64 left_in_page = HostBytes::page_size - run.host_address % HostBytes::page_size;
    run.size = static_cast<std::uint16_t>(std::min({size, region.size - offset, left_in_page}));

    if (run.writes && !is_repeating_cluster_) note_overwrites(run, values);
    const Added added = run.writes ? claim(run.bytes()) : cluster_reads_.insert(run.bytes());
    if (added != Added::none && run.writes) undo_.save(region, run.address, run.size);
    // Only bytes that no earlier run has may move ahead of those runs.
    if (added == Added::some || (added == Added::all && !extend_recent_run(run))) cluster_accesses_.push_back(run);
    latest_.push_back(run);

    size -= run.size;
    if (values) values += run.size;
    run.address += run.size;
    run.thread = static_cast<std::uint16_t>(run.thread_at(run.size));
  }
}

// Another launch may store the value that this one stores, but only if this one stores no other.
void Journal::note_overwrites(const GlobalRun& write, const std::byte* values) {
  if (!cluster_writes_.holds_any(write.bytes()) || cluster_overwrites_.holds_all(write.bytes())) return;
  GlobalRun element = write;
  element.overwrites = true;
  element.size = static_cast<std::uint16_t>(std::min<u64>(write.size, u64{1} << write.element_shift));
  for (u64 offset = 0; offset < write.size; offset += element.size) {
    element.address = write.address + offset;
    element.host_address = write.host_address + offset;
    element.thread = static_cast<std::uint16_t>(write.thread_at(offset));
    const auto* old = reinterpret_cast<const std::byte*>(element.host_address);
    const bool changes = !values || std::memcmp(old, values + offset, element.size) != 0;
    if (!changes || !cluster_writes_.holds_any(element.bytes())) continue;
    const bool is_new = cluster_overwrites_.insert(element.bytes()) != Added::none;
    if (is_new && !extend_recent_run(element)) cluster_accesses_.push_back(element);
  }
}

// A block's warps usually go through memory in a row, each with a few instructions.
bool Journal::extend_recent_run(const GlobalRun& run) {
  constexpr std::size_t most_tried = 8;
  if (run.host_address % HostBytes::page_size == 0) return false;
  for (GlobalRun& earlier : std::span(cluster_accesses_).last(std::min(cluster_accesses_.size(), most_tried))) {
    if (!is_continued_by(earlier, run)) continue;
    earlier.size = static_cast<std::uint16_t>(earlier.size + run.size);
    return true;
  }
  return false;
}

Added Journal::claim(HostBytes bytes) {
  CachedClaims& cached = cached_claims_[bytes.page() % cached_claims_.size()];
  if (cached.page != bytes.page()) cached = {bytes.page(), &claims_.bitmap_of(bytes.page())};
  Claims::Bitmap& claimed = *cached.bitmap;
  ByteSet::Bitmap& own = cluster_writes_.bitmap_to_change(bytes);
  u64 new_bits = 0;
  u64 old_bits = 0;
  bytes.for_each_word([&](std::size_t word, u64 bits) {
    const u64 wanted = bits & ~own[word];
    old_bits |= bits & own[word];
    if (wanted == 0) return;
    if ((claimed[word].fetch_or(wanted, std::memory_order_relaxed) & wanted) != 0) throw Rollback{};
    own[word] |= wanted;
    new_bits |= wanted;
  });
  return added_of(new_bits, old_bits);
}

bool Journal::note_read(HostBytes bytes) {
  if (!cluster_writes_.holds_any(bytes)) return reads_.insert(bytes) != Added::none;
  const ByteSet::Bitmap& written = cluster_writes_.bitmap_to_change(bytes);
  bytes.for_each_word([&](std::size_t word, u64 bits) {
    if (const u64 only_read = bits & ~written[word]; only_read != 0) reads_.bitmap_to_change(bytes)[word] |= only_read;
  });
  return true;
}

void Journal::undo_cluster() {
  undo_.restore(memory_, entries_before_cluster_);
  is_repeating_cluster_ = true;
}

void Journal::end_cluster() {
  for (const GlobalRun& run : cluster_accesses_) {
    if (run.writes || note_read(run.bytes())) first_accesses_.push_back(run);
  }
  cluster_accesses_.clear();
  cluster_reads_.clear();
  cluster_writes_.clear();
  cluster_overwrites_.clear();
  is_repeating_cluster_ = false;
  entries_before_cluster_ = undo_.size();
}

}  // namespace cushim::ptx
