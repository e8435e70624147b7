// setp, and the instructions that work on predicates alone.
#include "ptx/specialized/floats.hpp"

namespace cushim::ptx {
namespace fast_comparison {
namespace {

void set_results(Warp& warp, Op op, LaneMask holds) {
  if (op.operation == Operation::none && op.operands[1].is_sink()) return warp.set_predicate(op.operands[0], holds);
  const LaneMask other = op.operation == Operation::none ? 0 : warp.predicate(op.operands.back());
  warp.set_predicate(op.operands[1], with_predicate(op, ~holds, other));
  warp.set_predicate(op.operands[0], with_predicate(op, holds, other));
}

template <class T, auto value_of = std::identity{}>
void compare(Warp& warp, Op op) {
  const PlaneReader<T> first(warp, op.operands[2]), second(warp, op.operands[3]);
  const unsigned wanted = true_orders(op.comparison);
  const auto answer = [wanted](Order order) { return (wanted & order) != 0 ? all_lanes : 0; };
  const u32 if_below = answer(below), if_same = answer(same), if_above = answer(above),
            if_unordered = answer(unordered);
  LaneMask holds = 0;
  CUSHIM_LANE_LOOP
  for (unsigned lane = 0; lane < warp_size; ++lane) {
    const auto a = value_of(first[lane]), b = value_of(second[lane]);
    const u32 otherwise = std::is_integral_v<decltype(a)> ? if_above : choose(a > b, if_above, if_unordered);
    holds |= choose(a < b, if_below, choose(a == b, if_same, otherwise)) & lane_bits[lane];
  }
  set_results(warp, op, holds);
}

/// An ordering of integers is `a < b`, with its operands swapped or its answer inverted.
template <class T>
void compare_order(Warp& warp, Op op) {
  const bool is_swapped = op.comparison == Comparison::gt || op.comparison == Comparison::le;
  const bool is_inverted = op.comparison == Comparison::ge || op.comparison == Comparison::le;
  const PlaneReader<T> a(warp, op.operands[is_swapped ? 3 : 2]), b(warp, op.operands[is_swapped ? 2 : 3]);
  LaneMask holds = 0;
  CUSHIM_LANE_LOOP
  for (unsigned lane = 0; lane < warp_size; ++lane) holds |= choose(a[lane] < b[lane], lane_bits[lane], 0);
  set_results(warp, op, is_inverted ? ~holds : holds);
}

bool is_ordering(Op op) {
  return op.comparison >= Comparison::lt && op.comparison <= Comparison::ge && has_no_offsets(op);
}

template <class Function>
void combine(Warp& warp, Op op) {
  warp.set_predicate(op.operands[0], Function()(warp.predicate(op.operands[1]), warp.predicate(op.operands[2])));
}

template <LaneMask inverted>
void move(Warp& warp, Op op) {
  warp.set_predicate(op.operands[0], warp.predicate(op.operands[1]) ^ inverted);
}

void vote(Warp& warp, Op op) {
  if (!is_whole_warp(warp, op)) return op.general(warp, op);
  if (warp.observer) warp.observer->warp_synchronized(warp.site(all_lanes), false);
  const LaneMask true_lanes = warp.predicate(op.operands[1]);
  if (op.mode == Mode::ballot) return warp.result_planes(op.operands[0])->fill(true_lanes);
  const bool verdict = op.mode == Mode::any ? true_lanes != 0 : true_lanes == all_lanes;
  warp.set_predicate(op.operands[0], verdict ? all_lanes : 0);
}

constexpr Specialization rows[] = {
    {"setp u32 *", variants_of<compare_order<u32>>(is_ordering)},
    {"setp s32 *", variants_of<compare_order<s32>>(is_ordering)},
    {"setp b32|u32 *", variants_of<compare<u32>>(has_no_offsets)},
    {"setp s32 *", variants_of<compare<s32>>(has_no_offsets)},
    {"setp b64|u64 *", variants_of<compare<u64>>(has_no_offsets)},
    {"setp s64 *", variants_of<compare<s64>>(has_no_offsets)},
    {"setp b16|u16 *", variants_of<compare<std::uint16_t>>(has_no_offsets)},
    {"setp s16 *", variants_of<compare<std::int16_t>>(has_no_offsets)},
    {"setp ftz f32 *", variants_of<compare<float, fast_float::flushed>>(has_no_offsets)},
    {"setp f32 *", variants_of<compare<float>>(has_no_offsets)},
    {"setp f64 *", variants_of<compare<double>>(has_no_offsets)},
    {"setp f16 *",
     variants_of<compare<u32, fast_float::from_half>>([](Op op) { return !op.ftz && has_no_offsets(op); })},

    {"and pred", portable_only<combine<std::bit_and<>>>(has_no_offsets)},
    {"or pred", portable_only<combine<std::bit_or<>>>(has_no_offsets)},
    {"xor pred", portable_only<combine<std::bit_xor<>>>(has_no_offsets)},
    {"not pred", portable_only<move<all_lanes>>(has_no_offsets)},
    {"mov pred", portable_only<move<0>>(has_no_offsets)},
    {"vote sync any|all|ballot *", variants_of<vote>(has_no_offsets)},
};

}  // namespace
}  // namespace fast_comparison

std::span<const Specialization> comparison_specializations() { return fast_comparison::rows; }

}  // namespace cushim::ptx
