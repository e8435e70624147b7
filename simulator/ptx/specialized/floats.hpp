// The bits of f32, f16 and bf16, with no branch.
#pragma once

#include "ptx/specialized/planes.hpp"

namespace cushim::ptx::fast_float {

inline constexpr u32 sign_bit = 0x80000000, float_nan = 0x7fffffff, float_infinity = 0x7f800000,
                     least_normal = 0x00800000;
inline constexpr u32 half_nan = 0x7fff, half_infinity = 0x7c00;

inline u32 bits_of(float value) { return std::bit_cast<u32>(value); }
inline float float_of(u32 bits) { return std::bit_cast<float>(bits); }
inline bool is_nan(float value) { return (bits_of(value) & ~sign_bit) > float_infinity; }

/// With the one NaN that a GPU makes.
inline u32 canonical(float value) { return choose(is_nan(value), float_nan, bits_of(value)); }

inline float flushed(float value) {
  const u32 bits = bits_of(value);
  return float_of(choose((bits & float_infinity) == 0, bits & sign_bit, bits));
}

inline float from_half(u32 half) {
  const u32 magnitude = half & half_nan;
  const u32 normal = (magnitude << 13) + ((127 - 15) << 23);
  const u32 subnormal = bits_of(static_cast<float>(static_cast<s32>(magnitude)) * 0x1p-24F);
  const u32 finite = choose(magnitude < 0x400, subnormal, normal);
  return float_of((half << 16 & sign_bit) | choose(magnitude >= half_infinity, normal | float_infinity, finite));
}

inline u32 to_half(float value) {
  const u32 magnitude = bits_of(value) & ~sign_bit;
  const u32 normal = (magnitude - ((127 - 15) << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
  const u32 subnormal = bits_of(float_of(magnitude) + 0.5F) - bits_of(0.5F);  // the sum is rounded at 2^-24
  const u32 rounded = choose(magnitude < bits_of(0x1p-14F), subnormal, std::min(normal, half_infinity));
  return choose(is_nan(value), half_nan, (bits_of(value) >> 16 & 0x8000) | rounded);
}

inline float from_bfloat(u32 bits) { return float_of(bits << 16); }

inline u32 to_bfloat(float value) {
  return choose(is_nan(value), half_nan, (bits_of(value) + 0x7fff + (bits_of(value) >> 16 & 1)) >> 16);
}

}  // namespace cushim::ptx::fast_float
