// The commonest access: each half of a whole warp touches a row of neighbours, or one place.
#pragma once

#include "ptx/specialized/footprint.hpp"

namespace cushim::ptx {

inline constexpr unsigned half_warp = warp_size / 2;

/// For an instruction that names shared memory, or else for one whose addresses are global.
template <u32 size, bool is_shared>
struct Halves {
  static constexpr u32 row_bytes = half_warp * size;

  /// False unless the access has that shape, and is aligned and within the memory.
  bool find(Warp& warp, Op op, const Operand& operand, Access access) {
    if (warp.lanes != all_lanes) return false;
    const Plane* planes = warp.planes(operand);
    const Plane& low = planes[0];
    is_row = low[1] != low[0];
    const u32 row_mask = is_row ? ~u32{0} : 0;
    u32 differences = 0;
    for (u32 lane = 0; lane < half_warp; ++lane) {
      const u32 distance = lane * size & row_mask;
      differences |= ((low[lane] - distance) ^ low[0]) | ((low[half_warp + lane] - distance) ^ low[half_warp]);
      if (!is_shared) differences |= (planes[1][lane] ^ planes[1][0]) | (planes[1][half_warp + lane] ^ planes[1][0]);
    }
    if (differences != 0) return false;

    u64 extent = 0;
    if constexpr (is_shared) {
      Block& block = warp.block;
      start = {block.shared.data(), block.shared_states.data(), 0, &block, Space::shared};
      extent = block.shared.size();
      first = static_cast<u32>(low[0] + operand.offset - block.shared_base());
      second = static_cast<u32>(low[half_warp] + operand.offset - block.shared_base());
    } else {
      const u64 base = (u64{planes[1][0]} << 32) + operand.offset;
      const bool wraps = std::max(low[0], low[half_warp]) > 0 - row_bytes;
      const Region* region =
          wraps || base + low[0] >= window_of(Space::shared) ? nullptr : find_region(warp, op, base + low[0], access);
      if (!region) return false;
      start = location_in(*region);
      extent = region->size;
      first = base + low[0] - region->address;
      second = base + low[half_warp] - region->address;
    }
    const u64 furthest = std::max(first, second);
    const bool is_aligned = ((start.address + first) | (start.address + second)) % size == 0;
    return is_aligned && furthest < extent && extent - furthest >= (is_row ? row_bytes : size);
  }

  void observe_read(Warp& warp) const {
    const u64 step = is_row ? size : 0;
    Lanes addresses;
    for (unsigned lane = 0; lane < half_warp; ++lane) {
      addresses[lane] = start.address + first + lane * step;
      addresses[half_warp + lane] = start.address + second + lane * step;
    }
    MemoryAccess access = access_by(warp, all_lanes, Location(start), Access::read, size);
    access.addresses = addresses.data();
    warp.observer->access(access);
  }

  Location start;
  u64 first = 0;  ///< the offset of the first half
  u64 second = 0;
  bool is_row = false;
};

}  // namespace cushim::ptx
