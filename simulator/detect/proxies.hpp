// Finds a missing fence.proxy.async.
//
// Bulk copies, tensor copies and wgmma reach shared memory through the async proxy. A barrier does not order them after
// the loads and stores of threads. That takes a proxy fence too, by the thread itself or by one that follows it.
#pragma once

#include "detect/racing_loads.hpp"

namespace cushim::detect {

/// For one block's own accesses to its shared memory.
class Proxies {
 public:
  /// `block` is its number across all launches.
  explicit Proxies(u64 block) : block_(block) {}

  bool has_generic_accesses() const { return !chunks_.empty(); }
  /// tcgen05.alloc has stored its result there. Triton reads it once, and then copies a tile over it with no fence.
  void excuse_reads_of_word(u64 address) { excused_word_ = address; }
  void generic_access(const ptx::MemoryAccess& access, SourceId source, Epoch now);
  /// `followed` is all that the fencing threads have done and follow.
  void fence(const ThreadClock& followed) { fenced_.join(followed); }
  void async_access(const ptx::MemoryAccess& access, SourceId source, const BlockOrder& order, RacingLoads& races);
  /// A cp.async or another block's copy overwrites these bytes, so their earlier accesses no longer matter.
  void forget(const ptx::MemoryAccess& access);

 private:
  /// The async proxy moves no less, and is aligned to it.
  static constexpr u64 chunk_size = 16;

  struct GenericAccess {
    SourceId source = 0;
    unsigned thread = 0;
    Epoch epoch = 0;  ///< 0 for none
    u32 address = 0;
  };
  /// The latest of each kind.
  struct Chunk {
    GenericAccess read;
    GenericAccess write;
  };

  /// Those that a lane reaches.
  std::span<Chunk> chunks_of(const ptx::MemoryAccess& access, unsigned lane);

  u64 block_;
  std::vector<Chunk> chunks_;
  ThreadClock fenced_;
  std::optional<u64> excused_word_;
};

}  // namespace cushim::detect
