// IEEE 754 formats narrower than double, converted in software and so the same on every host.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

namespace cushim::sim {

struct FloatFormat {
  int exponent_bits;
  int fraction_bits;
  bool has_infinity = true;  ///< without one, only the highest code is a NaN

  constexpr int bias() const { return (1 << (exponent_bits - 1)) - 1; }
  constexpr std::uint64_t sign() const { return std::uint64_t{1} << (exponent_bits + fraction_bits); }
  constexpr std::uint64_t nan() const { return sign() - 1; }
  /// The first code that is not finite.
  constexpr std::uint64_t overflow() const {
    return has_infinity ? sign() - (std::uint64_t{1} << fraction_bits) : nan();
  }
};

inline constexpr FloatFormat f16_format{5, 10}, bf16_format{8, 7}, tf32_format{8, 10}, f32_format{8, 23},
    f64_format{11, 52};
inline constexpr FloatFormat e4m3_format{4, 3, false}, e5m2_format{5, 2};

enum class Rounding : std::uint8_t { nearest_even, toward_zero, down, up, nearest_away };

inline double decode_float(std::uint64_t bits, FloatFormat format) {
  if (format.fraction_bits == 52) return std::bit_cast<double>(bits);
  if (format.fraction_bits == 23) return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  const std::uint64_t magnitude = bits & format.nan(), one = std::uint64_t{1} << format.fraction_bits;
  const int exponent = static_cast<int>(magnitude >> format.fraction_bits);
  const std::uint64_t significand = exponent == 0 ? magnitude : (magnitude & (one - 1)) + one;
  const int scale = std::max(exponent, 1) - format.bias() - format.fraction_bits;
  const auto power_of_two = std::bit_cast<double>(static_cast<std::uint64_t>(scale + f64_format.bias()) << 52);
  double value = static_cast<double>(significand) * power_of_two;
  if (magnitude >= format.overflow()) {
    value = magnitude == format.overflow() && format.has_infinity ? HUGE_VAL : std::numeric_limits<double>::quiet_NaN();
  }
  return bits & format.sign() ? -value : value;
}

/// Rounds significand * 2^exponent once.
inline std::uint64_t round_to_format(bool negative, std::uint64_t significand, int exponent, FloatFormat format,
                                     Rounding rounding) {
  const std::uint64_t sign = negative ? format.sign() : 0;
  if (significand == 0) return sign;
  const int spare = std::countl_zero(significand);
  significand <<= spare;
  const int biased = exponent - spare + 63 + format.bias();
  const int dropped = 63 - format.fraction_bits + std::max(1 - biased, 0);
  const std::uint64_t kept = dropped < 64 ? significand >> dropped : 0;
  const std::uint64_t rest = dropped < 64 ? significand << (64 - dropped) : dropped == 64 ? significand : 1;

  constexpr std::uint64_t half = std::uint64_t{1} << 63;
  const bool nearest = rounding == Rounding::nearest_even || rounding == Rounding::nearest_away;
  const bool outward = rounding == (negative ? Rounding::down : Rounding::up);
  const bool increment = nearest
                             ? rest > half || (rest == half && (rounding == Rounding::nearest_away || kept % 2 == 1))
                             : outward && rest != 0;
  const auto field = static_cast<std::uint64_t>(std::clamp(biased - 1, 0, 1 << format.exponent_bits));
  const std::uint64_t magnitude = (field << format.fraction_bits) + kept + (increment ? 1 : 0);
  if (magnitude < format.overflow()) return sign | magnitude;
  return sign | (nearest || outward ? format.overflow() : format.overflow() - 1);
}

/// A NaN becomes the one that NVIDIA's GPUs make.
inline std::uint64_t encode_float(double value, FloatFormat format, Rounding rounding = Rounding::nearest_even) {
  const auto bits = std::bit_cast<std::uint64_t>(value);
  if (format.fraction_bits == 52) return bits;
  if (std::isnan(value)) return format.nan();
  if (format.fraction_bits == 23 && rounding == Rounding::nearest_even)
    return std::bit_cast<std::uint32_t>(static_cast<float>(value));
  if (std::isinf(value)) return (value < 0 ? format.sign() : 0) | format.overflow();
  const int exponent = static_cast<int>(bits >> 52 & 0x7ff);
  const std::uint64_t one = std::uint64_t{1} << 52;
  return round_to_format(std::signbit(value), bits % one + (exponent == 0 ? 0 : one), std::max(exponent, 1) - 1075,
                         format, rounding);
}

}  // namespace cushim::sim
