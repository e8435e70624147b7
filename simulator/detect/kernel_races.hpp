// Follows one launch: it hands each access to the shadow of its memory, and each synchronisation to its block's order.
#pragma once

#include <cstring>

#include "detect/code/code_facts.hpp"
#include "detect/locks.hpp"
#include "detect/proxies.hpp"
#include "detect/runs.hpp"
#include "detect/shadow.hpp"
#include "ptx/parallel/screen.hpp"

namespace cushim::detect {

class KernelRaces final : public ptx::Observer {
 public:
  KernelRaces(Task& task, History& history, Shadows& shadows, CodeFacts& facts, ptx::Observer& uses);

  void grid_started(std::span<const ptx::SharedVariable> variables) override;
  void block_ended(u64 block) override;
  void access(const ptx::MemoryAccess& access) override;
  void fence(const ptx::Site& site, ptx::MemoryOrder order, ptx::Scope scope) override;
  void async_proxy_fence(const ptx::Site& site) override;
  void dependents_launched(const ptx::Site& site) override;
  void warp_synchronized(const ptx::Site& site, bool orders_memory) override;
  void barrier_arrived(const ptx::Site& site, unsigned barrier, bool has_count) override;
  void barrier_completed(u64 block, unsigned barrier, std::span<const LaneMask> waiting) override;
  void threads_exited(const ptx::Site& site) override;
  void warp_ended(const ptx::Site& site, std::span<const ptx::PredicateValues> predicates) override;
  void release(const ptx::Site& site, const ptx::SyncObject& object) override;
  void acquire(const ptx::Site& site, const ptx::SyncObject& object) override;
  void async_complete(const ptx::Site& site, u64 async) override;
  void async_release(u64 async, const ptx::SyncObject& object) override;
  void async_commit(const ptx::Site& site, u64 async, const ptx::SyncObject& object) override;
  void uninitialized(const ptx::UninitializedUse& use) override { uses_.uninitialized(use); }
  void misused(const ptx::Site& site, const std::string& report) override { uses_.misused(site, report); }
  bool found_race_in_shared(u64) override { return findings_.has_race_in_shared(); }

  // For a launch whose clusters run side by side, as in ptx::Screen.
  std::unique_ptr<ptx::JobObserver> observe_job(ptx::Journal& journal);
  bool accept(std::span<const ptx::GlobalRuns* const> jobs);

  // For a RaceScreen, between clusters.
  void check_global_memory(bool checks) { checks_global_memory_ = checks; }
  /// Grows whenever a verdict depends on a stored value, or on whether a loaded one is used.
  u64 let_off_by_values() const { return races_.conflicts_weighed() + checker_.stores_compared(); }

  /// With no block running.
  Findings& findings();
  /// Whether it has polled memory that the host writes.
  bool has_polled_host() const { return polled_host_; }
  /// The pinned and managed allocations that it has written.
  const std::set<u64>& host_memory_written() const { return host_memory_written_; }

 private:
  /// A block or a cluster, and an address in it.
  using SharedWord = std::pair<u64, u32>;

  struct DeferredRead {
    DeferredRead(const ptx::MemoryAccess& access, Epoch now) : site(access.site), size(access.size), epoch(now) {
      std::memcpy(addresses.data(), access.addresses, sizeof addresses);
    }

    ptx::Site site;
    std::size_t size;
    Epoch epoch;
    ptx::Lanes addresses;
  };

  struct BlockState {
    BlockState(u64 number, unsigned threads) : order(number, threads), proxies(number) {}

    BlockOrder order;
    Proxies proxies;
    u32 waited_warps = 0;     ///< that follow the reading of a flag, a bit for each
    u32 triggered_warps = 0;  ///< that follow a griddepcontrol.launch_dependents
    std::vector<Cell> cells;  ///< of shared memory
    std::vector<u32> used_cells;
    bool has_writes = false;  ///< in any of them
    /// With no write to race with, reads are only listed. Usually a barrier comes next, and they are dropped.
    std::vector<DeferredRead> deferred;
    Releases releases;
    std::map<SharedWord, Channel> channels;  ///< for the mbarriers that its copies have completed on
    std::set<u64> transfers;
  };

  /// The accesses that share a MemoryAccess::async number.
  struct Transfer {
    struct Target {
      Cell* global;  ///< null for shared memory
      u64 owner;
      u64 position;

      friend bool operator==(const Target&, const Target&) = default;
    };

    void add(const Target& target) {
      if (targets.empty() || targets.back() != target) targets.push_back(target);
    }

    u32 number = 0;
    u64 block = 0;
    std::vector<Target> targets;
  };

  /// What an mbarrier or a cluster's barrier has gathered, up to the end of a phase.
  struct Phase {
    u64 number;
    View view;
  };

  BlockState& block_state(u64 block);
  /// The same, with no read still deferred, since its order is about to change.
  BlockState& flushed_block(u64 block);
  const Window* window_at(u64 address);
  SourceId source_of(const ptx::MemoryAccess& access, const BlockState& block);
  SourceId on_channel(SourceId source, Channel channel);
  /// Null unless the access is asynchronous.
  Transfer* transfer_of(const ptx::MemoryAccess& access, BlockState& block);

  void check_lanes(const ptx::MemoryAccess& access);
  void check_proxies(const ptx::MemoryAccess& access, BlockState& block);
  void check_locks(const ptx::MemoryAccess& access, BlockState& block);
  bool defer(const ptx::MemoryAccess& access, BlockState& block) const;
  void record(const ptx::MemoryAccess& access, BlockState& block, Epoch epoch);
  void record_shared(const ptx::MemoryAccess& access, Run run, CellAccess& part, Transfer* transfer);
  void record_global(const ptx::MemoryAccess& access, Run run, CellAccess& part, Transfer* transfer);
  void forget_before_barrier(BlockState& block);

  // In kernel_ordering.cpp.
  template <class Visit>
  void for_each_flag(const ptx::MemoryAccess& access, Reach widest, const Visit& visit);
  void observe_flags(const ptx::MemoryAccess& access, BlockState& block, ptx::Scope scope);
  void release_flags(const ptx::MemoryAccess& access, BlockState& block, ptx::Scope scope);
  void add_to_phase(const ptx::SyncObject& object, const View& view);
  /// Marks what `waiters` started as no longer in flight. If that is null, it does so for all threads.
  void complete_transfer(u64 async, const ptx::Site* waiters, Channel channel);
  void complete_on_channel(u64 async, BlockState& block, SharedWord key, const ptx::SyncObject& object);

  Task& task_;
  History& history_;
  Shadows& shadows_;
  CodeFacts& facts_;
  ptx::Observer& uses_;
  Findings findings_;
  RacingLoads races_;
  CellChecker checker_;
  Locks locks_;
  const bool has_clusters_;
  bool checks_global_memory_ = true;
  /// They count for later launches only once this one is accepted, since a racing cluster may run differently twice.
  RaceFreeSignatures screened_;

  std::map<u64, BlockState> blocks_;
  std::pair<u64, BlockState*> latest_block_{};
  std::vector<Cell> spare_cells_;
  std::map<u64, Window> windows_;  ///< by their end
  const Window* latest_window_ = nullptr;
  std::unordered_map<u64, SourceId> sources_;
  std::map<std::pair<SourceId, Channel>, SourceId> channel_sources_;
  std::unordered_map<u64, Transfer> transfers_;
  u32 transfer_count_ = 0;
  std::map<SharedWord, std::vector<Phase>> phases_;
  Releases workspace_releases_;  ///< of the driver's own memory, which holds the barrier of grid.sync()
  std::set<u64> host_memory_written_;
  bool polled_host_ = false;
};

}  // namespace cushim::detect
