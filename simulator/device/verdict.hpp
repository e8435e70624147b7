// How a problem fails the process that has it, and the whole run of `cushim simulate`. It needs the driver's lock.
#pragma once

#include "common/problem.hpp"

namespace cushim::sim {

/// Fails the command's run, but leaves this process's exit status to whoever has been given the problem.
void fail_run(const Problem& problem);
/// Fails the run, and turns this process's exit status of 0 into the error exit code.
void fail_process(const Problem& problem);
/// A test has begun to hold it (1), or has stopped (-1). The run fails if the process dies in between.
void count_held_problem(const Problem& problem, int step);

/// The run fails if some process was denied a GPU, and none got one.
void note_gpu_granted();
void note_gpu_denied(std::string_view why);
/// A test has turned the simulation on. With no command to judge the run, a denial is then a problem at once.
void require_gpu();

/// Makes the process's exit run the queued work, print the held problems, and set the exit status.
/// Every entry point calls it, since a destructor may queue more work after that.
void check_again_at_exit();

}  // namespace cushim::sim
