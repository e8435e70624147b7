#include "ptx/tensor/shared_operand.hpp"

#include "ptx/execute/block.hpp"
#include "ptx/tensor/swizzle.hpp"

namespace cushim::ptx::tensor {
namespace {

u32 descriptor_field(u64 bits, int first) { return (bits >> first & 0x3fff) * chunk_bytes; }

u32 swizzle_span(u64 descriptor) {
  constexpr u32 spans[] = {chunk_bytes, 128, 64, 32};
  return spans[descriptor >> 62];
}

class ChunkReader {
 public:
  ChunkReader(Warp& warp, const Product& product, const SharedOperand& operand, Matrix elements, ProductTaints& taints)
      : warp_(warp),
        product_(product),
        operand_(operand),
        type_(is_a() ? *product.a : *product.b),
        per_chunk_(chunk_bytes * 8 / type_.bits),
        elements_(elements),
        taints_(taints) {}

  void read_all(Chunks& chunks) {
    const unsigned lines = is_a() ? product_.m : product_.n;
    const auto read = [&](u32 address, Position first, Position step) {
      const Location chunk = locate(warp_, first_of(warp_.lanes), Space::cluster, map_shared(address, operand_.rank),
                                    chunk_bytes, chunk_bytes, Access::read);
      unpack(chunk, first, step);
      if (!is_written(chunk, chunk_bytes)) add_taints(chunk, first, step);
      if (warp_.observer) chunks.push_back(chunk);
    };
    const MatrixDescriptor& descriptor = operand_.descriptor;
    if (operand_.is_transposed) {
      for (unsigned k = 0; k < product_.k; ++k) {
        for (unsigned line = 0; line < lines; line += per_chunk_)
          read(descriptor.chunk_across_k((operand_.first_line + line) / per_chunk_, k), place(line, k), place(1, 0));
      }
    } else {
      for (unsigned line = 0; line < lines; ++line) {
        for (unsigned chunk = 0; chunk < 2; ++chunk)
          read(descriptor.chunk_along_k(operand_.first_line + line, chunk), place(line, chunk * per_chunk_),
               place(0, 1));
      }
    }
  }

 private:
  bool is_a() const { return operand_.role == Role::a; }
  Position place(unsigned line, unsigned k) const { return is_a() ? Position{line, k} : Position{k, line}; }
  std::size_t index_of(Position at) const {
    return std::size_t{at.row} * (is_a() ? product_.k : product_.n) + at.column;
  }

  void unpack(const Location& chunk, Position first, Position step) {
    const unsigned bits = type_.bits;
    const std::size_t pitch = index_of(step);
    std::size_t index = index_of(first);
    if (type_.packed_bits() != bits) {
      for (unsigned i = 0; i < per_chunk_; ++i)
        elements_[index + i * pitch] = packed_element(chunk.bytes, i, type_.packed_bits()) << type_.ignored_low_bits;
      return;
    }
    for (std::size_t offset = 0; offset < chunk_bytes; offset += sizeof(u64)) {
      const u64 word = load_bits(chunk.bytes + offset, sizeof(u64));
      for (unsigned shift = 0; shift < 64; shift += bits) {
        elements_[index] = word >> shift & low_bits(bits);
        index += pitch;
      }
    }
  }

  void add_taints(const Location& chunk, Position position, Position step) {
    const unsigned bits = type_.packed_bits();
    for (unsigned i = 0; i < per_chunk_; ++i) {
      taints_.add(operand_.role, position, taint_at(warp_, chunk + i * bits / 8, std::max(bits / 8, 1U)));
      position = position + step;
    }
  }

  Warp& warp_;
  const Product& product_;
  const SharedOperand& operand_;
  const Element& type_;
  const unsigned per_chunk_;
  const Matrix elements_;
  ProductTaints& taints_;
};

}  // namespace

MatrixDescriptor::MatrixDescriptor(u64 bits, u32 span, u32 atom)
    : start_(descriptor_field(bits, 0)),
      leading_(descriptor_field(bits, 16)),
      stride_(descriptor_field(bits, 32)),
      first_line_(bits >> 49 & 7),
      span_(span),
      atom_(atom) {}

MatrixDescriptor MatrixDescriptor::of_wgmma(u64 bits) { return {bits, swizzle_span(bits), chunk_bytes}; }

MatrixDescriptor MatrixDescriptor::of_tcgen05(u64 bits, unsigned lane) {
  constexpr u64 version = 1, wide_atoms = 1, absolute_leading_address = u64{1} << 52;
  const u64 mode = bits >> 61;
  if ((bits >> 46 & 7) != version || (mode % 2 == 1 && mode != wide_atoms)) {
    refuse_instruction(lane, cat("has the invalid matrix descriptor 0x", hex(bits)),
                       "unlike wgmma's, it has 1 in bits 46 to 48, and a swizzle of 0, 1, 2, 4 or 6 in bits 61 to 63");
  }
  if ((bits & absolute_leading_address) != 0)
    throw Stop{Fault::Kind::not_supported, lane, "cannot run: an absolute leading dimension is not simulated"};
  if (mode == wide_atoms) return {bits, 128, 2 * chunk_bytes};
  return of_wgmma(bits);
}

bool MatrixDescriptor::has_wide_atoms() const { return atom_ != chunk_bytes; }

u32 MatrixDescriptor::place(u32 offset) const { return swizzle(start_ + offset, span_, atom_, first_line_); }

u32 MatrixDescriptor::chunk_along_k(u32 line, u32 chunk) const {
  const u32 chunk_step = span_ == chunk_bytes ? leading_ : chunk_bytes;
  return place(line / 8 * stride_ + line % 8 * span_ + chunk * chunk_step);
}

u32 MatrixDescriptor::chunk_across_k(u32 chunk, u32 k) const {
  if (span_ == chunk_bytes) return place(chunk * stride_ + k / 8 * leading_ + k % 8 * chunk_bytes);
  const u32 byte = chunk * chunk_bytes;
  const u32 period = has_wide_atoms() ? 4 : 8;
  return place(byte / span_ * leading_ + byte % span_ + k / period * stride_ + k % period * span_);
}

void read_shared_operand(Warp& warp, const Product& product, const SharedOperand& operand, Matrix elements,
                         ProductTaints& taints, Chunks& chunks) {
  ChunkReader(warp, product, operand, elements, taints).read_all(chunks);
}

// As if each lane had read one chunk at a time.
void observe_chunks(Warp& warp, const Chunks& chunks, u64 async) {
  LaneLocations locations;
  for (std::size_t first = 0; first < chunks.size(); first += warp_size) {
    const std::size_t count = std::min<std::size_t>(chunks.size() - first, warp_size);
    std::copy_n(&chunks[first], count, locations.begin());
    observe_lanes(warp, static_cast<LaneMask>(low_bits(count)), locations, chunk_bytes, Access::read, nullptr, async);
  }
}

void observe_chunks(Warp& warp, unsigned lane, Chunks chunks, u64 async) {
  const auto position = [](const Location& chunk) { return map_shared(chunk.address, chunk.owner->rank); };
  std::sort(chunks.begin(), chunks.end(),
            [&](const Location& a, const Location& b) { return position(a) < position(b); });
  for (std::size_t first = 0, end = 0; first < chunks.size(); first = end) {
    end = first + 1;
    while (end < chunks.size() && position(chunks[end]) <= position(chunks[end - 1]) + chunk_bytes) ++end;
    const std::size_t size = chunks[end - 1].address + chunk_bytes - chunks[first].address;
    observe_range(warp, lane, chunks[first], size, Access::read, async);
  }
}

}  // namespace cushim::ptx::tensor
