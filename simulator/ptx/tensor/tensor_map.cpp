#include "ptx/tensor/tensor_map.hpp"

#include "ptx/program.hpp"

namespace cushim::ptx::tensor {
namespace {

constexpr MapElement map_elements[] = {
    {"u8", 1},
    {"u16", 2},
    {"u32", 4},
    {"s32", 4},
    {"u64", 8},
    {"s64", 8},
    {"f16", 2, true},
    {"f32", 4, true},
    {"f64", 8, true},
    {"bf16", 2, true},
    {"f32", 4, true, true},
    {"f32", 4, true, false, true},
    {"f32", 4, true, true, true},
    // Blackwell's packed types of 4 and 6 bits.
    {.name = "b8", .bytes = 1, .values = 2},
    {.name = "b8", .bytes = 8, .values = 16, .padding = 8},
    {.name = "b8", .bytes = 12, .values = 16, .padding = 4},
};

constexpr unsigned interleave_32_bytes = 2, swizzle_128_bytes = 3, atoms_of_32_bytes = 4, atoms_of_64_bytes = 6;
constexpr unsigned largest_box = 256, largest_step = 8, most_pixels = 1024;

unsigned global_alignment(unsigned interleave) { return interleave == interleave_32_bytes ? 32 : 16; }

std::string check_packing(const TensorMap& map) {
  constexpr unsigned padded_row = 128, padded_alignment = 32;
  const MapElement& element = map.element();
  if (element.values == 1) return {};
  if (map.interleave != 0) return "a packed type is not simulated with an interleave";
  if (element.padding == 0)
    return map.size(0) % 2 == 0 && map.box[0] % 2 == 0 ? "" : "its rows have an odd count of 4-bit values";
  if (map.size(0) % padded_row != 0 || map.box[0] != padded_row)
    return cat("with a padded type, boxDim[0] is ", padded_row, " and globalDim[0] a multiple of it");
  u64 offsets = map.address;
  for (unsigned axis = 1; axis < map.rank(); ++axis) offsets |= map.strides[axis - 1];
  return offsets % padded_alignment == 0
             ? ""
             : cat("with a padded type, its address and strides are multiples of ", padded_alignment);
}

std::string check_modes(const TensorMap& map, int sm) {
  const bool is_blackwell = sm >= 100;
  if (map.rank() > largest_rank) return cat("its rank is ", map.rank(), ", and the most is ", largest_rank);
  if (map.type >= std::size(map_elements) || (map.element().values > 1 && !is_blackwell))
    return cat("its data type, ", +map.type, ", is not one of sm_", sm, "'s");
  if (map.interleave > interleave_32_bytes) return cat("there is no interleave ", +map.interleave);
  if (map.swizzle > (is_blackwell ? atoms_of_64_bytes : swizzle_128_bytes))
    return cat("its swizzle, ", +map.swizzle, ", is not one of sm_", sm, "'s");
  if (std::string wrong = check_packing(map); !wrong.empty()) return wrong;
  if ((map.interleave != 0 || map.is_im2col) && map.rank() < 3) return "interleave and im2col need a rank of 3 or more";
  if (map.fills_with_nan > 1) return cat("there is no out-of-bounds fill ", +map.fills_with_nan);
  if (map.fills_with_nan && !map.element().is_float) return "only floats can be filled with NaN";
  return check_tensor_address(map.address, map.interleave);
}

std::string check_axis(const TensorMap& map, unsigned axis) {
  if (map.steps[axis] == 0 || map.steps[axis] > largest_step)
    return cat("elementStrides[", axis, "] is not from 1 to ", largest_step);
  if ((axis == 0 || !map.is_im2col) && (map.box[axis] == 0 || map.box[axis] > largest_box))
    return cat("boxDim[", axis, "] is ", map.box[axis], ", and not from 1 to ", largest_box);
  if (axis == 0) return {};
  const u64 stride = map.strides[axis - 1];
  const unsigned alignment = global_alignment(map.interleave);
  if (stride % alignment != 0 || stride >> 40 != 0)
    return cat("globalStrides[", axis - 1, "] is ", stride, ", and not a multiple of ", alignment, " below 2^40");
  const bool is_spatial = map.is_im2col && axis < map.last_axis;
  if (is_spatial && map.lower_corner[axis - 1] >= map.size(axis) + map.upper_corner[axis - 1])
    return "the corners of its pixel box leave no room between them";
  return {};
}

}  // namespace

const MapElement& TensorMap::element() const { return map_elements[type]; }

unsigned TensorMap::swizzle_atom() const {
  if (swizzle <= swizzle_128_bytes) return 16;
  return swizzle == atoms_of_64_bytes ? 64 : 32;
}

bool TensorMap::flips_halves() const { return swizzle == atoms_of_32_bytes + 1; }

unsigned TensorMap::count(unsigned axis) const {
  if (axis == 0 && interleave == 0) return box[0] / element().values;
  // An interleaved copy takes one group of channels.
  if (interleave != 0 && axis + 1 == last_axis) return 1;
  return (box[axis] + steps[axis] - 1) / steps[axis];
}

std::string TensorMap::check(int sm) const {
  if (std::string wrong = check_modes(*this, sm); !wrong.empty()) return wrong;
  for (unsigned axis = 0; axis < rank(); ++axis) {
    if (std::string wrong = check_axis(*this, axis); !wrong.empty()) return wrong;
  }
  if (is_im2col && (box[1] == 0 || box[1] > most_pixels)) return cat("pixelsPerColumn is not from 1 to ", most_pixels);
  const unsigned row_bytes = box[0] / element().values * (element().bytes + element().padding);
  if (row_bytes % 16 != 0) return cat("the rows of its box have ", row_bytes, " bytes, which is no multiple of 16");
  if (interleave == 0 && swizzle != 0 && row_bytes > swizzle_span())
    return cat("the rows of its box have ", row_bytes, " bytes, which is more than its swizzle's ", swizzle_span());
  return {};
}

std::string check_tensor_address(std::uint64_t address, unsigned interleave) {
  if (address >> 57 != 0) return "its address is not one of global memory";
  const unsigned alignment = global_alignment(interleave);
  return address % alignment == 0 ? "" : cat("its address is not aligned to ", alignment, " bytes");
}

}  // namespace cushim::ptx::tensor
