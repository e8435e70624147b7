// Finds the stores of a floating-point reduction by shfl.bfly, which leaves its result in each of the lanes.
//
// Those results can differ by rounding: where a compiler fuses the first addition with the product before it, each lane
// rounds its partner's product but not its own. Compilers still take them for one value, and let all lanes store it.
#pragma once

#include <map>

#include "detect/code/data_flow.hpp"

namespace cushim::detect {

/// For each such store, the bits of a lane's number that change its value by rounding alone.
std::map<u32, unsigned> find_butterfly_stores(const DataFlow& code);

}  // namespace cushim::detect
