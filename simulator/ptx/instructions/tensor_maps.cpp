// Instructions with which a kernel builds a tensor map of its own.
#include "ptx/instructions/lanewise.hpp"
#include "ptx/tensor/tensor_map.hpp"

namespace cushim::ptx::tensor {
namespace {

/// For each of PTX's numbers for an element type, the driver's.
constexpr std::uint8_t driver_types[] = {0, 1, 2, 3, 4, 5, 6, 7, 10, 8, 9, 11, 12, 13, 14, 15};

std::uint8_t saturate_to_byte(u64 value) { return static_cast<std::uint8_t>(std::min<u64>(value, UINT8_MAX)); }

/// A value that the field cannot have is refused when a copy uses the map.
void replace_field(TensorMap& map, const Spelling& field, std::size_t axis, u64 value) {
  if (field.has("global_address")) map.address = value;
  if (field.has("rank")) map.last_axis = saturate_to_byte(value);
  if (field.has("box_dim")) map.box[axis] = static_cast<u32>(value);
  if (field.has("global_dim")) map.last_indices[axis] = static_cast<u32>(value - 1);
  if (field.has("global_stride") && axis < map.strides.size()) map.strides[axis] = value;
  if (field.has("element_stride")) map.steps[axis] = saturate_to_byte(value);
  if (field.has("elemtype")) map.type = driver_types[value];
  if (field.has("interleave_layout")) map.interleave = saturate_to_byte(value);
  if (field.has("swizzle_mode")) map.swizzle = saturate_to_byte(value);
  if (field.has("fill_mode")) map.fills_with_nan = saturate_to_byte(value);
}

Location locate_map(Warp& warp, unsigned lane, Space space, const Operand& address, Access access) {
  const Location location =
      locate(warp, lane, space, warp.value(lane, address), TensorMap::size_in_memory, TensorMap::alignment, access);
  observe_range(warp, lane, location, TensorMap::size_in_memory, access);
  return location;
}

void edit_map(Warp& warp, Op op, unsigned lane) {
  const Location location = locate_map(warp, lane, op.space(), op.operands[0], Access::write);
  TensorMap map;
  std::memcpy(&map, location.bytes, sizeof map);
  const std::size_t axis = op.operands.size() == 3 ? warp.value(lane, op.operands[1]) : 0;
  replace_field(map, *op.spelling, axis, warp.value(lane, op.operands.back()));
  std::memcpy(location.bytes, &map, sizeof map);
  mark_written(location, TensorMap::size_in_memory);
}

std::string decode_axis(Instruction& op, const Program& program) {
  return program.constant(op.operands[1]) < largest_rank ? "" : "the axis is from 0 to 4";
}

std::string decode_element_type(Instruction& op, const Program& program) {
  const bool has_packed_types = program.sm >= 100 && program.version >= 87;
  const u64 last = has_packed_types ? 15 : 12;
  return program.constant(op.operands[1]) <= last ? "" : cat("the element type is from 0 to ", last, " on this target");
}

void run_copy_and_fence(Warp& warp, Op op) {
  if (!warp.converge()) return;
  const unsigned lane = first_of(warp.lanes);
  warp.observe_convergence();
  const Location from = locate_map(warp, lane, Space::shared, op.operands[1], Access::read);
  const Location to = locate_map(warp, lane, op.space(), op.operands[0], Access::write);
  copy_bytes(warp, lane, to, from, TensorMap::size_in_memory);
  warp.observe_convergence();
}

}  // namespace

Family tensor_map_forms() {
  static constexpr Form forms[] = {
      {"tensormap.replace global_address|rank *", "A T", by_lane<edit_map>, Flow::decides},
      {"tensormap.replace box_dim|global_dim|element_stride|global_stride *", "A # T", by_lane<edit_map>, Flow::decides,
       decode_axis},
      {"tensormap.replace elemtype *", "A #", by_lane<edit_map>, Flow::decides, decode_element_type},
      {"tensormap.replace interleave_layout|swizzle_mode|fill_mode *", "A #", by_lane<edit_map>, Flow::decides},
      {"tensormap.cp_fenceproxy *", "A A #", run_copy_and_fence, Flow::decides},
  };
  return forms;
}

}  // namespace cushim::ptx::tensor
