#include "detect/locks.hpp"

#include <algorithm>

#include "ptx/execute/memory.hpp"

namespace cushim::detect {
namespace {

// Every successful compare-and-swap looks like the start of a critical section, and most never end.
constexpr std::size_t most_holds_in_block = 64;
constexpr std::size_t most_accesses_in_hold = 64;
constexpr std::size_t most_accesses_of_lock = 256;

std::pair<u64, u64> word_at(const ptx::MemoryAccess& access, unsigned lane) {
  return {access.space == ptx::Space::global ? owner_of_global_memory : access.owner, access.addresses[lane]};
}

bool writes_one_word(const ptx::MemoryAccess& access) {
  return access.values && access.old && access.size <= sizeof(u64);
}

}  // namespace

LaneMask Locks::Hold::lanes_within(const ptx::Site& site) const {
  if (is_shared_with_block) return site.lanes;
  return thread / ptx::warp_size == site.warp ? site.lanes & ptx::bit_of(thread % ptx::warp_size) : 0;
}

// A word that others have changed meanwhile is no lock. The barriers of cooperative groups gather their warps' bits so.
bool Locks::Hold::is_freed_by(const ptx::MemoryAccess& access) const {
  bool is_freed = false;
  ptx::for_lanes(lanes_within(access.site), [&](unsigned lane) {
    if (word_at(access, lane) != lock || ptx::load_bits(access.old[lane], access.size) != held_value) return;
    if (ptx::load_bits(access.value_of(lane), access.size) == free_value) is_freed = true;
  });
  return is_freed;
}

void Locks::Hold::fence(ptx::MemoryOrder order, ptx::Scope scope) {
  const Fenced reach = reach_of(scope);
  if (acquires(order)) acquired = std::max(acquired, reach);
  if (!releases(order)) return;
  for (Guarded& access : accesses) access.released = std::max(access.released, reach);
}

void Locks::access(const ptx::MemoryAccess& access, SourceId source, const BlockOrder& order,
                   detail::FunctionRef<Place(u64)> place_of) {
  const ptx::Site& site = access.site;
  if (const auto holds = holds_.find(site.block); holds != holds_.end()) {
    if (release(holds->second, access)) return;
    for (Hold& hold : holds->second) {
      if (hold.accesses.size() >= most_accesses_in_hold) continue;
      ptx::for_lanes(hold.lanes_within(site), [&](unsigned lane) {
        if (word_at(access, lane) == hold.lock) return;
        const Party party{source, static_cast<u32>(site.block), thread_of(site, lane)};
        hold.accesses.push_back({word_at(access, lane), access.size, party, place_of(access.addresses[lane]),
                                 order.last_barrier(), order.last_warp_barrier(site.warp), hold.acquired});
      });
    }
  }
  take(access);
}

void Locks::take(const ptx::MemoryAccess& access) {
  using Atomic = ptx::MemoryAccess::Atomic;
  if (access.atomic == Atomic::none || access.atomic == Atomic::counting) return;
  if (!access.result_used || !writes_one_word(access)) return;
  const unsigned lane = ptx::first_of(access.site.lanes);
  const u64 old = ptx::load_bits(access.old[lane], access.size);
  const u64 stored = ptx::load_bits(access.value_of(lane), access.size);
  if (old == stored) return;

  std::vector<Hold>& holds = holds_[access.site.block];
  if (holds.size() == most_holds_in_block) holds.erase(holds.begin());
  holds.push_back({word_at(access, lane), old, stored, thread_of(access.site, lane)});
  holds.back().fence(access.order, access.scope);
}

bool Locks::release(std::vector<Hold>& holds, const ptx::MemoryAccess& access) {
  if (!writes_one_word(access)) return false;
  const auto is_freed = [&](const Hold& hold) { return hold.is_freed_by(access); };
  for (Hold& hold : holds) {
    if (!is_freed(hold)) continue;
    hold.fence(access.order, access.scope);
    for (const Guarded& later : hold.accesses) {
      history_[later.party.source].is_under_lock = true;
      for (const Guarded& earlier : guarded_[hold.lock]) compare(earlier, later);
    }
    for (const Guarded& each : hold.accesses) remember(hold.lock, each);
  }
  return std::erase_if(holds, is_freed) != 0;
}

void Locks::compare(const Guarded& earlier, const Guarded& later) {
  const auto& [memory, address] = earlier.start;
  const auto& [later_memory, later_address] = later.start;
  if (memory != later_memory || address >= later_address + later.size || later_address >= address + earlier.size)
    return;
  const Source& a = history_[earlier.party.source];
  const Source& b = history_[later.party.source];
  const bool are_atomic = a.scope && b.scope && !a.is_volatile && !b.is_volatile;
  if ((!a.writes() && !b.writes()) || are_atomic) return;

  Reach needed = task_.cluster_of(earlier.party.block) == task_.cluster_of(later.party.block) ? in_cluster : everywhere;
  if (earlier.party.block == later.party.block) {
    if (earlier.party.thread == later.party.thread || earlier.last_barrier != later.last_barrier) return;
    const bool is_same_warp = are_in_one_warp(earlier.party.thread, later.party.thread);
    if (is_same_warp && earlier.last_warp_barrier != later.last_warp_barrier) return;
    needed = in_block;
  }
  const Place& place = address > later_address ? earlier.place : later.place;
  if (std::min(earlier.acquired, later.acquired) < needed) {
    races_.add({earlier.party, later.party, place, Cause::lock_not_acquired});
  } else if (std::min(earlier.released, later.released) < needed) {
    races_.add({earlier.party, later.party, place, Cause::lock_not_released});
  }
}

// Of two threads that did the same, at least one is not the thread that comes next.
void Locks::remember(const Word& lock, const Guarded& access) {
  std::vector<Guarded>& sample = guarded_[lock];
  const auto is_alike = [&](const Guarded& other) {
    return other.start == access.start && other.party.source == access.party.source &&
           other.acquired == access.acquired && other.released == access.released;
  };
  const auto is_same_thread = [&](const Guarded& other) {
    return is_alike(other) && other.party.block == access.party.block && other.party.thread == access.party.thread;
  };
  std::erase_if(sample, is_same_thread);
  if (sample.size() < most_accesses_of_lock && std::ranges::count_if(sample, is_alike) < 2) sample.push_back(access);
}

void Locks::fence(const ptx::Site& site, ptx::MemoryOrder order, ptx::Scope scope) {
  const auto holds = holds_.find(site.block);
  if (holds == holds_.end()) return;
  for (Hold& hold : holds->second) {
    if (hold.lanes_within(site) != 0) hold.fence(order, scope);
  }
}

void Locks::share_with_block(u64 block) {
  const auto holds = holds_.find(block);
  if (holds == holds_.end()) return;
  for (Hold& hold : holds->second) hold.is_shared_with_block = true;
}

}  // namespace cushim::detect
