// What a volatile load is for. Volatile excuses a flag, and nothing else.
#pragma once

#include <map>

#include "detect/code/data_flow.hpp"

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

}  // namespace cushim::detect
