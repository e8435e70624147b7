// Chooses which of a launch's clusters run, and on which host threads.
#include <cfenv>
#include <system_error>
#include <thread>
#include <utility>

#include "ptx/execute/block.hpp"

namespace cushim::ptx {
namespace {

constexpr u64 instructions_per_step = 4'000'000;
/// What a cluster that waits for the host runs in a step, so that a wait with no end does spend the budget.
constexpr u64 instructions_per_wait = 4096;

/// Results must not depend on the host program's rounding mode, or on its flushing of subnormals.
class DefaultFloatingPoint {
 public:
  DefaultFloatingPoint() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultFloatingPoint(const DefaultFloatingPoint&) = delete;
  DefaultFloatingPoint& operator=(const DefaultFloatingPoint&) = delete;
  ~DefaultFloatingPoint() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_{};
};

}  // namespace

/// The clusters that have yet to start.
class ClusterQueue {
 public:
  explicit ClusterQueue(const LaunchState& launch) : count(volume(launch.grid) / volume(launch.cluster)) {
    constexpr u64 threads_per_multiprocessor = 2048;
    constexpr u64 blocks_per_multiprocessor = 32;
    const u64 blocks = std::clamp<u64>(threads_per_multiprocessor / volume(launch.block), 1, blocks_per_multiprocessor);
    const u64 resident = blocks * launch.program.target.multiprocessors / volume(launch.cluster);
    most_resident_ = launch.cooperative ? count : std::max<u64>(resident, launch.jobs);
    // Jobs that take neighbours in runs meet less often, here and in the host's caches.
    const u64 fair_share = std::min(count / 16, most_resident_ / 2) / launch.jobs;
    run_length_ = launch.jobs == 1 ? 1 : std::clamp<u64>(fair_share, 1, 32);
  }

  struct Range {
    u64 next = 0;
    u64 end = 0;
  };

  /// Empty if none is left, or if a GPU would have no room for another.
  Range take() {
    for (u64 first = next_;;) {
      const u64 end = std::min({first + run_length_, count, ended_ + most_resident_});
      if (first >= end) return {};
      if (next_.compare_exchange_weak(first, end)) return {first, end};
    }
  }
  void note_ended(u64 clusters) { ended_ += clusters; }
  void close() { next_ = count; }
  bool have_all_ended() const { return ended_ == count; }
  u64 ended() const { return ended_; }

  const u64 count;

 private:
  u64 most_resident_ = 1;
  u64 run_length_ = 1;
  std::atomic<u64> next_ = 0;
  std::atomic<u64> ended_ = 0;
};

/// One host thread's share of a grid. It runs one cluster at a time, and starts more only while those wait.
class alignas(64) Job {
 public:
  Job(LaunchState& launch, ClusterQueue& queue) : launch_(launch), queue_(queue), regions_(launch) {}

  void step(bool grid_was_idle) noexcept {
    const DefaultFloatingPoint environment;
    regions_.clear();
    has_progressed = false;
    waits_for_host = false;
    try {
      run(grid_was_idle);
      queue_.note_ended(std::exchange(ended_, 0));
    } catch (Fault& thrown) {
      fault = std::move(thrown);
      queue_.close();
    } catch (...) {
      exception = std::current_exception();
      queue_.close();
    }
  }

  bool has_progressed = false;
  bool waits_for_host = false;
  std::optional<Fault> fault;
  u64 latest_cluster = 0;
  u64 instructions = 0;
  std::exception_ptr exception;

 private:
  /// What one slice for each resident cluster came to.
  struct Pass {
    u64 executed = 0;
    bool any_progressed = false;
    bool any_overdue = false;  ///< has run so long that it may be waiting in a way that was not recognised
  };

  bool admit(std::size_t wanted) {
    for (std::size_t admitted = 0; admitted < wanted; ++admitted) {
      if (taken_.next == taken_.end) {
        queue_.note_ended(std::exchange(ended_, 0));
        taken_ = queue_.take();
      }
      if (taken_.next == taken_.end) return admitted > 0;
      latest_cluster = taken_.next++;
      resident_.push_back(spare_ ? std::move(spare_) : std::make_unique<Cluster>(launch_, regions_));
      resident_.back()->restart(latest_cluster);
    }
    return true;
  }

  // The oldest cluster gets as much time as all the others, so that a runaway loop soon spends its budget.
  Pass run_pass(bool grid_was_idle) {
    const u64 slice = std::min(launch_.polling_budget / 64, instructions_per_step / 4) + 1;
    const u64 share = slice / std::max<u64>(busy_, 1) + 1;
    Pass pass;
    busy_ = 0;
    for (std::unique_ptr<Cluster>& cluster : resident_) {
      const bool is_oldest = &cluster == resident_.data();
      const u64 warps = cluster->blocks[0].warps.size();
      cluster->polling_slice =
          is_oldest && grid_was_idle ? instructions_per_wait * (1 + resident_.size() / 16) / warps : 0;
      latest_cluster = cluster->number;
      const u64 before = cluster->executed();
      const Cluster::Status status = cluster->run(is_oldest ? slice : share);
      const u64 after = cluster->executed();
      pass.executed += after - before;
      pass.any_progressed |= status == Cluster::Status::running || status == Cluster::Status::finished;
      waits_for_host |= status == Cluster::Status::waiting;
      if (status == Cluster::Status::running) {
        ++busy_;
        pass.any_overdue |= after - before >= slice && after > launch_.polling_budget / 16;
      } else if (status == Cluster::Status::finished) {
        spare_ = std::move(cluster);
        ++ended_;
      }
    }
    std::erase(resident_, nullptr);
    return pass;
  }

  void run(bool grid_was_idle) {
    for (u64 executed = 0; executed < instructions_per_step;) {
      if (resident_.empty() && !admit(1)) return;
      const Pass pass = run_pass(grid_was_idle && !has_progressed);
      executed += pass.executed;
      instructions += pass.executed;
      has_progressed |= pass.any_progressed;
      if (pass.any_progressed && !pass.any_overdue) continue;
      if (!admit(resident_.size()) && !pass.any_progressed) return;
    }
  }

  LaunchState& launch_;
  ClusterQueue& queue_;
  RegionCache regions_;
  std::vector<std::unique_ptr<Cluster>> resident_;  ///< oldest first
  std::unique_ptr<Cluster> spare_;
  ClusterQueue::Range taken_;
  u64 ended_ = 0;  ///< that the queue has not been told of
  u64 busy_ = 0;   ///< of the resident clusters, in the last pass
};

class Grid::Scheduler {
 public:
  Scheduler(const Module& module, std::size_t kernel, const Launch& launch, DeviceMemory& memory)
      : launch_(module, kernel, launch, memory), queue_(launch_) {
    for (u64 job = 0; job < std::min<u64>(launch_.jobs, queue_.count); ++job) jobs_.emplace_back(launch_, queue_);
  }

  Status step() {
    if (fault) return Status::faulted;
    if (queue_.have_all_ended()) return Status::finished;
    if (!has_started_) launch_.announce();
    has_started_ = true;
    step_jobs();

    // Of several faults, the one that a single job would have met.
    const Job* faulted = nullptr;
    bool waits_for_host = false;
    is_idle_ = true;
    for (const Job& job : jobs_) {
      if (job.exception) std::rethrow_exception(job.exception);
      if (job.fault && (!faulted || job.latest_cluster < faulted->latest_cluster)) faulted = &job;
      is_idle_ &= !job.has_progressed;
      waits_for_host |= job.waits_for_host;
    }
    if (faulted) fault = faulted->fault;
    if (fault) return Status::faulted;
    if (queue_.have_all_ended()) return Status::finished;
    return is_idle_ && waits_for_host ? Status::waiting : Status::running;
  }

  Progress progress() const {
    Progress made{queue_.ended() * volume(launch_.cluster), volume(launch_.grid)};
    for (const Job& job : jobs_) made.instructions += job.instructions;
    return made;
  }

  std::optional<Fault> fault;

 private:
  void step_jobs() {
    std::vector<std::thread> threads;
    threads.reserve(jobs_.size() - 1);
    std::size_t next = 1;
    try {
      for (; next < jobs_.size(); ++next) threads.emplace_back([this, next] { jobs_[next].step(is_idle_); });
    } catch (const std::system_error&) {
      for (; next < jobs_.size(); ++next) jobs_[next].step(is_idle_);  // the host has no more threads to give
    }
    jobs_[0].step(is_idle_);
    for (std::thread& thread : threads) thread.join();
  }

  LaunchState launch_;
  ClusterQueue queue_;
  std::deque<Job> jobs_;
  bool has_started_ = false;
  bool is_idle_ = false;
};

Grid::Grid(const Module& module, std::size_t kernel, const Launch& launch, DeviceMemory& memory)
    : scheduler_(std::make_unique<Scheduler>(module, kernel, launch, memory)) {}

Grid::~Grid() = default;

Grid::Status Grid::step() { return scheduler_->step(); }

const Fault& Grid::fault() const { return *scheduler_->fault; }

Grid::Progress Grid::progress() const { return scheduler_->progress(); }

std::optional<Fault> Module::run(std::size_t kernel, const Launch& launch, DeviceMemory& memory) const {
  Grid grid(*this, kernel, launch, memory);
  for (;;) {
    const Grid::Status status = grid.step();
    if (status == Grid::Status::finished) return std::nullopt;
    if (status == Grid::Status::faulted) return grid.fault();
  }
}

}  // namespace cushim::ptx
