// What each thread of one block is known to follow: through barriers, fences, releases and acquires.
#pragma once

#include <span>
#include <vector>

#include "detect/thread_clock.hpp"
#include "ptx/observer.hpp"

namespace cushim::detect {

using ptx::LaneMask;

inline constexpr unsigned most_warps_in_block = 32;
/// In place of the block that owns some shared memory.
inline constexpr u64 owner_of_global_memory = ~u64{0};

constexpr unsigned thread_of(const ptx::Site& site, unsigned lane) { return site.warp * ptx::warp_size + lane; }

constexpr bool are_in_one_warp(unsigned thread, unsigned other) {
  return thread / ptx::warp_size == other / ptx::warp_size;
}

/// How far a release or an acquire reaches. Scopes gpu and sys are both `everywhere`.
enum Reach : std::size_t { in_block, in_cluster, everywhere, reach_count };
using ClockByReach = std::array<ThreadClock, reach_count>;

constexpr Reach reach_of(ptx::Scope scope) {
  if (scope == ptx::Scope::cta) return in_block;
  return scope == ptx::Scope::cluster ? in_cluster : everywhere;
}

constexpr bool acquires(ptx::MemoryOrder order) {
  return order == ptx::MemoryOrder::acquire || order >= ptx::MemoryOrder::acq_rel;
}

constexpr bool releases(ptx::MemoryOrder order) { return order >= ptx::MemoryOrder::release; }

/// All that passes from thread to thread at a barrier.
struct View {
  ThreadClock known;
  /// What a relaxed store would release. A GPU's fence has made those writes visible, whichever thread then signals.
  ClockByReach fenced;

  void join(const View& other);
};

/// Stands in for the thread of an asynchronous access that an mbarrier or a warpgroup completes. 0 is none.
using Channel = std::uint16_t;

/// Whether `known` follows an access by that thread. Blocks are numbered across all launches.
bool follows_thread(const ThreadClock& known, u64 block, unsigned thread, Epoch epoch);
bool follows_channel(const ThreadClock& known, u64 block, Channel channel, Epoch epoch);

/// Drops what the clock says of the blocks before that one.
void forget_blocks_before(ThreadClock& known, u64 block);

/// What griddepcontrol.wait acquires, in the grid that starts at that block, and the test for it.
View primary_finished(u64 first_block);
bool follows_primary(const ThreadClock& known, u64 first_block);

class BlockOrder {
 public:
  BlockOrder(u64 number, unsigned threads);

  Epoch now() const { return now_; }
  /// Of the last barrier that the whole block passed.
  Epoch last_barrier() const { return last_barrier_; }
  Epoch last_warp_barrier(unsigned warp) const { return warps_[warp].synchronized; }
  /// Of the last shuffle or vote of the whole warp. The loads before it had been made by then.
  Epoch last_convergence(unsigned warp) const { return warps_[warp].converged; }
  /// Null if the thread follows only what those three say.
  const ThreadClock* known(unsigned thread) const {
    return threads_.empty() || !threads_[thread].view ? nullptr : &threads_[thread].view->known;
  }
  bool has_clocks() const { return !threads_.empty(); }

  void exit(unsigned warp, LaneMask lanes) { warps_[warp].alive &= ~lanes; }
  void synchronize_warp(unsigned warp, LaneMask lanes);
  /// At a shuffle or a vote, lanes share what they have acquired or fenced, but not their other stores.
  void converge(unsigned warp, LaneMask lanes);
  void arrive(unsigned warp, LaneMask lanes, unsigned barrier, bool has_count);
  /// Whether the barrier orders all that the block has done before all that it will do.
  bool is_whole_block(unsigned barrier, std::span<const LaneMask> waiting) const;
  void complete(unsigned barrier, std::span<const LaneMask> waiting);

  /// All that these lanes have done and follow.
  View release(unsigned warp, LaneMask lanes);
  void acquire(unsigned warp, LaneMask lanes, const View& view);
  /// All that the channel has completed so far.
  View release_channel(Channel channel);

  /// A relaxed load has read a flag that was released with this clock. A later fence in the block acquires it.
  void observe(Reach reach, const ThreadClock& released) { observed_[reach].join(released); }
  const ClockByReach& observed() const { return observed_; }
  bool has_observed() const { return !observed_[everywhere].empty(); }
  void acquire_fence(unsigned warp, LaneMask lanes, Reach reach);
  void release_fence(unsigned warp, LaneMask lanes, Reach reach);
  /// What a relaxed store by these lanes releases.
  ClockByReach fenced(unsigned warp, LaneMask lanes) const;

 private:
  using SharedView = std::shared_ptr<const View>;

  struct ThreadState {
    SharedView view;
    std::array<Epoch, reach_count> fenced_at{};  ///< kept out of the view, so that a warp's lanes can share that
  };
  struct WarpState {
    LaneMask alive = 0;
    Epoch synchronized = 0;
    Epoch converged = 0;
  };
  struct Arrival {
    unsigned barrier;
    unsigned warp;
    LaneMask lanes;
    Epoch epoch;
    bool has_count;
  };

  void add_views(View& sum, unsigned warp, LaneMask lanes) const;
  void add_accesses(ThreadClock& sum, unsigned warp, LaneMask lanes, Epoch until) const;
  void set_views(unsigned warp, LaneMask lanes, const SharedView& view);
  template <class Change>
  void change_views(unsigned warp, LaneMask lanes, const Change& change);

  u64 number_;
  Epoch now_ = 1;
  Epoch last_barrier_ = 0;
  std::vector<WarpState> warps_;
  std::vector<ThreadState> threads_;  ///< empty as long as whole barriers are all that the block has used
  std::vector<Arrival> arrivals_;
  ClockByReach observed_;
};

}  // namespace cushim::detect
