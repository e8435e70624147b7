#include "detect/racing_loads.hpp"

#include <algorithm>

namespace cushim::detect {
namespace {

/// Past this many, the paths of a block end with it, and a load of it that a later block overwrites counts as used.
constexpr std::size_t most_predicates_kept = 2 << 20;

}  // namespace

RacingLoads::RacingLoads(const Task& task, History& history, Findings& findings)
    : program_(task.function->module->code.program()),
      kernel_(program_.functions[program_.kernel_code[task.function->index].function]),
      history_(history),
      findings_(findings),
      warps_per_block_((task.block_threads() + ptx::warp_size - 1) / ptx::warp_size) {}

bool RacingLoads::is_own_load(const Party& party) const {
  const Source& source = history_[party.source];
  return source.instruction >= kernel_.entry && source.instruction < kernel_.end &&
         is_plain_load(program_.code[source.instruction]);
}

std::size_t RacingLoads::element_of(const Party& load, const Conflict& conflict) const {
  ptx::Op op = program_.code[history_[load.source].instruction];
  return conflict.place.position / op.type().bytes() % op.width;
}

bool RacingLoads::add(const Conflict& conflict) {
  ++conflicts_weighed_;
  const bool is_within_launch = history_[conflict.first.source].task == history_[conflict.second.source].task;
  const bool load_is_first = is_within_launch && is_own_load(conflict.first);
  if (!is_within_launch || !(load_is_first || is_own_load(conflict.second))) return findings_.add(conflict);

  const Party& load = load_is_first ? conflict.first : conflict.second;
  const Party& other = load_is_first ? conflict.second : conflict.first;
  const unsigned warp = load.thread / ptx::warp_size;
  if (const auto ends = ends_.find(load.block); ends != ends_.end() && ends->second[warp].has_ended)
    return pass_on_if_used({conflict, load_is_first}, ends->second[warp].path.get());
  const HeldKey key{load.source, other.source, load.thread, other.thread, other.block, element_of(load, conflict)};
  held_[load.block * warps_per_block_ + warp].insert_or_assign(key, Held{conflict, load_is_first});
  return true;
}

bool RacingLoads::pass_on_if_used(Held held, Path* path) {
  if (!path) return findings_.add(held.conflict);
  Party& load = held.load_is_first ? held.conflict.first : held.conflict.second;
  const Party& other = held.load_is_first ? held.conflict.second : held.conflict.first;
  if (!path->used) path->used = find_used_lanes(program_, kernel_, path->predicates);

  const unsigned lane = load.thread % ptx::warp_size;
  const unsigned first_thread = load.thread - lane;
  LaneMask users = path->used->at({history_[load.source].instruction, element_of(load, held.conflict)});
  users &= load.lanes_alike | ptx::bit_of(lane);
  if (other.block == load.block && other.thread != load.thread && are_in_one_warp(other.thread, load.thread))
    users &= ~ptx::bit_of(other.thread - first_thread);
  if (users == 0) return true;
  if (!ptx::has_lane(users, lane)) load.thread = first_thread + ptx::first_of(users);
  return findings_.add(held.conflict);
}

void RacingLoads::warp_ended(u64 block, unsigned warp, std::span<const ptx::PredicateValues> predicates) {
  std::shared_ptr<Path>& path = latest_paths_[warp];
  if (!path || !std::ranges::equal(path->predicates, predicates)) {
    path = std::make_shared<Path>(Path{{predicates.begin(), predicates.end()}});
    predicates_kept_ += predicates.size();
  }
  ends_.try_emplace(block, warps_per_block_).first->second[warp] = {true, path};
  if (const auto held = held_.extract(block * warps_per_block_ + warp)) {
    for (const auto& [key, each] : held.mapped()) pass_on_if_used(each, path.get());
  }
}

void RacingLoads::block_ended(u64 block) {
  if (predicates_kept_ <= most_predicates_kept) return;
  for (WarpEnd& end : ends_[block]) end.path.reset();
}

void RacingLoads::flush() {
  for (const auto& [warp, of_warp] : held_) {
    for (const auto& [key, held] : of_warp) findings_.add(held.conflict);
  }
  held_.clear();
}

}  // namespace cushim::detect
