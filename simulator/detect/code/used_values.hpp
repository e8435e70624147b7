// Which lanes of a warp that has ended made any use of what they loaded.
//
// Following every loaded value as it runs would be slow. A warp only notes how each predicate came out in each lane,
// which says where that lane went. If a load turns out to race, this works back from the lane's stores along that way.
#pragma once

#include <map>

#include "ptx/observer.hpp"
#include "ptx/program.hpp"

namespace cushim::detect {

/// By a load's number in the program, and by the element of its vector.
using UsedLanes = std::map<std::pair<ptx::u32, std::size_t>, ptx::LaneMask>;

/// Whether it is an ld or ldu, each of whose lanes gets the bytes at its own address.
inline bool is_plain_load(ptx::Op op) { return op.spelling->opcode == "ld" || op.spelling->opcode == "ldu"; }

/// For the plain loads of a kernel's own code. A value is used if it is stored or passed to a function, or if it
/// decides a branch or an address in a lane that may then store anything. The trips of a loop are not told apart.
UsedLanes find_used_lanes(const ptx::Program& program, const ptx::Function& kernel,
                          std::span<const ptx::PredicateValues> predicates);

}  // namespace cushim::detect
