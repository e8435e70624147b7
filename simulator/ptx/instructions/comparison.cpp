// Comparison and selection.
#include "ptx/instructions/lanewise.hpp"

namespace cushim::ptx {
namespace {

unsigned order_of(Op op, u64 a, u64 b, unsigned part) {
  const Type& type = op.source_type();
  if (!type.is_float()) return a == b ? same : is_less(type, a, b) ? below : above;
  const auto value = [&](u64 bits) { return to_double(part_of(type, bits, part), type.format, op.ftz); };
  const double x = value(a), y = value(b);
  return x == y ? same : x < y ? below : x > y ? above : unordered;
}

bool combined(Op op, bool outcome, bool other) {
  return op.operation == Operation::and_   ? outcome && other
         : op.operation == Operation::or_  ? outcome || other
         : op.operation == Operation::xor_ ? outcome != other
                                           : outcome;
}

void set_predicates(Warp& warp, Op op) {
  const Lanes a = warp.read(op, 2), b = warp.read(op, 3), other = warp.read(op.operands.back());
  const unsigned wanted = true_orders(op.comparison);
  Lanes first{}, second{};
  for_lanes(warp.lanes, [&](unsigned lane) {
    const auto holds = [&](unsigned part) { return (order_of(op, a[lane], b[lane], part) & wanted) != 0; };
    const bool low = holds(0), high = op.type().parts == 2 ? holds(1) : !low, with = other[lane] != 0;
    second[lane] = combined(op, high, with);
    first[lane] = combined(op, low, with);
  });
  warp.write(op, 1, second);
  warp.write(op, 0, first);
}

void set_value(Warp& warp, Op op) {
  const Lanes a = warp.read(op, 1), b = warp.read(op, 2), other = warp.read(op.operands.back());
  const unsigned wanted = true_orders(op.comparison), parts = op.source_type().parts, bits = op.type().bits / parts;
  const u64 truth = op.type().is_float() ? sim::encode_float(1, op.type().format) : low_bits(bits);
  Lanes results{};
  for_lanes(warp.lanes, [&](unsigned lane) {
    for (unsigned part = 0; part < parts; ++part) {
      if (combined(op, (order_of(op, a[lane], b[lane], part) & wanted) != 0, other[lane] != 0))
        results[lane] |= truth << part * bits;
    }
  });
  warp.write(op, 0, results);
}

u64 select(Op, u64 a, u64 b, u64 condition) { return condition != 0 ? a : b; }
u64 select_by_sign(Op op, u64 a, u64 b, u64 c) { return order_of(op, c, 0, 0) & (same | above) ? a : b; }

}  // namespace

#define PTX_ORDERS "eq|ne|lt|le|gt|ge"
#define PTX_FLOAT_ORDERS PTX_ORDERS "|equ|neu|ltu|leu|gtu|geu|num|nan"

// Each comparison may also be combined with a predicate.
// clang-format off
#define PTX_SETP(orders, types, sm) \
  {"setp " orders, types, "=pred| T T", set_predicates, sm}, \
  {"setp " orders " and|or|xor", types, "=pred| T T !pred", set_predicates, sm}
#define PTX_SET(orders, types, sm) \
  {"set " orders, types, "=T U U", set_value, sm}, \
  {"set " orders " and|or|xor", types, "=T U U !pred", set_value, sm}
// clang-format on

Family comparison_forms() {
  static constexpr Form forms[] = {
      PTX_SETP("eq|ne", PTX_BITS, 0),
      PTX_SETP(PTX_ORDERS, PTX_SIGNED, 0),
      PTX_SETP(PTX_ORDERS "|lo|ls|hi|hs", PTX_UNSIGNED, 0),
      PTX_SETP(PTX_FLOAT_ORDERS " {ftz}", "f32|f16|f16x2", 0),
      PTX_SETP(PTX_FLOAT_ORDERS, "f64", 0),
      PTX_SETP(PTX_FLOAT_ORDERS, "bf16|bf16x2", 90),
      PTX_SET("eq|ne", "u32|s32|f32|f16 " PTX_BITS, 0),
      PTX_SET(PTX_ORDERS, "u32|s32|f32|f16 " PTX_INTEGERS, 0),
      PTX_SET("lo|ls|hi|hs", "u32|s32|f32 " PTX_UNSIGNED, 0),
      PTX_SET(PTX_FLOAT_ORDERS " {ftz}", "u32|s32|f32|f16 f32", 0),
      PTX_SET(PTX_FLOAT_ORDERS, "u32|s32|f32|f16 f64", 0),
      PTX_SET(PTX_FLOAT_ORDERS " {ftz}", "u16|s16|u32|s32|f16 f16", 53),
      PTX_SET(PTX_FLOAT_ORDERS " {ftz}", "u32|s32|f16x2 f16x2", 53),
      PTX_SET(PTX_FLOAT_ORDERS, "u16|s16|u32|s32|bf16 bf16", 90),
      PTX_SET(PTX_FLOAT_ORDERS, "u32|s32|bf16x2 bf16x2", 90),
      PTX_SET(PTX_FLOAT_ORDERS, "bf16 f32|f64", 90),
      PTX_SET(PTX_ORDERS, "bf16 " PTX_INTEGERS, 90),
      {"selp", PTX_MOVABLE, "=T T T pred", lanewise<select>, 0, Flow::steered},
      {"slct", PTX_MOVABLE " s32", "=T T T U", lanewise<select_by_sign>, 0, Flow::steered},
      {"slct {ftz}", PTX_MOVABLE " f32", "=T T T U", lanewise<select_by_sign>, 0, Flow::steered},
  };
  return forms;
}

}  // namespace cushim::ptx
