// What a warp's lanes do together: shuffles, votes, matches, reductions and matrix moves.
#include "ptx/instructions/lanewise.hpp"

namespace cushim::ptx {
namespace {

/// The member mask is the instruction's last operand.
template <Collective collective>
void in_step(Warp& warp, Op op) {
  warp.meet(warp.in(op.operands.back()), collective);
}

template <Collective collective>
void whole_warp(Warp& warp, Op) {
  warp.meet_whole_warp(collective);
}

Lanes arguments_of(const Warp& warp, LaneMask members, std::size_t index) {
  Lanes values;
  values.fill(~u64{0});  // what comes from a lane that takes no part is undefined, and here a NaN
  for_lanes(members, [&](unsigned lane) { values[lane] = warp.argument(lane, index); });
  return values;
}

void give_all(Warp& warp, LaneMask members, std::size_t index, u64 value) {
  for_lanes(members, [&](unsigned lane) { warp.result(lane, index) = value; });
}

void just_meet(Warp&, LaneMask) {}

void shuffle(Warp& warp, LaneMask members) {
  Op op = warp.last_instruction(first_of(members));
  const Lanes values = arguments_of(warp, members, 2);
  for_lanes(members, [&](unsigned lane) {
    const auto self = static_cast<s64>(lane), step = static_cast<s64>(warp.argument(lane, 3) % 32),
               control = static_cast<s64>(warp.argument(lane, 4));
    const s64 segment = control >> 8 & 31, bound = (self & segment) | (control & 31 & ~segment);
    const s64 source = op.has(Mod::up)     ? self - step
                       : op.has(Mod::down) ? self + step
                       : op.has(Mod::bfly) ? self ^ step
                                           : (self & segment) | (step & ~segment);
    const bool in_range = op.has(Mod::up) ? source >= bound : source <= bound;
    warp.result(lane, 1) = in_range;
    warp.result(lane, 0) = values[static_cast<std::size_t>(in_range ? source : self)];
  });
}

LaneMask lanes_with(const Lanes& values, LaneMask members, u64 value) {
  LaneMask found = 0;
  for_lanes(members, [&](unsigned lane) { found |= LaneMask{values[lane] == value} << lane; });
  return found;
}

void vote(Warp& warp, LaneMask members) {
  Op op = warp.last_instruction(first_of(members));
  const LaneMask ayes = lanes_with(arguments_of(warp, members, 1), members, 1);
  const bool verdict = op.has(Mod::any) ? ayes != 0 : ayes == members || (op.has(Mod::uni) && ayes == 0);
  give_all(warp, members, 0, op.has(Mod::ballot) ? ayes : LaneMask{verdict});
}

void match_any(Warp& warp, LaneMask members) {
  const Lanes values = arguments_of(warp, members, 1);
  for_lanes(members, [&](unsigned lane) { warp.result(lane, 0) = lanes_with(values, members, values[lane]); });
}

void match_all(Warp& warp, LaneMask members) {
  const Lanes values = arguments_of(warp, members, 2);
  const bool alike = lanes_with(values, members, values[first_of(members)]) == members;
  give_all(warp, members, 1, alike);
  give_all(warp, members, 0, alike ? members : 0);
}

void reduce(Warp& warp, LaneMask members) {
  Op op = warp.last_instruction(first_of(members));
  u64 total = warp.argument(first_of(members), 1);
  for_lanes(members & (members - 1),
            [&](unsigned lane) { total = combine_integers(op, total, warp.argument(lane, 1), 0); });
  give_all(warp, members, 0, total);
}

void elect(Warp& warp, LaneMask members) {
  give_all(warp, members, 1, 0);
  give_all(warp, members, 0, first_of(members));
  warp.result(first_of(members), 1) = 1;
}

void running_lanes(Warp& warp, Op op) {
  for_lanes(warp.lanes, [&](unsigned lane) { warp.out(op)[lane] = warp.lanes; });
}

// In an 8x8 matrix of 16-bit values, a lane's register holds two neighbours of one row.
std::size_t element_of(unsigned lane, unsigned half, bool transposed) {
  const unsigned row = lane / 4, column = lane % 4 * 2 + half;
  return transposed ? column * 8 + row : row * 8 + column;
}

void require_all(LaneMask members) {
  if (members != ~LaneMask{0})
    throw Stop{Fault::Kind::illegal_instruction, first_of(members), "needs all 32 threads of the warp"};
}

/// Lanes 8i to 8i+7 give the addresses of the rows of matrix i.
template <Access access>
void move_matrices(Warp& warp, LaneMask members) {
  require_all(members);
  Op op = warp.last_instruction(0);
  const Lanes addresses = arguments_of(warp, members, access == Access::read ? op.width : 0);
  for (unsigned matrix = 0; matrix < op.width; ++matrix) {
    std::array<std::byte*, 8> rows{};
    for (unsigned row = 0; row < 8; ++row)
      rows[row] = warp.block.reach(warp, matrix * 8 + row, op.space, addresses[matrix * 8 + row], 16, 16, access);
    for_lanes(members, [&](unsigned lane) {
      const auto place = [&](unsigned half) {
        const std::size_t element = element_of(lane, half, op.has(Mod::trans));
        return rows[element / 8] + element % 8 * 2;
      };
      if (access == Access::read) warp.result(lane, matrix) = load_bits(place(0), 2) | load_bits(place(1), 2) << 16;
      for (unsigned half = 0; access == Access::write && half < 2; ++half)
        store_bits(place(half), 2, warp.argument(lane, matrix + 1) >> 16 * half);
    });
  }
}

void transpose_matrix(Warp& warp, LaneMask members) {
  require_all(members);
  const Lanes pairs = arguments_of(warp, members, 1);
  const auto value = [&](std::size_t element) { return pairs[element / 2] >> element % 2 * 16 & 0xffff; };
  for_lanes(members, [&](unsigned lane) {
    warp.result(lane, 0) = value(element_of(lane, 0, true)) | value(element_of(lane, 1, true)) << 16;
  });
}

}  // namespace

Family collective_forms() {
  static constexpr Form forms[] = {
      {"bar warp sync", "", "u32", in_step<just_meet>},
      {"shfl sync up|down|bfly|idx", "b32", "=T| T T T u32", in_step<shuffle>},
      {"vote sync all|any|uni", "pred", "=T !pred u32", in_step<vote>},
      {"vote sync ballot", "b32", "=T !pred u32", in_step<vote>},
      {"match any sync", "b32|b64", "=b32 T u32", in_step<match_any>, 70},
      {"match all sync", "b32|b64", "=b32| T u32", in_step<match_all>, 70},
      {"redux sync add|min|max", "u32|s32", "=T T u32", in_step<reduce>, 80},
      {"redux sync and|or|xor", "b32", "=T T u32", in_step<reduce>, 80},
      {"elect sync", "", "=b32| u32", in_step<elect>, 90},
      {"activemask", "b32", "=T", running_lanes},
      {"ldmatrix sync aligned m8n8 x1|x2|x4 {trans} {shared|shared::cta}", "b16", "=b32* A",
       whole_warp<move_matrices<Access::read>>, 75},
      {"stmatrix sync aligned m8n8 x1|x2|x4 {trans} {shared|shared::cta}", "b16", "A b32*",
       whole_warp<move_matrices<Access::write>>, 90},
      {"movmatrix sync aligned m8n8 trans", "b16", "=b32 b32", whole_warp<transpose_matrix>, 75},
  };
  return forms;
}

}  // namespace cushim::ptx
