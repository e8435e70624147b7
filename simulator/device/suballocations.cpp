#include "device/suballocations.hpp"

#include <algorithm>

#include "device/gpu.hpp"

namespace cushim::sim {

const Suballocations::Region* Suballocations::Heap::region_at(std::uint64_t address, std::uint64_t serial) const {
  const auto is_it = [&](const Region& region) { return region.bounds.holds(address) && region.exists_for(serial); };
  const auto after = regions.upper_bound(address);
  if (after != regions.begin() && is_it(std::prev(after)->second)) return &std::prev(after)->second;
  const auto first = std::ranges::upper_bound(removed, serial, {}, &Region::end_serial);
  const auto found = std::find_if(first, removed.end(), is_it);
  return found == removed.end() ? nullptr : &*found;
}

void Suballocations::Heap::remove_overlapping(Bounds overlapped) {
  const Scheduler& scheduler = gpu().scheduler;
  auto next = regions.upper_bound(overlapped.begin);
  if (next != regions.begin() && std::prev(next)->second.bounds.holds(overlapped.begin)) --next;
  while (next != regions.end() && next->first < overlapped.end) {
    removed.push_back(next->second);
    removed.back().end_serial = scheduler.next_serial();
    next = regions.erase(next);
  }
  while (!removed.empty() && removed.front().end_serial <= scheduler.oldest_pending_serial()) removed.pop_front();
}

const Suballocations::Heap* Suballocations::heap_at(std::uint64_t address, std::uint64_t serial) const {
  const Heap* innermost = nullptr;
  for (const auto& [number, heap] : heaps_) {
    if (!heap.bounds.holds(address) || !heap.exists_for(serial)) continue;
    if (!innermost || innermost->bounds.holds(heap.bounds)) innermost = &heap;
  }
  return innermost;
}

std::uint64_t Suballocations::add_heap(Bounds bounds) {
  const std::uint64_t number = next_id();
  heaps_.emplace(number, Heap{{bounds, gpu().scheduler.next_serial()}});
  return number;
}

void Suballocations::remove_heap(std::uint64_t heap) {
  const auto found = heaps_.find(heap);
  if (found == heaps_.end()) return;
  found->second.remove_overlapping({});
  found->second.end_serial = gpu().scheduler.next_serial();
  std::erase_if(heaps_,
                [](const auto& entry) { return entry.second.end_serial <= gpu().scheduler.oldest_pending_serial(); });
}

void Suballocations::forget_heaps_within(std::uint64_t address, std::uint64_t size) {
  const Bounds freed{address, address + size};
  std::erase_if(heaps_, [&](const auto& entry) { return freed.holds(entry.second.bounds); });
}

void Suballocations::add_region(std::uint64_t heap, Bounds bounds) {
  const std::uint64_t serial = gpu().scheduler.next_serial();
  const Heap* innermost = heap_at(bounds.begin, serial);
  for (auto& [number, candidate] : heaps_) {
    const bool is_meant = heap == 0 ? &candidate == innermost : number == heap;
    if (!is_meant || bounds.begin >= bounds.end) continue;
    candidate.remove_overlapping(bounds);
    candidate.regions.emplace(bounds.begin, Region{bounds, serial});
  }
}

std::uint64_t Suballocations::remove_region(std::uint64_t address) {
  // A heap that is cut from a region of another is the younger one, and its first region starts where that one does.
  for (auto heap = heaps_.rbegin(); heap != heaps_.rend(); ++heap) {
    if (!heap->second.regions.contains(address)) continue;
    heap->second.remove_overlapping({address, address + 1});
    return heap->first;
  }
  return 0;
}

void Suballocations::remove_regions(std::uint64_t heap) {
  for (auto& [number, candidate] : heaps_) {
    if (heap == 0 || number == heap) candidate.remove_overlapping({});
  }
}

std::optional<Suballocations::Bounds> Suballocations::bounds_at(std::uint64_t address, std::uint64_t serial) const {
  const Heap* own = heap_at(address, serial);
  const Region* region = own ? own->region_at(address, serial) : nullptr;
  if (own && !region) return std::nullopt;
  Bounds bounds = region ? region->bounds : Bounds{};
  for (const auto& [number, other] : heaps_) {
    if (!other.exists_for(serial)) continue;
    if (other.bounds.end <= address) bounds.begin = std::max(bounds.begin, other.bounds.end);
    if (other.bounds.begin > address) bounds.end = std::min(bounds.end, other.bounds.begin);
  }
  return bounds;
}

std::string Suballocations::describe(std::uint64_t address, std::uint64_t serial) const {
  const Heap* heap = heap_at(address, serial);
  if (!heap) return gpu().memory.describe(address);  // it was freed meanwhile
  const Region* nearest = nullptr;
  const auto consider = [&](const Region& region) {
    if (!region.exists_for(serial) || region.bounds.end > address) return;
    if (!nearest || region.bounds.end > nearest->bounds.end) nearest = &region;
  };
  for (const auto& [begin, region] : heap->regions) consider(region);
  std::ranges::for_each(heap->removed, consider);

  std::string place = cat(gpu().memory.describe(address), ", in no live region of the pool that NVTX declares");
  if (!nearest) return place;
  return cat(place, ": it is ", address - nearest->bounds.end, " bytes past the end of the region at ",
             gpu().memory.name_of(nearest->bounds.begin), " (", nearest->bounds.end - nearest->bounds.begin, " bytes)");
}

void Suballocations::check(const Range& range) const {
  if (heaps_.empty()) return;
  const std::uint64_t serial = gpu().scheduler.next_serial();
  // An allocator may clear or move a heap as a whole.
  const Heap* heap = heap_at(range.address, serial);
  if (heap && Bounds{range.address, range.address + range.extent()}.holds(heap->bounds)) return;

  for (std::uint64_t row = 0; row < range.row_count(); ++row) {
    const std::uint64_t end = range.row_address(row) + range.width;
    for (std::uint64_t address = range.row_address(row); address < end;) {
      const std::optional<Bounds> bounds = bounds_at(address, serial);
      if (!bounds)
        return services().report(ProblemKind::misuse, cat(range.what, " has bytes ", describe(address, serial)));
      address = bounds->end;
    }
  }
}

}  // namespace cushim::sim
