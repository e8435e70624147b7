#pragma once

#include "ptx/instruction.hpp"

namespace cushim::ptx {

/// What an atomic or a reduction makes of two values, each extended by its type. It is not for .cas.
u64 atomic_result(Operation operation, const Type& type, u64 old, u64 operand, bool ftz);

}  // namespace cushim::ptx
