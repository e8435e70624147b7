// ldmatrix, stmatrix and movmatrix, for 8x8 matrices of 16-bit values and Blackwell's matrices of bytes.
#include "ptx/instructions/lanewise.hpp"
#include "ptx/tensor/registers.hpp"

namespace cushim::ptx {
namespace {

constexpr std::size_t row_bytes = 16;

/// A lane's register holds two neighbours of one row.
std::size_t element_of(unsigned lane, unsigned half, bool transposed) {
  const unsigned row = lane / 4;
  const unsigned column = lane % 4 * 2 + half;
  return transposed ? column * 8 + row : row * 8 + column;
}

/// Lanes 8i to 8i+7 give the addresses of the rows of matrix i.
class MatrixRows {
 public:
  /// There are `count` rows. For a store, `stored` is their new bytes, end to end, which this writes.
  MatrixRows(Warp& warp, Op op, unsigned count, const std::byte* stored = nullptr) : transposed_(op.trans) {
    const Access access = stored ? Access::write : Access::read;
    const Lanes addresses = warp.read(stored ? op.operands.front() : op.operands.back());
    Locator locator(warp, op.space(), row_bytes, row_bytes, access);
    for (unsigned lane = 0; lane < count; ++lane) rows_[lane] = locator(lane, addresses[lane]);
    warp.observe_convergence();
    if (warp.observer) observe_lanes(warp, static_cast<LaneMask>(low_bits(count)), rows_, row_bytes, access, stored);
    warp.observe_convergence();
    for (unsigned row = 0; stored && row < count; ++row) {
      std::memcpy(rows_[row].bytes, stored + row * row_bytes, row_bytes);
      mark_written(rows_[row], row_bytes);
    }
  }

  const Location& row(unsigned index) const { return rows_[index]; }

  Location element(unsigned matrix, unsigned lane, unsigned half) const {
    const std::size_t index = element_of(lane, half, transposed_);
    return rows_[matrix * std::size_t{8} + index / 8] + index % 8 * 2;
  }

  Plane read(unsigned matrix) const {
    Plane pairs;
    for (std::size_t row = 0; row < 8; ++row)
      std::memcpy(&pairs[4 * row], rows_[8 * std::size_t{matrix} + row].bytes, row_bytes);
    return transposed_ ? tensor::transposed_tile(pairs) : pairs;
  }

  bool is_written(unsigned matrix) const {
    const auto rows = std::span(rows_).subspan(matrix * std::size_t{8}, 8);
    return std::ranges::all_of(rows, [](const Location& each) { return ptx::is_written(each, row_bytes); });
  }

 private:
  LaneLocations rows_;
  bool transposed_;
};

void load_matrices(Warp& warp, Op op) {
  const MatrixRows rows(warp, op, 8U * op.width);
  for (unsigned matrix = 0; matrix < op.width; ++matrix) {
    const Operand& result = op.operands[matrix];
    *warp.result_planes(result) = rows.read(matrix);
    warp.clear_taints(result);
    if (rows.is_written(matrix)) continue;
    for (unsigned lane = 0; lane < warp_size; ++lane) {
      Taint taint = taint_at(warp, rows.element(matrix, lane, 0), 2);
      taint |= moved_bits(taint_at(warp, rows.element(matrix, lane, 1), 2), 16, 0, 16);
      warp.set_taint(lane, result, taint);
    }
  }
}

void store_matrices(Warp& warp, Op op) {
  std::array<std::byte, warp_size * row_bytes> stored;
  for (unsigned matrix = 0; matrix < op.width; ++matrix) {
    const Plane& pairs = *warp.planes(op.operands[matrix + 1]);
    const Plane elements = op.trans ? tensor::transposed_tile(pairs) : pairs;
    std::memcpy(&stored[sizeof elements * matrix], elements.data(), sizeof elements);
  }
  const MatrixRows rows(warp, op, 8U * op.width, stored.data());
  for (unsigned matrix = 0; matrix < op.width; ++matrix) {
    const Operand& source = op.operands[matrix + 1];
    for_lanes(warp.tainted_lanes(source), [&](unsigned lane) {
      const Taint taint = warp.taint(lane, source);
      for (unsigned half = 0; half < 2; ++half)
        store_taint(warp, lane, rows.element(matrix, lane, half), 2, moved_bits(taint, 16, 16 * half, 0));
    });
  }
}

/// .m16n16 is transposed, and fills two registers for each matrix. Elements of 4 and 6 bits each get a byte.
void load_byte_matrices(Warp& warp, Op op) {
  const MatrixRows rows(warp, op, (op.spelling->has("m16n16") ? 16U : 8U) * op.width);
  const unsigned bits = op.spelling->has("b4x16_p64") ? 4 : op.spelling->has("b6x16_p32") ? 6 : 8;
  for (unsigned index = 0; index + 1 < op.operands.size(); ++index) {
    for (unsigned lane = 0; lane < warp_size; ++lane) {
      u64 value = 0;
      Taint taints;
      for (unsigned byte = 0; byte < 4; ++byte) {
        const unsigned along = lane % 4 * 4 + byte;
        const Location& row = rows.row(op.trans ? index / 2 * 16 + along : index * 8 + lane / 4);
        const unsigned column = op.trans ? index % 2 * 8 + lane / 4 : along;
        value |= (bits == 8 ? load_bits(row.bytes + column, 1) : packed_element(row.bytes, column, bits)) << 8 * byte;
        taints |= moved_bits(taint_at(warp, row + column * bits / 8, 1), 8, 0, 8 * byte);
      }
      warp.set_value(lane, op.operands[index], value);
      warp.set_taint(lane, op.operands[index], taints);
    }
  }
}

std::string check_byte_matrices(Instruction& op, const Program&) {
  const std::size_t wanted = op.trans ? 2U * op.width : op.width;
  return op.group(0).size() == wanted ? "" : cat("it loads ", wanted, " registers");
}

void store_byte_matrices(Warp& warp, Op op) {
  const auto for_each_byte = [&](const auto& visit) {
    for (unsigned matrix = 0; matrix < op.width; ++matrix) {
      for (unsigned lane = 0; lane < warp_size; ++lane) {
        for (unsigned byte = 0; byte < 4; ++byte)
          visit(op.operands[matrix + 1], lane, 8 * byte, matrix * 8 + lane % 4 * 2 + byte % 2, lane / 4 + byte / 2 * 8);
      }
    }
  };
  std::array<std::byte, warp_size * row_bytes> stored;
  for_each_byte([&](const Operand& source, unsigned lane, unsigned shift, unsigned row, unsigned column) {
    stored[row * row_bytes + column] = static_cast<std::byte>(warp.value(lane, source) >> shift);
  });
  const MatrixRows rows(warp, op, 8U * op.width, stored.data());
  for_each_byte([&](const Operand& source, unsigned lane, unsigned shift, unsigned row, unsigned column) {
    store_taint(warp, lane, rows.row(row) + column, 1, moved_bits(warp.taint(lane, source), 8, shift, 0));
  });
}

void transpose_matrix(Warp& warp, Op op) {
  const Lanes pairs = warp.read(op, 1);
  Lanes results{};
  std::array<Taint, warp_size> taints;
  for (unsigned lane = 0; lane < warp_size; ++lane) {
    for (unsigned half = 0; half < 2; ++half) {
      const auto element = static_cast<unsigned>(element_of(lane, half, true));
      results[lane] |= (pairs[element / 2] >> element % 2 * 16 & 0xffff) << 16 * half;
      taints[lane] |= moved_bits(warp.taint(element / 2, op.operands[1]), 16, element % 2 * 16, 16 * half);
    }
  }
  warp.write(op, 0, results);
  for (unsigned lane = 0; lane < warp_size; ++lane) warp.set_taint(lane, op.operands[0], taints[lane]);
}

}  // namespace

Family matrix_move_forms() {
  static constexpr Form forms[] = {
      {"ldmatrix sync aligned m8n8 x1|x2|x4 {trans} {shared|shared::cta} b16", "=b32* A", converged<load_matrices>,
       Flow::own},
      {"stmatrix sync aligned m8n8 x1|x2|x4 {trans} {shared|shared::cta} b16", "A b32*", converged<store_matrices>,
       Flow::own},
      {"ldmatrix m16n16|m8n16 *", "=b32+ A", converged<load_byte_matrices>, Flow::own, check_byte_matrices},
      {"stmatrix m16n8 *", "A b32*", converged<store_byte_matrices>, Flow::own},
      {"movmatrix sync aligned m8n8 trans b16", "=b32 b32", converged<transpose_matrix>, Flow::own},
  };
  return forms;
}

}  // namespace cushim::ptx
