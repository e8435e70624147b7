#include "detect/runs.hpp"

#include <algorithm>

namespace cushim::detect {
namespace {

bool share_address(const ptx::MemoryAccess& access, unsigned lane, unsigned other) {
  return ptx::has_lane(access.site.lanes, other) && access.addresses[other] == access.addresses[lane];
}

/// What a lane's store replaces: an earlier lane of the same instruction may have stored there too.
const std::byte* bytes_before(const ptx::MemoryAccess& access, Run run, unsigned lane) {
  if (run.lane == ptx::first_of(access.site.lanes)) return access.old[lane];
  for (unsigned back = 1; back <= lane; ++back) {
    if (share_address(access, lane, lane - back)) return access.value_of(lane - back);
  }
  return access.old[lane];
}

/// Bit i is for byte `first` + i of the run.
ByteMask changed_bytes(const ptx::MemoryAccess& access, Run run, u64 first, u64 count) {
  if (access.kind == ptx::Access::read) return 0;
  if (!access.values || !access.old) return ptx::low_bits(count);
  ByteMask changed = 0;
  auto lane = static_cast<unsigned>(run.lane + first / access.size);
  u64 offset = first % access.size;
  for (u64 done = 0; done < count; ++lane) {
    const std::byte* before = bytes_before(access, run, lane) + offset;
    const std::byte* after = access.value_of(lane) + offset;
    const u64 length = std::min<u64>(access.size - offset, count - done);
    for (u64 byte = 0; byte < length; ++byte) changed |= ByteMask{before[byte] != after[byte]} << (done + byte);
    done += length;
    offset = 0;
  }
  return changed;
}

}  // namespace

void for_each_run(const ptx::MemoryAccess& access, detail::FunctionRef<void(Run)> visit) {
  const LaneMask lanes = access.site.lanes;
  const u64* addresses = access.addresses;
  const auto is_at = [&](unsigned lane, u64 address) {
    return lane < ptx::warp_size && ptx::has_lane(lanes, lane) && addresses[lane] == address;
  };
  const bool can_join = std::has_single_bit(access.size) && access.size < cell_size;
  for (unsigned lane = 0; lane < ptx::warp_size;) {
    if (!ptx::has_lane(lanes, lane)) {
      ++lane;
      continue;
    }
    const u64 address = addresses[lane];
    unsigned count = 1;
    if (can_join && (address & (access.size - 1)) == 0) {
      while (is_at(lane + count, address + count * access.size)) ++count;
    }
    unsigned last = lane;
    while (count == 1 && access.kind == ptx::Access::read && is_at(last + 1, address)) ++last;
    if (last > lane + 1) {
      const auto between = static_cast<int>(last - lane - 1);
      visit({lane, 1, between});
      visit({last, 1, -between});
      lane = last + 1;
    } else {
      visit({lane, count});
      lane += count;
    }
  }
}

bool has_duplicates(const ptx::MemoryAccess& access) {
  const unsigned first = ptx::first_of(access.site.lanes);
  for (unsigned bit = 1; bit < ptx::warp_size; bit *= 2) {
    if (share_address(access, first, first ^ bit)) return true;
  }
  return false;
}

LaneMask without_duplicates(const ptx::MemoryAccess& access, unsigned lane_bits) {
  LaneMask kept = access.site.lanes;
  ptx::for_lanes(access.site.lanes, [&](unsigned lane) {
    for (unsigned bit = 1; bit < ptx::warp_size; bit *= 2) {
      if ((lane_bits & bit & ~lane) != 0 && share_address(access, lane, lane | bit)) kept &= ~ptx::bit_of(lane);
    }
  });
  return kept;
}

void for_each_cell(const ptx::MemoryAccess& access, Run run, u64 position, CellAccess& part,
                   detail::FunctionRef<void(u64)> visit) {
  const unsigned shift = run.count == 1 ? cell_shift : static_cast<unsigned>(std::countr_zero(access.size));
  const u64 thread = thread_of(access.site, run.lane);
  const u64 size = run.count * access.size;
  part.record.element_shift = static_cast<std::int16_t>(shift);
  part.record.lanes_alike = static_cast<std::int8_t>(run.lanes_alike);
  for (u64 done = 0; done < size;) {
    const u64 first = (position + done) % cell_size;
    const u64 count = std::min(size - done, cell_size - first);
    const u64 lanes_done = run.count == 1 ? 0 : done >> shift;
    part.record.bytes = byte_span(first, count);
    part.record.first_thread = static_cast<std::int16_t>(thread + lanes_done - (first >> shift));
    part.changed = changed_bytes(access, run, done, count) << first;
    part.record.changes_nothing = access.kind == ptx::Access::write && part.changed == 0;
    visit(position + done - first);
    done += count;
  }
}

}  // namespace cushim::detect
