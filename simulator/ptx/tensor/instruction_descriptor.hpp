// What the 32 bits of a tcgen05.mma's instruction descriptor say.
#pragma once

#include "ptx/tensor/registers.hpp"

namespace cushim::ptx::tensor {

struct InstructionDescriptor {
  /// It stops the launch if the bits are not valid for the instruction.
  InstructionDescriptor(Op op, u32 bits, unsigned lane, int sm);

  Product product;  ///< of the whole group of blocks
  bool transposes_a = false;
  bool transposes_b = false;
  std::optional<BlockScales> scales;
  unsigned scale_byte_a = 0;  ///< of each cell, where the factors start
  unsigned scale_byte_b = 0;
};

}  // namespace cushim::ptx::tensor
