// What a screened launch did to one backing store, kept as a list. Only an operation that may race with the launch
// needs it in cells, and usually the host has waited for the launch before one comes.
#pragma once

#include "detect/cell.hpp"
#include "ptx/parallel/journal.hpp"

namespace cushim::detect {

struct AccessLog {
  /// Its address must be a position in the shadow.
  void add(const ptx::GlobalRun& run);
  /// Whether it may hold a byte of [from, to) that races with such an access.
  bool may_conflict(u64 from, u64 to, bool by_write) const { return (writes || by_write) && from < end && begin < to; }

  SourceId launch = 0;  ///< only its task counts
  /// Each byte's first read and first write are among them, and come before their cluster's later ones.
  std::vector<ptx::GlobalRun> runs = {};
  u64 begin = ~u64{0};
  u64 end = 0;
  bool writes = false;
};

/// Drops the accesses that a later launch, which follows theirs, has repeated or overwritten. The oldest log is first.
void drop_superseded(std::vector<AccessLog>& logs, History& history);

/// Records the first read and the first write of each byte, in the order of the grid, without checking them.
void record_in_cells(const AccessLog& log, History& history, detail::FunctionRef<Cell&(u64 position)> cell_at);

}  // namespace cushim::detect
