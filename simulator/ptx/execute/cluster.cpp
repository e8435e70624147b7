// Gives a cluster's warps their turns, and notices when none of them can go on.
#include <utility>

#include "ptx/execute/block.hpp"
#include "ptx/execute/messages.hpp"

namespace cushim::ptx {
namespace {

/// A polling loop may hold barriers, and then one trip takes several rounds.
constexpr unsigned idle_rounds_to_wait = 4;
/// A loop that only tries an mbarrier may give up by itself, but not after this long.
constexpr unsigned idle_rounds_to_deadlock = 16384;
constexpr unsigned most_waits_listed = 8;

}  // namespace

Cluster::Cluster(LaunchState& state, RegionCache& cache) : launch(state), regions(cache) {
  for (unsigned rank = 0; rank < volume(launch.cluster); ++rank) blocks.emplace_back(*this, rank);
}

void Cluster::restart(u64 cluster_number) {
  const Dim3& shape = launch.cluster;
  number = cluster_number;
  position = point_in({launch.grid[0] / shape[0], launch.grid[1] / shape[1], launch.grid[2] / shape[2]}, number);
  for (Block& block : blocks) {
    Dim3 where = point_in(shape, block.rank);
    for (std::size_t axis = 0; axis < 3; ++axis) where[axis] += position[axis] * shape[axis];
    try {
      block.restart(where);
    } catch (const Stop& stop) {
      throw make_fault(block.warps[0], stop);
    }
  }
}

u64 Cluster::executed() const {
  u64 total = 0;
  for (const Block& block : blocks) total += block.executed;
  return total;
}

template <class Visit>
void Cluster::for_each_extensions(const Visit& visit) {
  for (Block& block : blocks) {
    for (Warp& warp : block.warps) {
      running_ = &warp;
      visit(warp.extensions);
    }
    visit(block.extensions);
  }
  visit(extensions);
}

bool Cluster::run_idle_hooks() {
  bool any = false;
  for_each_extensions([&](Extensions& each) { any |= each.on_idle(); });
  return any;
}

void Cluster::raise_held_fault() const {
  for (const Block& block : blocks) {
    if (block.held_fault && !launch.observer->found_race_in_shared(block.number)) throw Fault(*block.held_fault);
  }
}

void Cluster::finish() {
  for_each_extensions([](Extensions& each) { each.on_exit(); });
  for_each_extensions([](Extensions& each) { each.clear(); });
  if (!launch.observer) return;
  raise_held_fault();
  for (const Block& block : blocks) launch.observer->block_ended(block.number);
}

Cluster::Round Cluster::run_round() {
  Round round;
  for (Block& block : blocks) {
    for (Warp& warp : block.warps) {
      if (!warp.can_run()) continue;
      running_ = &warp;
      const u64 before = block.executed;
      if (!warp.run_turn()) continue;
      round.any_ran = true;
      round.any_progressed |= warp.polling.polled == 0 || warp.polling.changed;
      round.polled |= warp.polling.polled;
      warp.executed += block.executed - before;
      if ((warp.polling.polled & PollDetector::expecting) != 0) block.polled += block.executed - before;
      if (warp.alive != 0) check_budgets(warp);
    }
  }
  round.any_progressed |= std::exchange(progress_, false);
  return round;
}

Cluster::Status Cluster::run_rounds(u64 slice) {
  const u64 end = executed() + slice;
  bool has_progressed = false;
  unsigned idle_rounds = 0;
  unsigned polled = 0;
  while (!has_progressed || executed() < end) {
    const Round round = run_round();
    if (std::ranges::all_of(blocks, &Block::has_ended)) {
      finish();
      return Status::finished;
    }
    if (round.any_progressed || run_idle_hooks()) {
      has_progressed = true;
      idle_rounds = 0;
      polled = 0;
      for (Block& block : blocks) block.polled = 0;
      continue;
    }
    if (!round.any_ran) fail_deadlocked();
    polled |= round.polled & ~unsigned{PollDetector::on_purpose};
    if (++idle_rounds < idle_rounds_to_wait) continue;
    if (polled == PollDetector::mbarrier) {
      if (idle_rounds == idle_rounds_to_deadlock) fail_deadlocked();
      has_progressed = false;
    } else if ((polled & ~PollDetector::mbarrier) == PollDetector::inside_cluster) {
      has_progressed = true;  // nothing outside can end this loop, so it runs until it ends itself
    } else if (has_progressed) {
      break;
    } else {
      return (polled & PollDetector::external) != 0 ? Status::waiting : Status::polling;
    }
  }
  return Status::running;
}

Cluster::Status Cluster::run(u64 slice) {
  try {
    return run_rounds(slice);
  } catch (const Stop& stop) {
    raise_held_fault();
    throw make_fault(*running_, stop);
  }
}

/// A line for each place at which warps wait.
std::string Cluster::describe_waits() {
  struct Entry {
    Warp* first;
    Warp::Wait wait;
    unsigned others;
  };
  std::vector<Entry> entries;
  for (Block& block : blocks) {
    for (Warp& warp : block.warps) {
      if (warp.alive == 0) continue;
      const Warp::Wait wait = warp.describe_wait();
      const auto like = std::ranges::find_if(
          entries, [&](const Entry& entry) { return entry.wait.at == wait.at && entry.wait.what == wait.what; });
      if (like != entries.end()) {
        ++like->others;
      } else if (entries.size() < most_waits_listed) {
        entries.push_back({&warp, wait, 0});
      }
    }
  }
  std::string lines;
  for (const auto& [warp, wait, others] : entries) {
    lines += cat("\n  ", describe_thread(*warp, wait.lane), " at ", location_of(launch.program, *wait.at).text(), " ",
                 wait.what);
    if (others > 0) lines += cat("; likewise ", others, others == 1 ? " more warp" : " more warps");
  }
  return lines;
}

void Cluster::fail_deadlocked() {
  Block& block = *std::ranges::find_if_not(blocks, &Block::has_ended);
  running_ = &*std::ranges::find_if(block.warps, [](const Warp& warp) { return warp.alive != 0; });
  const std::string waits = describe_waits();
  const Warp::Wait wait = running_->describe_wait();
  running_->current = wait.at;
  const bool has_mbarrier = contains(waits, "mbarrier");
  throw Stop{Fault::Kind::timeout, wait.lane, "can never complete: every thread that is left waits for another" + waits,
             has_mbarrier ? "this is a deadlock; check the wait's parity, the count of arrivals and the expected bytes"
                          : "this is a deadlock; each barrier must be reached by all the threads that it counts"};
}

void Cluster::check_budgets(const Warp& warp) {
  const Block& block = warp.block;
  const bool block_has_spent = block.executed > launch.block_budget || block.polled > launch.polling_budget;
  if (!block_has_spent && warp.executed <= launch.warp_budget) return;
  const std::string what = cat("is still running after the ", block_has_spent ? "block" : "warp", "'s budget of ",
                               block_has_spent ? launch.polling_budget : launch.warp_budget, " instructions");
  const Warp::Wait wait = running_->describe_wait();
  const bool branches_to_itself = !warp.current->targets.empty() && warp.current->target == warp.current_index();
  if (warp.polling.polled == 0 || branches_to_itself) {
    throw Stop{Fault::Kind::timeout, wait.lane, what,
               "if the loop is meant to take this long, raise CUSHIM_SIM_BUDGET"};
  }
  const std::string waits = describe_waits();
  running_->current = wait.at;
  throw Stop{Fault::Kind::timeout, wait.lane, what + waits,
             "this looks like a deadlock: nothing has changed what the loop waits for"};
}

}  // namespace cushim::ptx
