// wmma.load and wmma.store: a warp moves a matrix between memory and its fragment.
#include "ptx/instructions/lanewise.hpp"
#include "ptx/tensor/registers.hpp"

namespace cushim::ptx::tensor {
namespace {

struct WmmaMove {
  /// The hardware moves a register at once where its elements are neighbours in memory, and faults if that is
  /// misaligned.
  bool moves_whole_registers() const {
    return matrix.type->bits >= 32 || (matrix.layout.elements[1].column == 1) == is_row_major;
  }
  unsigned piece_bits() const { return moves_whole_registers() ? matrix.register_bits() : matrix.type->bits; }
  unsigned pieces_per_register() const { return matrix.register_bits() / piece_bits(); }
  unsigned line_length() const { return is_row_major ? matrix.columns : matrix.rows; }

  RegisterMatrix matrix;
  bool is_row_major;
  bool is_store;
};

/// Moves the registers of one execution, a piece for all lanes at a time.
class FragmentMover {
 public:
  FragmentMover(Warp& warp, Op op)
      : warp_(warp),
        move_(op.decoded<WmmaMove>()),
        bits_(move_.piece_bits()),
        size_(bits_ / 8),
        count_(move_.pieces_per_register()),
        starts_(warp.read(op.group(move_.is_store ? 0 : 1)[0])),
        locator_(warp, op.space(), size_, size_, move_.is_store ? Access::write : Access::read) {
    strides_.fill(move_.line_length());
    if (op.starts.size() > 2) strides_ = warp.read(op.group(2)[0]);
  }

  void load(std::size_t index, const Operand& result) {
    Lanes values{};
    warp_.clear_taints(result);
    for (unsigned i = 0; i < count_; ++i) {
      locate_pieces(index * count_ + i, Access::read, nullptr);
      for (unsigned lane = 0; lane < warp_size; ++lane) {
        values[lane] |= load_bits(pieces_[lane].bytes, size_) << (i * bits_);
        if (is_written(pieces_[lane], size_)) continue;
        Taint taint = moved_bits(taint_at(warp_, pieces_[lane], size_), bits_, 0, i * bits_);
        taint |= warp_.taint(lane, result);
        warp_.set_taint(lane, result, taint);
      }
    }
    warp_.write(result, values);
  }

  void store(std::size_t index, const Operand& source) {
    const Lanes values = warp_.read(source);
    std::array<std::byte, sizeof values> stored;
    for (unsigned i = 0; i < count_; ++i) {
      for (unsigned lane = 0; lane < warp_size; ++lane)
        store_bits(&stored[lane * size_], size_, values[lane] >> (i * bits_));
      locate_pieces(index * count_ + i, Access::write, stored.data());
      for (unsigned lane = 0; lane < warp_size; ++lane) {
        store_bits(pieces_[lane].bytes, size_, values[lane] >> (i * bits_));
        mark_written(pieces_[lane], size_);
        if (!has_lane(warp_.tainted_lanes(source), lane)) continue;
        store_taint(warp_, lane, pieces_[lane], size_, moved_bits(warp_.taint(lane, source), bits_, i * bits_, 0));
      }
    }
  }

 private:
  /// `stored` is as MemoryAccess::values.
  void locate_pieces(std::size_t piece, Access access, const std::byte* stored) {
    const RegisterMatrix& matrix = move_.matrix;
    const Position element = matrix.layout.elements[piece * bits_ / matrix.type->bits];
    for (unsigned lane = 0; lane < warp_size; ++lane) {
      const auto [row, column] = matrix.layout.lanes[lane] + element;
      const u64 index = move_.is_row_major ? row * strides_[lane] + column : column * strides_[lane] + row;
      const u64 address = starts_[lane] + index * matrix.type->bits / 8;
      pieces_[lane] = locator_(lane, address);
      if (pieces_[lane].space != pieces_[0].space || pieces_[lane].owner != pieces_[0].owner)
        throw Stop{Fault::Kind::invalid_address_space, lane, "has an address in another state space than lane 0's"};
    }
    if (warp_.observer) observe_lanes(warp_, all_lanes, pieces_, size_, access, stored);
  }

  Warp& warp_;
  const WmmaMove& move_;
  const unsigned bits_;  ///< of a piece
  const std::size_t size_;
  const unsigned count_;  ///< of pieces in a register
  const Lanes starts_;
  Locator locator_;
  Lanes strides_;
  LaneLocations pieces_;
};

void move_fragment(Warp& warp, Op op) {
  const auto& move = op.decoded<WmmaMove>();
  FragmentMover mover(warp, op);
  const std::span<const Operand> registers = op.group(move.is_store ? 1 : 0);
  warp.observe_convergence();
  for (std::size_t i = 0; i < registers.size(); ++i) {
    if (move.is_store) {
      mover.store(i, registers[i]);
    } else {
      mover.load(i, registers[i]);
    }
  }
  warp.observe_convergence();
}

std::string decode_wmma_move(Instruction& op, const Program& program) {
  const MatrixSpelling spelling(op);
  const Role role = op.spelling->has("a") ? Role::a : op.spelling->has("b") ? Role::b : Role::accumulator;
  const Product& shape = spelling.product;
  const Fragment fragment{role, shape.m, shape.n, shape.k, spelling.types[0], spelling.is_row_major[0]};
  const auto move = std::make_shared<WmmaMove>(
      WmmaMove{{fragment, wmma_layout(fragment, program.target.sm)}, fragment.is_row_major, op.spelling->has("store")});
  op.payload = move;
  return move->matrix.check(op.group(move->is_store ? 1 : 0), "fragment");
}

}  // namespace

Family wmma_move_forms() {
  static constexpr Form forms[] = {
      {"wmma.load.a|wmma.load.b|wmma.load.c *", "=R+ A u32?", converged<move_fragment>, Flow::own, decode_wmma_move},
      {"wmma.store.d *", "A R+ u32?", converged<move_fragment>, Flow::own, decode_wmma_move},
  };
  return forms;
}

}  // namespace cushim::ptx::tensor
