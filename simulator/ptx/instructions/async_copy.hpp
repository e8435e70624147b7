#pragma once

#include <vector>

#include "ptx/execute/warp.hpp"

namespace cushim::ptx {

/// Lands all of a thread's cp.async copies that have not landed. Returns their MemoryAccess::async numbers.
std::vector<u64> land_async_copies(Warp& warp, unsigned lane);

}  // namespace cushim::ptx
