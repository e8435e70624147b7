// Words for the person who wrote the kernel.
#pragma once

#include "ptx/execute/warp.hpp"

namespace cushim::ptx {

SourceLocation location_of(const Program& program, Op op);

/// "block (0,0,0), thread (32,0,0)"
std::string describe_thread(const Warp& warp, unsigned lane);

/// The whole message for what has stopped the warp's current instruction.
Fault make_fault(const Warp& warp, const Stop& stop);

}  // namespace cushim::ptx
