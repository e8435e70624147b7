// Finds a spin lock's missing fence, whichever thread takes the lock first.
//
// The order of a run cannot show it if the thread that does not acquire comes first, or the one that does not release
// comes last. So each critical section is compared with the earlier ones, as if it could have been on either side.
// A thread holds a lock from an atomic that changes a word and reads it, until it undoes just that change.
#pragma once

#include "detect/racing_loads.hpp"

namespace cushim::detect {

/// For one launch.
class Locks {
 public:
  Locks(const Task& task, History& history, RacingLoads& races) : task_(task), history_(history), races_(races) {}

  bool are_any_held() const { return !holds_.empty(); }
  /// `place_of` is asked only about the addresses of an access that is made under a lock.
  void access(const ptx::MemoryAccess& access, SourceId source, const BlockOrder& order,
              detail::FunctionRef<Place(u64)> place_of);
  void fence(const ptx::Site& site, ptx::MemoryOrder order, ptx::Scope scope);
  /// The whole block has passed a barrier, so its other threads now work under the locks that one of them holds.
  void share_with_block(u64 block);
  void block_ended(u64 block) { holds_.erase(block); }

 private:
  /// The owner of the memory, and an address.
  using Word = std::pair<u64, u64>;
  /// How far the fences on one side of an access reach. Nothing if there is none.
  using Fenced = std::optional<Reach>;

  /// One thread's access in a critical section.
  struct Guarded {
    Word start;
    std::size_t size;
    Party party;
    Place place;
    Epoch last_barrier;
    Epoch last_warp_barrier;
    Fenced acquired;
    Fenced released = {};
  };

  struct Hold {
    /// Those lanes of the site that work under the lock.
    LaneMask lanes_within(const ptx::Site& site) const;
    bool is_freed_by(const ptx::MemoryAccess& access) const;
    void fence(ptx::MemoryOrder order, ptx::Scope scope);

    Word lock;
    u64 free_value;
    u64 held_value;
    unsigned thread;
    Fenced acquired = {};
    bool is_shared_with_block = false;
    std::vector<Guarded> accesses = {};
  };

  /// Returns whether the access frees a lock.
  bool release(std::vector<Hold>& holds, const ptx::MemoryAccess& access);
  void take(const ptx::MemoryAccess& access);
  void compare(const Guarded& earlier, const Guarded& later);
  void remember(const Word& lock, const Guarded& access);

  const Task& task_;
  History& history_;
  RacingLoads& races_;
  std::map<u64, std::vector<Hold>> holds_;        ///< by block, the oldest first
  std::map<Word, std::vector<Guarded>> guarded_;  ///< by lock, a sample of its finished critical sections
};

}  // namespace cushim::detect
