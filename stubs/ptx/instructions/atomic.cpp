// atom and red. Lanes take their turns in order, so the result is the same on every run.
#include "ptx/instructions/lanewise.hpp"

namespace cushim::ptx {
namespace {

u64 updated_float(Op op, u64 old, u64 operand, bool in_shared) {
  const Type& type = *op.type;
  const bool flush = type.name == "f32" && !in_shared;  // the ISA has it so
  u64 packed = 0;
  for (unsigned part = 0; part < type.parts; ++part) {
    const double a = to_double(part_of(type, old, part), type.format, flush),
                 b = to_double(part_of(type, operand, part), type.format, flush);
    const double value = !op.has(Mod::add) ? extreme(a, b, op.has(Mod::max))
                         : type.bits == 64 ? a + b
                                           : sum_for_rounding(a, b, op.rounding);
    packed |= from_double(op, value, type.format, flush) << part * type.part_bits();
  }
  return packed;
}

}  // namespace

u64 combine_integers(Op op, u64 old, u64 operand, u64 replacement) {
  if (op.has(Mod::add)) return old + operand;
  if (op.has(Mod::cas)) return old == operand ? replacement : old;
  if (op.has(Mod::inc)) return old >= operand ? 0 : old + 1;
  if (op.has(Mod::dec)) return old == 0 || old > operand ? operand : old - 1;
  if (op.has(Mod::min) || op.has(Mod::max)) return is_less(*op.type, old, operand) == op.has(Mod::min) ? old : operand;
  return op.has(Mod::and_)   ? old & operand
         : op.has(Mod::or_)  ? old | operand
         : op.has(Mod::xor_) ? old ^ operand
                             : operand;
}

namespace {

template <bool returns_old>
void update(Warp& warp, Op op) {
  if (returns_old) warp.note_polling();
  const std::size_t size = op.type->bytes(), total = size * op.width, at = returns_old ? op.width : 0;
  for_lanes(warp.lanes, [&](unsigned lane) {
    const u64 address = warp.in(op, at)[lane];
    const bool in_shared = op.space == Space::shared || address >> 32 == window_of(Space::shared) >> 32;
    std::byte* bytes = warp.block.reach(warp, lane, op.space, address, total, total, Access::update);
    std::array<u64, 8> old{};
    for (std::size_t i = 0; i < op.width; ++i) {
      old[i] = op.type->extend(load_bits(bytes + i * size, size));
      const u64 operand = warp.in(op, at + 1 + i)[lane];
      store_bits(bytes + i * size, size,
                 op.type->is_float() ? updated_float(op, old[i], operand, in_shared)
                                     : combine_integers(op, old[i], operand, warp.in(op.operands.back())[lane]));
    }
    for (std::size_t i = 0; returns_old && i < op.width; ++i) warp.out(op, i)[lane] = old[i];
  });
}

}  // namespace

#define PTX_ORDERING \
  " {relaxed|acquire|release|acq_rel} {cta|cluster|gpu|sys} {global|shared|shared::cta} {L2::cache_hint} "
// clang-format off
#define PTX_ATOMIC(operation, types, sm) \
  {"atom" PTX_ORDERING operation, types, "=T* A T* b64?", update<true>, sm}, \
  {"red" PTX_ORDERING operation, types, "A T* b64?", update<false>, sm}
// clang-format on

Family atomic_forms() {
  static constexpr Form forms[] = {
      PTX_ATOMIC("and|or|xor", "b32|b64", 0),
      PTX_ATOMIC("add", "u32|s32|u64|f32|f64", 0),
      PTX_ATOMIC("inc|dec", "u32", 0),
      PTX_ATOMIC("min|max", "u32|s32|u64|s64", 0),
      PTX_ATOMIC("add noftz", "f16|f16x2", 70),
      PTX_ATOMIC("add noftz", "bf16|bf16x2", 90),
      PTX_ATOMIC("add v2|v4", "f32", 90),
      PTX_ATOMIC("add|min|max noftz v2|v4|v8", "f16|bf16|f16x2|bf16x2", 90),
      {"atom" PTX_ORDERING "exch", "b32|b64", "=T A T b64?", update<true>},
      {"atom" PTX_ORDERING "cas", PTX_BITS, "=T A T T", update<true>},
  };
  return forms;
}

}  // namespace cushim::ptx
