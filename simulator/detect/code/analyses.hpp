// What can be told from a function's code: what its volatile loads are for, which of its stores differ from lane to
// lane by rounding alone, and which lanes use what they load.
#pragma once

#include <map>

#include "detect/code/data_flow.hpp"
#include "ptx/observer.hpp"

namespace cushim::detect {

enum class LoadPurpose : std::uint8_t {
  flag,    ///< its value may decide what the thread does next
  data,    ///< it cannot
  update,  ///< the thread stores a value made from it in the same word, and has not waited for its turn there
};

/// Code that is older than PTX's memory model passes flags with .cg, .cv and .wt too, as CUB still can.
inline bool is_volatile(ptx::Op op) {
  return op.order == ptx::MemoryOrder::volatile_ || (op.order == ptx::MemoryOrder::weak && op.bypasses_cache);
}

/// For each volatile load of the function.
std::map<u32, LoadPurpose> find_purposes(const DataFlow& code);

/// For each store of a reduction by shfl.bfly, the bits of a lane's number that change its value by rounding alone.
std::map<u32, unsigned> find_butterfly_stores(const DataFlow& code);

/// By a load's number in the program, and by the element of its vector.
using UsedLanes = std::map<std::pair<ptx::u32, std::size_t>, ptx::LaneMask>;

/// Whether it is an ld or ldu, each of whose lanes gets the bytes at its own address.
inline bool is_plain_load(ptx::Op op) { return op.spelling->opcode == "ld" || op.spelling->opcode == "ldu"; }

/// For the plain loads of a kernel's own code. A value is used if it is stored or passed to a function, or if it
/// decides a branch or an address in a lane that may then store anything. The trips of a loop are not told apart.
UsedLanes find_used_lanes(const ptx::Program& program, const ptx::Function& kernel,
                          std::span<const ptx::PredicateValues> predicates);

}  // namespace cushim::detect
