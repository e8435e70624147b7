// Which source lines of the kernels ran, for --coverage. All of this needs the driver's lock.
//
// Each launch is written out as it ends, so that a process which is killed loses nothing.
#pragma once

#include <atomic>
#include <vector>

#include "ptx/ptx.hpp"

namespace cushim::sim {

/// The threads that have run each instruction of a module.
using ThreadCounts = std::vector<std::atomic<std::uint64_t>>;

/// Records each line of the module, with a count of 0.
void list_source_lines(const ptx::Module& code);
/// For Launch::thread_counts. It is empty unless coverage was asked for.
ThreadCounts make_thread_counts(const ptx::Module& code);
/// Records the lines that a launch has run.
void count_source_lines(const ptx::Module& code, const ThreadCounts& counts);

}  // namespace cushim::sim
