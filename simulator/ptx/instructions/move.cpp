// Moves between registers, and conversions of addresses.
#include "ptx/instructions/lanewise.hpp"

namespace cushim::ptx {
namespace {

u64 same_bits(Op, u64 a) { return a; }

void move_vector(Warp& warp, Op op) {
  std::array<Lanes, 4> values;
  for (std::size_t i = 0; i < op.width; ++i) values[i] = warp.read(op, op.width + i);
  for (std::size_t i = 0; i < op.width; ++i) warp.write(op, i, values[i]);
}

/// The bits of `from`, laid end to end, go into `to`. Each side's operands have one size.
void regroup_bits(Warp& warp, std::span<const Operand> to, std::span<const Operand> from) {
  std::array<Lanes, 2> halves{};
  for (std::size_t i = 0; i < from.size(); ++i) {
    const Lanes part = warp.read(from[i]);
    const std::size_t position = i * from[i].bits;
    for (unsigned lane = 0; lane < warp_size; ++lane) halves[position / 64][lane] |= part[lane] << position % 64;
  }
  for (std::size_t i = 0; i < to.size(); ++i) {
    const std::size_t position = i * to[i].bits;
    Lanes part = halves[position / 64];
    for (u64& bits : part) bits >>= position % 64;
    warp.write(to[i], part);
  }
}

void pack_or_unpack(Warp& warp, Op op) {
  const auto sources = std::ranges::find(op.operands, false, &Operand::written);
  regroup_bits(warp, {op.operands.begin(), sources}, {sources, op.operands.end()});
}

u64 convert_address(Op op, u64 address) {
  return op.to ? address - window_of(op.space()) : address + window_of(op.space());
}

void test_space(Warp& warp, Op op) {
  Lanes answers = warp.read(op, 1);
  for (u64& answer : answers) {
    const u64 address = answer;
    if (window_of(op.space()) == 0) {
      answer = address < first_window && op.space() == Space::global;
    } else {
      const bool is_remote = rank_of(address) != warp.block.rank;
      answer = is_in_window(address, op.space()) && !(op.space() == Space::shared && is_remote);
    }
  }
  warp.write(op, 0, answers);
}

}  // namespace

Family move_forms() {
  static constexpr Form forms[] = {
      {"mov pred|$movable", "=T M", lanewise<same_bits>, Flow::moved},
      {"mov $bits", "=T P", pack_or_unpack, Flow::moved},
      {"mov $bits", "=P T", pack_or_unpack, Flow::moved},
      {"mov b128", "=T* T*", move_vector, Flow::moved},
      {"mov b128", "=T* b32+", pack_or_unpack, Flow::moved,
       [](Instruction& op, const Program&) -> std::string { return op.operands.size() == 6 ? "" : "it packs four"; }},
      {"mov b128", "=b32+ T*", pack_or_unpack, Flow::moved,
       [](Instruction& op, const Program&) -> std::string { return op.operands.size() == 6 ? "" : "it unpacks four"; }},
      {"mov v2|v4 $movable", "=T* T*", move_vector, Flow::moved},
      {"cvta|cvta.to global|local|const|param|param::entry|$any_shared u64", "=T M", lanewise<convert_address>,
       Flow::carried},
      {"isspacep global|local|const|param|param::entry|$any_shared", "=pred u64", test_space},
  };
  return forms;
}

}  // namespace cushim::ptx
