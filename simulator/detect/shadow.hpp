// What is remembered of the accesses to one backing store: kernels' by the cell, and other operations' by the range.
#pragma once

#include <unordered_map>

#include "detect/cell.hpp"
#include "device/memory.hpp"

namespace cushim::detect {

/// A word through which threads signal, as those within one reach of each other see it.
struct Flag {
  u64 position;
  Reach reach;
  u64 domain;  ///< tells apart the flags that have the same position and reach

  friend auto operator<=>(const Flag&, const Flag&) = default;
};

using Releases = std::map<Flag, ThreadClock>;

class Shadow {
 public:
  Cell& cell_at(u64 position);

  /// Checks what a thread does to the cell at `position` against copies, memsets and library calls.
  void check_against_ranges(u64 position, const CellAccess& access, History& history, Findings& findings) const;
  /// Checks such an operation's access to [begin, end), and records it. `place` is that of `begin`.
  void add_range(u64 begin, u64 end, SourceId source, const Place& place, History& history, Findings& findings);

  /// Drops the accesses of the sources that `keep` refuses, and returns how many are left.
  std::size_t prune(detail::FunctionRef<bool(SourceId)> keep);

  Releases releases;

 private:
  static constexpr u64 cells_per_page = 32;
  static constexpr u64 page_size = cells_per_page * cell_size;
  using Page = std::array<Cell, cells_per_page>;

  struct CachedPage {
    u64 index = 0;
    Page* page = nullptr;
  };
  /// Bytes that the same ranges have touched.
  struct Segment {
    u64 end;
    std::optional<SourceId> writer;
    std::vector<SourceId> readers;  ///< since then
  };

  void check_against_cells(u64 begin, u64 end, SourceId source, const Place& place, History& history,
                           Findings& findings) const;
  void split_at(u64 position);

  std::map<u64, Page> pages_;
  std::vector<CachedPage> cache_;
  std::map<u64, Segment> segments_;
};

/// An allocation with its shadow, which is shared by all that map the same memory.
struct Window {
  bool holds(u64 address) const { return address - allocation->address < allocation->size; }
  /// An aligned address has an aligned position.
  u64 position_of(u64 address) const { return address - allocation->address + allocation->address % cell_size; }
  Place place_of(u64 address) const { return {&allocation->name, address - allocation->address, position_of(address)}; }

  std::shared_ptr<const sim::Allocation> allocation;
  std::shared_ptr<Shadow> shadow;
};

class Shadows {
 public:
  /// Nothing for an address in no live allocation, such as pageable memory.
  std::optional<Window> find(u64 address);
  void forget(const sim::Allocation& allocation);
  /// With no operation running, forgets what all later ones follow, as they do `host`. The history shrinks with it.
  void prune(History& history, const sim::Clock& host);

 private:
  struct Entry {
    std::weak_ptr<sim::Backing> backing;
    std::shared_ptr<Shadow> shadow;
  };
  std::unordered_map<const sim::Backing*, Entry> shadows_;
};

}  // namespace cushim::detect
