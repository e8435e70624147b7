// Runs a launch: on the PTX interpreter, or as the host function that a test has put in its place.
#pragma once

#include "cushim/testing.hpp"
#include "device/execute.hpp"

namespace cushim::sim {

/// Starts the operation's kernel, or gives it another time slice.
Progress run_kernel(Operation& operation);
/// Whether it has touched memory that the host uses directly.
bool uses_host_memory(const RunningKernel& kernel);

/// The launch, as the log has it.
testing::Call describe(const KernelLaunch& launch);
using ptx::to_text;

}  // namespace cushim::sim
