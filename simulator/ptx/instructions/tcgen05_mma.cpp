// tcgen05.mma: one thread has a block, or a pair of blocks, multiply into tensor memory.
//
// Each quarter of a block's lanes works out 32 or 16 rows. Each block of a pair holds half of B's columns, and both use
// both halves.
#include "ptx/instructions/forms.hpp"
#include "ptx/tensor/instruction_descriptor.hpp"
#include "ptx/tensor/shared_operand.hpp"
#include "ptx/tensor/tensor_memory.hpp"

namespace cushim::ptx::tensor {
namespace {

/// The operands between commas. Those after the descriptor depend on the form.
enum MmaOperand : std::uint8_t { d_operand, a_operand, b_operand, descriptor_operand, a_scales, b_scales };

struct MmaOperands {
  std::optional<std::size_t> disabled_lanes;
  std::size_t accumulates = 0;
  int input_shift = 0;  ///< D is divided by 2 to this power before it is added
};

/// The columns of B that one block holds.
struct SliceOfB {
  std::vector<u32> elements;
  ProductTaints taints;
};

/// Where the rows that one quarter of a block's lanes works out lie.
struct Quarter {
  Block& block;
  unsigned index;
  unsigned first_row;  ///< in the block
};

class TensorMma {
 public:
  TensorMma(Warp& warp, Op op, unsigned lane)
      : warp_(warp),
        op_(op),
        operands_(op.decoded<MmaOperands>()),
        lane_(lane),
        descriptor_(op, static_cast<u32>(value(descriptor_operand)), lane, warp.block.launch.program.target.sm),
        blocks_(cta_group_of(warp, op)),
        async_(PendingWork::of(warp).uncommitted.join(warp)),
        part_(descriptor_.product) {
    for (Block* block : blocks_) chunks_.emplace_back(warp, *block);
    const auto blocks = static_cast<unsigned>(blocks_.size());
    splits_columns_ = blocks == 2 && part_.m == tensor_memory_lanes;
    part_.m = splits_columns_ ? lanes_per_quarter : part_.m / blocks / quarters;
    part_.n /= blocks;
    if (splits_columns_ && descriptor_.scales)
      throw Stop{Fault::Kind::not_supported, lane,
                 "cannot run: block scaling for a pair with an M of 128 is not simulated"};
  }

  void run() {
    std::vector<SliceOfB> slices;
    for (Block* block : blocks_) {
      slices.push_back({std::vector<u32>(std::size_t{part_.k} * part_.n), ProductTaints(part_)});
      read_shared(Role::b, *block, 0, slices.back().elements, slices.back().taints);
    }
    for (Block* block : blocks_) {
      for (unsigned index = 0; index < quarters; ++index) {
        if (splits_columns_) {
          multiply_part({*block, index, index % 2 * part_.m}, slices[index / 2], 0);
          continue;
        }
        for (unsigned slice = 0; slice < slices.size(); ++slice)
          multiply_part({*block, index, index * part_.m}, slices[slice], slice * part_.n);
      }
    }
    for (const ChunkSet& chunks : chunks_) chunks.observe_by_lane(warp_, lane_, async_);
  }

 private:
  u64 value(std::size_t operand) const { return warp_.value(lane_, op_.group(operand)[0]); }

  void read_shared(Role role, const Block& block, unsigned first_line, Matrix elements, ProductTaints& taints) {
    const bool is_a = role == Role::a;
    const auto matrix = MatrixDescriptor::of_tcgen05(value(is_a ? a_operand : b_operand), lane_);
    const bool is_transposed = is_a ? descriptor_.transposes_a : descriptor_.transposes_b;
    if (is_transposed && matrix.has_wide_atoms() != (part_.a->bits == 32))
      refuse_instruction(lane_,
                         "transposes a matrix, which for tf32, and only for it, takes the swizzle with 32-byte atoms");
    read_shared_operand(warp_, part_, {role, matrix, is_transposed, first_line}, elements, taints,
                        chunks_[block.rank % blocks_.size()]);
  }

  /// Checks a quarter's share of an operand in tensor memory, and returns its first cell.
  Location access(const Quarter& quarter, std::size_t operand, unsigned first_column, unsigned columns, Access kind) {
    TensorAddress address = TensorAddress::from_bits(value(operand));
    if (address.lane != 0 && address.lane + part_.m != lanes_per_quarter)
      throw Stop{Fault::Kind::misaligned_address, lane_,
                 cat("has an operand that starts at lane ", address.lane, " of tensor memory")};
    address.lane += quarter.index * lanes_per_quarter;
    address.column += first_column;
    TensorMemory& memory = TensorMemory::of(quarter.block);
    memory.access(warp_, lane_, {address, part_.m, columns}, kind, async_);
    return memory.cell(address.lane, address.column);
  }

  u32 load(const Location& from, std::size_t size, Role role, Position position, ProductTaints& taints) const {
    if (!is_written(from, size)) taints.add(role, position, taint_at(warp_, from, size));
    return static_cast<u32>(load_bits(from.bytes, size));
  }

  void read_a(const Quarter& quarter, Matrix elements, ProductTaints& taints) {
    if (!op_.group(a_operand)[0].is_address)
      return read_shared(Role::a, quarter.block, quarter.first_row, elements, taints);
    const unsigned bits = part_.a->bits;
    const Location first = access(quarter, a_operand, 0, part_.k * bits / 32, Access::read);
    for (unsigned row = 0; row < part_.m; ++row) {
      for (unsigned k = 0; k < part_.k; ++k) {
        const u32 bytes =
            load(cell_at(first, row, 0) + k * bits / 8, std::max(bits / 8, 1U), Role::a, {row, k}, taints);
        elements[row * part_.k + k] = bytes >> k * bits % 8 & static_cast<u32>(low_bits(bits));
      }
    }
  }

  /// Every quarter has all the factors. Those of line i are in its lane i % 32, and in column i / 32.
  std::vector<u32> read_scales(const Quarter& quarter, Role role, unsigned first_line, ProductTaints& taints) {
    const bool is_a = role == Role::a;
    const unsigned end = first_line + (is_a ? part_.m : part_.n);
    const unsigned byte = is_a ? descriptor_.scale_byte_a : descriptor_.scale_byte_b;
    const Location first =
        access(quarter, is_a ? a_scales : b_scales, 0, (end - 1) / lanes_per_quarter + 1, Access::read);
    std::vector<u32> factors;
    for (unsigned line = first_line; line < end; ++line) {
      const Location from = cell_at(first, line % lanes_per_quarter, line / lanes_per_quarter) + byte;
      const Position position{line - first_line, line - first_line};
      factors.push_back(load(from, descriptor_.scales->count, role, position, taints));
    }
    return factors;
  }

  void read_sums(const Location& first, Matrix sums, ProductTaints& taints) const {
    const std::size_t row_bytes = std::size_t{part_.n} * cell_bytes;
    for (std::size_t row = 0; row < part_.m; ++row) {
      if (const Location cells = cell_at(first, row, 0); part_.d->bits == 32 && is_written(cells, row_bytes)) {
        std::memcpy(&sums[row * part_.n], cells.bytes, row_bytes);
        continue;
      }
      for (unsigned column = 0; column < part_.n; ++column)
        sums[row * part_.n + column] = load(cell_at(first, row, column), part_.d->bits / 8, Role::accumulator,
                                            {static_cast<unsigned>(row), column}, taints);
    }
    if (operands_.input_shift == 0) return;
    const FloatFormat format = part_.d->format;
    for (u32& sum : sums) {
      const double scaled = std::ldexp(sim::decode_float(sum, format), -operands_.input_shift);
      sum = static_cast<u32>(sim::encode_float(scaled, format));
    }
  }

  void write_sums(const Quarter& quarter, const Location& first, Matrix sums, const ProductTaints& taints) {
    u64 disabled = 0;
    if (operands_.disabled_lanes) {
      const std::size_t word = quarter.block.rank % blocks_.size() * quarters + quarter.index;
      disabled = warp_.value(lane_, op_.group(*operands_.disabled_lanes)[word]) >>
                 TensorAddress::from_bits(value(d_operand)).lane;
    }
    for (unsigned row = 0; row < part_.m; ++row) {
      if ((disabled >> row & 1) != 0) continue;
      const Location cells = cell_at(first, row, 0);
      std::memcpy(cells.bytes, &sums[std::size_t{row} * part_.n], std::size_t{part_.n} * cell_bytes);
      mark_written(cells, std::size_t{part_.n} * cell_bytes);
      for (unsigned column = 0; taints.any() && column < part_.n; ++column)
        store_taint(warp_, lane_, cell_at(first, row, column), cell_bytes, taints.at({row, column}).derived());
    }
  }

  void multiply_part(const Quarter& quarter, const SliceOfB& slice, unsigned first_column) {
    ProductTaints taints = slice.taints;
    const auto [a, b, sums] = Workspace::of(warp_.block, part_);
    std::ranges::copy(slice.elements, b.begin());
    read_a(quarter, a, taints);
    const Location d = access(quarter, d_operand, first_column, part_.n, Access::write);
    if (value(operands_.accumulates) != 0) {
      read_sums(d, sums, taints);
    } else {
      std::memset(sums.data(), 0, sums.size_bytes());
    }
    if (std::optional<BlockScales> scales = descriptor_.scales) {
      scales->a = read_scales(quarter, Role::a, quarter.first_row, taints);
      scales->b = read_scales(quarter, Role::b, first_column, taints);
      multiply_scaled(part_, *scales, a, b, sums);
    } else {
      multiply(part_, a, b, sums);
    }
    write_sums(quarter, d, sums, taints);
  }

  Warp& warp_;
  Op op_;
  const MmaOperands& operands_;
  const unsigned lane_;
  const InstructionDescriptor descriptor_;
  const std::vector<Block*> blocks_;
  const u64 async_;
  Product part_;  ///< one quarter's rows by one block's columns
  /// A pair has 64 rows in each block. The upper 64 lanes then take the same rows, for the second half of the columns.
  bool splits_columns_ = false;
  std::vector<ChunkSet> chunks_;  ///< for each of the blocks
};

void run_tensor_mma(Warp& warp, Op op) {
  for_lanes(warp.lanes, [&](unsigned lane) { TensorMma(warp, op, lane).run(); });
}

std::string decode_tensor_mma(Instruction& op, const Program& program) {
  const auto operands = std::make_shared<MmaOperands>();
  op.payload = operands;
  while (!op.group(operands->accumulates)[0].is_predicate()) ++operands->accumulates;
  if (operands->accumulates == descriptor_operand + 2) {
    operands->disabled_lanes = descriptor_operand + 1;
    const std::size_t words = op.spelling->has("cta_group::2") ? 2 * quarters : quarters;
    if (op.group(*operands->disabled_lanes).size() != words) return cat("the mask of lanes has ", words, " words");
  }
  if (op.operands.back().is_predicate()) return {};
  const u64 shift = program.constant(op.operands.back());
  if (shift > 15 || !(op.spelling->has("kind::f16") || op.spelling->has("kind::tf32")))
    return "only .kind::f16 and .kind::tf32 scale D, by a power from 0 to 15";
  operands->input_shift = static_cast<int>(shift);
  return {};
}

}  // namespace

Family tcgen05_mma_forms() {
  constexpr std::string_view unscaled_mma = "tcgen05.mma !sp|ws|ashift|block_scale *";
  constexpr std::string_view scaled_mma = "tcgen05.mma !sp block_scale *";
  static constexpr Form forms[] = {
      {unscaled_mma, "D u64 u64 u32 pred #?", run_tensor_mma, Flow::decides, decode_tensor_mma},
      {unscaled_mma, "D D u64 u32 pred #?", run_tensor_mma, Flow::decides, decode_tensor_mma},
      {unscaled_mma, "D u64 u64 u32 b32+ pred #?", run_tensor_mma, Flow::decides, decode_tensor_mma},
      {unscaled_mma, "D D u64 u32 b32+ pred #?", run_tensor_mma, Flow::decides, decode_tensor_mma},
      {scaled_mma, "D u64 u64 u32 D D pred", run_tensor_mma, Flow::decides, decode_tensor_mma},
      {scaled_mma, "D D u64 u32 D D pred", run_tensor_mma, Flow::decides, decode_tensor_mma},
  };
  return forms;
}

}  // namespace cushim::ptx::tensor
