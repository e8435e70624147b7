// Cuts a warp's access into records, one for each run of lanes in each cell.
#pragma once

#include "cushim/function_ref.hpp"
#include "detect/cell.hpp"
#include "ptx/observer.hpp"

namespace cushim::detect {

/// Consecutive lanes at consecutive addresses.
struct Run {
  unsigned lane;
  unsigned count;
  /// Of a single lane: how many after it read the same address unrecorded, or if negative, how many before it.
  int lanes_alike = 0;
};

/// Of several neighbours that read one address, only the first and the last are visited.
void for_each_run(const ptx::MemoryAccess& access, detail::FunctionRef<void(Run)> visit);

/// The lanes of a store, less those whose bytes a later lane overwrites that differs from them only in `lane_bits`.
LaneMask without_duplicates(const ptx::MemoryAccess& access, unsigned lane_bits);
/// Whether the first lane shares its address with one whose number differs in a single bit.
bool has_duplicates(const ptx::MemoryAccess& access);

/// Sets the bytes, threads and `changed` of `part` for each cell of a run that starts at `position`, and visits it with
/// the cell's own position.
void for_each_cell(const ptx::MemoryAccess& access, Run run, u64 position, CellAccess& part,
                   detail::FunctionRef<void(u64)> visit);

}  // namespace cushim::detect
