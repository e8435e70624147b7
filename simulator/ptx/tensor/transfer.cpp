#include "ptx/tensor/transfer.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <utility>

#include "ptx/arithmetic.hpp"

namespace cushim::ptx::tensor {
namespace {

void round_words_to_tf32(std::byte* bytes, std::size_t size) {
  for (std::size_t at = 0; at < size; at += 4) {
    const double value = sim::decode_float(load_bits(bytes + at, 4), sim::f32_format);
    store_bits(bytes + at, 4, sim::encode_float(value, sim::tf32_format) << 13);
  }
}

u64 reduce(const Transfer::Reduction& reduction, u64 old, u64 operand) {
  const Type& type = *reduction.type;
  // The memory system passes an f64 NaN on without making it quiet.
  for (const u64 bits : {operand, old}) {
    if (type.is_float() && type.bits == 64 && std::isnan(std::bit_cast<double>(bits))) return bits;
  }
  return atomic_result(reduction.operation, type, type.extend(old), type.extend(operand), reduction.flushes_subnormals);
}

/// One thread's bulk async-groups.
struct BulkGroups {
  struct Unfinished {
    u64 group, reading, writing;
  };

  /// Performs the first `count` groups, and returns whether there was anything to do.
  bool perform(u64 count) {
    const std::size_t before = unperformed.size();
    for (; !unperformed.empty() && unperformed.front().first < count; unperformed.pop_front())
      unperformed.front().second.perform();
    return unperformed.size() != before;
  }

  u64 committed = 0;
  std::deque<std::pair<u64, Transfer>> unperformed;  ///< each with its group
  std::deque<Unfinished> unfinished;                 ///< as far as the observer knows
};

struct BulkGroupsOfWarp final : Extension {
  bool on_idle() override {
    bool progress = false;
    for (BulkGroups& groups : by_lane) progress |= groups.perform(~u64{0});
    return progress;
  }
  void on_exit() override { on_idle(); }

  std::array<BulkGroups, warp_size> by_lane;
};

BulkGroups& bulk_groups_of(Warp& warp, unsigned lane) { return warp.extensions.get<BulkGroupsOfWarp>().by_lane[lane]; }

}  // namespace

Location Transfer::locate_side(const std::optional<Location>& shared, u64 address, std::size_t size,
                               Access access) const {
  return shared ? *shared + address : locate(*warp, lane, Space::global, address, size, 1, access);
}

void Transfer::add(u64 to, u64 from, std::size_t size) {
  while (size > 0) {
    std::size_t part = size;
    if (!shared_target) part = contiguous_bytes(*warp, Space::global, to, part);
    if (!shared_source) part = contiguous_bytes(*warp, Space::global, from, part);
    locate_side(shared_target, to, part, Access::write);
    locate_side(shared_source, from, part, Access::read);
    pieces.push_back({to, from, static_cast<u32>(part)});
    to += part;
    from += part;
    size -= part;
  }
}

void Transfer::add_value(u64 bits, const Taint& taint, std::size_t size) {
  pieces.push_back({values.size() * size, 0, static_cast<u32>(size)});
  values.push_back({bits, taint});
}

template <class Visit>
void Transfer::for_each_part(const Piece& piece, const Visit& visit) const {
  const Location to = locate_side(shared_target, piece.to, piece.size, Access::write);
  const Location from = locate_side(shared_source, piece.from, piece.size, Access::read);
  if (swizzle_span == chunk_bytes) return visit(to, from, piece.size);
  const Location& box = shared_target ? *shared_target : *shared_source;
  const auto base = static_cast<u32>(box.address);
  const auto offset = static_cast<u32>(shared_target ? piece.to : piece.from);
  for_swizzled_parts(base + offset, piece.size, swizzle_span, swizzle_atom, [&](u32 address, u32 done, u32 size) {
    const Location in_box = box + (address - base);
    visit(shared_target ? in_box : to + done, shared_target ? from + done : in_box, size);
  });
}

void Transfer::announce(const Piece& piece, std::vector<std::byte>& stored) const {
  const Access kind = reduction ? Access::update : Access::write;
  if (!values.empty()) return observe_range(*warp, lane, *shared_target + piece.to, piece.size, kind, writing);
  const auto observe = [&](const Location& to, const Location& from, std::size_t size, const std::byte* value) {
    observe_range(*warp, lane, from, size, Access::read, reading);
    observe_range(*warp, lane, to, size, kind, writing, reduction || rounds_to_tf32 ? nullptr : value);
  };
  const Location to = locate_side(shared_target, piece.to, piece.size, kind);
  const Location from = locate_side(shared_source, piece.from, piece.size, Access::read);
  if (swizzle_span == chunk_bytes) return observe(to, from, piece.size, from.bytes);
  // Whole spans only change places among themselves.
  const bool has_whole_spans = ((shared_target ? to : from).address | piece.size) % swizzle_span == 0;
  stored.resize(piece.size);
  for_each_part(piece, [&](const Location& part_to, const Location& part_from, std::size_t size) {
    if (!has_whole_spans) return observe(part_to, part_from, size, part_from.bytes);
    std::memcpy(&stored[part_to.address - to.address], part_from.bytes, chunk_bytes);
  });
  if (has_whole_spans) observe(to, from, piece.size, stored.data());
}

void Transfer::announce() {
  if (!warp->observer) return;
  reading = warp->block.launch.next_async();
  writing = warp->block.launch.next_async();
  std::vector<std::byte> stored;
  for (const Piece& piece : pieces) announce(piece, stored);
  for (const Piece& fill : fills)
    observe_range(*warp, lane, *shared_target + fill.to, fill.size, Access::write, writing);
}

void Transfer::perform() const {
  // What goes wrong here must name the instruction that issued the transfer.
  const Instruction* const running = std::exchange(warp->current, op);
  for (const Piece& fill : fills) {
    const Location to = *shared_target + fill.to;
    for (std::size_t i = 0; i < fill.size; ++i) to.bytes[i] = static_cast<std::byte>(fill_pattern >> (i % 8 * 8));
    mark_written(to, fill.size);
  }
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    if (values.empty()) {
      for_each_part(pieces[i],
                    [this](const Location& to, const Location& from, std::size_t size) { copy(to, from, size); });
    } else {
      store(*shared_target + pieces[i].to, pieces[i].size, values[i]);
    }
  }
  warp->current = running;
}

void Transfer::copy(const Location& to, const Location& from, std::size_t size) const {
  if (!reduction) {
    copy_bytes(*warp, lane, to, from, size);
    if (rounds_to_tf32) round_words_to_tf32(to.bytes, size);
    return;
  }
  const std::size_t width = reduction->type->bytes();
  for (std::size_t at = 0; at < size; at += width)
    store(to + at, width, {load_bits(from.bytes + at, width), taint_at(*warp, from + at, width)});
}

void Transfer::store(const Location& to, std::size_t size, Value value) const {
  if (reduction) {
    value.bits = reduce(*reduction, load_bits(to.bytes, size), value.bits);
    value.taint |= taint_at(*warp, to, size);
    value.taint = value.taint.derived();
  }
  store_bits(to.bytes, size, value.bits);
  store_taint(*warp, lane, to, size, value.taint);
}

std::vector<Destination> destinations_of(Warp& warp, unsigned lane, const Operand& address, const Operand& mbarrier,
                                         const Operand* mask) {
  const Destination given{warp.value(lane, address), warp.value(lane, mbarrier)};
  if (!mask) return {given};
  const auto ranks = static_cast<std::uint16_t>(warp.value(lane, *mask));
  const std::size_t blocks = warp.block.cluster.blocks.size();
  if (ranks >> blocks != 0) {
    throw Stop{Fault::Kind::trap, lane,
               cat("multicasts to the block of rank ", std::bit_width(ranks) - 1, " in a cluster of ", blocks)};
  }
  std::vector<Destination> destinations;
  const bool is_for_pair = warp.current->spelling->has("cta_group::2") && &address != &mbarrier;
  for_lanes(ranks, [&](unsigned rank) {
    const unsigned signalled = is_for_pair ? (rank & ~1U) | (rank_of(given.mbarrier) & 1) : rank;
    destinations.push_back({map_shared(given.address, rank), map_shared(given.mbarrier, signalled)});
  });
  return destinations;
}

bool is_bulk_reduction(Operation operation, const Type& type) {
  const bool is_wide_integer = type.is_integer() && type.bits >= 32;
  switch (operation) {
    case Operation::add: return type.is_float() || is_wide_integer;
    case Operation::min:
    case Operation::max: return type.is_float() ? type.bits == 16 : is_wide_integer;
    case Operation::inc:
    case Operation::dec: return type.name == "u32";
    default: return !type.is_float() && type.bits >= 32;
  }
}

std::string check_operand_count(Op op, std::size_t fixed) {
  const std::size_t least = fixed + (op.spelling->has("multicast::cluster") ? 1 : 0);
  const std::size_t most = least + (op.spelling->has("L2::cache_hint") ? 1 : 0);
  const std::size_t given = op.starts.size();
  return given >= least && given <= most ? "" : cat("it takes ", most, " operands, not ", given);
}

void add_to_bulk_group(Transfer transfer) {
  transfer.announce();
  BulkGroups& groups = bulk_groups_of(*transfer.warp, transfer.lane);
  groups.unfinished.push_back({groups.committed, transfer.reading, transfer.writing});
  groups.unperformed.emplace_back(groups.committed, std::move(transfer));
}

void commit_bulk_group(Warp& warp, unsigned lane) { ++bulk_groups_of(warp, lane).committed; }

void wait_for_bulk_groups(Warp& warp, unsigned lane, u64 left, bool only_reads) {
  BulkGroups& groups = bulk_groups_of(warp, lane);
  const u64 count = groups.committed - std::min(left, groups.committed);
  groups.perform(count);
  // Those whose reads are complete come first, and a long kernel has many.
  auto entry = std::ranges::partition_point(groups.unfinished, [](const auto& each) { return each.reading == 0; });
  for (; entry != groups.unfinished.end() && entry->group < count; ++entry)
    warp.observer->async_complete(warp.site(bit_of(lane)), std::exchange(entry->reading, 0));
  while (!only_reads && !groups.unfinished.empty() && groups.unfinished.front().group < count) {
    if (warp.observer) warp.observer->async_complete(warp.site(bit_of(lane)), groups.unfinished.front().writing);
    groups.unfinished.pop_front();
  }
}

}  // namespace cushim::ptx::tensor
