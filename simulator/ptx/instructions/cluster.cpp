// What the blocks of a cluster do together: its barrier, and addresses in each other's shared memory.
#include "ptx/instructions/lanewise.hpp"
#include "ptx/tensor/mbarrier.hpp"

namespace cushim::ptx::tensor {
namespace {

/// It completes when every thread of the cluster that has not ended has arrived.
class ClusterBarrier final : public Extension {
 public:
  explicit ClusterBarrier(Cluster& cluster)
      : cluster_(cluster),
        warps_per_block_(cluster.blocks[0].warps.size()),
        warps_(cluster.blocks.size() * warps_per_block_) {}

  static ClusterBarrier& of(Warp& warp) {
    return warp.block.cluster.extensions.get<ClusterBarrier>(warp.block.cluster);
  }

  /// Each returns the lanes that must try again.
  LaneMask arrive(Warp& warp) {
    Threads& threads = threads_of(warp);
    if (threads.arrived & warp.lanes) complete_if_due();
    const LaneMask early = threads.arrived & warp.lanes, arriving = warp.lanes & ~early;
    threads.arrived |= arriving;
    threads.released &= ~arriving;
    if (warp.observer && arriving) warp.observer->release(warp.site(arriving), object(phase_));
    return early;
  }

  LaneMask wait(Warp& warp) {
    Threads& threads = threads_of(warp);
    if (threads.arrived & warp.lanes) complete_if_due();
    const LaneMask passing = threads.released & warp.lanes;
    threads.released &= ~passing;
    if (passing) warp.block.peers.note_cluster_wait(phase_);
    if (warp.observer && passing) warp.observer->acquire(warp.site(passing), object(phase_ - 1));
    return warp.lanes & ~passing;
  }

  std::string describe(Warp& warp, unsigned lane) {
    if (!has_lane(threads_of(warp).arrived, lane)) return "waits at the cluster barrier without having arrived at it";
    const Warp* late = find_late();
    if (!late) return "waits at the cluster barrier";
    return cat("waits at the cluster barrier for thread ", late->index * warp_size + first_of(missing_from(*late)),
               " of the block of rank ", late->block.rank, ", which has not arrived");
  }

 private:
  struct Threads {
    LaneMask arrived = 0;   ///< in this phase
    LaneMask released = 0;  ///< they arrived in the phase before, and have not waited yet
  };

  Threads& threads_of(const Warp& warp) { return warps_[warp.block.rank * warps_per_block_ + warp.index]; }
  LaneMask missing_from(const Warp& warp) { return warp.alive & ~threads_of(warp).arrived; }
  SyncObject object(u64 phase) const { return {cluster_.number, SyncObject::cluster_barrier, phase}; }

  const Warp* find_late() {
    for (const Block& block : cluster_.blocks) {
      for (const Warp& warp : block.warps) {
        if (missing_from(warp) != 0) return &warp;
      }
    }
    return nullptr;
  }

  void complete_if_due() {
    if (find_late()) return;
    for (Threads& threads : warps_) threads = {0, threads.arrived};
    ++phase_;
    cluster_.note_progress();
  }

  Cluster& cluster_;
  std::size_t warps_per_block_;
  std::vector<Threads> warps_;
  u64 phase_ = 0;
};

std::string explain_cluster_barrier(Warp& warp, Op, unsigned lane) {
  return ClusterBarrier::of(warp).describe(warp, lane);
}

void run_cluster_arrive(Warp& warp, Op) {
  if (const LaneMask early = ClusterBarrier::of(warp).arrive(warp)) warp.retry(early, explain_cluster_barrier);
}

void run_cluster_wait(Warp& warp, Op) {
  if (const LaneMask stalled = ClusterBarrier::of(warp).wait(warp)) warp.retry(stalled, explain_cluster_barrier);
}

u64 address_in_rank(Op op, u64 address, u32 rank) {
  return map_shared(address, rank) + (op.space() == Space::generic ? window_of(Space::cluster) : 0);
}

u64 rank_of_address(Op, u64 address) { return rank_of(address); }

/// A grid starts only when the one before it in its stream has ended, so only the race detector needs to know.
void run_wait_for_previous_grid(Warp& warp, Op) {
  if (warp.observer) warp.observer->acquire(warp.site(warp.lanes), {0, SyncObject::previous_grid, 0});
}

void run_launch_dependents(Warp& warp, Op) {
  if (warp.observer) warp.observer->dependents_launched(warp.site(warp.lanes));
}

/// A request to cancel a cluster may always fail, and here it does. Its response is all zeros.
void try_cancel(Warp& warp, Op op, unsigned lane) {
  constexpr std::size_t response_bytes = 16;
  const bool is_for_all = op.spelling->has("multicast::cluster::all");
  for (const Block& block : warp.block.cluster.blocks) {
    if (!is_for_all && &block != &warp.block) continue;
    const auto address = [&](std::size_t operand) {
      return map_shared(warp.value(lane, op.operands[operand]), block.rank);
    };
    Transfer transfer(warp, lane);
    transfer.shared_target =
        locate(warp, lane, Space::cluster, address(0), response_bytes, response_bytes, Access::write);
    transfer.fills.push_back({0, 0, response_bytes});
    transfer.counted_bytes = response_bytes;
    Mbarrier::at(warp, lane, Space::cluster, address(1)).attach(std::move(transfer));
  }
}

void run_query_cancel(Warp& warp, Op op) {
  for (const Operand& operand : op.operands) {
    if (operand.written) warp.write(operand, Lanes{});
  }
}

}  // namespace

Family cluster_forms() {
  static constexpr Form forms[] = {
      {"barrier.cluster.arrive {release|relaxed} {aligned}", "", run_cluster_arrive},
      {"barrier.cluster.wait {acquire} {aligned}", "", run_cluster_wait},
      {"mapa {shared::cluster} u32|u64", "=T M u32", lanewise<address_in_rank>},
      {"getctarank {shared::cluster} u32|u64", "=u32 M", lanewise<rank_of_address>},
      {"griddepcontrol wait", "", run_wait_for_previous_grid},
      {"griddepcontrol launch_dependents", "", run_launch_dependents},
      {"clusterlaunchcontrol.try_cancel *", "A A", by_lane<try_cancel>, Flow::decides},
      {"clusterlaunchcontrol.query_cancel is_canceled *", "=pred b64+", run_query_cancel},
      {"clusterlaunchcontrol.query_cancel !is_canceled *", "=b32+ b64+", run_query_cancel},
  };
  return forms;
}

}  // namespace cushim::ptx::tensor
