#include "ptx/execute/peers.hpp"

#include "ptx/execute/block.hpp"
#include "ptx/execute/messages.hpp"

namespace cushim::ptx {

void Peers::note_cluster_wait(u64 phases) {
  cluster_waits_ = std::max(cluster_waits_, phases);
  if (last_visit_ && last_visit_->cluster_waits < cluster_waits_) last_visit_.reset();
}

void Peers::note_signal(Space space) {
  has_read_global_flag_ |= space == Space::global;
  last_visit_.reset();
}

void Peers::note_visit(const Warp& visitor, unsigned lane, unsigned rank) {
  const Peers& known = visitor.block.peers;
  if (known.cluster_waits_ == 0 && !known.has_read_global_flag_) {
    throw Stop{Fault::Kind::trap, lane,
               cat("reaches the shared memory of the block of rank ", rank, ", which may not have started"),
               "synchronise the cluster before a block first reaches another"};
  }
  last_visit_ = Visit{&visitor, lane, visitor.current, known.cluster_waits_};
}

void Peers::check_exit(unsigned rank) const {
  if (!last_visit_) return;
  throw make_fault(*last_visit_->warp, *last_visit_->op,
                   {Fault::Kind::trap, last_visit_->lane,
                    cat("reaches the shared memory of the block of rank ", rank, ", which may have exited"),
                    "synchronise the cluster before a block exits"});
}

}  // namespace cushim::ptx
