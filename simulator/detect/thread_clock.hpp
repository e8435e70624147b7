// A vector clock over the threads of all running grids.
//
// It is an immutable radix tree whose copies share their nodes, so a join costs only as much as the two clocks differ.
// That keeps a lock or a last-block reduction linear in the size of the grid.
#pragma once

#include <array>
#include <memory>

#include "ptx/types.hpp"

namespace cushim::detect {

using ptx::u32;
using ptx::u64;

/// A block's own time, which each of its synchronisations advances. To know time t is to follow all accesses before t.
using Epoch = u32;

class ThreadClock {
 public:
  /// A time for each lane of a warp.
  using Row = std::array<Epoch, ptx::warp_size>;

  bool empty() const { return root_ == nullptr; }
  /// Null where nothing is known.
  const Row* find(u64 key) const;
  void raise(u64 key, const Row& row);
  void join(const ThreadClock& other);
  void forget_before(u64 key);

  /// True only for copies, which is enough to notice that a join changed nothing.
  friend bool operator==(const ThreadClock&, const ThreadClock&) = default;

  struct Node;

 private:
  std::shared_ptr<const Node> root_;
};

}  // namespace cushim::detect
