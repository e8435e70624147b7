// The operations that a later one could still race with, and the places in their code that touched memory.
#pragma once

#include <optional>
#include <unordered_map>

#include "detect/block_order.hpp"
#include "detect/code/analyses.hpp"
#include "device/code.hpp"
#include "device/operation.hpp"
#include "ptx/observer.hpp"

namespace cushim::detect {

/// An operation, as it is remembered.
struct Task {
  /// The same for the blocks of one cluster.
  u64 cluster_of(u64 block) const;
  unsigned block_threads() const { return block[0] * block[1] * block[2]; }
  /// Whether this is a programmatic dependent launch that may start before the other has ended.
  bool may_overlap(const Task& other) const { return primary == other.moment; }

  u64 serial = 0;
  sim::Origin origin;
  int device = 0;
  sim::Moment moment;
  sim::Clock clock;
  /// A running kernel follows what came before these, since it has read a flag that they wrote.
  std::vector<const Task*> signallers;
  mutable std::optional<u64> precedes;  ///< the serial of the latest that was found to follow it

  // Of a kernel only.
  std::shared_ptr<const sim::Function> function;
  ptx::Dim3 grid{1, 1, 1};
  ptx::Dim3 block{1, 1, 1};
  ptx::Dim3 cluster{1, 1, 1};
  /// The kernel before a programmatic dependent launch, which a thread follows only after griddepcontrol.wait.
  std::optional<sim::Moment> primary;
  u64 first_block = 0;  ///< blocks are numbered across launches
};

/// Whether all of one operation happens before another.
bool happens_before(const Task& earlier, const Task& later);

/// One instruction of a launch, or one argument of a call, with the way in which it touches memory.
struct Source {
  bool writes() const { return kind != ptx::Access::read; }

  Task* task = nullptr;
  u32 instruction = 0;
  ptx::Access kind = ptx::Access::read;
  /// Set for a strong access in PTX's sense: an atomic, or a relaxed, acquire or release load or store.
  std::optional<ptx::Scope> scope = {};
  bool is_atomic = false;
  bool is_async = false;
  bool is_pipelined = false;    ///< tcgen05.mma or tcgen05.cp, which the tensor core keeps in order
  bool is_volatile = false;     ///< it is strong only by volatile or a cache operator
  bool is_noncoherent = false;  ///< ld.global.nc
  LoadPurpose purpose = LoadPurpose::flag;
  bool follows_wait = false;     ///< some thread has made it after reading a flag or taking a lock
  bool is_under_lock = false;    ///< some thread has made it in a critical section
  bool follows_trigger = false;  ///< it is made after griddepcontrol.launch_dependents
  /// A load that only starts a compare-and-swap loop, which is right whatever it reads.
  bool seeds_compare_and_swap = false;
  /// A copy or memset of one word. It may be a signal to a kernel, or from one.
  bool is_flag = false;
  Channel channel = 0;
  const char* verb = nullptr;  ///< in place of "read" or "write"
};

using SourceId = u32;

class History {
 public:
  /// `host` is what the host had waited for when it queued the operation.
  Task& start(const sim::Operation& operation, const sim::Clock& host);
  SourceId add(const Source& source);
  Source& operator[](SourceId id) { return sources_[id]; }

  /// `to` has seen a flag that `from` wrote, so what follows the one follows the other.
  void signal(const Task& from, Task& to);

  /// Whether the host has waited for all that is remembered.
  bool is_known_to(const sim::Clock& host);

  /// Whether it has grown enough since it was last pruned to pay for doing so again.
  bool is_due_for_pruning() const { return tasks_.size() + sources_.size() - free_sources_.size() >= prune_at_; }
  /// With no operation running, forgets those that no shadow refers to any more. `is_referenced` is by source, and
  /// `records` is how much the shadows hold. Every later operation follows `host`.
  void prune(const std::vector<bool>& is_referenced, std::size_t records, const sim::Clock& host);
  std::size_t source_count() const { return sources_.size(); }
  /// The number of the first block that is still remembered.
  u64 oldest_block() const;

 private:
  static constexpr std::size_t least_pruned = 1024;

  struct Signal {
    sim::Moment from;
    sim::Clock clock_of_from;
    sim::Moment to;
  };

  std::vector<std::unique_ptr<Task>> tasks_;
  std::vector<Source> sources_;
  std::vector<SourceId> free_sources_;
  std::vector<Signal> signals_;
  std::size_t known_to_host_ = 0;
  std::size_t prune_at_ = least_pruned;
  u64 blocks_ = 0;
};

}  // namespace cushim::detect
