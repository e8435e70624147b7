// What the families of instructions share.
#pragma once

#include "ptx/execute/block.hpp"
#include "ptx/forms.hpp"

// Pieces of the table's rows.
#define PTX_UNSIGNED "u16|u32|u64"
#define PTX_SIGNED "s16|s32|s64"
#define PTX_INTEGERS PTX_UNSIGNED "|" PTX_SIGNED
#define PTX_BITS "b16|b32|b64"
#define PTX_MOVABLE PTX_BITS "|" PTX_INTEGERS "|f32|f64"
#define PTX_SCOPES "cta|cluster|gpu|sys"
#define PTX_SHARED "shared|shared::cta|shared::cluster"
#define PTX_PREFETCH " {L2::64B|L2::128B|L2::256B}"
#define PTX_ROUNDING "rn|rz|rm|rp"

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

inline bool is_less(const Type& type, u64 a, u64 b) {
  return type.is_signed() ? static_cast<s64>(a) < static_cast<s64>(b) : a < b;
}

enum Order : std::uint8_t { below = 1, same = 2, above = 4, unordered = 8 };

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

/// One half of a packed pair, or the whole of any other value.
inline u64 part_of(const Type& type, u64 value, unsigned part) {
  return value >> (part * type.part_bits()) & low_bits(type.part_bits());
}

inline u64 flush_subnormal(u64 bits, FloatFormat format) {
  return (bits & format.nan()) >> format.fraction_bits == 0 ? bits & format.sign() : bits;
}

inline double to_double(u64 bits, FloatFormat format, bool flush) {
  return sim::decode_float(flush ? flush_subnormal(bits, format) : bits, format);
}

/// Rounds a result, with .sat, .relu and `flush`.
u64 from_double(Op op, double value, FloatFormat format, bool flush);

/// a + b, with the last bit set if it is inexact, so that rounding it again to a narrower format is exact.
double sum_for_rounding(double a, double b, Rounding rounding);

/// The least or greatest, as .min and .max have it: a NaN loses, and -0 is below +0.
double extreme(double a, double b, bool greatest);

/// Sets the host's rounding mode for as long as it lives. Read the operands and write the results within that time:
/// that is what keeps the compiler from moving the arithmetic out of it, and -frounding-math would stop vectorisation.
class HostRounding {
 public:
  explicit HostRounding(Rounding rounding);
  HostRounding(const HostRounding&) = delete;
  HostRounding& operator=(const HostRounding&) = delete;
  ~HostRounding();

 private:
  bool is_directed_;
};

/// For an instruction that has nothing to do here, such as a hint to the caches.
inline void do_nothing(Warp&, Op) {}

}  // namespace cushim::ptx
