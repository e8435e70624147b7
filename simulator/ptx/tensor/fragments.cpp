#include "ptx/tensor/fragments.hpp"

#include <algorithm>

namespace cushim::ptx::tensor {
namespace {

/// Each bit of a lane's number, and of an element's, moves through the matrix by a step of its own. Lowest bit first.
struct Steps {
  std::vector<Position> lane, element;

  /// Appends the steps `first`, twice that and so on, which are below `limit`.
  void add_rows(unsigned first, unsigned limit) {
    for (unsigned step = first; step < limit; step *= 2) element.push_back({step, 0});
  }
  void add_columns(unsigned first, unsigned limit) {
    for (unsigned step = first; step < limit; step *= 2) element.push_back({0, step});
  }
  void transpose() {
    for (Position& step : lane) std::swap(step.row, step.column);
    for (Position& step : element) std::swap(step.row, step.column);
  }
};

Position walk(const std::vector<Position>& steps, std::size_t number) {
  Position position;
  for (std::size_t bit = 0; bit < steps.size(); ++bit) {
    if (number >> bit & 1) position = position + steps[bit];
  }
  return position;
}

Layout expand(const Steps& steps, std::size_t count) {
  Layout layout;
  for (std::size_t lane = 0; lane < layout.lanes.size(); ++lane) layout.lanes[lane] = walk(steps.lane, lane);
  for (std::size_t i = 0; i < count; ++i) layout.elements.push_back(walk(steps.element, i));
  layout.distinct = std::min(count, std::size_t{1} << steps.element.size());
  return layout;
}

/// From Turing on, four threads share a row, and each holds `run` neighbours. Tiles of 16 rows are filled in turn.
Steps quad_steps(unsigned rows, unsigned columns, unsigned run) {
  Steps steps{{{0, run}, {0, 2 * run}, {1, 0}, {2, 0}, {4, 0}}, {}};
  steps.add_columns(1, run);
  steps.add_rows(8, std::min(rows, 16u));
  steps.add_columns(4 * run, columns);
  steps.add_rows(16, rows);
  return steps;
}

unsigned elements_per_register(const Element& type) { return std::max(32 / type.bits, 1u); }

/// On Volta, eight threads hold an 8 by 8 tile. `tiles` are the steps between tiles, for bits 2 and 3 of the lane.
Steps quad_pair_steps(const Fragment& fragment, std::array<Position, 2> tiles) {
  Steps steps;
  if (fragment.role == Role::accumulator) {
    if (fragment.type->bits == 16) return {{{1, 0}, {2, 0}, tiles[0], tiles[1], {4, 0}}, {{0, 1}, {0, 2}, {0, 4}}};
    return {{{1, 0}, {0, 2}, tiles[0], tiles[1], {4, 0}}, {{0, 1}, {2, 0}, {0, 4}}};
  }
  // B is laid out as its transpose would be as A.
  const bool is_a = fragment.role == Role::a;
  for (Position& tile : tiles) tile = {is_a ? tile.row : tile.column, 0};
  if (fragment.is_row_major == is_a) {
    steps = {{{1, 0}, {2, 0}, tiles[0], tiles[1], {4, 0}}, {{0, 1}, {0, 2}}};
  } else {
    steps = {{{0, 1}, {0, 2}, tiles[0], tiles[1], {4, 0}}, {{1, 0}, {2, 0}}};
  }
  steps.add_columns(4, fragment.k);
  if (!is_a) steps.transpose();
  return steps;
}

Layout volta_layout(const Fragment& fragment, std::array<Position, 2> tiles) {
  return expand(quad_pair_steps(fragment, tiles), fragment.role == Role::accumulator ? 8 : fragment.k);
}

}  // namespace

Layout mma_layout(const Fragment& fragment) {
  if (fragment.m == 32) return volta_layout(fragment, {{{8, 8}, {16, 16}}});
  const unsigned run = fragment.role == Role::accumulator ? 2 : elements_per_register(*fragment.type);
  const bool is_b = fragment.role == Role::b;
  Steps steps = is_b ? quad_steps(fragment.n, fragment.k, run) : quad_steps(fragment.m, fragment.columns(), run);
  if (is_b) steps.transpose();
  return expand(steps, fragment.rows() * fragment.columns() / 32);
}

Layout wmma_layout(const Fragment& fragment, int sm) {
  if (sm < 75 && fragment.type->is_float()) {
    if (fragment.m == 32) return volta_layout(fragment, {{{8, 0}, {16, 0}}});
    if (fragment.n == 32) return volta_layout(fragment, {{{0, 8}, {0, 16}}});
    return volta_layout(fragment, {{{8, 0}, {0, 8}}});
  }
  // The hardware multiplies in tiles of 16 by 8, so m8n32 is worked out as its transpose.
  const bool is_transposed = fragment.n == 32;
  const unsigned count = fragment.rows() * fragment.columns() / 32;
  if (fragment.role == Role::accumulator) {
    Steps steps = is_transposed ? quad_steps(fragment.n, fragment.m, 2) : quad_steps(fragment.m, fragment.n, 2);
    if (is_transposed) steps.transpose();
    return expand(steps, count);
  }
  const bool is_b = fragment.role == Role::b;
  const unsigned lines = is_b ? fragment.n : fragment.m, run = elements_per_register(*fragment.type);
  const bool is_narrow_side = is_b != is_transposed;
  Steps steps = quad_steps(is_narrow_side ? 8 : lines, fragment.k, run);
  if (is_narrow_side) steps.add_rows(8, lines);
  if (is_b) steps.transpose();
  // Fragments of f16 keep the size that they had on Volta.
  return expand(steps, fragment.type->name == "f16" ? 16 : count);
}

}  // namespace cushim::ptx::tensor
