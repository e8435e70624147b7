#include "ptx/parallel/speculation.hpp"

#include "base/numbers.hpp"
#include "platform/pages.hpp"
#include "ptx/execute/block.hpp"
#include "ptx/execute/stepping.hpp"

namespace cushim::ptx {

/// One thread's share of the grid. It has its own copy of all that blocks change, but for global memory.
class Speculation::Job {
 public:
  explicit Job(Speculation& owner)
      : journal(owner.driver_, owner.claims_),
        owner_(owner),
        observer_(owner.launch_.screen ? owner.launch_.screen->observe_job(journal)
                                       : std::make_unique<JobObserver>(journal)) {}

  bool has_work() const { return running_ || taken_.next < taken_.end || owner_.next_cluster_ < owner_.clusters_; }

  void forget_regions() {
    journal.forget_regions();
    if (first_run_) first_run_->regions.clear();
    if (second_run_) second_run_->regions.clear();
  }

  /// False if no cluster is left.
  bool run_slice() {
    constexpr u64 slice = 2048;
    // A loop that reads the same again and again may end by itself, or may be waiting for a cluster yet to start.
    constexpr u64 most_polled = 100'000;
    if (!running_ && !start_next_cluster()) return false;
    const u64 before = running_->executed();
    const Cluster::Status status = running_->run(slice);
    const u64 executed = running_->executed() - before;
    instructions += executed;
    if (status == Cluster::Status::polling || status == Cluster::Status::waiting) polled_ += executed + 1;
    if (polled_ > most_polled) throw Rollback{};
    if (status == Cluster::Status::finished) end_run();
    limit_journals();
    return true;
  }

  Journal journal;
  u64 instructions = 0;
  u64 ended_clusters = 0;

 private:
  /// A cluster's storage under one observer.
  struct Runner {
    Runner(Speculation& owner, const Launch& launch)
        : state(owner.module_, owner.kernel_, launch, owner.driver_), regions(state), cluster(state, regions) {
      state.announce();
    }

    LaunchState state;
    RegionCache regions;
    Cluster cluster;
  };

  void start(std::optional<Runner>& runner, Observer& observer, u64 number) {
    if (!runner) {
      Launch launch = owner_.launch_;
      launch.observer = &observer;
      runner.emplace(owner_, launch);
    }
    polled_ = 0;
    runner->state.restart_async_numbers();
    running_ = &runner->cluster;
    running_->restart(number);
  }

  bool start_next_cluster() {
    if (taken_.next == taken_.end) taken_ = owner_.take_clusters();
    if (taken_.next == taken_.end) return false;
    start(first_run_, *observer_, taken_.next++);
    return true;
  }

  // Scattered accesses take an entry each, which may be many times the bytes that they touch.
  void limit_journals() {
    constexpr std::size_t counted_at_once = 1 << 16, most_entries = 1 << 24;
    for (; journal.size() >= counted_entries_ + counted_at_once; counted_entries_ += counted_at_once) {
      if (owner_.journal_entries_.fetch_add(counted_at_once) >= most_entries) throw Rollback{};
    }
  }

  void end_run() {
    if (running_ != &first_run_->cluster) {
      observer_->end_second_run();
    } else if (Observer* closer_look = observer_->end_first_run()) {
      journal.undo_cluster();
      return start(second_run_, *closer_look, running_->number);
    }
    journal.end_cluster();
    ++ended_clusters;
    running_ = nullptr;
  }

  Speculation& owner_;
  const std::unique_ptr<JobObserver> observer_;
  std::optional<Runner> first_run_;
  std::optional<Runner> second_run_;
  Cluster* running_ = nullptr;
  ClusterRange taken_;
  u64 polled_ = 0;  ///< instructions of the running cluster
  std::size_t counted_entries_ = 0;
};

std::optional<Region> Speculation::SharedDriver::find(u64 address) {
  std::unique_lock lock(mutex);
  const std::optional<Region> found = memory_.find(address);
  lock.unlock();
  if (!found || found->upcoming == 0) return found;

  // The driver fills new pages under the lock, where their page faults would hold up the other jobs.
  platform::prefault_pages(found->bytes + found->size, found->upcoming);
  // The flags from `address` on may be untouched too. The undo log's read would map the OS's shared page of zeros
  // there, and replacing that at the first store interrupts every core.
  const u64 first = round_down(address - found->address, platform::page_size());
  if (found->written) platform::prefault_pages(found->written + first, found->size - first + found->upcoming);
  return found;
}

// A screen is much cheaper than the observer that it stands in for, so it pays on one thread too.
bool Speculation::suits(const Launch& launch, u64 clusters) {
  if (clusters < 2 || launch.cooperative || !launch.thread_counts.empty()) return false;
  return launch.observer ? launch.screen != nullptr : launch.jobs > 1;
}

Speculation::Speculation(const Module& module, std::size_t kernel, const Launch& launch, u64 clusters,
                         DeviceMemory& memory)
    : module_(module),
      kernel_(kernel),
      parameters_(launch.parameters.begin(), launch.parameters.end()),
      variable_addresses_(launch.variable_addresses.begin(), launch.variable_addresses.end()),
      launch_(launch),
      clusters_(clusters),
      driver_(memory) {
  launch_.parameters = parameters_;
  launch_.variable_addresses = variable_addresses_;
  launch_.jobs = std::max(launch.jobs, 1U);
  launch_.track_uninitialized = launch.track_uninitialized && launch.observer;
  launch_.print = [](std::string_view) { throw Rollback{}; };
  launch_.lets_off_shared_use = [this, lets_off = launch.lets_off_shared_use](ReadAndUse instructions) {
    const std::lock_guard lock(driver_.mutex);
    return lets_off && lets_off(instructions);
  };
  jobs_.push_back(std::make_unique<Job>(*this));
}

Speculation::~Speculation() = default;

// Jobs that take neighbours together share fewer cache lines. Towards the end they take fewer, so as to end together.
Speculation::ClusterRange Speculation::take_clusters() {
  constexpr u64 most_taken = 64, takes_per_job = 8;
  for (u64 first = next_cluster_; first < clusters_;) {
    const u64 end = first + std::clamp<u64>((clusters_ - first) / (takes_per_job * launch_.jobs), 1, most_taken);
    if (next_cluster_.compare_exchange_weak(first, end)) return {first, end};
  }
  return {};
}

// A fault or an exception is left for the run in order to meet again.
template <class AfterSlice>
void Speculation::run_job(Job& job, const AfterSlice& after_slice) noexcept {
  const DefaultFloatingPoint environment;
  const u64 end = job.instructions + instructions_per_step;
  try {
    job.forget_regions();
    while (job.run_slice() && !has_failed_) {
      if (job.instructions >= end) step_is_over_ = true;
      if (step_is_over_) break;
      after_slice();
    }
  } catch (...) {
    has_failed_ = true;
  }
}

void Speculation::run_beside(Job& job) noexcept {
  const auto run = [this, &job] { run_job(job, [] {}); };
  try {
    threads_.emplace_back(run);
  } catch (const std::exception&) {
    run();  // the host has no more threads to give
  }
}

// The first job's clusters so far tell how much work is left.
void Speculation::add_job_if_it_pays() {
  constexpr std::chrono::duration<double> least_time_for_a_job = std::chrono::microseconds(250);
  constexpr double fewest_instructions = 8192;
  if (jobs_.size() == launch_.jobs) return;
  const Job& first = *jobs_.front();
  const auto clusters_left = static_cast<double>(clusters_ - next_cluster_);
  const double left_to_done = clusters_left / static_cast<double>(std::max<u64>(first.ended_clusters, 1));
  if (static_cast<double>(first.instructions) * left_to_done < fewest_instructions) return;
  if ((Clock::now() - start_) * left_to_done < least_time_for_a_job * jobs_.size()) return;
  run_beside(*jobs_.emplace_back(std::make_unique<Job>(*this)));
}

bool Speculation::is_accepted() const {
  std::vector<const GlobalRuns*> accesses;
  accesses.reserve(jobs_.size());
  for (const std::unique_ptr<Job>& job : jobs_) accesses.push_back(&job->journal.first_accesses());
  return !launch_.screen || launch_.screen->accept(accesses);
}

Speculation::Status Speculation::step() {
  step_is_over_ = false;
  for (const std::unique_ptr<Job>& job : std::span(jobs_).subspan(1)) {
    if (job->has_work()) run_beside(*job);
  }
  run_job(*jobs_.front(), [this] { add_job_if_it_pays(); });
  for (std::thread& thread : threads_) thread.join();
  threads_.clear();

  const auto has_met_another = [](const std::unique_ptr<Job>& job) { return job->journal.has_met_another_cluster(); };
  if (!has_failed_ && std::ranges::none_of(jobs_, has_met_another)) {
    if (ended_clusters() < clusters_) return Status::running;
    if (is_accepted()) return Status::finished;
  }
  for (const std::unique_ptr<Job>& job : jobs_) job->journal.undo_all();
  return Status::rolled_back;
}

u64 Speculation::ended_clusters() const {
  u64 sum = 0;
  for (const std::unique_ptr<Job>& job : jobs_) sum += job->ended_clusters;
  return sum;
}

u64 Speculation::instructions() const {
  u64 sum = 0;
  for (const std::unique_ptr<Job>& job : jobs_) sum += job->instructions;
  return sum;
}

}  // namespace cushim::ptx
