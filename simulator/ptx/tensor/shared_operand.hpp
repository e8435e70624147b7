// An operand of wgmma or tcgen05 that lies in shared memory, where a matrix descriptor says.
#pragma once

#include "ptx/tensor/registers.hpp"

namespace cushim::ptx::tensor {

/// A line is a row of A or a column of B.
class MatrixDescriptor {
 public:
  static MatrixDescriptor of_wgmma(u64 bits);
  /// It stops the launch if the bits are not those of a descriptor.
  static MatrixDescriptor of_tcgen05(u64 bits, unsigned lane);

  /// For a matrix with k contiguous: the address of chunk 0 or 1 of a line.
  u32 chunk_along_k(u32 line, u32 chunk) const;
  /// For a transposed matrix: the address of that chunk of lines, at this k.
  u32 chunk_across_k(u32 chunk, u32 k) const;
  bool has_wide_atoms() const;

 private:
  MatrixDescriptor(u64 bits, u32 span, u32 atom);
  u32 place(u32 offset) const;

  u32 start_, leading_, stride_, first_line_, span_, atom_;
};

struct SharedOperand {
  Role role;
  MatrixDescriptor descriptor;
  bool is_transposed;
  unsigned first_line;
  unsigned rank;  ///< of the block that it lies in
};

/// The chunks that an instruction reads.
using Chunks = std::vector<Location>;

/// Reads the product's lines of A or B, adds what is uninitialised in them to `taints`, and adds to `chunks` if there
/// is an observer.
void read_shared_operand(Warp& warp, const Product& product, const SharedOperand& operand, Matrix elements,
                         ProductTaints& taints, Chunks& chunks);

/// Tells the observer that the whole warp reads them, or one lane. `async` is as in MemoryAccess.
void observe_chunks(Warp& warp, const Chunks& chunks, u64 async);
void observe_chunks(Warp& warp, unsigned lane, Chunks chunks, u64 async);

}  // namespace cushim::ptx::tensor
