// The part of KernelRaces that records accesses.
#include "detect/kernel_races.hpp"
#include "detect/race_screen.hpp"

namespace cushim::detect {
namespace {

using Atomic = ptx::MemoryAccess::Atomic;

constexpr std::size_t global_cell_capacity = 12;
constexpr std::size_t shared_cell_capacity = 48;
constexpr std::size_t most_deferred_reads = 8192;

bool is_atomic(const ptx::MemoryAccess& access) {
  return access.kind == ptx::Access::update || access.atomic != Atomic::none;
}

// In shared memory, volatile marks warp-synchronous code that independent thread scheduling broke.
bool is_global_and_volatile(const ptx::MemoryAccess& access) {
  return access.space == ptx::Space::global && access.async == 0 && is_volatile(*access.site.op);
}

std::optional<ptx::Scope> strong_scope(const ptx::MemoryAccess& access) {
  using enum ptx::MemoryOrder;
  if (is_atomic(access) || (access.order != weak && access.order != volatile_)) return access.scope;
  if (!is_global_and_volatile(access)) return std::nullopt;
  return access.order == volatile_ ? ptx::Scope::sys : ptx::Scope::gpu;
}

/// Whether the access must be fenced from the async proxy. Compilers do not fence cp.async's, or an mbarrier's.
bool is_of_generic_proxy(const ptx::MemoryAccess& access) {
  const std::string& opcode = access.site.op->spelling->opcode;
  return access.async == 0 && opcode != "mbarrier" && opcode != "cp" && opcode != "tensormap" && opcode != "tcgen05";
}

bool is_pipelined(const ptx::Spelling& spelling) {
  return spelling.opcode == "tcgen05" && (spelling.has("mma") || spelling.has("cp"));
}

/// Whether a strong access reads a value that the thread goes on to use. A thread that does not cannot know what it
/// follows.
bool observes(const ptx::MemoryAccess& access) {
  return is_atomic(access) ? access.result_used : access.kind == ptx::Access::read;
}

}  // namespace

KernelRaces::KernelRaces(Task& task, History& history, Shadows& shadows, CodeFacts& facts, ptx::Observer& uses)
    : task_(task),
      history_(history),
      shadows_(shadows),
      facts_(facts),
      uses_(uses),
      findings_(history),
      races_(task, history, findings_),
      checker_(history, races_),
      locks_(task, history, races_),
      has_clusters_(task.cluster != ptx::Dim3{1, 1, 1}) {}

void KernelRaces::grid_started(std::span<const ptx::SharedVariable> variables) {
  findings_.shared_variables.assign(variables.begin(), variables.end());
}

Findings& KernelRaces::findings() {
  races_.flush();
  return findings_;
}

KernelRaces::BlockState& KernelRaces::block_state(u64 block) {
  if (latest_block_.second && latest_block_.first == block) return *latest_block_.second;
  const auto [at, is_new] = blocks_.try_emplace(block, task_.first_block + block, task_.block_threads());
  if (is_new) at->second.cells.swap(spare_cells_);
  latest_block_ = {block, &at->second};
  return at->second;
}

void KernelRaces::block_ended(u64 block) {
  BlockState& state = block_state(block);
  for (const u32 index : state.used_cells) state.cells[index].clear();
  spare_cells_.swap(state.cells);
  for (const u64 async : state.transfers) transfers_.erase(async);
  phases_.erase(phases_.lower_bound({block, 0}), phases_.lower_bound({block, ptx::SyncObject::cluster_barrier}));
  locks_.block_ended(block);
  races_.block_ended(block);
  blocks_.erase(block);
  latest_block_ = {};
}

const Window* KernelRaces::window_at(u64 address) {
  if (latest_window_ && latest_window_->holds(address)) return latest_window_;
  auto at = windows_.upper_bound(address);
  if (at == windows_.end() || !at->second.holds(address)) {
    const std::optional<Window> window = shadows_.find(address);
    if (!window) return nullptr;
    at = windows_.emplace(window->allocation->address + window->allocation->size, *window).first;
  }
  latest_window_ = &at->second;
  return latest_window_;
}

SourceId KernelRaces::source_of(const ptx::MemoryAccess& access, const BlockState& block) {
  // A generic access may reach either space, a compare-and-swap may fail, and a copy both reads and writes.
  const bool is_global = access.space == ptx::Space::global;
  const bool follows_trigger = is_global && ptx::has_lane(block.triggered_warps, access.site.warp);
  const u64 key = u64{access.site.instruction} << 4 | static_cast<u64>(access.kind) << 2 | u64{is_global} << 1 |
                  u64{follows_trigger};
  const auto [at, is_new] = sources_.try_emplace(key);
  if (!is_new) return at->second;

  Source source{.task = &task_,
                .instruction = access.site.instruction,
                .kind = access.kind,
                .scope = strong_scope(access),
                .is_atomic = is_atomic(access),
                .is_async = access.async != 0,
                .is_pipelined = is_pipelined(*access.site.op->spelling),
                .is_volatile = is_global_and_volatile(access),
                .is_noncoherent = access.site.op->spelling->has("nc"),
                .follows_trigger = follows_trigger};
  if (source.is_volatile && !source.writes()) source.purpose = facts_.of(source.instruction).purpose;
  at->second = history_.add(source);
  return at->second;
}

bool KernelRaces::defer(const ptx::MemoryAccess& access, BlockState& block) const {
  const bool is_plain_read = access.kind == ptx::Access::read && access.order <= ptx::MemoryOrder::volatile_;
  if (access.space != ptx::Space::shared || !is_plain_read || access.async != 0) return false;
  if (block.has_writes || has_clusters_ || block.deferred.size() == most_deferred_reads) return false;
  block.deferred.emplace_back(access, block.order.now());
  return true;
}

KernelRaces::BlockState& KernelRaces::flushed_block(u64 block) {
  BlockState& state = block_state(block);
  for (const DeferredRead& read : state.deferred) {
    const ptx::MemoryAccess access{.site = read.site,
                                   .space = ptx::Space::shared,
                                   .owner = block,
                                   .size = read.size,
                                   .addresses = read.addresses.data()};
    record(access, state, read.epoch);
  }
  state.deferred.clear();
  return state;
}

void KernelRaces::access(const ptx::MemoryAccess& access) {
  uses_.access(access);
  if (access.space == ptx::Space::global && !checks_global_memory_) return;
  if (access.kind != ptx::Access::write || !has_duplicates(access)) return check_lanes(access);
  // Lanes that hold one sum, but for its rounding, store it as one.
  ptx::MemoryAccess distinct = access;
  distinct.site.lanes = without_duplicates(access, facts_.of(access.site.instruction).rounding_lane_bits);
  check_lanes(distinct);
}

void KernelRaces::check_lanes(const ptx::MemoryAccess& access) {
  BlockState& block = block_state(access.site.block);
  const bool is_shared = access.space == ptx::Space::shared;
  if (!defer(access, block)) {
    if (is_shared) flushed_block(access.site.block);
    record(access, block, block.order.now());
  }
  if (is_shared && facts_.has_async_proxy()) check_proxies(access, block);
  if (access.async == 0 && (is_atomic(access) || locks_.are_any_held())) check_locks(access, block);
}

void KernelRaces::check_proxies(const ptx::MemoryAccess& access, BlockState& block) {
  const u64 first_address = access.addresses[ptx::first_of(access.site.lanes)];
  if (first_address >= ptx::tensor_memory_address) return;
  const bool is_own_memory = access.owner == access.site.block;
  Proxies& proxies = block_state(access.owner).proxies;
  if (is_of_generic_proxy(access)) {
    if (is_own_memory) proxies.generic_access(access, source_of(access, block), block.order.now());
    return;
  }
  if (access.async == 0 && access.site.op->spelling->has("alloc")) proxies.excuse_reads_of_word(first_address);
  if (access.async == 0 || !proxies.has_generic_accesses()) return;
  if (is_own_memory && uses_async_proxy(*access.site.op->spelling)) {
    proxies.async_access(access, source_of(access, block), block.order, races_);
  } else if (access.kind != ptx::Access::read) {
    proxies.forget(access);
  }
}

void KernelRaces::check_locks(const ptx::MemoryAccess& access, BlockState& block) {
  const bool is_shared = access.space == ptx::Space::shared;
  // The barrier of grid.sync() is in the driver's own memory.
  if (!is_shared && !window_at(access.addresses[ptx::first_of(access.site.lanes)])) return;
  const auto place_of = [&](u64 address) {
    const Window* window = is_shared ? nullptr : window_at(address);
    return window ? window->place_of(address) : Place::in_shared(address);
  };
  locks_.access(access, source_of(access, block), block.order, place_of);
}

KernelRaces::Transfer* KernelRaces::transfer_of(const ptx::MemoryAccess& access, BlockState& block) {
  if (access.async == 0) return nullptr;
  const auto [at, is_new] = transfers_.try_emplace(access.async);
  if (is_new) {
    at->second.number = ++transfer_count_;
    at->second.block = access.site.block;
    block.transfers.insert(access.async);
  }
  return &at->second;
}

void KernelRaces::record(const ptx::MemoryAccess& access, BlockState& block, Epoch epoch) {
  CellAccess part;
  part.record.source = source_of(access, block);
  part.record.block = static_cast<u32>(access.site.block);
  part.record.epoch = epoch;
  part.order = &block.order;
  Source& source = history_[part.record.source];
  const std::optional<ptx::Scope> scope = source.scope;
  part.observes = scope && observes(access);
  if (ptx::has_lane(block.waited_warps, access.site.warp)) source.follows_wait = true;
  if (part.observes && source.purpose == LoadPurpose::flag) block.waited_warps |= ptx::bit_of(access.site.warp);
  part.compares = access.atomic == Atomic::compare_and_swap;

  Transfer* transfer = transfer_of(access, block);
  if (transfer) {
    part.record.epoch = transfer->number;
    part.record.in_flight = true;
  }

  if (part.observes) observe_flags(access, block, *scope);
  for_each_run(access, [&](Run run) {
    if (access.space == ptx::Space::shared) return record_shared(access, run, part, transfer);
    return record_global(access, run, part, transfer);
  });
  if (scope && access.kind != ptx::Access::read && !transfer) release_flags(access, block, *scope);
}

void KernelRaces::record_shared(const ptx::MemoryAccess& access, Run run, CellAccess& part, Transfer* transfer) {
  BlockState& owner = block_state(access.owner);
  owner.has_writes = owner.has_writes || access.kind != ptx::Access::read;
  part.capacity = shared_cell_capacity;
  for_each_cell(access, run, access.addresses[run.lane], part, [&](u64 position) {
    const auto index = static_cast<u32>(position / cell_size);
    if (index >= owner.cells.size()) owner.cells.resize(index + 1);
    Cell& cell = owner.cells[index];
    if (cell.empty()) owner.used_cells.push_back(index);
    part.place = Place::in_shared(position);
    checker_.check(cell, part);
    if (transfer) transfer->add({nullptr, access.owner, position});
  });
}

void KernelRaces::record_global(const ptx::MemoryAccess& access, Run run, CellAccess& part, Transfer* transfer) {
  const u64 address = access.addresses[run.lane];
  const Window* window = window_at(address);
  if (!window) return;
  if (window->allocation->on_host()) {
    if (access.kind != ptx::Access::read) host_memory_written_.insert(window->allocation->id);
    polled_host_ = polled_host_ || part.observes;
  }
  window->shadow->record_logs(history_);
  part.capacity = global_cell_capacity;
  const u64 start = window->position_of(address);
  for_each_cell(access, run, start, part, [&](u64 position) {
    part.place = window->place_of(address + position - start);
    window->shadow->check_against_ranges(position, part, history_, findings_);
    Cell& cell = window->shadow->cell_at(position);
    checker_.check(cell, part);
    if (transfer) transfer->add({&cell, 0, 0});
  });
}

std::unique_ptr<ptx::JobObserver> KernelRaces::observe_job(ptx::Journal& journal) {
  return std::make_unique<RaceScreen>(task_, facts_, screened_, journal);
}

bool KernelRaces::accept(std::span<const ptx::GlobalRuns* const> jobs) {
  const SourceId launch = history_.add({.task = &task_});
  std::map<Shadow*, AccessLog> logs;
  for (const ptx::GlobalRuns* runs : jobs) {
    const Window* window = nullptr;
    AccessLog* log = nullptr;
    for (ptx::GlobalRun run : *runs) {
      if (!window || !window->holds(run.address)) {
        window = window_at(run.address);
        if (!window) continue;
        log = &logs.try_emplace(window->shadow.get(), AccessLog{launch}).first->second;
      }
      if (run.writes && window->allocation->on_host()) host_memory_written_.insert(window->allocation->id);
      run.address = window->position_of(run.address);
      log->add(run);
    }
  }
  for (const auto& [shadow, log] : logs) {
    if (shadow->may_race_with(log, history_)) return false;
  }
  for (auto& [shadow, log] : logs) shadow->add_log(std::move(log), history_);
  facts_.race_free.insert_all(screened_);
  return true;
}

// Nothing that the block does from now on can race with what its threads did before the barrier.
void KernelRaces::forget_before_barrier(BlockState& block) {
  block.deferred.clear();
  if (has_clusters_) return;
  block.has_writes = false;
  std::erase_if(block.used_cells, [&](u32 index) {
    Cell& cell = block.cells[index];
    std::erase_if(cell, [&](const Record& old) { return !old.in_flight && history_[old.source].channel == 0; });
    for (const Record& old : cell) block.has_writes = block.has_writes || history_[old.source].writes();
    return cell.empty();
  });
}

}  // namespace cushim::detect
