// cp.async. A copy lands only when it is waited for, so that a missing wait shows.
#include <list>

#include "ptx/instructions/lanewise.hpp"
#include "ptx/tensor/mbarrier.hpp"

namespace cushim::ptx {
namespace {

constexpr std::size_t most_pending_copies = 4096, largest_copy = 16;

/// The copies of one instruction.
struct PendingCopy {
  /// Lanes whose copies count towards a phase of an mbarrier.
  struct Arrival {
    LaneMask lanes;
    SyncObject phase;
  };

  /// Where a lane's bytes wait.
  Location staged(unsigned lane) {
    return {&bytes[lane * largest_copy], &states[lane * largest_copy], 0, nullptr, Space::shared};
  }

  LaneMask lanes = 0;  ///< whose copies have not landed
  std::size_t size = 0;
  u64 async = 0;
  u64 serial = 0;  ///< among its warp's
  Lanes groups{};
  std::array<u32, warp_size> targets{};  ///< in its block's shared memory
  std::array<std::byte, warp_size * largest_copy> bytes{};
  std::array<std::uint8_t, warp_size * largest_copy> states{};
  LaneMask arriving = 0;
  std::vector<Arrival> arrivals;
};

struct PendingCopies final : Extension {
  /// Lands the copies of the lanes that `due` gives for each instruction, oldest first.
  template <class Due>
  void land(Block& block, const Due& due) {
    for (PendingCopy& copy : copies) {
      const LaneMask lanes = due(copy) & copy.lanes;
      const auto land_bytes = [&](unsigned lane, std::size_t size) {
        std::memcpy(&block.shared[copy.targets[lane]], copy.staged(lane).bytes, size);
        std::memcpy(&block.shared_states[copy.targets[lane]], copy.staged(lane).states, size);
      };
      for_lanes(lanes, [&](unsigned lane) {
        --counts[lane];
        if (copy.size == largest_copy) return land_bytes(lane, largest_copy);  // a constant size needs no call
        land_bytes(lane, copy.size);
      });
      copy.lanes &= ~lanes;
    }
    copies.remove_if([](const PendingCopy& copy) { return copy.lanes == 0; });
  }

  std::list<PendingCopy> copies;
  std::array<u32, warp_size> counts{};  ///< of those that each lane has
  Lanes committed_groups{};
  u64 issued = 0;
};

/// Reads the `taken` bytes of these lanes. The rest of what they copy is zeros.
void read_sources(Warp& warp, LaneMask lanes, const Lanes& addresses, std::size_t taken, PendingCopy& copy) {
  if (taken > copy.size) refuse_instruction(first_of(lanes), "has a size that is out of range");
  if (taken == 0) return;
  Locator locator(warp, Space::global, taken, copy.size, Access::read);
  LaneLocations sources;
  for_lanes(lanes, [&](unsigned lane) { sources[lane] = locator(lane, addresses[lane]); });
  if (warp.observer) observe_lanes(warp, lanes, sources, taken, Access::read, nullptr, copy.async);
  for_lanes(lanes, [&](unsigned lane) {
    if (taken == largest_copy && is_written(sources[lane], largest_copy)) {
      std::memcpy(copy.staged(lane).bytes, sources[lane].bytes, largest_copy);
    } else {
      copy_bytes(warp, lane, copy.staged(lane), sources[lane], taken);
    }
  });
}

/// The bytes that each lane takes from its source. A predicate says to take none.
Lanes source_sizes(const Warp& warp, const Operand& operand, std::size_t size) {
  Lanes sizes = warp.read(operand);
  if (operand.is_predicate()) {
    for (u64& taken : sizes) taken = taken != 0 ? 0 : size;
  }
  return sizes;
}

template <bool has_cache_policy>
void copy_async(Warp& warp, Op op) {
  auto& pending = warp.extensions.get<PendingCopies>();
  PendingCopy& copy = pending.copies.emplace_back();
  copy.lanes = warp.lanes;
  copy.size = warp.value(0, op.operands[2]);
  copy.async = warp.block.launch.next_async();
  copy.serial = pending.issued++;
  copy.groups = pending.committed_groups;
  copy.states.fill(written);

  const Lanes addresses = warp.read(op, 0);
  Locator locator(warp, Space::shared, copy.size, copy.size, Access::write);
  LaneLocations targets;
  for_lanes(warp.lanes, [&](unsigned lane) {
    if (pending.counts[lane]++ == most_pending_copies) {
      throw Stop{Fault::Kind::out_of_resources, lane,
                 cat("has ", most_pending_copies, " copies before it that were never waited for")};
    }
    targets[lane] = locator(lane, addresses[lane]);
    copy.targets[lane] = static_cast<u32>(targets[lane].address);
  });

  const bool has_source_size = op.operands.size() > (has_cache_policy ? 4 : 3);
  const Lanes sources = warp.read(op, 1), sizes = source_sizes(warp, op.operands[has_source_size ? 3 : 2], copy.size);
  for (LaneMask unread = warp.lanes; unread != 0;) {
    const u64 taken = sizes[first_of(unread)];
    LaneMask alike = 0;
    for_lanes(unread, [&](unsigned lane) { alike |= sizes[lane] == taken ? bit_of(lane) : 0; });
    read_sources(warp, alike, sources, taken, copy);
    unread &= ~alike;
  }
  if (warp.observer) observe_lanes(warp, warp.lanes, targets, copy.size, Access::write, nullptr, copy.async);
}

std::string check_copy_size(Instruction& op, const Program& program) {
  const u64 size = program.constant(op.operands[2]);
  if (op.bypasses_cache) return size == 16 ? "" : "with .cg it copies 16 bytes";
  return size == 4 || size == 8 || size == 16 ? "" : "it copies 4, 8 or 16 bytes";
}

void commit_copies(Warp& warp, Op) {
  Lanes& groups = warp.extensions.get<PendingCopies>().committed_groups;
  for_lanes(warp.lanes, [&](unsigned lane) { ++groups[lane]; });
}

void observe_completion(Warp& warp, const PendingCopy& copy, LaneMask lanes) {
  for (const PendingCopy::Arrival& arrival : copy.arrivals) {
    if ((arrival.lanes & lanes) != 0) warp.observer->acquire(warp.site(arrival.lanes & lanes), arrival.phase);
  }
  warp.observer->async_complete(warp.site(lanes), copy.async);
}

void wait_for_copies(Warp& warp, Op op) {
  auto& pending = warp.extensions.get<PendingCopies>();
  const bool waits_for_all = op.operands.empty();
  const u64 left = waits_for_all ? 0 : warp.value(0, op.operands[0]);
  pending.land(warp.block, [&](const PendingCopy& copy) {
    LaneMask due = 0;
    for_lanes(copy.lanes & warp.lanes, [&](unsigned lane) {
      if (waits_for_all || pending.committed_groups[lane] - copy.groups[lane] > left) due |= bit_of(lane);
    });
    if (warp.observer && due != 0) observe_completion(warp, copy, due);
    return due;
  });
}

/// Without .noinc, the arrival only undoes its own increment.
void arrive_after_copies(Warp& warp, Op op, unsigned lane) {
  auto& pending = warp.extensions.get<PendingCopies>();
  auto& barrier = tensor::Mbarrier::at(warp, lane, op.space(), warp.value(lane, op.operands[0]));
  barrier.arrive_later(warp, lane, op.spelling->has("noinc"), [&warp, &pending, lane, end = pending.issued] {
    pending.land(warp.block, [&](const PendingCopy& copy) { return copy.serial < end ? bit_of(lane) : 0; });
  });
  for (PendingCopy& copy : pending.copies) {
    if (!warp.observer || !has_lane(copy.lanes & ~copy.arriving, lane)) continue;
    copy.arriving |= bit_of(lane);
    copy.arrivals.push_back({bit_of(lane), barrier.current()});
    warp.observer->async_release(copy.async, barrier.current());
  }
}

}  // namespace

Family async_copy_forms() {
  static constexpr Form forms[] = {
      {"cp.async !L2::cache_hint *", "A A # u32?", copy_async<false>, Flow::decides, check_copy_size},
      {"cp.async !L2::cache_hint *", "A A # pred", copy_async<false>, Flow::decides, check_copy_size},
      {"cp.async L2::cache_hint *", "A A # b64", copy_async<true>, Flow::decides, check_copy_size},
      {"cp.async L2::cache_hint *", "A A # u32 b64", copy_async<true>, Flow::decides, check_copy_size},
      {"cp.async L2::cache_hint *", "A A # pred b64", copy_async<true>, Flow::decides, check_copy_size},
      {"cp.async.commit_group", "", commit_copies},
      {"cp.async.wait_group", "#", wait_for_copies},
      {"cp.async.wait_all", "", wait_for_copies},
      {"cp.async.mbarrier.arrive *", "A", by_lane<arrive_after_copies>, Flow::decides},
  };
  return forms;
}

}  // namespace cushim::ptx
