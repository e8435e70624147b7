// Blackwell's tensor memory: 128 lanes of 512 columns of 32 bits, of which a block allocates whole columns.
#pragma once

#include <utility>

#include "ptx/execute/block.hpp"

namespace cushim::ptx::tensor {

/// Each warp of a warpgroup reaches one quarter of the lanes.
inline constexpr unsigned lanes_per_quarter = 32, quarters = tensor_memory_lanes / lanes_per_quarter;
inline constexpr unsigned cell_bytes = 4;

struct TensorAddress {
  static TensorAddress from_bits(u64 bits) { return {static_cast<u32>(bits) >> 16, static_cast<u32>(bits) & 0xffff}; }

  unsigned lane = 0;
  unsigned column = 0;
};

/// Cells that an instruction touches.
struct TensorTile {
  TensorAddress first;
  unsigned lanes = 0;
  unsigned columns = 0;
};

/// The cell that lies so many lanes and columns after another.
inline Location cell_at(const Location& first, std::size_t lanes, std::size_t columns) {
  return first + (lanes * tensor_memory_columns + columns) * cell_bytes;
}

class TensorMemory final : public Extension {
 public:
  explicit TensorMemory(Block& block);

  static TensorMemory& of(Block& block) { return block.extensions.get<TensorMemory>(block); }

  /// Returns the first column, or nothing if that many are not free.
  std::optional<unsigned> allocate(Warp& warp, unsigned columns);
  /// It stops the launch unless all of them are allocated.
  void deallocate(Warp& warp, TensorAddress address, unsigned columns);
  unsigned allocated_columns() const;

  /// Stops the launch unless the tile is allocated, and tells the observer. `async` is as in MemoryAccess.
  void access(Warp& warp, unsigned lane, const TensorTile& tile, Access kind, u64 async = 0);
  /// Only tells the observer.
  void observe(Warp& warp, unsigned lane, const TensorTile& tile, Access kind, u64 async = 0);
  /// The cell must be in a tile that has been accessed.
  Location cell(unsigned lane, unsigned column) {
    return cell_at({bytes_.data(), states_.data(), 0, &block_, Space::tensor}, lane, column);
  }

  /// It throws a Fault if columns are still allocated.
  void on_exit() override;

  bool may_allocate = true;
  u64 writes = 0;                            ///< of tiles, so far
  u64 allocations = 0;                       ///< so far
  const Warp* warp_awaiting_peer = nullptr;  ///< it has made the last of them, and its peer has yet to

 private:
  /// Columns are allocated in units of this many.
  static constexpr unsigned unit_columns = 32;

  struct Allocator {
    const Warp* warp = nullptr;  ///< null for a free unit
    const Instruction* op = nullptr;
  };

  Block& block_;
  std::vector<std::byte> bytes_;
  std::vector<std::uint8_t> states_;
  std::array<Allocator, tensor_memory_columns / unit_columns> units_;
};

/// The blocks that a tcgen05 instruction works on: its own, or for .cta_group::2 the even and the odd one of its pair.
std::vector<Block*> cta_group_of(Warp& warp, Op op);

/// A warp's tcgen05 instructions that complete together, and so share a MemoryAccess::async number.
struct PendingWork final : Extension {
  struct Batch {
    u64 join(Warp& warp) {
      if (async == 0) async = warp.block.launch.next_async();
      return async;
    }
    u64 close() { return std::exchange(async, 0); }

    u64 async = 0;
  };

  static PendingWork& of(Warp& warp) { return warp.extensions.get<PendingWork>(); }

  Batch stores;       ///< tcgen05.st, since the last wait
  Batch uncommitted;  ///< tcgen05.mma and tcgen05.cp, since the last commit
};

}  // namespace cushim::ptx::tensor
