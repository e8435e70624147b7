#include "device/verdict.hpp"

#include "base/tally.hpp"
#include "device/gpu.hpp"
#include "platform/exit.hpp"
#include "platform/process.hpp"
#include "platform/shared_memory.hpp"

namespace cushim::sim {
namespace {

struct ProcessVerdict {
  bool has_failed = false;
  bool has_exit_handler = false;
  bool requires_gpu = false;
  std::uint64_t exiting_thread = 0;
};

constinit ProcessVerdict verdict;

/// The command's, or with no command one that nothing reads.
Tally& tally() {
  static void* const shared = platform::attach_shared_memory(gpu().config.tally_name, sizeof(Tally));
  static Tally unread;
  return shared ? *static_cast<Tally*>(shared) : unread;
}

void forget_the_parents_verdict() { verdict.has_failed = false; }

int conclude(int status) {
  print_held_problems();
  verdict.has_exit_handler = false;
  verdict.exiting_thread = this_thread().id;
  const int error_exit_code = gpu().config.error_exit_code;
  if (status != 0 || !verdict.has_failed || error_exit_code == 0) return status;
  if (gpu().config.tally_name.empty())
    platform::write_to_stderr(
        cat("[cushim] the simulated GPU reported a problem, so the exit status is ", error_exit_code, "\n"));
  return error_exit_code;
}

int check_at_exit(int status) {
  if (is_forked_child()) return status;  // the work and the problems that it has inherited are its parent's
  if (!platform::threads_run_during_exit) return conclude(status);  // one that is gone may have held the lock
  // exit() may have been called by a host function, or by a signal handler in the middle of a call.
  const bool can_run_work = this_thread().lock_depth == 0 && this_thread().work_depth == 0;
  const DriverLock lock;
  // A program that is failing anyway, as after Ctrl+C, is not kept waiting.
  if (status == 0 && can_run_work) attempt([] { gpu().scheduler.run_at_exit(); });
  return conclude(status);
}

}  // namespace

void fail_run(const Problem& problem) {
  if (problem.fails_the_run()) tally().add_problem(problem.message);
}

void fail_process(const Problem& problem) {
  fail_run(problem);
  verdict.has_failed = true;
  check_again_at_exit();
}

void count_held_problem(const Problem& problem, int step) {
  if (problem.fails_the_run()) tally().held_problems += step;
  check_again_at_exit();
}

void note_gpu_granted() { tally().gpu_granted = true; }

void note_gpu_denied(std::string_view why) {
  if (gpu().config.count == 0) return;
  tally().why_no_gpu.set_once(why);
  if (!verdict.requires_gpu) return;
  verdict.requires_gpu = false;  // once is enough
  report_problem({ProblemKind::setup, cat("the test gets no GPU: ", why, " (to test that, simulate a count of 0)")});
}

void require_gpu() { verdict.requires_gpu = gpu().config.tally_name.empty(); }

void check_again_at_exit() {
  if (verdict.has_exit_handler) return;
  const bool is_exiting = verdict.exiting_thread != 0;
  // Another thread that goes on calling CUDA must not keep the process from ending.
  if (is_exiting && verdict.exiting_thread != this_thread().id) return;
  if (!is_exiting) platform::on_fork_in_child(forget_the_parents_verdict);
  verdict.has_exit_handler = true;
  platform::filter_exit_status(check_at_exit);
}

}  // namespace cushim::sim
