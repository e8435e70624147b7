// An operand of wgmma that lies in shared memory, where a matrix descriptor says.
#pragma once

#include "ptx/tensor/registers.hpp"

namespace cushim::ptx::tensor {

struct SharedOperand {
  Role role;
  u64 descriptor;
  bool is_transposed;
  u64 async;  ///< as in MemoryAccess
};

/// Reads all of B, or the warp's rows of A, and adds what is uninitialised in them to `taints`.
void read_shared_operand(Warp& warp, const Product& product, const SharedOperand& operand, Matrix elements,
                         ProductTaints& taints);

}  // namespace cushim::ptx::tensor
