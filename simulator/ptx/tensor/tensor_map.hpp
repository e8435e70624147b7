// What a CUtensorMap holds. The driver encodes it, kernels may change it, and tensor copies follow it.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace cushim::ptx::tensor {

inline constexpr unsigned largest_rank = 5;

struct MapElement {
  std::string_view name;  ///< of the type that reductions use
  unsigned bytes;
  bool is_float = false;
  bool flushes_subnormals = false;
  bool is_tf32 = false;
  unsigned values = 1;   ///< that a packed type has in its bytes
  unsigned padding = 0;  ///< the bytes that follow them in shared memory
};

/// Its layout is opaque. A kernel may build one from zeros, so every field is valid as zero or says that it is unset.
struct TensorMap {
  static constexpr std::size_t size_in_memory = 128, alignment = 64;

  std::uint64_t address = 0;
  /// CUTLASS and Triton clear a bit in these bytes, to work around a bug of the real driver.
  std::uint32_t unused = 0;
  std::uint8_t last_axis = 0;                              ///< the rank less 1
  std::uint8_t type = 0;                                   ///< a CUtensorMapDataType
  std::uint8_t interleave = 0;                             ///< a CUtensorMapInterleave
  std::uint8_t swizzle = 0;                                ///< a CUtensorMapSwizzle
  std::array<std::uint64_t, largest_rank - 1> strides{};   ///< in bytes, of the axes after the first
  std::array<std::uint32_t, largest_rank> last_indices{};  ///< each size less 1
  std::array<std::uint32_t, largest_rank> box{};           ///< for im2col, the channels and the pixels
  std::array<std::uint8_t, largest_rank> steps{};
  std::uint8_t fills_with_nan = 0;
  std::uint8_t is_im2col = 0;
  std::array<std::int16_t, largest_rank - 2> lower_corner{}, upper_corner{};

  unsigned rank() const { return last_axis + 1u; }
  std::int64_t size(unsigned axis) const { return std::int64_t{last_indices[axis]} + 1; }
  const MapElement& element() const;
  /// Along the first axis: of an element, of a packed group of them, or of an interleaved group of channels.
  unsigned unit_bytes() const { return interleave != 0 ? 16u * interleave : element().bytes; }
  /// The bytes within which the swizzle moves atoms; 16 for none.
  unsigned swizzle_span() const { return std::min(16u << swizzle, 128u); }
  unsigned swizzle_atom() const;
  /// Whether it is CU_TENSOR_MAP_SWIZZLE_128B_ATOM_32B_FLIP_8B.
  bool flips_halves() const;
  /// How many of the box's places along an axis are copied.
  unsigned count(unsigned axis) const;

  /// Which rule of that GPU's it breaks, or nothing. The other functions need a map that breaks none.
  std::string check(int sm) const;
};
static_assert(sizeof(TensorMap) <= TensorMap::size_in_memory);

/// What is wrong with it as a tensor's address, or nothing.
std::string check_tensor_address(std::uint64_t address, unsigned interleave);

}  // namespace cushim::ptx::tensor
