// PTX's types, state spaces, and the modifiers that change what an instruction does.
#pragma once

#include <cstdint>
#include <string_view>
#include <tuple>
#include <utility>

#include "common/floats.hpp"

namespace cushim::ptx {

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

enum class Space : std::uint8_t { generic, global, shared, local, constant, parameter };

// clang-format off
#define CUSHIM_PTX_MODIFIERS(X) \
  X(ftz) X(sat) X(satfinite) X(relu) X(approx) X(abs) X(NaN) X(cc) X(lo) X(hi) X(shiftamt) X(clamp) X(l) X(to) \
  X(eq) X(ne) X(lt) X(le) X(gt) X(ge) X(ls) X(hs) X(equ) X(neu) X(ltu) X(leu) X(gtu) X(geu) X(num) X(nan) \
  X(finite) X(infinite) X(number) X(notanumber) X(normal) X(f4e) X(b4e) X(rc8) X(ecl) X(ecr) X(rc16) \
  X(add) X(inc) X(dec) X(min) X(max) X(cas) X(popc) X(up) X(down) X(bfly) X(all) X(any) X(uni) X(ballot) \
  X(trans) X(arrive) X(red)
// clang-format on

enum class Mod : std::uint8_t {
#define CUSHIM_PTX_ENUMERATOR(name) name,
  CUSHIM_PTX_MODIFIERS(CUSHIM_PTX_ENUMERATOR) and_,
  or_,
  xor_,
  whole,    ///< .rni and its like
  polling,  ///< .volatile, .relaxed or .acquire: the thread may be waiting for another
};
static_assert(static_cast<int>(Mod::polling) < 64);

}  // namespace cushim::ptx
