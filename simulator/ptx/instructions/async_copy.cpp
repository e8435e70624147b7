// cp.async. A copy lands only when it is waited for, so that a missing wait shows.
#include "ptx/instructions/lanewise.hpp"
#include "ptx/tensor/mbarrier.hpp"

namespace cushim::ptx {
namespace {

constexpr std::size_t most_pending_copies = 4096;

struct PendingCopy {
  Location to;
  std::size_t size = 0;
  std::array<std::byte, 16> bytes{};
  std::array<std::uint8_t, 16> states{};
  u64 group = 0;
  u64 async = 0;
  u64 serial = 0;                   ///< among its warp's
  std::optional<SyncObject> phase;  ///< that it arrives at
};

struct PendingCopies final : Extension {
  std::array<std::vector<PendingCopy>, warp_size> copies;  ///< oldest first
  Lanes committed_groups{};
  u64 issued = 0;
};

/// Lands a thread's oldest copies, for as long as they are `due`.
template <class Due>
void land(Warp& warp, unsigned lane, const Due& due) {
  std::vector<PendingCopy>& copies = warp.extensions.get<PendingCopies>().copies[lane];
  auto copy = copies.begin();
  for (; copy != copies.end() && due(*copy); ++copy) {
    std::memcpy(copy->to.bytes, copy->bytes.data(), copy->size);
    std::memcpy(copy->to.states, copy->states.data(), copy->size);
  }
  copies.erase(copies.begin(), copy);
}

void read_source(Warp& warp, unsigned lane, u64 address, std::size_t taken, PendingCopy& copy) {
  copy.states.fill(written);
  if (taken == 0) return;
  const Location from = locate(warp, lane, Space::global, address, taken, copy.size, Access::read);
  observe_range(warp, lane, from, taken, Access::read, copy.async);
  copy_bytes(warp, lane, {copy.bytes.data(), copy.states.data(), 0, nullptr, Space::shared}, from, taken);
}

template <bool has_cache_policy>
void copy_async(Warp& warp, Op op) {
  const bool has_source_size = op.operands.size() > (has_cache_policy ? 4 : 3);
  const Lanes targets = warp.read(op, 0), sources = warp.read(op, 1);
  const Lanes source_sizes = warp.read(op, has_source_size ? 3 : 2);
  const std::size_t size = warp.value(0, op.operands[2]);
  const u64 async = warp.block.launch.next_async();
  auto& pending = warp.extensions.get<PendingCopies>();
  for_lanes(warp.lanes, [&](unsigned lane) {
    std::size_t taken = source_sizes[lane];
    if (has_source_size && op.operands[3].is_predicate())
      taken = taken != 0 ? 0 : size;  // it says to ignore the source
    if (taken > size) refuse_instruction(lane, "has a size that is out of range");
    if (pending.copies[lane].size() == most_pending_copies) {
      throw Stop{Fault::Kind::out_of_resources, lane,
                 cat("has ", most_pending_copies, " copies before it that were never waited for")};
    }
    PendingCopy copy;
    copy.to = locate(warp, lane, Space::shared, targets[lane], size, size, Access::write);
    copy.size = size;
    copy.group = pending.committed_groups[lane];
    copy.async = async;
    copy.serial = pending.issued++;
    read_source(warp, lane, sources[lane], taken, copy);
    observe_range(warp, lane, copy.to, size, Access::write, async);
    pending.copies[lane].push_back(copy);
  });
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

void wait_for_copies(Warp& warp, Op op) {
  const Lanes& groups = warp.extensions.get<PendingCopies>().committed_groups;
  std::map<u64, LaneMask> completed;
  for_lanes(warp.lanes, [&](unsigned lane) {
    const u64 end =
        op.operands.empty() ? ~u64{0} : groups[lane] - std::min(groups[lane], warp.value(lane, op.operands[0]));
    land(warp, lane, [&](const PendingCopy& copy) {
      if (copy.group >= end) return false;
      if (warp.observer) completed[copy.async] |= bit_of(lane);
      if (warp.observer && copy.phase) warp.observer->acquire(warp.site(bit_of(lane)), *copy.phase);
      return true;
    });
  });
  for (const auto& [async, lanes] : completed) warp.observer->async_complete(warp.site(lanes), async);
}

/// Without .noinc, the arrival only undoes its own increment.
void arrive_after_copies(Warp& warp, Op op) {
  auto& pending = warp.extensions.get<PendingCopies>();
  for_lanes(warp.lanes, [&](unsigned lane) {
    auto& barrier = tensor::Mbarrier::at(warp, lane, op.space(), warp.value(lane, op.operands[0]));
    barrier.arrive_later(warp, lane, op.spelling->has("noinc"), [&warp, lane, end = pending.issued] {
      land(warp, lane, [end](const PendingCopy& copy) { return copy.serial < end; });
    });
    for (PendingCopy& copy : pending.copies[lane]) {
      if (!warp.observer || copy.phase) continue;
      copy.phase = barrier.current();
      warp.observer->async_release(copy.async, barrier.current());
    }
  });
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
      {"cp.async.mbarrier.arrive *", "A", arrive_after_copies, Flow::decides},
  };
  return forms;
}

}  // namespace cushim::ptx
