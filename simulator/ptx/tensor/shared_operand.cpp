#include "ptx/tensor/shared_operand.hpp"

#include <utility>

#include "ptx/tensor/swizzle.hpp"
#include "ptx/tensor/warpgroup.hpp"

namespace cushim::ptx::tensor {
namespace {

class MatrixDescriptor {
 public:
  explicit MatrixDescriptor(u64 bits)
      : start_(field(bits, 0)),
        leading_(field(bits, 16)),
        stride_(field(bits, 32)),
        first_line_(bits >> 49 & 7),
        span_(spans[bits >> 62]) {}

  /// For a matrix with k contiguous: the address of chunk 0 or 1 of a row of A, or of a column of B.
  u32 chunk_along_k(u32 line, u32 chunk) const {
    const u32 chunk_step = span_ == chunk_bytes ? leading_ : chunk_bytes;
    return place(line / 8 * stride_ + line % 8 * span_ + chunk * chunk_step);
  }

  /// For a transposed matrix: the address of the chunk that holds lines `8 * chunk` and on, at this k.
  u32 chunk_across_k(u32 chunk, u32 k) const {
    if (span_ == chunk_bytes) return place(chunk * stride_ + k / 8 * leading_ + k % 8 * chunk_bytes);
    const u32 byte = chunk * chunk_bytes;
    return place(byte / span_ * leading_ + byte % span_ + k / 8 * stride_ + k % 8 * span_);
  }

 private:
  static constexpr u32 spans[] = {chunk_bytes, 128, 64, 32};
  static constexpr u32 field_mask = 0x3fff;

  static u32 field(u64 bits, int first) { return (bits >> first & field_mask) * chunk_bytes; }
  u32 place(u32 offset) const { return swizzle(start_ + offset, span_, first_line_); }

  u32 start_, leading_, stride_, first_line_, span_;
};

/// Reads a chunk at a time. A line is a row of A or a column of B.
class ChunkReader {
 public:
  ChunkReader(Warp& warp, const Product& product, const SharedOperand& operand, Matrix elements, ProductTaints& taints)
      : warp_(warp),
        product_(product),
        operand_(operand),
        bits_(product.a->bits),
        elements_(elements),
        taints_(taints) {}

  void read_all() {
    const MatrixDescriptor descriptor(operand_.descriptor);
    const unsigned lines = is_a() ? product_.m : product_.n;
    const unsigned first_line = is_a() ? warp_.index % warps_per_group * rows_per_warp : 0;
    const unsigned per_chunk = chunk_bytes * 8 / bits_;
    if (operand_.is_transposed) {
      for (unsigned k = 0; k < product_.k; ++k) {
        for (unsigned chunk = 0; chunk < lines / per_chunk; ++chunk)
          read(descriptor.chunk_across_k(first_line / per_chunk + chunk, k), place(chunk * per_chunk, k), place(1, 0));
      }
    } else {
      for (unsigned line = 0; line < lines; ++line) {
        for (unsigned chunk = 0; chunk < 2; ++chunk)
          read(descriptor.chunk_along_k(first_line + line, chunk), place(line, chunk * per_chunk), place(0, 1));
      }
    }
    tell_observer();
  }

 private:
  bool is_a() const { return operand_.role == Role::a; }
  Position place(unsigned line, unsigned k) const { return is_a() ? Position{line, k} : Position{k, line}; }
  std::size_t index_of(Position at) const {
    return std::size_t{at.row} * (is_a() ? product_.k : product_.n) + at.column;
  }

  void read(u32 address, Position first, Position step) {
    const Location chunk = locate(warp_, 0, Space::shared, address, chunk_bytes, chunk_bytes, Access::read);
    const u64 mask = low_bits(bits_);
    const std::size_t pitch = index_of(step);
    std::size_t index = index_of(first);
    for (std::size_t offset = 0; offset < chunk_bytes; offset += sizeof(u64)) {
      const u64 word = load_bits(chunk.bytes + offset, sizeof(u64));
      for (unsigned shift = 0; shift < 64; shift += bits_) {
        elements_[index] = word >> shift & mask;
        index += pitch;
      }
    }
    static constexpr std::array<std::uint8_t, chunk_bytes> all_written = [] {
      std::array<std::uint8_t, chunk_bytes> states{};
      states.fill(written);
      return states;
    }();
    if (std::memcmp(chunk.states, all_written.data(), chunk_bytes) != 0) add_taints(chunk, first, step);
    if (!warp_.observer) return;
    untold_[untold_count_++] = chunk;
    if (untold_count_ == warp_size) tell_observer();
  }

  void add_taints(const Location& chunk, Position position, Position step) {
    for (unsigned bit = 0; bit < 8 * chunk_bytes; bit += bits_) {
      taints_.add(operand_.role, position, taint_at(warp_, chunk + bit / 8, std::max(bits_ / 8, 1u)));
      position = position + step;
    }
  }

  /// As if each lane had read one of the chunks.
  void tell_observer() {
    if (untold_count_ == 0) return;
    const auto lanes = static_cast<LaneMask>(low_bits(std::exchange(untold_count_, 0)));
    observe_lanes(warp_, lanes, untold_, chunk_bytes, Access::read, nullptr, operand_.async);
  }

  Warp& warp_;
  const Product& product_;
  const SharedOperand& operand_;
  const unsigned bits_;
  const Matrix elements_;
  ProductTaints& taints_;
  LaneLocations untold_;
  unsigned untold_count_ = 0;
};

}  // namespace

void read_shared_operand(Warp& warp, const Product& product, const SharedOperand& operand, Matrix elements,
                         ProductTaints& taints) {
  ChunkReader(warp, product, operand, elements, taints).read_all();
}

}  // namespace cushim::ptx::tensor
