// The tcgen05 instructions that allocate tensor memory, move data to and from it, and commit asynchronous work.
#include <utility>

#include "ptx/execute/messages.hpp"
#include "ptx/instructions/lanewise.hpp"
#include "ptx/tensor/mbarrier.hpp"
#include "ptx/tensor/shared_operand.hpp"
#include "ptx/tensor/swizzle.hpp"
#include "ptx/tensor/tensor_memory.hpp"

namespace cushim::ptx::tensor {
namespace {

unsigned column_count(const Warp& warp, const Operand& operand) {
  const u64 columns = warp.value(0, operand);
  if (columns >= 32 && columns <= tensor_memory_columns && std::has_single_bit(columns))
    return static_cast<unsigned>(columns);
  refuse_instruction(0, cat("names ", columns, " columns, which is no power of 2 from 32 to 512"));
}

std::string explain_allocation(Warp& warp, Op op, unsigned lane) {
  const TensorMemory& memory = TensorMemory::of(warp.block);
  if (memory.warp_awaiting_peer == &warp) return "waits for the other block of its pair to run tcgen05.alloc";
  return cat("waits for ", warp.value(lane, op.operands[1]), " columns of tensor memory, while its block holds ",
             memory.allocated_columns(), " of ", tensor_memory_columns);
}

/// Returns whether there was room.
bool allocate_and_store_address(Warp& warp, Op op, TensorMemory& memory) {
  if (!memory.may_allocate) refuse_instruction(0, "comes after tcgen05.relinquish_alloc_permit");
  const Location result = locate(warp, 0, op.space(), warp.value(0, op.operands[0]), 4, 4, Access::write);
  const std::optional<unsigned> first = memory.allocate(warp, column_count(warp, op.operands[1]));
  if (!first) return false;
  warp.observe_convergence();
  observe_range(warp, 0, result, 4, Access::write);
  warp.observe_convergence();
  store_bits(result.bytes, 4, *first);
  mark_written(result, 4);
  warp.block.cluster.note_progress();
  return true;
}

void run_allocate(Warp& warp, Op op) {
  TensorMemory& memory = TensorMemory::of(warp.block);
  if (memory.warp_awaiting_peer != &warp && !allocate_and_store_address(warp, op, memory))
    return warp.retry(warp.lanes, explain_allocation);
  memory.warp_awaiting_peer = nullptr;
  for (Block* block : cta_group_of(warp, op)) {
    if (TensorMemory::of(*block).allocations < memory.allocations) memory.warp_awaiting_peer = &warp;
  }
  if (memory.warp_awaiting_peer) warp.retry(warp.lanes, explain_allocation);
}

void run_deallocate(Warp& warp, Op op) {
  warp.observe_convergence();
  const auto address = TensorAddress::from_bits(warp.value(0, op.operands[0]));
  TensorMemory::of(warp.block).deallocate(warp, address, column_count(warp, op.operands[1]));
}

void run_relinquish(Warp& warp, Op) { TensorMemory::of(warp.block).may_allocate = false; }

/// Where the registers of a tcgen05.ld or tcgen05.st lie, from its address.
struct TensorMove {
  Layout layout;  ///< whose rows are lanes
  unsigned lanes = 0;
  unsigned columns = 0;
  unsigned second_half = 0;  ///< for .16x32bx2, the column that the upper 16 threads start at
  bool has_halves = false;   ///< each register is the low halves of two neighbouring cells
  std::size_t address_group = 0;
  std::size_t register_group = 0;
};

/// For each shape: the lanes and registers that .x1 has, and the place of a thread's register.
struct MoveShape {
  std::string_view name;
  unsigned lanes;
  unsigned registers;
  Position (*place)(unsigned thread, unsigned index);
};

constexpr MoveShape move_shapes[] = {
    {"32x32b", 32, 1, [](unsigned thread, unsigned i) { return Position{thread, i}; }},
    {"16x32bx2", 16, 1, [](unsigned thread, unsigned i) { return Position{thread % 16, i}; }},
    {"16x64b", 16, 1,
     [](unsigned thread, unsigned i) { return Position{thread / 4 + thread % 2 * 8, thread / 2 % 2 + 2 * i}; }},
    {"16x128b", 16, 2,
     [](unsigned thread, unsigned i) { return Position{thread / 4 + i % 2 * 8, thread % 4 + i / 2 * 4}; }},
    {"16x256b", 16, 4,
     [](unsigned thread, unsigned i) {
       return Position{thread / 4 + i / 2 % 2 * 8, thread % 4 * 2 + i % 2 + i / 4 * 8};
     }},
};

std::string decode_tensor_move(Instruction& op, const Program& program) {
  const Spelling& spelling = *op.spelling;
  const MoveShape& shape =
      *std::ranges::find_if(move_shapes, [&](const MoveShape& each) { return spelling.has(each.name); });
  const bool is_load = spelling.has("ld");
  const auto move = std::make_shared<TensorMove>();
  op.payload = move;
  move->has_halves = spelling.has("pack::16b") || spelling.has("unpack::16b");
  move->address_group = is_load ? 1 : 0;
  move->register_group = is_load ? 0 : op.starts.size() - 1;
  const auto count = static_cast<unsigned>(op.group(move->register_group).size());
  if (count % shape.registers != 0 || !spelling.has(cat("x", count / shape.registers)))
    return cat("its shape does not match its ", count, " registers");

  const unsigned width = move->has_halves ? 2 : 1;
  const auto place = [&](unsigned thread, unsigned index) {
    const Position position = shape.place(thread, index);
    return Position{position.row, position.column * width};
  };
  for (unsigned thread = 0; thread < warp_size; ++thread) move->layout.lanes[thread] = place(thread, 0);
  for (unsigned index = 0; index < count; ++index) move->layout.elements.push_back(place(0, index));
  move->lanes = shape.lanes;
  move->columns = place(warp_size - 1, count - 1).column + width;
  if (op.starts.size() == 3) {
    const u64 offset = program.constant(op.group(move->address_group + 1)[0]);
    move->second_half = static_cast<unsigned>(std::min<u64>(offset, tensor_memory_columns));
    for (unsigned thread = warp_size / 2; thread < warp_size; ++thread)
      move->layout.lanes[thread].column += move->second_half;
  }
  return {};
}

template <class Visit>
void for_each_tile(const TensorMove& move, TensorAddress first, const Visit& visit) {
  visit(TensorTile{first, move.lanes, move.columns});
  if (move.second_half != 0) visit(TensorTile{{first.lane, first.column + move.second_half}, move.lanes, move.columns});
}

/// Checks a load or a store, and returns where it starts.
TensorAddress start_move(Warp& warp, Op op, Access kind, u64 async) {
  const auto& move = op.decoded<TensorMove>();
  const Lanes addresses = warp.read(op.group(move.address_group)[0]);
  if (std::ranges::count(addresses, addresses[0]) != warp_size)
    refuse_instruction(0, "needs the same address in every thread of the warp");
  TensorAddress address = TensorAddress::from_bits(addresses[0]);
  // The hardware supplies the quarter, so some kernels leave it out.
  const unsigned own_lanes = warp.index % quarters * lanes_per_quarter;
  if (address.lane < lanes_per_quarter) address.lane += own_lanes;
  if (address.lane < own_lanes || address.lane + move.lanes > own_lanes + lanes_per_quarter) {
    throw Stop{Fault::Kind::illegal_address, 0,
               cat("reaches lanes ", address.lane, " to ", address.lane + move.lanes - 1,
                   " of tensor memory, and its warp has ", own_lanes, " to ", own_lanes + lanes_per_quarter - 1),
               "warp i of a warpgroup reaches only lanes 32 * i to 32 * i + 31"};
  }
  TensorMemory& memory = TensorMemory::of(warp.block);
  warp.observe_convergence();
  for_each_tile(move, address, [&](const TensorTile& tile) { memory.access(warp, 0, tile, kind, async); });
  warp.observe_convergence();
  return address;
}

/// Visits each register of each thread, whole or in halves, with the cell that holds that part and the part's shift.
template <class Visit>
void for_each_part(Warp& warp, Op op, TensorAddress address, const Visit& visit) {
  const Location first = TensorMemory::of(warp.block).cell(address.lane, address.column);
  const auto& move = op.decoded<TensorMove>();
  const std::span<const Operand> registers = op.group(move.register_group);
  for (std::size_t index = 0; index < registers.size(); ++index) {
    for (unsigned thread = 0; thread < warp_size; ++thread) {
      const auto [lane, column] = move.layout.lanes[thread] + move.layout.elements[index];
      const Location cell = cell_at(first, lane, column);
      if (move.has_halves) {
        visit(registers[index], thread, cell, 2U, 0U);
        visit(registers[index], thread, cell + cell_bytes, 2U, 16U);
      } else {
        visit(registers[index], thread, cell, 4U, 0U);
      }
    }
  }
}

/// A warp's tcgen05.ld instructions that may still be reading. ptxas waits for one at tcgen05.wait::ld, and before any
/// use of its registers, but not at a barrier. So each is done at once, and must have been right at that wait too.
class PendingLoads final : public Extension {
 public:
  static PendingLoads& of(Warp& warp) { return warp.extensions.get<PendingLoads>(); }

  void add(Warp& warp, Op op, TensorAddress address) {
    loads_.push_back({&op, address, TensorMemory::of(warp.block).writes});
    for (const Operand& result : op.group(0)) loader_of(result) = &op;
    warp.before_instruction = complete_before_use;
  }

  void complete_all(Warp& warp) {
    while (!loads_.empty()) {
      const Load load = remove(warp, *loads_.front().op);
      if (warp.is_in_kernel()) complete(warp, load);
    }
  }

 private:
  struct Load {
    const Instruction* op;
    TensorAddress address;
    u64 writes;  ///< TensorMemory::writes when it was issued
  };

  static bool complete_before_use(Warp& warp, Op op) {
    if (!warp.is_in_kernel()) return true;
    PendingLoads& pending = of(warp);
    for (const bool is_written : {false, true}) {
      for (const Operand& operand : op.operands) {
        if (operand.written != is_written || operand.bank != Bank::registers || !pending.loader_of(operand)) continue;
        const Load load = pending.remove(warp, *pending.loader_of(operand));
        // What is overwritten unread may have been anything.
        if (!is_written) complete(warp, load);
      }
    }
    return true;
  }

  static bool is_stale(Warp& warp, const Load& load) {
    bool differs = false;
    for_each_part(warp, *load.op, load.address,
                  [&](const Operand& result, unsigned thread, const Location& cell, unsigned size, unsigned shift) {
                    const u64 loaded = (*warp.planes(result))[thread] >> shift & low_bits(u64{8} * size);
                    differs |= !result.is_sink() && loaded != load_bits(cell.bytes, size);
                  });
    return differs;
  }

  static void report_stale(Warp& warp) {
    if (!warp.block.launch.reported_uses.emplace(warp.current_index(), warp.current_index()).second) return;
    const Stop stale{Fault::Kind::illegal_instruction, 0, "may still be reading tensor memory when that is overwritten",
                     "run tcgen05.wait::ld before the barrier or the instruction that lets the columns be used again"};
    warp.observer->misused(warp.site(bit_of(0)), make_fault(warp, stale).message);
  }

  // Comparing finds a write that is ordered between the load and now. A second read finds one that is not ordered.
  static void complete(Warp& warp, const Load& load) {
    const Instruction* const user = std::exchange(warp.current, load.op);
    TensorMemory& memory = TensorMemory::of(warp.block);
    if (memory.writes != load.writes && is_stale(warp, load)) {
      report_stale(warp);
    } else {
      for_each_tile(load.op->decoded<TensorMove>(), load.address,
                    [&](const TensorTile& tile) { memory.observe(warp, first_of(warp.lanes), tile, Access::read); });
      warp.observer->warp_synchronized(warp.site(warp.alive), true);
    }
    warp.current = user;
  }

  Load remove(Warp& warp, Op op) {
    const auto found = std::ranges::find(loads_, &op, &Load::op);
    const Load load = *found;
    loads_.erase(found);
    for (const Operand& result : op.group(0)) loader_of(result) = nullptr;
    if (loads_.empty()) warp.before_instruction = nullptr;
    return load;
  }

  const Instruction*& loader_of(const Operand& operand) {
    if (operand.slot >= loaders_.size()) loaders_.resize(operand.slot + 1);
    return loaders_[operand.slot];
  }

  std::vector<Load> loads_;
  std::vector<const Instruction*> loaders_;  ///< by register
};

bool is_all_written(TensorMemory& memory, const TensorTile& tile) {
  for (unsigned lane = tile.first.lane; lane < tile.first.lane + tile.lanes; ++lane) {
    if (!is_written(memory.cell(lane, tile.first.column), std::size_t{tile.columns} * cell_bytes)) return false;
  }
  return true;
}

void load_taints(Warp& warp, Op op, TensorAddress first) {
  for_each_part(warp, op, first,
                [&](const Operand& result, unsigned thread, const Location& cell, unsigned size, unsigned shift) {
                  Taint taint = moved_bits(taint_at(warp, cell, size), 8 * size, 0, shift);
                  taint |= warp.taint(thread, result);
                  warp.set_taint(thread, result, taint);
                });
}

void load_cells(Warp& warp, Op op) {
  const TensorAddress first = start_move(warp, op, Access::read, 0);
  for (const Operand& result : op.group(0)) {
    warp.result_planes(result)->fill(0);
    warp.clear_taints(result);
  }
  bool has_unwritten = false;
  for_each_tile(op.decoded<TensorMove>(), first,
                [&](const TensorTile& tile) { has_unwritten |= !is_all_written(TensorMemory::of(warp.block), tile); });
  for_each_part(warp, op, first,
                [&](const Operand& result, unsigned thread, const Location& cell, unsigned size, unsigned shift) {
                  (*warp.result_planes(result))[thread] |= static_cast<u32>(load_bits(cell.bytes, size) << shift);
                });
  if (has_unwritten) load_taints(warp, op, first);
  // Only an observer can tell whether the warp has waited.
  if (warp.observer && warp.is_in_kernel()) PendingLoads::of(warp).add(warp, op, first);
}

void store_cells(Warp& warp, Op op) {
  const TensorAddress first = start_move(warp, op, Access::write, PendingWork::of(warp).stores.join(warp));
  for_each_part(warp, op, first,
                [&](const Operand& source, unsigned thread, const Location& cell, unsigned size, unsigned shift) {
                  store_bits(cell.bytes, size, (*warp.planes(source))[thread] >> shift);
                  if (warp.tainted_lanes(source) == 0) return mark_written(cell, size);
                  store_taint(warp, thread, cell, size, moved_bits(warp.taint(thread, source), 8 * size, shift, 0));
                });
}

void wait_for_loads(Warp& warp, Op) { PendingLoads::of(warp).complete_all(warp); }

void wait_for_stores(Warp& warp, Op) {
  if (!warp.observer) return;
  warp.observer->async_complete(warp.site(warp.lanes), PendingWork::of(warp).stores.close());
  warp.observe_convergence();
}

/// The first of the 32 rows in shared memory that a tcgen05.cp gives to a quarter of the lanes.
unsigned first_source_row(const Spelling& spelling, unsigned quarter) {
  if (spelling.has("warpx4")) return 0;
  if (spelling.has("warpx2::02_13")) return quarter % 2 * lanes_per_quarter;
  return (spelling.has("warpx2::01_23") ? quarter / 2 : quarter) * lanes_per_quarter;
}

/// Gives each of 16 packed elements a byte, in which tcgen05.mma expects e2m1 two bits up.
void decompress_chunk(Warp& warp, unsigned lane, const Location& to, const Location& from, unsigned bits) {
  for (unsigned i = 0; i < chunk_bytes; ++i) {
    store_bits(to.bytes + i, 1, packed_element(from.bytes, i, bits) << (6 - bits));
    store_taint(warp, lane, to + i, 1, taint_at(warp, from + i * bits / 8, 1));
  }
}

void copy_to_tensor_memory(Warp& warp, Op op, unsigned lane, Block& block) {
  const Spelling& spelling = *op.spelling;
  constexpr unsigned columns_per_chunk = chunk_bytes / cell_bytes;
  const unsigned chunks_per_row = spelling.has("128x256b") ? 2 : 1;
  const unsigned packed_bits = spelling.has("b4x16_p64") ? 4 : spelling.has("b6x16_p32") ? 6 : 0;
  const auto address = TensorAddress::from_bits(warp.value(lane, op.operands[0]));
  const auto descriptor = MatrixDescriptor::of_tcgen05(warp.value(lane, op.operands[1]), lane);
  TensorMemory& memory = TensorMemory::of(block);
  const u64 async = PendingWork::of(warp).uncommitted.join(warp);
  memory.access(warp, lane, {address, tensor_memory_lanes, chunks_per_row * columns_per_chunk}, Access::write, async);
  ChunkSet chunks(warp, block);
  for (unsigned target = 0; target < tensor_memory_lanes; ++target) {
    const unsigned row = first_source_row(spelling, target / lanes_per_quarter) + target % lanes_per_quarter;
    for (unsigned chunk = 0; chunk < chunks_per_row; ++chunk) {
      const Location from = chunks.read(warp, lane, descriptor.chunk_along_k(row, chunk));
      const Location to = memory.cell(target, address.column + chunk * columns_per_chunk);
      if (packed_bits == 0) {
        copy_bytes(warp, lane, to, from, chunk_bytes);
      } else {
        decompress_chunk(warp, lane, to, from, packed_bits);
      }
    }
  }
  chunks.observe_by_lane(warp, lane, async);
}

void copy_to_cta_group(Warp& warp, Op op, unsigned lane) {
  for (Block* block : cta_group_of(warp, op)) copy_to_tensor_memory(warp, op, lane, *block);
}

// The work was done when it was issued. Only an observer can tell that it might not have been.
void run_commit(Warp& warp, Op op) {
  const u64 async = PendingWork::of(warp).uncommitted.close();
  const Operand* mask = op.operands.size() > 1 ? &op.operands[1] : nullptr;
  for_lanes(warp.lanes, [&](unsigned lane) {
    for (const Destination& to : destinations_of(warp, lane, op.operands[0], op.operands[0], mask)) {
      // Triton gives a shared address where a generic one is due, and ptxas takes the low half of either.
      Mbarrier::at(warp, lane, Space::cluster, to.mbarrier).arrive_with_work(warp, lane, async);
    }
  });
}

}  // namespace

Family tcgen05_move_forms() {
  static constexpr Form forms[] = {
      {"tcgen05.alloc *", "A u32", converged<run_allocate>, Flow::decides},
      {"tcgen05.dealloc *", "u32 u32", converged<run_deallocate>, Flow::decides},
      {"tcgen05.relinquish_alloc_permit *", "", converged<run_relinquish>},
      {"tcgen05.ld !16x32bx2 *", "=b32+ D", converged<load_cells>, Flow::own, decode_tensor_move},
      {"tcgen05.ld 16x32bx2 *", "=b32+ D #", converged<load_cells>, Flow::own, decode_tensor_move},
      {"tcgen05.st !16x32bx2 *", "D b32+", converged<store_cells>, Flow::own, decode_tensor_move},
      {"tcgen05.st 16x32bx2 *", "D # b32+", converged<store_cells>, Flow::own, decode_tensor_move},
      {"tcgen05 wait::ld *", "", converged<wait_for_loads>},
      {"tcgen05 wait::st *", "", converged<wait_for_stores>},
      // ptxas makes each a NOP that waits for nothing, and neither Triton nor CUTLASS emits them.
      {"tcgen05 fence::before_thread_sync|fence::after_thread_sync", "", do_nothing},
      {"tcgen05.cp !4x256b *", "D u64", by_lane<copy_to_cta_group>, Flow::decides},
      {"tcgen05.commit !multicast::cluster *", "A", run_commit, Flow::decides},
      {"tcgen05.commit multicast::cluster *", "A b16", run_commit, Flow::decides},
  };
  return forms;
}

}  // namespace cushim::ptx::tensor
