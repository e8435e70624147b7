// What a warp's lanes do together: shuffles, votes, matches and reductions.
#include "ptx/instructions/lanewise.hpp"
#include "ptx/instructions/shuffle.hpp"

namespace cushim::ptx {
namespace {

/// The member mask is the instruction's last operand.
template <Collective collective>
void together(Warp& warp, Op op) {
  warp.meet(op.operands.back(), [](Warp& joined, LaneMask members) {
    if (joined.observer) joined.observer->warp_synchronized(joined.site(members), false);
    collective(joined, members);
  });
}

void synchronize(Warp& warp, Op op) {
  warp.meet(op.operands.back(), [](Warp& joined, LaneMask members) {
    if (joined.observer) joined.observer->warp_synchronized(joined.site(members), true);
  });
}

Taint taint_of(const Warp& warp, unsigned lane, std::size_t position) {
  return warp.taint(lane, warp.instruction_of(lane).operands[position]);
}

void give_taint(Warp& warp, unsigned lane, std::size_t position, const Taint& taint) {
  warp.set_taint(lane, warp.instruction_of(lane).operands[position], taint);
}

void give_all(Warp& warp, LaneMask members, std::size_t position, u64 value) {
  Lanes values;
  values.fill(value);
  warp.scatter(members, position, values);
}

/// The first `results` operands depend on all the members' operand after them.
void spread_taints(Warp& warp, LaneMask members, std::size_t results) {
  if (!warp.may_have_taints()) return;
  Taint merged;
  for_lanes(members, [&](unsigned lane) { merged |= taint_of(warp, lane, results); });
  for (std::size_t position = 0; position < results; ++position)
    for_lanes(members, [&](unsigned lane) { give_taint(warp, lane, position, merged.derived()); });
}

/// Bit i of each result depends on lane i's operand. With `on_own` it depends on the lane's own too.
void spread_taints_by_bit(Warp& warp, LaneMask members, bool on_own) {
  if (!warp.may_have_taints()) return;
  Taint merged;
  LaneMask tainted = 0;
  for_lanes(members, [&](unsigned lane) {
    const Taint taint = taint_of(warp, lane, 1);
    if (taint) tainted |= bit_of(lane);
    merged |= taint;
  });
  for_lanes(members, [&](unsigned lane) {
    give_taint(warp, lane, 0, merged.derived(on_own && has_lane(tainted, lane) ? members : tainted));
  });
}

/// For a whole warp at one instruction, whose tainted lanes have one taint in common. False for any other.
bool shuffle_common_taint(Warp& warp, LaneMask members, const std::array<unsigned, warp_size>& sources) {
  Op op = *warp.current;
  if (members != all_lanes || warp.lanes != all_lanes || warp.tainted_lanes(op.operands[3]) != 0) return false;
  const LaneMask tainted = warp.tainted_lanes(op.operands[2]);
  if (tainted != 0 && warp.lanes_tainted_like(first_of(tainted), op.operands[2]) != tainted) return false;
  const Taint taint = warp.taint(first_of(tainted), op.operands[2]);
  LaneMask reached = 0;
  for (unsigned lane = 0; lane < warp_size; ++lane) reached |= (tainted >> sources[lane] & 1) << lane;
  warp.clear_taints(op.operands[0]);
  warp.clear_taints(op.operands[1]);
  warp.set_taints(reached, op.operands[0], taint);
  return true;
}

void shuffle(Warp& warp, LaneMask members) {
  const Mode mode = warp.instruction_of(first_of(members)).mode;
  const Lanes values = warp.gather(members, 2), steps = warp.gather(members, 3), controls = warp.gather(members, 4);
  Lanes results{}, in_range{};
  std::array<unsigned, warp_size> sources{};
  // What comes from a lane that takes no part. Where no use of it is reported, a NaN must show the mistake.
  const u64 undefined = warp.block.launch.tracks_uninitialized ? 0 : ~u64{0};
  LaneMask source_lanes = 0;
  for_lanes(members, [&](unsigned lane) {
    const ShuffleSource source =
        shuffle_source(mode, lane, static_cast<u32>(steps[lane]), static_cast<u32>(controls[lane]));
    sources[lane] = source.lane;
    source_lanes |= bit_of(source.lane);
    in_range[lane] = source.is_in_range;
    results[lane] = has_lane(members, source.lane) ? values[source.lane] : undefined;
  });
  const LaneMask absent = warp.block.launch.tracks_uninitialized ? source_lanes & ~members : 0;
  if (absent != 0 || (warp.may_have_taints() && !shuffle_common_taint(warp, members, sources))) {
    std::array<Taint, warp_size> taints;
    for_lanes(members, [&](unsigned lane) {
      if (has_lane(members, sources[lane])) taints[lane] = taint_of(warp, sources[lane], 2);
      if (has_lane(absent, sources[lane]))
        taints[lane] = {UINT32_MAX, sources[lane], warp.index_of(warp.instruction_of(lane)), Space::generic,
                        Origin::absent_lane};
      taints[lane] |= taint_of(warp, lane, 3).derived();
    });
    for_lanes(members, [&](unsigned lane) {
      give_taint(warp, lane, 0, taints[lane]);
      give_taint(warp, lane, 1, {});
    });
  }
  warp.scatter(members, 1, in_range);
  warp.scatter(members, 0, results);
}

LaneMask lanes_with(const Lanes& values, LaneMask members, u64 value) {
  LaneMask found = 0;
  for (unsigned lane = 0; lane < warp_size; ++lane) found |= LaneMask{values[lane] == value} << lane;
  return found & members;
}

/// One lane whose vote is known may settle .any or .all.
void spread_vote_taints(Warp& warp, LaneMask members, Mode mode, LaneMask true_lanes) {
  if (mode == Mode::ballot) return spread_taints_by_bit(warp, members, false);
  if (!warp.may_have_taints()) return;
  bool is_settled = false;
  const LaneMask decisive = mode == Mode::any ? true_lanes : mode == Mode::all ? members & ~true_lanes : 0;
  for_lanes(decisive, [&](unsigned lane) { is_settled |= !taint_of(warp, lane, 1); });
  if (!is_settled) return spread_taints(warp, members, 1);
  for_lanes(members, [&](unsigned lane) { give_taint(warp, lane, 0, {}); });
}

void vote(Warp& warp, LaneMask members) {
  const Mode mode = warp.instruction_of(first_of(members)).mode;
  const LaneMask true_lanes = lanes_with(warp.gather(members, 1), members, 1);
  const bool verdict =
      mode == Mode::any ? true_lanes != 0 : true_lanes == members || (mode == Mode::uni && true_lanes == 0);
  spread_vote_taints(warp, members, mode, true_lanes);
  give_all(warp, members, 0, mode == Mode::ballot ? true_lanes : LaneMask{verdict});
}

void match_any(Warp& warp, LaneMask members) {
  const Lanes values = warp.gather(members, 1);
  Lanes peers{};
  for_lanes(members, [&](unsigned lane) { peers[lane] = lanes_with(values, members, values[lane]); });
  spread_taints_by_bit(warp, members, true);
  warp.scatter(members, 0, peers);
}

void match_all(Warp& warp, LaneMask members) {
  const Lanes values = warp.gather(members, 2);
  const bool alike = lanes_with(values, members, values[first_of(members)]) == members;
  spread_taints(warp, members, 2);
  give_all(warp, members, 1, alike);
  give_all(warp, members, 0, alike ? members : 0);
}

void reduce(Warp& warp, LaneMask members) {
  Op op = warp.instruction_of(first_of(members));
  Lanes values = warp.gather(members, 1);
  bool has_nan = false;
  for_lanes(op.type().is_float() ? members : 0, [&](unsigned lane) {
    if (op.abs) values[lane] &= op.type().format.nan();
    has_nan |= std::isnan(sim::decode_float(values[lane], op.type().format));
  });
  u64 total = values[first_of(members)];
  for_lanes(members & (members - 1),
            [&](unsigned lane) { total = atomic_result(op.operation, op.type(), total, values[lane], false); });
  spread_taints(warp, members, 1);
  give_all(warp, members, 0, has_nan && op.keeps_nan ? op.type().format.nan() : total);
}

void elect(Warp& warp, LaneMask members) {
  Lanes is_leader{};
  is_leader[first_of(members)] = 1;
  give_all(warp, members, 0, first_of(members));
  warp.scatter(members, 1, is_leader);
}

void running_lanes(Warp& warp, Op op) {
  Lanes masks;
  masks.fill(warp.lanes);
  warp.write(op, 0, masks);
}

/// Before sm_70 a shuffle or a vote could leave out .sync and the member mask.
template <Collective collective>
void among_running(Warp& warp, Op) {
  collective(warp, warp.lanes);
}

}  // namespace

Family collective_forms() {
  static constexpr Form forms[] = {
      {"bar.warp sync", "u32", synchronize, Flow::decides},
      {"shfl sync up|down|bfly|idx b32", "=T| T T T u32", together<shuffle>, Flow::own},
      {"shfl up|down|bfly|idx b32", "=T| T T T", among_running<shuffle>, Flow::own},
      {"vote sync *", "=T !pred u32", together<vote>, Flow::own},
      {"vote !sync *", "=T !pred", among_running<vote>, Flow::own},
      {"match any sync b32|b64", "=b32 T u32", together<match_any>, Flow::own},
      {"match all sync b32|b64", "=b32| T u32", together<match_all>, Flow::own},
      {"redux *", "=T T u32", together<reduce>, Flow::own},
      {"elect sync", "=b32| u32", together<elect>, Flow::decides},
      {"activemask b32", "=T", running_lanes},
  };
  return forms;
}

}  // namespace cushim::ptx
