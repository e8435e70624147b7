// Comparison and selection.
#include "ptx/instructions/lanewise.hpp"

namespace cushim::ptx {
namespace {

unsigned order_of(Op op, u64 a, u64 b, unsigned part) {
  const Type& type = op.source_type();
  if (type.is_signed()) return order_between(static_cast<s64>(a), static_cast<s64>(b));
  if (!type.is_float()) return order_between(a, b);
  const auto value = [&](u64 bits) { return to_double(part_of(type, bits, part), type.format, op.ftz); };
  return order_between(value(a), value(b));
}

void set_predicates(Warp& warp, Op op) {
  const Lanes a = warp.read(op, 2), b = warp.read(op, 3), other = warp.read(op.operands.back());
  const unsigned wanted = true_orders(op.comparison);
  Lanes first{}, second{};
  for_lanes(warp.lanes, [&](unsigned lane) {
    const auto holds = [&](unsigned part) { return (order_of(op, a[lane], b[lane], part) & wanted) != 0; };
    const bool low = holds(0), high = op.type().parts == 2 ? holds(1) : !low;
    second[lane] = with_predicate(op, high, other[lane] != 0);
    first[lane] = with_predicate(op, low, other[lane] != 0);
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
      if (with_predicate(op, (order_of(op, a[lane], b[lane], part) & wanted) != 0, other[lane] != 0))
        results[lane] |= truth << part * bits;
    }
  });
  warp.write(op, 0, results);
}

u64 select(Op, u64 a, u64 b, u64 condition) { return condition != 0 ? a : b; }
u64 select_by_sign(Op op, u64 a, u64 b, u64 c) { return order_of(op, c, 0, 0) & (same | above) ? a : b; }

}  // namespace

Family comparison_forms() {
  static constexpr Form forms[] = {
      {"setp !$logic *", "=pred| T T", set_predicates},
      {"setp $logic *", "=pred| T T !pred", set_predicates},
      {"set !$logic !f16|bf16 *", "=T U U", set_value},
      {"set $logic !f16|bf16 *", "=T U U !pred", set_value},
      {"set !$logic !lo|ls|hi|hs f16 *", "=T U U", set_value},
      {"set $logic !lo|ls|hi|hs f16 *", "=T U U !pred", set_value},
      {"set !$logic !lo|ls|hi|hs bf16 !$bits|f16 *", "=T U U", set_value},
      {"set $logic !lo|ls|hi|hs bf16 !$bits|f16 *", "=T U U !pred", set_value},
      {"selp $movable", "=T T T pred", lanewise<select>, Flow::steered},
      {"slct *", "=T T T U", lanewise<select_by_sign>, Flow::steered},
  };
  return forms;
}

}  // namespace cushim::ptx
