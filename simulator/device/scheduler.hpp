// When operations run.
//
// Work is deferred until something waits for it, and then only what that needs is run, so that a missing
// synchronisation gives a wrong result. Other work runs when that is stuck, or when the host leaves the driver alone.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <map>

#include "device/stream.hpp"

namespace cushim::sim {

class Scheduler {
 public:
  /// Null entries of `after` do not count. The first one is best the stream's own last operation.
  std::shared_ptr<Operation> add(Work work, Origin origin, Context& context, Operations after);

  /// The host waits: all that it queues afterwards comes after `target`, which may be null. While the work is stuck
  /// the lock is let go, so other threads may change anything.
  void wait_for(std::shared_ptr<Operation> target);
  /// Says "not ready" once of any work before it runs it, so that code which polls is tested both ways.
  bool poll(std::shared_ptr<Operation> target);
  /// Runs what `target` needs for as long as that gets on, unknown to the host. True if it has finished.
  bool run_unseen(const std::shared_ptr<Operation>& target);
  /// Runs those that are not stuck, and puts the host after them, though it has not waited.
  void assume_waited_for(const Operations& operations);
  /// Runs the frees that are queued and what they wait for, however long that runs, unknown to the host.
  void run_queued_frees();
  /// Runs all that can still run. What is stuck is left, as a GPU's would be when the process ends.
  void run_at_exit();

  /// The running operation is about to touch the memory. If that is pinned or managed, and a host that is not waiting
  /// then looks at it, the host may have seen a flag there, and so comes after the operation. A host that merely pauses
  /// does not.
  void may_signal_through(const Allocation& memory);

  std::uint64_t next_serial() const { return last_serial_ + 1; }
  std::uint64_t oldest_pending_serial() const;
  bool is_pending(std::uint64_t serial) const { return unfinished_.contains(serial); }

  /// The operation that is being started, run or finished now, or null.
  const Operation* running() const { return running_; }
  bool host_has_seen(const Operation& operation) const;
  std::uint64_t synchronizations() const { return synchronizations_; }
  /// Every entry point calls it first. It may let go of the lock.
  void note_call();

 private:
  using Time = std::chrono::steady_clock;
  /// What kept a pass from its target.
  struct PassResult {
    bool polling = false;    ///< a kernel or stream may be waiting for other work
    bool running = false;    ///< a kernel needs more time slices
    bool held_back = false;  ///< by a speculative launch
    bool started_host_function = false;
    bool unpolled_work = false;
  };
  enum class Reach {
    bookkeeping,
    all_work,
    past_host_functions,  ///< all work, and it lets go of the lock while a brief host function runs
  };
  enum class Cause { wait, signal };
  /// An operation that has touched memory which the host has not looked at since.
  struct Signal {
    std::weak_ptr<Backing> memory;
    Moment moment;
    Clock clock;
  };

  /// A kernel that takes longer may be waiting in some way that cannot be seen, so other streams then get their turns.
  static constexpr int most_slices_alone = 16;
  static constexpr std::chrono::milliseconds poll_interval{1};

  // In scheduler.cpp.
  void run_ready_work(Reach reach = Reach::all_work);
  void wait_briefly_for(const std::shared_ptr<Operation>& host_function);
  PassResult run_toward(std::shared_ptr<Operation> target, Reach reach = Reach::all_work);
  void visit(std::shared_ptr<Operation> target, Reach reach, PassResult& result);
  void step(const std::shared_ptr<Operation>& operation, PassResult& result);
  bool is_held_back(const std::shared_ptr<Operation>& operation) const;
  bool take_branch(Operation& conditional, PassResult& result);
  bool should_poll_again(const Operation& kernel) const;
  void start(Operation& operation);
  void finish(Operation& operation, Outcome outcome);
  void start_host_function(const std::shared_ptr<Operation>& operation);
  void order_pollers_after(const Operation& operation);
  bool run_unless_stuck(const std::shared_ptr<Operation>& target);
  void limit_backlog();
  void sleep(Time::duration longest);

  // In waiting.cpp.
  void order_host_after(Moment moment, const Clock& clock, Cause cause);
  /// Whether the host has looked at any.
  bool receive_signals();
  void end_wait_for(const Operation& target);
  void break_deadlock(Time::duration stalled);
  bool must_stop_for_exit() const;
  void start_idle_thread();
  void run_when_idle();

  std::map<std::uint64_t, std::shared_ptr<Operation>> unfinished_;  ///< by serial
  std::uint64_t last_serial_ = 0;
  std::uint64_t pass_ = 0;
  const Operation* running_ = nullptr;
  /// A launch that runs alone, so that not even a race with it has a result that depends on the number of threads.
  std::shared_ptr<Operation> speculating_;
  std::size_t staged_bytes_ = 0;
  int host_functions_ = 0;  ///< that are running
  std::condition_variable host_function_returned_;
  Time::time_point host_function_started_;

  Clock host_;      ///< one for all of the host's threads, since how they order each other cannot be seen
  Clock progress_;  ///< of all that has run since a stream began to wait for a value
  std::vector<Signal> signals_;
  int value_waits_ = 0;
  int waiting_threads_ = 0;

  std::uint64_t synchronizations_ = 0;
  std::uint64_t calls_ = 0;
  std::uint64_t steps_ = 0;  ///< counts up whenever any work gets on
  bool branching_ = false;   ///< work is being added from within a pass, which must not start another
  bool has_idle_thread_ = false;
  std::uint64_t idle_thread_ = 0;  ///< its ThreadState::id
  bool host_polls_ = false;        ///< it has lately waited for work by other means than CUDA's
};

/// Runs `function` on a thread of its own, without the lock, and where CUDA may not be called.
void run_on_callback_thread(std::function<void()> function);

}  // namespace cushim::sim
