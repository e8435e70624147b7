// Chooses which of a launch's clusters run: side by side if their order does not matter, and otherwise in order.
#include "ptx/execute/block.hpp"
#include "ptx/execute/stepping.hpp"
#include "ptx/parallel/speculation.hpp"

namespace cushim::ptx {
namespace {

/// What a cluster that waits for the host runs in a step, so that a wait with no end does spend the budget.
constexpr u64 instructions_per_wait = 4096;

/// How many clusters a GPU has room for at once.
u64 most_resident_clusters(const LaunchState& launch) {
  constexpr u64 threads_per_multiprocessor = 2048;
  constexpr u64 blocks_per_multiprocessor = 32;
  if (launch.cooperative) return launch.cluster_count();
  const u64 blocks = std::clamp<u64>(threads_per_multiprocessor / volume(launch.block), 1, blocks_per_multiprocessor);
  return std::max<u64>(blocks * launch.program.target.multiprocessors / volume(launch.cluster), 1);
}

}  // namespace

/// Runs one cluster at a time, and starts more only while those wait.
class OrderedRun {
 public:
  explicit OrderedRun(LaunchState& launch)
      : launch_(launch), regions_(launch), clusters_(launch.cluster_count()), room_(most_resident_clusters(launch)) {
    launch_.announce();
  }

  /// It throws a Fault.
  Grid::Status step() {
    const DefaultFloatingPoint environment;
    regions_.clear();
    const bool was_idle = !has_progressed_;
    has_progressed_ = false;
    waits_for_host_ = false;
    run(was_idle);
    if (ended_clusters() == clusters_) return Grid::Status::finished;
    return !has_progressed_ && waits_for_host_ ? Grid::Status::waiting : Grid::Status::running;
  }

  u64 ended_clusters() const { return started_ - resident_.size(); }
  u64 instructions() const { return instructions_; }

 private:
  /// What one slice for each resident cluster came to.
  struct Pass {
    u64 executed = 0;
    bool any_progressed = false;
    bool any_overdue = false;  ///< has run so long that it may be waiting in a way that was not recognised
  };

  /// Returns whether it has started any.
  bool admit(u64 wanted) {
    const u64 admitted = std::min({wanted, clusters_ - started_, room_ - resident_.size()});
    for (u64 i = 0; i < admitted; ++i) {
      resident_.push_back(spare_ ? std::move(spare_) : std::make_unique<Cluster>(launch_, regions_));
      resident_.back()->restart(started_++);
    }
    return admitted > 0;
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
      const u64 before = cluster->executed();
      const Cluster::Status status = cluster->run(is_oldest ? slice : share);
      const u64 after = cluster->executed();
      pass.executed += after - before;
      pass.any_progressed |= status == Cluster::Status::running || status == Cluster::Status::finished;
      waits_for_host_ |= status == Cluster::Status::waiting;
      if (status == Cluster::Status::running) {
        ++busy_;
        pass.any_overdue |= after - before >= slice && after > launch_.polling_budget / 16;
      } else if (status == Cluster::Status::finished) {
        spare_ = std::move(cluster);
      }
    }
    std::erase(resident_, nullptr);
    return pass;
  }

  void run(bool grid_was_idle) {
    for (const u64 end = instructions_ + instructions_per_step; instructions_ < end;) {
      if (resident_.empty() && !admit(1)) return;
      const Pass pass = run_pass(grid_was_idle && !has_progressed_);
      instructions_ += pass.executed;
      has_progressed_ |= pass.any_progressed;
      if (pass.any_progressed && !pass.any_overdue) continue;
      if (!admit(resident_.size()) && !pass.any_progressed) return;
    }
  }

  LaunchState& launch_;
  RegionCache regions_;
  const u64 clusters_;
  const u64 room_;
  std::vector<std::unique_ptr<Cluster>> resident_;  ///< oldest first
  std::unique_ptr<Cluster> spare_;
  u64 started_ = 0;
  u64 instructions_ = 0;
  u64 busy_ = 0;                ///< of the resident clusters, in the last pass
  bool has_progressed_ = true;  ///< in the latest step, as with the next
  bool waits_for_host_ = false;
};

class Grid::Scheduler {
 public:
  Scheduler(const Module& module, std::size_t kernel, const Launch& launch, DeviceMemory& memory)
      : launch_(module, kernel, launch, memory) {
    if (const u64 clusters = launch_.cluster_count(); Speculation::suits(launch, clusters))
      speculation_ = std::make_unique<Speculation>(module, kernel, launch, clusters, memory);
  }

  Status step() {
    if (status_ == Status::finished || status_ == Status::faulted) return status_;
    status_ = speculation_ ? speculate() : step_in_order();
    return status_;
  }

  Progress progress() const {
    const auto progress_of = [this](const auto& run) {
      return Progress{run.ended_clusters() * volume(launch_.cluster), volume(launch_.grid), run.instructions()};
    };
    if (speculation_) return progress_of(*speculation_);
    return in_order_ ? progress_of(*in_order_) : Progress{0, volume(launch_.grid), 0};
  }

  std::optional<Fault> fault;

 private:
  Status speculate() {
    const Speculation::Status status = speculation_->step();
    if (status == Speculation::Status::running) return Status::speculating;
    if (status == Speculation::Status::finished) return Status::finished;
    speculation_.reset();
    return step_in_order();
  }

  Status step_in_order() {
    if (!in_order_) in_order_.emplace(launch_);
    try {
      return in_order_->step();
    } catch (Fault& thrown) {
      fault = std::move(thrown);
      return Status::faulted;
    }
  }

  LaunchState launch_;
  std::unique_ptr<Speculation> speculation_;
  std::optional<OrderedRun> in_order_;
  Status status_ = Status::running;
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
