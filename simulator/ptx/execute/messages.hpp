// Words for the person who wrote the kernel.
#pragma once

#include "ptx/execute/warp.hpp"

namespace cushim::ptx {

/// Whether a source file is the toolkit's or a kernel language's.
bool is_library_file(std::string_view path);
SourceLocation location_of(const Program& program, Op op);

/// "block (0,0,0), thread (32,0,0)"
std::string describe_thread(const Warp& warp, unsigned lane);

/// The whole message for what has stopped one of the warp's instructions.
Fault make_fault(const Warp& warp, Op op, const Stop& stop);
inline Fault make_fault(const Warp& warp, const Stop& stop) { return make_fault(warp, *warp.current, stop); }

}  // namespace cushim::ptx
