// The part of KernelRaces that follows barriers, fences, flags and waits.
#include <algorithm>
#include <cstring>

#include "detect/kernel_races.hpp"

namespace cushim::detect {
namespace {

constexpr u32 all_warps = ~u32{0};
constexpr unsigned warps_in_warpgroup = 4;
/// The channels below it are the warpgroups'.
constexpr Channel first_mbarrier_channel = 1 + most_warps_in_block / warps_in_warpgroup;
/// A thread can wait only for the phase before the current one.
constexpr std::size_t phases_kept = 3;
/// Past this many records in a cell of global memory, a finished copy's read is dropped.
constexpr std::size_t most_copied_from = 24;

// The last-block reduction of CUDA's Programming Guide has no fence after its ticket, so drawing one acquires.
bool draws_ticket(const ptx::MemoryAccess& access) {
  if (access.atomic != ptx::MemoryAccess::Atomic::counting) return false;
  if (!access.values || !access.old) return true;
  const unsigned lane = ptx::first_of(access.site.lanes);
  return std::memcmp(access.old[lane], access.value_of(lane), access.size) != 0;
}

ByteMask bytes_of_lanes(const Record& record, const ptx::Site& site) {
  ByteMask bytes = 0;
  for (ByteMask left = record.bytes; left != 0; left &= ~record.element_at(first_byte(left))) {
    const unsigned thread = record.thread_at(first_byte(left));
    if (thread / ptx::warp_size == site.warp && ptx::has_lane(site.lanes, thread % ptx::warp_size))
      bytes |= left & record.element_at(first_byte(left));
  }
  return bytes;
}

}  // namespace

void KernelRaces::threads_exited(const ptx::Site& site) { block_state(site.block).order.exit(site.warp, site.lanes); }

void KernelRaces::warp_ended(const ptx::Site& site, std::span<const ptx::PredicateValues> predicates) {
  races_.warp_ended(site.block, site.warp, predicates);
}

void KernelRaces::dependents_launched(const ptx::Site& site) {
  block_state(site.block).triggered_warps |= ptx::bit_of(site.warp);
}

void KernelRaces::warp_synchronized(const ptx::Site& site, bool orders_memory) {
  // Deferred reads may stay so, since no write in shared memory comes before them.
  BlockOrder& order = block_state(site.block).order;
  if (orders_memory) return order.synchronize_warp(site.warp, site.lanes);
  order.converge(site.warp, site.lanes);
}

void KernelRaces::barrier_arrived(const ptx::Site& site, unsigned barrier, bool has_count) {
  block_state(site.block).order.arrive(site.warp, site.lanes, barrier, has_count);
}

void KernelRaces::barrier_completed(u64 block, unsigned barrier, std::span<const LaneMask> waiting) {
  BlockState& state = block_state(block);
  if (state.order.is_whole_block(barrier, waiting)) {
    forget_before_barrier(state);
    locks_.share_with_block(block);
    if (state.waited_warps != 0) state.waited_warps = all_warps;
    if (state.triggered_warps != 0) state.triggered_warps = all_warps;
  }
  flushed_block(block).order.complete(barrier, waiting);
}

void KernelRaces::fence(const ptx::Site& site, ptx::MemoryOrder order, ptx::Scope scope) {
  BlockOrder& block = flushed_block(site.block).order;
  if (order != ptx::MemoryOrder::release) block.acquire_fence(site.warp, site.lanes, reach_of(scope));
  if (order != ptx::MemoryOrder::acquire) block.release_fence(site.warp, site.lanes, reach_of(scope));
  locks_.fence(site, order, scope);
}

void KernelRaces::async_proxy_fence(const ptx::Site& site) {
  BlockState& block = block_state(site.block);
  block.proxies.fence(block.order.release(site.warp, site.lanes).known);
}

// Visits each address of the access with each reach, up to `widest`.
template <class Visit>
void KernelRaces::for_each_flag(const ptx::MemoryAccess& access, Reach widest, const Visit& visit) {
  const bool is_global = access.space == ptx::Space::global;
  const u64 cluster = task_.first_block + access.site.cluster;
  Releases& of_block = block_state(access.site.block).releases;
  ptx::for_lanes(access.site.lanes, [&](unsigned lane) {
    const u64 address = access.addresses[lane];
    const Window* window = is_global ? window_at(address) : nullptr;
    // What reaches only the block is kept with the block, and ends with it.
    visit(of_block, Flag{address, in_block, is_global ? owner_of_global_memory : access.owner}, lane);
    Releases& of_global = window ? window->shadow->releases : workspace_releases_;
    Releases& of_memory = is_global ? of_global : block_state(access.owner).releases;
    const u64 position = window ? window->position_of(address) : address;
    if (widest >= in_cluster && has_clusters_) visit(of_memory, Flag{position, in_cluster, cluster}, lane);
    if (widest == everywhere) visit(of_memory, Flag{position, everywhere, 0}, lane);
  });
}

void KernelRaces::observe_flags(const ptx::MemoryAccess& access, BlockState& block, ptx::Scope scope) {
  const bool acquiring = acquires(access.order) || draws_ticket(access);
  for_each_flag(access, reach_of(scope), [&](const Releases& flags, const Flag& flag, unsigned lane) {
    const auto found = flags.find(flag);
    if (found == flags.end()) return;
    block.order.observe(flag.reach, found->second);
    if (acquiring) block.order.acquire(access.site.warp, ptx::bit_of(lane), {found->second, {}});
  });
}

void KernelRaces::release_flags(const ptx::MemoryAccess& access, BlockState& block, ptx::Scope scope) {
  if (!releases(access.order) && !block.order.has_clocks()) return;
  // Triton's atomics all release, but a sum of floats is no flag, and a clock for each element would be costly.
  if (access.atomic == ptx::MemoryAccess::Atomic::counting && access.site.op->type().is_float()) return;
  ClockByReach released;
  for_each_flag(access, reach_of(scope), [&](Releases& flags, const Flag& flag, unsigned lane) {
    if (flag.reach == in_block) {
      released = block.order.fenced(access.site.warp, ptx::bit_of(lane));
      if (releases(access.order)) released.fill(block.order.release(access.site.warp, ptx::bit_of(lane)).known);
    }
    if (!released[flag.reach].empty()) flags[flag].join(released[flag.reach]);
  });
}

void KernelRaces::add_to_phase(const ptx::SyncObject& object, const View& view) {
  std::vector<Phase>& phases = phases_[{object.owner, object.address}];
  // An mbarrier that is initialised again counts from 0.
  if (!phases.empty() && phases.back().number > object.phase) phases.clear();
  if (phases.empty() || phases.back().number < object.phase)
    phases.push_back({object.phase, phases.empty() ? View{} : phases.back().view});
  if (phases.size() > phases_kept) phases.erase(phases.begin());
  phases.back().view.join(view);
}

void KernelRaces::release(const ptx::Site& site, const ptx::SyncObject& object) {
  BlockOrder& order = block_state(site.block).order;
  if (object.address == ptx::SyncObject::cluster_barrier && site.op->order == ptx::MemoryOrder::relaxed)
    return add_to_phase(object, {order.fenced(site.warp, site.lanes)[in_cluster], {}});
  add_to_phase(object, order.release(site.warp, site.lanes));
}

void KernelRaces::acquire(const ptx::Site& site, const ptx::SyncObject& object) {
  if (object.address == ptx::SyncObject::previous_grid) {
    if (task_.primary)
      flushed_block(site.block).order.acquire(site.warp, site.lanes, primary_finished(task_.first_block));
    return;
  }
  const std::vector<Phase>& phases = phases_[{object.owner, object.address}];
  const auto is_over = [&](const Phase& phase) { return phase.number <= object.phase; };
  const auto latest = std::find_if(phases.rbegin(), phases.rend(), is_over);
  if (latest != phases.rend()) flushed_block(site.block).order.acquire(site.warp, site.lanes, latest->view);
}

SourceId KernelRaces::on_channel(SourceId source, Channel channel) {
  if (channel == 0) return source;
  const auto [at, is_new] = channel_sources_.try_emplace({source, channel});
  if (is_new) {
    Source copy = history_[source];
    copy.channel = channel;
    at->second = history_.add(copy);
  }
  return at->second;
}

void KernelRaces::complete_transfer(u64 async, const ptx::Site* waiters, Channel channel) {
  const auto found = transfers_.find(async);
  if (found == transfers_.end()) return;
  const Transfer& transfer = found->second;
  BlockState& block = block_state(transfer.block);
  bool is_done = true;
  std::vector<Record> completed;
  for (const Transfer::Target& target : transfer.targets) {
    if (!target.global && !blocks_.contains(target.owner)) continue;
    Cell& cell = target.global ? *target.global : block_state(target.owner).cells[target.position / cell_size];
    completed.clear();
    for (Record& record : cell) {
      if (!record.in_flight || record.epoch != transfer.number || history_[record.source].task != &task_) continue;
      Record part = record;
      if (waiters) part.bytes = bytes_of_lanes(record, *waiters);
      part.source = on_channel(record.source, channel);
      part.epoch = block.order.now();
      part.in_flight = false;
      record.bytes &= ~part.bytes;
      is_done = is_done && record.bytes == 0;
      const bool is_dropped = target.global && !history_[part.source].writes() && cell.size() > most_copied_from;
      if (part.bytes != 0 && !is_dropped) completed.push_back(part);
    }
    for (const Record& part : completed) insert(cell, part);
    std::erase_if(cell, [](const Record& record) { return record.bytes == 0; });
  }
  if (!is_done) return;
  block.transfers.erase(async);
  transfers_.erase(found);
}

void KernelRaces::async_complete(const ptx::Site& site, u64 async) {
  if (site.op->spelling->opcode != "wgmma") return complete_transfer(async, &site, 0);
  // The four warps multiply as one, so whichever of them has waited may give the operands back.
  const auto channel = static_cast<Channel>(1 + site.warp / warps_in_warpgroup);
  complete_transfer(async, nullptr, channel);
  BlockOrder& order = flushed_block(site.block).order;
  order.acquire(site.warp, site.lanes, order.release_channel(channel));
}

void KernelRaces::complete_on_channel(u64 async, BlockState& block, SharedWord key, const ptx::SyncObject& object) {
  const auto next = static_cast<Channel>(first_mbarrier_channel + block.channels.size());
  const Channel channel = block.channels.try_emplace(key, next).first->second;
  complete_transfer(async, nullptr, channel);
  add_to_phase(object, block.order.release_channel(channel));
}

void KernelRaces::async_release(u64 async, const ptx::SyncObject& object) {
  const auto found = transfers_.find(async);
  if (found == transfers_.end()) return;
  complete_on_channel(async, block_state(found->second.block), {object.owner, object.address}, object);
}

// A warp's tcgen05 instructions complete in order, so they share a channel, whichever mbarriers they are committed to.
void KernelRaces::async_commit(const ptx::Site& site, u64 async, const ptx::SyncObject& object) {
  complete_on_channel(async, block_state(site.block), {site.block, ptx::tensor_memory_address + site.warp}, object);
}

}  // namespace cushim::detect
