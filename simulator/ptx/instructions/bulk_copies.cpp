// Asynchronous copies and reductions of contiguous bytes: cp.async.bulk, cp.reduce.async.bulk, st.async and red.async.
#include "ptx/instructions/lanewise.hpp"
#include "ptx/tensor/mbarrier.hpp"

namespace cushim::ptx::tensor {
namespace {

constexpr std::size_t bulk_alignment = 16;

/// Null for global memory.
std::optional<Location> locate_bulk_side(Warp& warp, unsigned lane, Space space, u64 address, std::size_t size,
                                         Access access) {
  if (space != Space::global) return locate(warp, lane, space, address, size, bulk_alignment, access);
  locate(warp, lane, space, address, contiguous_bytes(warp, space, address, size), bulk_alignment, access);
  return std::nullopt;
}

Transfer make_bulk_copy(Warp& warp, Op op, unsigned lane, u64 to) {
  const u64 from = warp.value(lane, op.operands[1]), size = warp.value(lane, op.operands[2]);
  if (size % bulk_alignment != 0) refuse_instruction(lane, cat("copies ", size, " bytes, which is no multiple of 16"));
  Transfer transfer(warp, lane);
  if (size == 0) return transfer;
  transfer.shared_target = locate_bulk_side(warp, lane, op.spaces[0], to, size, Access::write);
  transfer.shared_source = locate_bulk_side(warp, lane, op.spaces[1], from, size, Access::read);
  transfer.add(transfer.shared_target ? 0 : to, transfer.shared_source ? 0 : from, size);
  transfer.counted_bytes = size;
  if (op.operation != Operation::none) transfer.reduction = {op.operation, &op.type(), false};
  return transfer;
}

void bulk_to_shared(Warp& warp, Op op, unsigned lane) {
  const Operand* mask = op.spelling->has("multicast::cluster") ? &op.operands[4] : nullptr;
  for (const Destination& to : destinations_of(warp, lane, op.operands[0], op.operands[3], mask))
    Mbarrier::at(warp, lane, op.space(), to.mbarrier).attach(make_bulk_copy(warp, op, lane, to.address));
}

void bulk_to_global(Warp& warp, Op op, unsigned lane) {
  add_to_bulk_group(make_bulk_copy(warp, op, lane, warp.value(lane, op.operands[0])));
}

template <std::size_t fixed>
std::string decode_bulk_copy(Instruction& op, const Program&) {
  return check_operand_count(op, fixed);
}

void bulk_commit(Warp& warp, Op, unsigned lane) { commit_bulk_group(warp, lane); }

void bulk_wait(Warp& warp, Op op, unsigned lane) {
  wait_for_bulk_groups(warp, lane, warp.value(lane, op.operands[0]), op.spelling->has("read"));
}

void store_async(Warp& warp, Op op, unsigned lane) {
  const std::size_t width = op.type().bytes(), size = width * op.width;
  Transfer transfer(warp, lane);
  transfer.shared_target = locate(warp, lane, op.space(), warp.value(lane, op.operands[0]), size, size, Access::write);
  if (transfer.shared_target->space != Space::shared)
    throw Stop{Fault::Kind::invalid_address_space, lane, "has a destination that is not in shared memory"};
  for (std::size_t i = 1; i <= op.width; ++i)
    transfer.add_value(warp.value(lane, op.operands[i]), warp.taint(lane, op.operands[i]), width);
  if (op.operation != Operation::none) transfer.reduction = {op.operation, &op.type(), false};
  transfer.counted_bytes = size;
  Mbarrier::at(warp, lane, op.space(), warp.value(lane, op.operands.back())).attach(std::move(transfer));
}

/// st.bulk, which can only store zeros.
void store_zeros(Warp& warp, Op op, unsigned lane) {
  constexpr u64 unit = 8;
  const u64 size = warp.value(lane, op.operands[1]);
  if (size % unit != 0) refuse_instruction(lane, cat("stores ", size, " bytes, which is no multiple of 8"));
  if (size == 0) return;
  const Location to = locate(warp, lane, op.space(), warp.value(lane, op.operands[0]), size, unit, Access::write);
  observe_range(warp, lane, to, size, Access::write);
  std::memset(to.bytes, 0, size);
  mark_written(to, size);
}

}  // namespace

Family bulk_copy_forms() {
  static constexpr Form forms[] = {
      {"cp.async.bulk $any_shared global *", "A A u32 A R? R?", by_lane<bulk_to_shared>, Flow::decides,
       decode_bulk_copy<4>},
      {"cp.async.bulk|cp.reduce.async.bulk shared::cluster shared::cta *", "A A u32 A", by_lane<bulk_to_shared>,
       Flow::decides},
      {"cp.async.bulk|cp.reduce.async.bulk bulk_group !cp_mask *", "A A u32 u64?", by_lane<bulk_to_global>,
       Flow::decides, decode_bulk_copy<3>},
      {"cp.async.bulk.commit_group", "", by_lane<bulk_commit>},
      {"cp.async.bulk.wait_group {read}", "#", by_lane<bulk_wait>},
      {"cp.async.bulk.prefetch *", "A u32 u64?", do_nothing},
      {"st.bulk *", "A R #", by_lane<store_zeros>, Flow::decides},
      {"st.async mbarrier::complete_tx::bytes *", "A T* A", by_lane<store_async>, Flow::own},
      {"red.async mbarrier::complete_tx::bytes *", "A T A", by_lane<store_async>, Flow::own},
  };
  return forms;
}

}  // namespace cushim::ptx::tensor
