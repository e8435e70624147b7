// Loops over a plane's 32 lanes, written so that the compiler turns each into a few vector instructions.
#pragma once

#include "ptx/instructions/lanewise.hpp"
#include "ptx/specialized/specialized.hpp"

namespace cushim::ptx {

#if CUSHIM_X86_SIMD
template <Run handler>
CUSHIM_NOINLINE CUSHIM_AVX2 void with_avx2(Warp& warp, Op op) {
  handler(warp, op);
}
template <Run handler>
CUSHIM_NOINLINE CUSHIM_AVX512 void with_avx512(Warp& warp, Op op) {
  handler(warp, op);
}
#endif

template <Run handler, Run portable = handler>
constexpr Variants variants_of(bool (*fits)(Op)) {
#if CUSHIM_X86_SIMD
  return {{portable, with_avx2<handler>, with_avx512<handler>}, fits};
#else
  return {{portable, portable, portable}, fits};
#endif
}

template <bool (*quick)(Warp&, Op), Run rest>
void quick_or(Warp& warp, Op op) {
  if (!quick(warp, op)) rest(warp, op);
}

/// Each tier is tried in turn. `quick` takes the usual case, and is kept apart from the rest so that it needs few
/// registers.
template <auto quick, auto... rest>
constexpr Variants tiers_of(bool (*fits)(Op)) {
  if constexpr (sizeof...(rest) == 0) {
    return variants_of<quick>(fits);
  } else {
    constexpr Variants next = tiers_of<rest...>(nullptr);
#if CUSHIM_X86_SIMD
    return {{quick_or<quick, next.run[0]>, with_avx2<quick_or<quick, next.run[1]>>,
             with_avx512<quick_or<quick, next.run[2]>>},
            fits};
#else
    return variants_of<quick_or<quick, next.run[0]>>(fits);
#endif
  }
}

/// For what is rare, or gains little from wider vectors.
template <Run handler>
constexpr Variants portable_only(bool (*fits)(Op)) {
  return {{handler, handler, handler}, fits};
}

inline bool has_no_offsets(Op op) {
  return std::ranges::all_of(op.operands, [](const Operand& each) { return each.offset == 0; });
}

/// bit_of() for each lane. A loop that reads it can be vectorised where one that shifts cannot.
inline constexpr Plane lane_bits = [] {
  Plane bits{};
  for (unsigned lane = 0; lane < warp_size; ++lane) bits[lane] = bit_of(lane);
  return bits;
}();

/// `condition ? a : b`, with no branch.
constexpr u32 choose(bool condition, u32 a, u32 b) {
  const u32 mask = 0 - u32{condition};
  return (a & mask) | (b & ~mask);
}

inline void copy_plane(Plane& to, const Plane& values) {
  CUSHIM_LANE_LOOP
  for (unsigned lane = 0; lane < warp_size; ++lane) to[lane] = values[lane];
}

inline void write_plane(const Warp& warp, Plane& to, const Plane& values) {
  const LaneMask lanes = warp.lanes;
  if (lanes == all_lanes) {
    copy_plane(to, values);
  } else {
    CUSHIM_LANE_LOOP
    for (unsigned lane = 0; lane < warp_size; ++lane)
      to[lane] = choose((lanes & lane_bits[lane]) != 0, values[lane], to[lane]);
  }
}

inline void fill_plane(const Warp& warp, Plane& to, u32 value) {
  Plane values;
  CUSHIM_LANE_LOOP
  for (unsigned lane = 0; lane < warp_size; ++lane) values[lane] = value;
  write_plane(warp, to, values);
}

/// Writes 32 bits to a register that may have 64.
inline void write_extended(Warp& warp, const Operand& result, const Plane& values) {
  write_plane(warp, warp.result_planes(result)[0], values);
  if (!result.is_wide) return;
  const u32 sign = result.is_signed ? ~u32{0} : 0;
  Plane high;
  CUSHIM_LANE_LOOP
  for (unsigned lane = 0; lane < warp_size; ++lane) high[lane] = (0 - (values[lane] >> 31)) & sign;
  write_plane(warp, warp.result_planes(result)[1], high);
}

/// Whether all 32 lanes run an instruction whose member mask, its last operand, names them all.
inline bool is_whole_warp(const Warp& warp, Op op) {
  LaneMask members = warp.lanes;
  for (const LaneMask mask : *warp.planes(op.operands.back())) members &= mask;
  return members == all_lanes;
}

/// An operand, as a C++ type. A predicate is a bool.
template <class T>
class PlaneReader {
 public:
  PlaneReader(const Warp& warp, const Operand& operand)
      : planes_(warp.planes(operand)), mask_(std::is_same_v<T, bool> ? warp.predicate(operand) : 0) {}

  T operator[](unsigned lane) const {
    if constexpr (std::is_same_v<T, bool>) {
      return (mask_ & lane_bits[lane]) != 0;
    } else if constexpr (sizeof(T) == 8) {
      return std::bit_cast<T>(u64{planes_[1][lane]} << 32 | planes_[0][lane]);
    } else if constexpr (sizeof(T) == 4) {
      return std::bit_cast<T>(planes_[0][lane]);
    } else {
      return static_cast<T>(planes_[0][lane]);
    }
  }

 private:
  const Plane* planes_;
  LaneMask mask_;
};

/// 32 bits from a function that cannot always be sure of them. The form's handler is then asked instead.
struct Attempt {
  /// No result is this, since a NaN that an instruction makes is positive.
  static constexpr u32 unsure = ~u32{0};

  u32 bits;
};

template <auto function>
struct Elementwise;

/// Runs `function(a, b, …)` for all lanes, into operand 0.
template <class Result, class... Arguments, Result (*function)(Arguments...)>
struct Elementwise<function> {
  static bool fits(Op op) {
    return op.operands.size() == sizeof...(Arguments) + 1 && op.operands[0].is_wide == (sizeof(Result) == 8) &&
           has_no_offsets(op);
  }

  static void run(Warp& warp, Op op) { run_with(warp, op, std::index_sequence_for<Arguments...>{}); }

 private:
  template <std::size_t... index>
  static void run_with(Warp& warp, Op op, std::index_sequence<index...>) {
    const Operand* sources = op.operands.data() + 1;
    compute(warp, op, PlaneReader<Arguments>(warp, sources[index])...);
  }

  static void compute(Warp& warp, Op op, PlaneReader<Arguments>... sources) {
    Plane* result = warp.result_planes(op.operands[0]);
    Plane low;
    if constexpr (sizeof(Result) == 8) {
      Plane high;
      for (unsigned lane = 0; lane < warp_size; ++lane) {
        const auto bits = std::bit_cast<u64>(function(sources[lane]...));
        low[lane] = static_cast<u32>(bits);
        high[lane] = static_cast<u32>(bits >> 32);
      }
      write_plane(warp, result[0], low);
      write_plane(warp, result[1], high);
    } else if constexpr (std::is_same_v<Result, Attempt>) {
      u32 any_unsure = 0;
      CUSHIM_LANE_LOOP
      for (unsigned lane = 0; lane < warp_size; ++lane) {
        low[lane] = function(sources[lane]...).bits;
        any_unsure |= u32{low[lane] == Attempt::unsure};
      }
      if (any_unsure != 0) return op.general(warp, op);
      write_plane(warp, result[0], low);
    } else {
      CUSHIM_LANE_LOOP
      for (unsigned lane = 0; lane < warp_size; ++lane) low[lane] = static_cast<u32>(function(sources[lane]...));
      write_plane(warp, result[0], low);
    }
  }
};

template <auto function, auto portable = function>
inline constexpr Variants each =
    variants_of<Elementwise<function>::run, Elementwise<portable>::run>(Elementwise<function>::fits);

template <auto function>
inline constexpr Variants each_portably = portable_only<Elementwise<function>::run>(Elementwise<function>::fits);

}  // namespace cushim::ptx
