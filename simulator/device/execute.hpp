// Carries out operations.
#pragma once

#include "device/operation.hpp"

namespace cushim::sim {

struct Progress {
  std::optional<Outcome> outcome;  ///< nothing while it is unfinished
  bool advanced = false;           ///< its time slice is over; otherwise it waits for memory to change
  bool speculates = false;         ///< it is a kernel that must go on before any other work does
};

/// Runs any operation but a host function, or goes on with it.
Progress execute(Operation& operation);
/// Reports the deadlock of a wait for a value, and gives its fault. A kernel finds its own.
Outcome report_deadlock(const Operation& operation);

/// Whether it reads or writes memory that the host may be using directly, as far as is known.
bool uses_host_memory(const Operation& operation);

// For a library call that is running.

/// Contiguous bytes for a range that was checked.
std::byte* library_bytes(std::uint64_t address, std::size_t size);
/// Tells the monitor of a range that was not known at the call.
void touch(const Range& range);

}  // namespace cushim::sim
