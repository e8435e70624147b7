#include "detect/block_order.hpp"

#include <algorithm>

namespace cushim::detect {

using ptx::warp_size;

namespace {

// A block's rows in a clock: one for each warp, one for its whole barriers, and then those of its channels.
constexpr u64 barrier_row = most_warps_in_block;
constexpr u64 first_channel_row = barrier_row + 1;
constexpr u64 rows_per_block = 4096;

u64 clock_key(u64 block, u64 row) { return block * rows_per_block + row; }

Epoch time_in(const ThreadClock& clock, u64 key, unsigned column) {
  const ThreadClock::Row* row = clock.find(key);
  return row ? (*row)[column] : 0;
}

}  // namespace

void View::join(const View& other) {
  known.join(other.known);
  for (std::size_t reach = 0; reach < reach_count; ++reach) fenced[reach].join(other.fenced[reach]);
}

bool follows_thread(const ThreadClock& known, u64 block, unsigned thread, Epoch epoch) {
  return epoch < time_in(known, clock_key(block, thread / warp_size), thread % warp_size) ||
         epoch < time_in(known, clock_key(block, barrier_row), 0);
}

bool follows_channel(const ThreadClock& known, u64 block, Channel channel, Epoch epoch) {
  return epoch < time_in(known, clock_key(block, first_channel_row + channel / warp_size), channel % warp_size);
}

void forget_blocks_before(ThreadClock& known, u64 block) { known.forget_before(clock_key(block, 0)); }

// It is kept where channel 0 would be.
View primary_finished(u64 first_block) {
  View view;
  view.known.raise(clock_key(first_block, first_channel_row), {1});
  return view;
}

bool follows_primary(const ThreadClock& known, u64 first_block) { return follows_channel(known, first_block, 0, 0); }

BlockOrder::BlockOrder(u64 number, unsigned threads) : number_(number), warps_((threads + warp_size - 1) / warp_size) {
  for (std::size_t warp = 0; warp < warps_.size(); ++warp)
    warps_[warp].alive = static_cast<LaneMask>(ptx::low_bits(threads - warp * warp_size));
}

void BlockOrder::add_views(View& sum, unsigned warp, LaneMask lanes) const {
  if (threads_.empty()) return;
  const View* previous = nullptr;
  std::array<ThreadClock::Row, reach_count> fences{};
  ptx::for_lanes(lanes, [&](unsigned lane) {
    const ThreadState& thread = threads_[warp * warp_size + lane];
    if (thread.view && thread.view.get() != previous) sum.join(*thread.view);
    previous = thread.view.get();
    for (std::size_t reach = 0; reach < reach_count; ++reach) fences[reach][lane] = thread.fenced_at[reach];
  });
  for (std::size_t reach = 0; reach < reach_count; ++reach) {
    if (fences[reach] != ThreadClock::Row{}) sum.fenced[reach].raise(clock_key(number_, warp), fences[reach]);
  }
}

void BlockOrder::add_accesses(ThreadClock& sum, unsigned warp, LaneMask lanes, Epoch until) const {
  ThreadClock::Row row;
  row.fill(std::min(until, warps_[warp].synchronized));
  ptx::for_lanes(lanes, [&](unsigned lane) { row[lane] = until; });
  if (row != ThreadClock::Row{}) sum.raise(clock_key(number_, warp), row);
  if (last_barrier_ != 0) sum.raise(clock_key(number_, barrier_row), {last_barrier_});
}

void BlockOrder::set_views(unsigned warp, LaneMask lanes, const SharedView& view) {
  ptx::for_lanes(lanes, [&](unsigned lane) { threads_[warp * warp_size + lane] = {view, {}}; });
}

// Neighbours that share a view still do afterwards.
template <class Change>
void BlockOrder::change_views(unsigned warp, LaneMask lanes, const Change& change) {
  threads_.resize(warps_.size() * warp_size);
  SharedView before;
  SharedView after;
  ptx::for_lanes(lanes, [&](unsigned lane) {
    SharedView& view = threads_[warp * warp_size + lane].view;
    if (!after || view != before) {
      View changed = view ? *view : View{};
      change(changed);
      before = view;
      after = std::make_shared<const View>(std::move(changed));
    }
    view = after;
  });
}

View BlockOrder::release(unsigned warp, LaneMask lanes) {
  ++now_;
  View sum;
  add_views(sum, warp, lanes);
  add_accesses(sum.known, warp, lanes, now_);
  return sum;
}

void BlockOrder::acquire(unsigned warp, LaneMask lanes, const View& view) {
  change_views(warp, lanes, [&](View& own) { own.join(view); });
}

View BlockOrder::release_channel(Channel channel) {
  ThreadClock::Row row{};
  row[channel % warp_size] = ++now_;
  View view;
  view.known.raise(clock_key(number_, first_channel_row + channel / warp_size), row);
  return view;
}

void BlockOrder::synchronize_warp(unsigned warp, LaneMask lanes) {
  View sum;
  if ((warps_[warp].alive & ~lanes) == 0) {
    warps_[warp].synchronized = ++now_;
    if (threads_.empty()) return;
    add_views(sum, warp, ptx::all_lanes);
  } else {
    sum = release(warp, lanes);
    threads_.resize(warps_.size() * warp_size);
  }
  set_views(warp, lanes, std::make_shared<const View>(std::move(sum)));
}

void BlockOrder::converge(unsigned warp, LaneMask lanes) {
  if ((warps_[warp].alive & ~lanes) == 0) warps_[warp].converged = ++now_;
  if (threads_.empty()) return;
  const ThreadState* states = &threads_[std::size_t{warp} * warp_size];
  bool lanes_differ = false;
  ptx::for_lanes(lanes, [&](unsigned lane) {
    lanes_differ |= states[lane].view != states[ptx::first_of(lanes)].view || states[lane].fenced_at[in_block] != 0;
  });
  if (!lanes_differ) return;
  View sum;
  add_views(sum, warp, lanes);
  sum.known.join(sum.fenced[in_block]);
  set_views(warp, lanes, std::make_shared<const View>(std::move(sum)));
}

void BlockOrder::arrive(unsigned warp, LaneMask lanes, unsigned barrier, bool has_count) {
  ++now_;
  arrivals_.push_back({barrier, warp, lanes, now_, has_count});
}

// A barrier with a count does not wait for other warps to exit, so it must not matter whether they have.
bool BlockOrder::is_whole_block(unsigned barrier, std::span<const LaneMask> waiting) const {
  const auto is_counted = [&](const Arrival& arrival) { return arrival.barrier == barrier && arrival.has_count; };
  const bool every_warp_waited = std::ranges::find(waiting, LaneMask{0}) == waiting.end();
  return every_warp_waited || std::ranges::none_of(arrivals_, is_counted);
}

void BlockOrder::complete(unsigned barrier, std::span<const LaneMask> waiting) {
  View sum;
  const bool whole = is_whole_block(barrier, waiting);
  if (whole) {
    last_barrier_ = ++now_;
    for (unsigned warp = 0; warp < warps_.size(); ++warp) add_views(sum, warp, ptx::all_lanes);
  } else {
    threads_.resize(warps_.size() * warp_size);
    for (const Arrival& arrival : arrivals_) {
      if (arrival.barrier != barrier) continue;
      const LaneMask with_exited = arrival.lanes | ~warps_[arrival.warp].alive;
      add_views(sum, arrival.warp, with_exited);
      add_accesses(sum.known, arrival.warp, with_exited, arrival.epoch);
    }
  }
  std::erase_if(arrivals_, [&](const Arrival& arrival) { return arrival.barrier == barrier; });
  if (threads_.empty()) return;
  const auto view = std::make_shared<const View>(std::move(sum));
  for (unsigned warp = 0; warp < warps_.size(); ++warp) set_views(warp, whole ? ptx::all_lanes : waiting[warp], view);
}

void BlockOrder::acquire_fence(unsigned warp, LaneMask lanes, Reach reach) {
  View view;
  for (std::size_t within = 0; within <= reach; ++within) view.known.join(observed_[within]);
  if (!view.known.empty()) acquire(warp, lanes, view);
}

void BlockOrder::release_fence(unsigned warp, LaneMask lanes, Reach reach) {
  ++now_;
  change_views(warp, lanes, [&](View& view) {
    ThreadClock released = view.known;
    add_accesses(released, warp, 0, now_);
    std::fill_n(view.fenced.begin(), reach + 1, released);
  });
  ptx::for_lanes(
      lanes, [&](unsigned lane) { std::fill_n(threads_[warp * warp_size + lane].fenced_at.begin(), reach + 1, now_); });
}

ClockByReach BlockOrder::fenced(unsigned warp, LaneMask lanes) const {
  View sum;
  add_views(sum, warp, lanes);
  return sum.fenced;
}

}  // namespace cushim::detect
