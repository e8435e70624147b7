// Which bytes of a tensor a copy covers.
#pragma once

#include <span>
#include <vector>

#include "ptx/tensor/tensor_map.hpp"

namespace cushim::ptx::tensor {

/// Part of a box that is contiguous in the tensor, and in shared memory before the swizzle.
struct BoxRun {
  std::uint32_t offset = 0;  ///< in shared memory
  std::uint32_t size = 0;
  bool is_inside = false;  ///< the tensor
  std::uint64_t address = 0;
};

struct Box {
  std::vector<BoxRun> runs;
  std::uint32_t extent = 0;  ///< in shared memory, where a swizzle pads rows to its span
  std::uint32_t bytes = 0;   ///< of the runs
};

using Coordinates = std::array<std::int64_t, largest_rank>;

/// The bytes that a box takes in shared memory, which are many more than there are for some valid maps.
std::uint64_t box_extent(const TensorMap& map);
/// For im2col, `filter_offsets` are added to each pixel's coordinates.
Box lay_out_box(const TensorMap& map, const Coordinates& start, const Coordinates& filter_offsets);
/// The four rows of a gather or a scatter.
Box lay_out_rows(const TensorMap& map, const Coordinates& column_and_rows);

}  // namespace cushim::ptx::tensor
