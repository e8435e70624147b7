// What the families of instructions share.
#pragma once

#include "ptx/arithmetic.hpp"
#include "ptx/execute/block.hpp"
#include "ptx/instructions/forms.hpp"

namespace cushim::ptx {

template <auto function, class... Arguments, std::size_t... index>
void run_lanewise(Warp& warp, Op op, u64 (*)(Op, Arguments...), std::index_sequence<index...>) {
  const std::array<Lanes, sizeof...(index)> sources{warp.read(op, index + 1)...};
  Lanes results{};
  for_lanes(warp.lanes,
            [&](unsigned lane) { results[lane] = function(op, static_cast<Arguments>(sources[index][lane])...); });
  warp.write(op, 0, results);
}

template <class... Arguments>
constexpr auto indices_of(u64 (*)(Op, Arguments...)) {
  return std::index_sequence_for<Arguments...>{};
}

/// Runs `function(op, a, b, …)` for each lane, into operand 0. Each argument comes extended to 64 bits by its type.
template <auto function>
void lanewise(Warp& warp, Op op) {
  run_lanewise<function>(warp, op, function, indices_of(function));
}

enum Order : std::uint8_t { below = 1, same = 2, above = 4, unordered = 8 };

template <class Number>
Order order_between(Number a, Number b) {
  if (a == b) return same;
  if (a < b) return below;
  return a > b ? above : unordered;
}

/// The orders in which a comparison holds.
inline unsigned true_orders(Comparison comparison) {
  // clang-format off
  static constexpr std::uint8_t orders[] = {
      0, same, below | above, below, below | same, above, above | same,  // none, eq, ne, lt, le, gt, ge
      unordered | same, unordered | below | above, unordered | below,    // equ, neu, ltu
      unordered | below | same, unordered | above,                       // leu, gtu
      unordered | above | same, below | same | above, unordered};        // geu, num, nan
  // clang-format on
  return orders[static_cast<std::size_t>(comparison)];
}

}  // namespace cushim::ptx
