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

/// Runs `handler` for each running lane in turn.
template <void (*handler)(Warp&, Op, unsigned lane)>
void by_lane(Warp& warp, Op op) {
  for_lanes(warp.lanes, [&](unsigned lane) { handler(warp, op, lane); });
}

/// Runs `handler` once all 32 threads are at the instruction.
template <Run handler>
void converged(Warp& warp, Op op) {
  if (warp.converge_whole()) handler(warp, op);
}

/// One of the fields of `bits` each that a value is made of, extended by the type's sign.
inline u64 field_of(const Type& type, u64 value, unsigned index, unsigned bits) {
  const u64 shifted = value >> index * bits;
  return type.is_signed() ? static_cast<u64>(sign_extend(shifted, bits)) : shifted & low_bits(bits);
}

/// The taint of `count` bits that are moved from one place in a value to another.
inline Taint moved_bits(Taint taint, unsigned count, unsigned from, unsigned to) {
  taint.bits = (taint.bits >> from & low_bits(count)) << to;
  return taint;
}

/// A comparison's outcome, combined with a predicate if the instruction says so. It takes one lane's, or masks.
inline u32 with_predicate(Op op, u32 outcome, u32 predicate) {
  if (op.operation == Operation::and_) return outcome & predicate;
  if (op.operation == Operation::or_) return outcome | predicate;
  return op.operation == Operation::xor_ ? outcome ^ predicate : outcome;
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
