// Which element of a matrix each thread of a warp holds in which register.
#pragma once

#include <array>
#include <vector>

#include "ptx/tensor/product.hpp"

namespace cushim::ptx::tensor {

struct Position {
  unsigned row = 0, column = 0;

  friend Position operator+(Position a, Position b) { return {a.row + b.row, a.column + b.column}; }
};

/// Element i of a lane's registers, counted from the low bits of the first, lies at `lanes[lane] + elements[i]`.
struct Layout {
  std::array<Position, 32> lanes;
  std::vector<Position> elements;
  /// The elements after this many repeat the first ones. Loads fill them, and products do not read them.
  std::size_t distinct = 0;
};

enum class Role : std::uint8_t { a, b, accumulator };

/// A matrix operand, as an instruction spells it.
struct Fragment {
  Role role;
  unsigned m, n, k;
  const Element* type;
  bool is_row_major;

  unsigned rows() const { return role == Role::b ? k : m; }
  unsigned columns() const { return role == Role::a ? k : n; }
};

/// Also that of a warp's 16 rows of wgmma. The four products of f16's m8n8k4 lie on the diagonal of a 32 by 32 one.
Layout mma_layout(const Fragment& fragment);
/// PTX leaves it open. This is what the hardware of that compute capability does.
Layout wmma_layout(const Fragment& fragment, int sm);

}  // namespace cushim::ptx::tensor
