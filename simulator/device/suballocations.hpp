// The heaps that a program's own allocators cut up, and the regions that they hand out, as NVTX declares them.
//
// The host declares them while work is still queued, so each has the span of operations for which it exists.
#pragma once

#include <cstdint>
#include <deque>
#include <limits>
#include <map>
#include <optional>
#include <string>

#include "common/range.hpp"

namespace cushim::sim {

class Suballocations {
 public:
  struct Bounds {
    std::uint64_t begin = 0;
    std::uint64_t end = std::numeric_limits<std::uint64_t>::max();

    bool holds(std::uint64_t address) const { return begin <= address && address < end; }
    bool holds(const Bounds& other) const { return begin <= other.begin && other.end <= end; }
  };

  /// Gives its number, which is not 0. From now on, only its regions may be touched.
  std::uint64_t add_heap(Bounds bounds);
  void remove_heap(std::uint64_t heap);
  void forget_heaps_within(std::uint64_t address, std::uint64_t size);

  /// With a `heap` of 0, it goes into the innermost one that holds it, if any does. It replaces those that it overlaps.
  void add_region(std::uint64_t heap, Bounds bounds);
  /// Gives the heap that it was in, or 0.
  std::uint64_t remove_region(std::uint64_t address);
  /// With a `heap` of 0, those of every heap.
  void remove_regions(std::uint64_t heap);

  /// What the operation with that serial may touch around the address. Nothing if that lies between regions.
  std::optional<Bounds> bounds_at(std::uint64_t address, std::uint64_t serial) const;
  /// For an address between regions: "0 bytes past the end of a region (400 bytes) of the pool in buffer1 (...)".
  std::string describe(std::uint64_t address, std::uint64_t serial) const;
  /// Reports a range of the call in progress that leaves the regions. A GPU takes such a call, so it goes on.
  void check(const Range& range) const;

 private:
  struct Region {
    Bounds bounds;
    std::uint64_t first_serial = 0;
    std::uint64_t end_serial = std::numeric_limits<std::uint64_t>::max();

    bool exists_for(std::uint64_t serial) const { return first_serial <= serial && serial < end_serial; }
  };

  struct Heap : Region {
    std::map<std::uint64_t, Region> regions = {};  ///< by address
    std::deque<Region> removed = {};               ///< that queued work may still use, the oldest first

    const Region* region_at(std::uint64_t address, std::uint64_t serial) const;
    void remove_overlapping(Bounds overlapped);
  };

  /// The innermost one.
  const Heap* heap_at(std::uint64_t address, std::uint64_t serial) const;

  std::map<std::uint64_t, Heap> heaps_;  ///< by number
};

}  // namespace cushim::sim
