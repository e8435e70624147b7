// Holds a race back while one side of it is a load whose value may never be used.
//
// Compilers hoist loads out of conditions, and give the spare threads of a small tile the addresses of others.
#pragma once

#include <unordered_map>

#include "detect/findings.hpp"

namespace cushim::detect {

/// For one launch.
class RacingLoads {
 public:
  RacingLoads(const Task& task, History& history, Findings& findings);

  /// Passes it on to the findings, now, later or never. False once they count no more threads of its kind.
  bool add(const Conflict& conflict);
  void warp_ended(u64 block, unsigned warp, std::span<const ptx::PredicateValues> predicates);
  void block_ended(u64 block);
  /// After a fault, some warps never end. Their loads count as used.
  void flush();
  /// How often it has been asked to add one.
  u64 conflicts_weighed() const { return conflicts_weighed_; }

 private:
  /// Where a warp's lanes went. Most warps go the way of the one in their place in the block before.
  struct Path {
    std::vector<ptx::PredicateValues> predicates;
    std::optional<UsedLanes> used = {};
  };
  struct WarpEnd {
    bool has_ended = false;
    std::shared_ptr<Path> path;  ///< null once it has been forgotten
  };
  struct Held {
    Conflict conflict;
    bool load_is_first;
  };
  /// The sources and the threads of the two sides, the other side's block, and the element of the load.
  using HeldKey = std::array<u64, 6>;

  bool is_own_load(const Party& party) const;
  std::size_t element_of(const Party& load, const Conflict& conflict) const;
  bool pass_on_if_used(Held held, Path* path);

  const ptx::Program& program_;
  const ptx::Function& kernel_;
  History& history_;
  Findings& findings_;
  const u64 warps_per_block_;

  /// By block, for each of its warps that has ended. A job sees only some of a grid's blocks.
  std::unordered_map<u64, std::vector<WarpEnd>> ends_;
  std::array<std::shared_ptr<Path>, most_warps_in_block> latest_paths_;
  std::size_t predicates_kept_ = 0;
  std::map<u64, std::map<HeldKey, Held>> held_;  ///< by the number of the load's warp
  u64 conflicts_weighed_ = 0;
};

}  // namespace cushim::detect
