#include "ptx/tensor/box.hpp"

#include <algorithm>

namespace cushim::ptx::tensor {
namespace {

std::uint32_t row_bytes(const TensorMap& map) { return map.count(0) * map.unit_bytes(); }

std::uint32_t row_pitch(const TensorMap& map) {
  if (map.interleave != 0) return row_bytes(map);
  return std::max(row_bytes(map) + map.count(0) * map.element().padding, map.swizzle_span());
}

std::uint64_t row_count(const TensorMap& map) {
  if (map.is_im2col) return map.box[1];
  std::uint64_t rows = 1;
  for (unsigned axis = 1; axis < map.rank(); ++axis) rows *= map.count(axis);
  return rows;
}

/// Adds `count` neighbours along the first axis: those before the tensor, in it, and after it.
void add_neighbours(Box& box, const TensorMap& map, const Coordinates& first, std::int64_t count,
                    std::uint32_t offset) {
  const std::int64_t unit = map.unit_bytes();
  std::uint64_t address = map.address;
  std::int64_t begin = std::clamp<std::int64_t>(-first[0], 0, count);
  std::int64_t end = std::clamp<std::int64_t>(map.size(0) / map.element().values - first[0], begin, count);
  for (unsigned axis = 1; axis < map.rank(); ++axis) {
    if (first[axis] < 0 || first[axis] >= map.size(axis)) begin = end = 0;
    address += static_cast<std::uint64_t>(first[axis]) * map.strides[axis - 1];
  }
  const auto add = [&](std::int64_t from, std::int64_t to, bool is_inside) {
    if (from == to) return;
    box.runs.push_back({offset + static_cast<std::uint32_t>(from * unit),
                        static_cast<std::uint32_t>((to - from) * unit), is_inside,
                        address + static_cast<std::uint64_t>((first[0] + from) * unit)});
  };
  add(0, begin, false);
  add(begin, end, true);
  add(end, count, false);
}

void add_row(Box& box, const TensorMap& map, Coordinates first) {
  const unsigned step = map.interleave == 0 ? 1 : map.steps[0];
  const unsigned padding = map.element().padding;
  first[0] /= map.element().values;
  if (step == 1 && padding == 0) {
    add_neighbours(box, map, first, map.count(0), box.extent);
  } else {
    for (unsigned i = 0; i < map.count(0); ++i) {
      add_neighbours(box, map, first, 1, box.extent + i * (map.unit_bytes() + padding));
      first[0] += step;
    }
  }
  box.extent += row_pitch(map);
  box.bytes += row_bytes(map);
}

Box tiled_box(const TensorMap& map, const Coordinates& start) {
  Box box;
  for (std::uint64_t row = 0; row < row_count(map); ++row) {
    Coordinates first = start;
    std::uint64_t rest = row;
    for (unsigned axis = 1; axis < map.rank(); ++axis) {
      first[axis] += static_cast<std::int64_t>(rest % map.count(axis)) * map.steps[axis];
      rest /= map.count(axis);
    }
    add_row(box, map, first);
  }
  return box;
}

/// Pixels are taken in order from between the map's corners, and go on into the next image.
Box im2col_box(const TensorMap& map, Coordinates pixel, const Coordinates& filter_offsets) {
  Box box;
  for (std::uint64_t row = 0; row < row_count(map); ++row) {
    Coordinates first = pixel;
    for (unsigned axis = 1; axis < map.last_axis; ++axis) first[axis] += filter_offsets[axis - 1];
    add_row(box, map, first);
    for (unsigned axis = 1; axis < map.rank(); ++axis) {
      pixel[axis] += map.steps[axis];
      if (axis == map.last_axis || pixel[axis] < map.size(axis) + map.upper_corner[axis - 1]) break;
      pixel[axis] = map.lower_corner[axis - 1];
    }
  }
  return box;
}

}  // namespace

std::uint64_t box_extent(const TensorMap& map) { return row_count(map) * row_pitch(map); }

Box lay_out_rows(const TensorMap& map, const Coordinates& column_and_rows) {
  Box box;
  for (const std::int64_t row : std::span(column_and_rows).subspan(1)) add_row(box, map, {column_and_rows[0], row});
  return box;
}

Box lay_out_box(const TensorMap& map, const Coordinates& start, const Coordinates& filter_offsets) {
  return map.is_im2col ? im2col_box(map, start, filter_offsets) : tiled_box(map, start);
}

}  // namespace cushim::ptx::tensor
