// PTX's types and state spaces, and the lanes of a warp.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <string_view>

#include "base/numbers.hpp"
#include "common/floats.hpp"

namespace cushim::ptx {

using u32 = std::uint32_t;
using s32 = std::int32_t;
using u64 = std::uint64_t;
using s64 = std::int64_t;
using sim::FloatFormat;
using sim::Rounding;

constexpr u64 low_bits(u64 count) { return count >= 64 ? ~u64{0} : (u64{1} << count) - 1; }
constexpr s64 sign_extend(u64 value, unsigned bits) { return static_cast<s64>(value << (64 - bits)) >> (64 - bits); }

struct Type {
  enum Kind : std::uint8_t { untyped, unsigned_int, signed_int, floating, predicate };

  std::string_view name;
  Kind kind = untyped;
  unsigned bits = 0;
  FloatFormat format{};
  unsigned parts = 1;  ///< 2 for a packed pair, such as f16x2

  bool is_float() const { return kind == floating; }
  bool is_signed() const { return kind == signed_int; }
  bool is_integer() const { return kind == signed_int || kind == unsigned_int; }
  unsigned bytes() const { return bits / 8; }
  unsigned part_bits() const { return bits / parts; }
  /// The value as 64 bits, by this type's sign.
  u64 extend(u64 value) const {
    return is_signed() ? static_cast<u64>(sign_extend(value, bits)) : value & low_bits(bits);
  }
};

/// Null for a word that is no type.
const Type* find_type(std::string_view name);

/// `cluster` is shared::cluster, and `tensor` is Blackwell's tensor memory.
enum class Space : std::uint8_t { generic, global, shared, local, constant, parameter, cluster, tensor };
enum class MemoryOrder : std::uint8_t { weak, volatile_, relaxed, acquire, release, acq_rel, sc };
enum class Scope : std::uint8_t { cta, cluster, gpu, sys };

inline constexpr unsigned warp_size = 32;

using LaneMask = std::uint32_t;
inline constexpr LaneMask all_lanes = ~LaneMask{0};

/// A value for each lane, extended to 64 bits.
using Lanes = std::array<u64, warp_size>;

/// 32 bits for each lane. A 64-bit register is two planes, the low one first. A predicate is a LaneMask in word 0.
struct alignas(64) Plane : std::array<u32, warp_size> {};

constexpr LaneMask bit_of(unsigned lane) { return LaneMask{1} << lane; }
constexpr bool has_lane(LaneMask lanes, unsigned lane) { return (lanes & bit_of(lane)) != 0; }
inline unsigned first_of(LaneMask lanes) { return static_cast<unsigned>(std::countr_zero(lanes)) % warp_size; }

template <class Visit>
void for_lanes(LaneMask lanes, const Visit& visit) {
  for (; lanes != 0; lanes &= lanes - 1) visit(static_cast<unsigned>(std::countr_zero(lanes)));
}

}  // namespace cushim::ptx
