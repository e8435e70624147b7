#include "ptx/tensor/tensor_memory.hpp"

#include "ptx/execute/messages.hpp"

namespace cushim::ptx::tensor {
namespace {

constexpr std::size_t tensor_memory_bytes = std::size_t{tensor_memory_lanes} * tensor_memory_columns * cell_bytes;

}  // namespace

TensorMemory::TensorMemory(Block& block) : block_(block), bytes_(tensor_memory_bytes), states_(tensor_memory_bytes) {}

std::optional<unsigned> TensorMemory::allocate(Warp& warp, unsigned columns) {
  for (unsigned first = 0; first < tensor_memory_columns; first += columns) {
    const auto units = std::span(units_).subspan(first / unit_columns, columns / unit_columns);
    if (std::ranges::any_of(units, &Allocator::warp)) continue;
    std::ranges::fill(units, Allocator{&warp, warp.current});
    for (unsigned lane = 0; lane < tensor_memory_lanes; ++lane) {
      std::memset(cell(lane, first).bytes, 0xff, std::size_t{columns} * cell_bytes);
      std::memset(cell(lane, first).states, unwritten, std::size_t{columns} * cell_bytes);
    }
    ++allocations;
    return first;
  }
  return std::nullopt;
}

void TensorMemory::deallocate(Warp& warp, TensorAddress address, unsigned columns) {
  if (address.lane != 0 || address.column % unit_columns != 0)
    throw Stop{Fault::Kind::illegal_address, 0, "frees an address that tcgen05.alloc has not given"};
  // Freeing races with whatever may still use the columns, as a store would.
  access(warp, 0, {address, tensor_memory_lanes, columns}, Access::write);
  std::fill_n(&units_[address.column / unit_columns], columns / unit_columns, Allocator{});
}

unsigned TensorMemory::allocated_columns() const {
  return unit_columns * static_cast<unsigned>(std::ranges::count_if(units_, &Allocator::warp));
}

void TensorMemory::access(Warp& warp, unsigned lane, const TensorTile& tile, Access kind, u64 async) {
  const unsigned end_lane = tile.first.lane + tile.lanes;
  const unsigned end_column = tile.first.column + tile.columns;
  bool is_allocated = end_lane <= tensor_memory_lanes && end_column <= tensor_memory_columns;
  for (unsigned unit = tile.first.column / unit_columns; is_allocated && unit * unit_columns < end_column; ++unit)
    is_allocated = units_[unit].warp != nullptr;
  if (!is_allocated) {
    throw Stop{Fault::Kind::illegal_address, lane,
               cat("reaches lanes ", tile.first.lane, " to ", end_lane - 1, " and columns ", tile.first.column, " to ",
                   end_column - 1, " of tensor memory, which are not all allocated"),
               cat("the block has ", allocated_columns(), " columns from tcgen05.alloc")};
  }
  if (kind != Access::read) ++writes;
  observe(warp, lane, tile, kind, async);
}

void TensorMemory::observe(Warp& warp, unsigned lane, const TensorTile& tile, Access kind, u64 async) {
  for (unsigned first = tile.first.lane; first < tile.first.lane + tile.lanes; first += tensor_lanes_per_byte) {
    Location observed = cell(first, tile.first.column);
    observed.space = Space::shared;
    observed.address =
        tensor_memory_address + first / tensor_lanes_per_byte * tensor_memory_columns + tile.first.column;
    observe_range(warp, lane, observed, tile.columns, kind, async);
  }
}

void TensorMemory::on_exit() {
  for (const Allocator& unit : units_) {
    if (!unit.warp) continue;
    throw make_fault(
        *unit.warp, *unit.op,
        {Fault::Kind::tensor_memory_leak, 0,
         cat("allocates tensor memory that is not freed: the block exits with ", allocated_columns(), " columns"),
         "one warp must run tcgen05.dealloc before the block exits"});
  }
}

std::vector<Block*> cta_group_of(Warp& warp, Op op) {
  if (!op.spelling->has("cta_group::2")) return {&warp.block};
  std::deque<Block>& blocks = warp.block.cluster.blocks;
  if (blocks.size() % 2 != 0) {
    refuse_instruction(first_of(warp.lanes), cat("needs a pair of blocks, and the cluster has ", blocks.size()));
  }
  const std::size_t even = warp.block.rank & ~1U;
  return {&blocks[even], &blocks[even + 1]};
}

}  // namespace cushim::ptx::tensor
