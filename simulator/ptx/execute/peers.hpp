// Finds accesses to the shared memory of a block that may not have started, or may have exited.
#pragma once

#include "ptx/execute/warp.hpp"

namespace cushim::ptx {

/// What one block knows of the others in its cluster. The order in which blocks happen to run does not count, and nor
/// does the order of memory: a relaxed barrier is enough.
class Peers {
 public:
  /// One of its threads has waited for that many phases of the cluster's barrier.
  void note_cluster_wait(u64 phases);
  /// One of its threads has passed an mbarrier or read a flag in that space, and so may have heard from any peer.
  void note_signal(Space space);

  /// A lane of another block reaches this block's shared memory. It throws unless that block knows this one has
  /// started.
  void note_visit(const Warp& visitor, unsigned lane, unsigned rank);
  /// At the block's end. It throws a Fault unless the block has waited since the last visit.
  void check_exit(unsigned rank) const;

 private:
  struct Visit {
    const Warp* warp;
    unsigned lane;
    const Instruction* op;
    u64 cluster_waits;  ///< of the visitor's block
  };

  u64 cluster_waits_ = 0;
  bool has_read_global_flag_ = false;
  std::optional<Visit> last_visit_;
};

}  // namespace cushim::ptx
