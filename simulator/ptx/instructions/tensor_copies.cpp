// cp.async.bulk.tensor and its reduction: copies of a box between a tensor in global memory and shared memory.
#include "ptx/instructions/lanewise.hpp"
#include "ptx/tensor/box.hpp"
#include "ptx/tensor/mbarrier.hpp"
#include "ptx/tensor/swizzle.hpp"

namespace cushim::ptx::tensor {
namespace {

constexpr std::size_t box_alignment = 128;
/// It is a NaN in every float type.
constexpr u64 nan_fill = 0x7ff7'7ff7'7ff7'7ff7;

bool is_im2col(Op op) { return op.spelling->has("im2col") || op.spelling->has("im2col_no_offs"); }
bool has_four_rows(Op op) { return op.spelling->has("tile::gather4") || op.spelling->has("tile::scatter4"); }

TensorMap read_map(Warp& warp, unsigned lane, Op op, std::span<const Operand> operand) {
  const Location location = locate(warp, lane, Space::generic, warp.value(lane, operand[0]), TensorMap::size_in_memory,
                                   TensorMap::alignment, Access::read);
  if (location.space == Space::local || location.space == Space::shared) {
    throw Stop{Fault::Kind::illegal_address, lane, "uses a tensor map in local or shared memory",
               "pass it as a const __grid_constant__ parameter, or keep it in constant or global memory"};
  }
  if (location.space == Space::global) observe_range(warp, lane, location, TensorMap::size_in_memory, Access::read);
  TensorMap map;
  std::memcpy(&map, location.bytes, sizeof map);
  if (const std::string wrong = map.check(warp.block.launch.program.target.sm); !wrong.empty())
    refuse_instruction(lane, "uses an invalid tensor map: " + wrong,
                       "cuTensorMapEncodeTiled must have succeeded on it");
  if (has_four_rows(op) && (map.rank() != 2 || map.box[1] != 1 || map.interleave != 0))
    refuse_instruction(lane, "needs a tensor map of rank 2 whose box is one row");
  if (!has_four_rows(op) && map.rank() != operand.size() - 1)
    refuse_instruction(lane, cat("gives ", operand.size() - 1, " coordinates for a tensor map of rank ", map.rank()));
  if (is_im2col(op) != (map.is_im2col != 0))
    refuse_instruction(lane, "uses a tensor map that was encoded for another mode");
  if (map.flips_halves())
    throw Stop{Fault::Kind::not_supported, lane, "is not simulated for a swizzle that flips 8 bytes"};
  if (map.is_im2col && map.interleave != 0)
    throw Stop{Fault::Kind::not_supported, lane, "is not simulated for an interleaved im2col tensor map"};
  return map;
}

Coordinates read_coordinates(const Warp& warp, unsigned lane, std::span<const Operand> operands) {
  Coordinates values{};
  for (std::size_t i = 0; i < operands.size(); ++i) values[i] = sign_extend(warp.value(lane, operands[i]), 32);
  return values;
}

Coordinates read_start(const Warp& warp, unsigned lane, const TensorMap& map, std::span<const Operand> operand) {
  const Coordinates start = read_coordinates(warp, lane, operand.subspan(1));
  if (const s64 values = map.element().values; start[0] * map.unit_bytes() % (chunk_bytes * values) != 0)
    refuse_instruction(
        lane, cat("starts its box at element ", start[0], " of a row, which is not at a multiple of 16 bytes"));
  return start;
}

Location locate_box(Warp& warp, unsigned lane, Space space, u64 address, const TensorMap& map, Access access) {
  const u64 extent = box_extent(map) * (has_four_rows(*warp.current) ? 4 : 1);
  return locate(warp, lane, space, address, extent, box_alignment, access);
}

Box box_of(Op op, const TensorMap& map, const Coordinates& start, const Coordinates& filter_offsets) {
  return has_four_rows(op) ? lay_out_rows(map, start) : lay_out_box(map, start, filter_offsets);
}

Transfer transfer_for(Warp& warp, unsigned lane, const TensorMap& map) {
  Transfer transfer(warp, lane);
  transfer.swizzle_span = map.swizzle_span();
  transfer.swizzle_atom = map.swizzle_atom();
  return transfer;
}

void add_to_load(Transfer& transfer, const BoxRun& run) {
  if (run.is_inside) return transfer.add(run.offset, run.address, run.size);
  const auto base = static_cast<u32>(transfer.shared_target->address);
  for_swizzled_parts(base + run.offset, run.size, transfer.swizzle_span, transfer.swizzle_atom,
                     [&](u32 address, u32, u32 size) { transfer.fills.push_back({address - base, 0, size}); });
}

void load_box(Warp& warp, Op op, unsigned lane) {
  const TensorMap map = read_map(warp, lane, op, op.group(1));
  const Coordinates start = read_start(warp, lane, map, op.group(1));
  const Coordinates offsets = map.is_im2col ? read_coordinates(warp, lane, op.group(3)) : Coordinates{};
  const Operand* mask = op.spelling->has("multicast::cluster") ? op.group(map.is_im2col ? 4 : 3).data() : nullptr;
  for (const Destination& to : destinations_of(warp, lane, op.group(0)[0], op.group(2)[0], mask)) {
    Transfer transfer = transfer_for(warp, lane, map);
    transfer.shared_target = locate_box(warp, lane, op.space(), to.address, map, Access::write);
    const Box box = box_of(op, map, start, offsets);
    for (const BoxRun& run : box.runs) add_to_load(transfer, run);
    transfer.fill_pattern = map.fills_with_nan ? nan_fill : 0;
    transfer.rounds_to_tf32 = map.element().is_tf32;
    transfer.counted_bytes = box.bytes;
    Mbarrier::at(warp, lane, op.spelling->has("cta_group::2") ? Space::cluster : op.space(), to.mbarrier)
        .attach(std::move(transfer));
  }
}

/// The hardware stores whole chunks, so it writes past the end of a row that ends within one.
u32 stored_size(Warp& warp, const BoxRun& run) {
  const u32 whole = run.size / chunk_bytes * chunk_bytes;
  if (whole == run.size) return whole;
  const std::size_t allocated = contiguous_bytes(warp, Space::global, run.address + whole, chunk_bytes);
  return std::max(run.size, whole + static_cast<u32>(allocated));
}

void store_box(Warp& warp, Op op, unsigned lane) {
  const TensorMap map = read_map(warp, lane, op, op.group(0));
  const Coordinates start = read_start(warp, lane, map, op.group(0));
  if (std::ranges::min(start) < 0) refuse_instruction(lane, "stores a box at a negative coordinate");
  Transfer transfer = transfer_for(warp, lane, map);
  transfer.shared_source = locate_box(warp, lane, Space::shared, warp.value(lane, op.group(1)[0]), map, Access::read);
  if (op.operation != Operation::none) {
    const Type& type = *find_type(map.element().name);
    if (!is_bulk_reduction(op.operation, type))
      refuse_instruction(lane, cat("cannot reduce a tensor of ", type.name, " so"));
    transfer.reduction = {op.operation, &type, map.element().flushes_subnormals};
  }
  for (BoxRun run : box_of(op, map, start, {}).runs) {
    if (!run.is_inside) continue;
    if (map.element().padding == 0) run.size = stored_size(warp, run);
    transfer.add(run.address, run.offset, run.size);
  }
  add_to_bulk_group(std::move(transfer));
}

void prefetch_box(Warp& warp, Op op, unsigned lane) { read_map(warp, lane, op, op.group(0)); }

/// The map is operand `position`, and `fixed` operands come before those that modifiers call for.
template <std::size_t position, std::size_t fixed>
std::string decode_tensor_copy(Instruction& op, const Program&) {
  const std::size_t rank = op.group(position).size() - 1;
  if (has_four_rows(op) ? rank != 5 : !op.spelling->has(cat(rank, "d")))
    return cat("its dimensions do not match its ", rank, " coordinates");
  const bool has_offsets = op.spelling->has("im2col");
  if (std::string wrong = check_operand_count(op, fixed + (has_offsets ? 1 : 0)); !wrong.empty()) return wrong;
  return has_offsets && op.group(fixed).size() != rank - 2 ? cat("it takes ", rank - 2, " im2col offsets") : "";
}

}  // namespace

Family tensor_copy_forms() {
  static constexpr Form forms[] = {
      {"cp.async.bulk.tensor $any_shared !$im2col *", "A C A R? R?", by_lane<load_box>, Flow::decides,
       decode_tensor_copy<1, 3>},
      {"cp.async.bulk.tensor $any_shared im2col *", "A C A R+ R? R?", by_lane<load_box>, Flow::decides,
       decode_tensor_copy<1, 3>},
      {"cp.async.bulk.tensor|cp.reduce.async.bulk.tensor bulk_group *", "C A u64?", by_lane<store_box>, Flow::decides,
       decode_tensor_copy<0, 2>},
      {"cp.async.bulk.prefetch.tensor !$im2col *", "C u64?", by_lane<prefetch_box>, Flow::decides,
       decode_tensor_copy<0, 1>},
      {"cp.async.bulk.prefetch.tensor im2col *", "C R+ u64?", by_lane<prefetch_box>, Flow::decides,
       decode_tensor_copy<0, 1>},
  };
  return forms;
}

}  // namespace cushim::ptx::tensor
