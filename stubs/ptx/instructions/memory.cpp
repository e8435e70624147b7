// Moves, loads, stores, addresses and asynchronous copies.
#include "ptx/instructions/lanewise.hpp"

namespace cushim::ptx {
namespace {

u64 same_bits(Op, u64 a) { return a; }

void move_vector(Warp& warp, Op op) {
  for_lanes(warp.lanes, [&](unsigned lane) {
    std::array<u64, 4> values{};
    for (std::size_t i = 0; i < op.width; ++i) values[i] = warp.in(op, op.width + i)[lane];
    for (std::size_t i = 0; i < op.width; ++i) warp.out(op, i)[lane] = values[i];
  });
}

void pack_parts(Warp& warp, Op op) {
  for_lanes(warp.lanes, [&](unsigned lane) {
    u64 whole = 0;
    for (unsigned i = 0; i < op.width; ++i) whole |= warp.in(op, i + 1)[lane] << i * op.type->bits / op.width;
    warp.out(op)[lane] = whole;
  });
}

void unpack_parts(Warp& warp, Op op) {
  for_lanes(warp.lanes, [&](unsigned lane) {
    const u64 whole = warp.in(op, op.width)[lane];
    for (unsigned i = 0; i < op.width; ++i) warp.out(op, i)[lane] = whole >> i * op.type->bits / op.width;
  });
}

void load(Warp& warp, Op op) {
  if (op.has(Mod::polling)) warp.note_polling();
  const Source address = warp.in(op, op.width);
  const Type type = *op.type;
  const std::size_t size = type.bytes(), total = size * op.width;
  // A kernel's parameter is the same for every lane.
  if (op.operands[op.width].bank == Bank::constants && op.space == Space::parameter &&
      address[0] >= kernel_parameters_address) {
    const std::byte* bytes =
        warp.block.reach(warp, first_of(warp.lanes), op.space, address[0], total, total, Access::read);
    for (std::size_t i = 0; i < op.width; ++i) {
      const u64 value = type.extend(load_bits(bytes + i * size, size));
      for_lanes(warp.lanes, [&result = warp.out(op, i), value](unsigned lane) { result[lane] = value; });
    }
    return;
  }
  const Block::Places places = warp.block.reach_each(warp, op.space, address, total, Access::read);
  for (std::size_t i = 0; i < op.width; ++i) {
    Lanes& result = warp.out(op, i);
    if (size == 4 && !type.is_signed()) {  // the usual case, as a loop with no branch
      for_lanes(warp.lanes, [&](unsigned lane) { result[lane] = load_bits(places[lane] + i * 4, 4); });
    } else {
      for_lanes(warp.lanes,
                [&](unsigned lane) { result[lane] = type.extend(load_bits(places[lane] + i * size, size)); });
    }
  }
}

void store(Warp& warp, Op op) {
  const std::size_t size = op.type->bytes();
  const Block::Places places = warp.block.reach_each(warp, op.space, warp.in(op, 0), size * op.width, Access::write);
  for (std::size_t i = 0; i < op.width; ++i) {
    const Source values = warp.in(op, i + 1);
    for_lanes(warp.lanes, [&](unsigned lane) { store_bits(places[lane] + i * size, size, values[lane]); });
  }
}

u64 convert_address(Op op, u64 address) {
  return op.has(Mod::to) ? address - window_of(op.space) : address + window_of(op.space);
}

u64 is_in_space(Op op, u64 address) {
  return window_of(op.space) == 0 ? address >> 60 == 0 && op.space == Space::global
                                  : address >> 32 == window_of(op.space) >> 32;
}

// A copy lands only when it is waited for, so that a missing wait shows.
template <bool has_cache_policy>
void copy_async(Warp& warp, Op op) {
  const std::size_t size = warp.in(op, 2)[0];
  const bool has_source_size = op.operands.size() > (has_cache_policy ? 4 : 3);
  for_lanes(warp.lanes, [&](unsigned lane) {
    std::size_t taken = has_source_size ? warp.in(op, 3)[lane] : size;
    if (has_source_size && op.operands[3].mask == 1)
      taken = taken != 0 ? 0 : size;  // the predicate says to ignore the source
    if ((size != 4 && size != 8 && size != 16) || taken > size)
      throw Stop{Fault::Kind::illegal_instruction, lane, "has a size that is out of range"};
    Thread& thread = warp.threads[lane];
    if (thread.copies.size() == 4096)
      throw Stop{Fault::Kind::out_of_resources, lane, "has 4096 copies before it that were never waited for"};
    AsyncCopy copy{warp.in(op, 0)[lane], size, {}, thread.copy_groups};
    if (taken > 0)
      std::memcpy(copy.bytes.data(),
                  warp.block.reach(warp, lane, Space::global, warp.in(op, 1)[lane], taken, size, Access::read), taken);
    thread.copies.push_back(copy);
  });
}

void commit_copies(Warp& warp, Op) {
  for_lanes(warp.lanes, [&](unsigned lane) { ++warp.threads[lane].copy_groups; });
}

void wait_for_copies(Warp& warp, Op op) {
  for_lanes(warp.lanes, [&](unsigned lane) {
    Thread& thread = warp.threads[lane];
    std::erase_if(thread.copies, [&](const AsyncCopy& copy) {
      if (!op.operands.empty() && copy.group + warp.in(op, 0)[lane] >= thread.copy_groups) return false;
      std::memcpy(warp.block.reach(warp, lane, Space::shared, copy.address, copy.size, copy.size, Access::write),
                  copy.bytes.data(), copy.size);
      return true;
    });
  });
}

/// Memory here is sequentially consistent and has no caches, so fences and cache hints have nothing left to do.
void already_so(Warp&, Op) {}

void make_policy(Warp& warp, Op op) {
  for_lanes(warp.lanes, [&](unsigned lane) { warp.out(op)[lane] = 0; });
}

}  // namespace

#define PTX_MOVABLE PTX_BITS "|" PTX_INTEGERS "|f32|f64"
#define PTX_STORABLE "b8|u8|s8|" PTX_MOVABLE
#define PTX_WRITABLE "global|shared|shared::cta|local|param|param::func"
#define PTX_SCOPES "cta|cluster|gpu|sys"
#define PTX_PRIORITIES "L2::evict_last|L2::evict_normal|L2::evict_first|L2::evict_unchanged"
#define PTX_HINTS \
  " {v2|v4} {L1::evict_normal|L1::evict_unchanged|L1::evict_first|L1::evict_last|L1::no_allocate} {L2::cache_hint}"
#define PTX_PREFETCH " {L2::64B|L2::128B|L2::256B}"

Family memory_forms() {
  static constexpr Form forms[] = {
      {"mov", "pred|" PTX_MOVABLE, "=T M", lanewise<same_bits>},
      {"mov", PTX_BITS, "=T P", pack_parts},
      {"mov", PTX_BITS, "=P T", unpack_parts},
      {"mov v2|v4", PTX_MOVABLE, "=T* T*", move_vector},
      {"ld {weak|volatile} {const|param::entry|" PTX_WRITABLE "} {ca|cg|cs|lu|cv}" PTX_HINTS PTX_PREFETCH, PTX_STORABLE,
       "=~T* A b64?", load},
      {"ld {mmio} relaxed|acquire " PTX_SCOPES " {global|shared|shared::cta}" PTX_HINTS PTX_PREFETCH, PTX_STORABLE,
       "=~T* A b64?", load, 70},
      {"ld global nc {ca|cg|cs}" PTX_HINTS PTX_PREFETCH, PTX_STORABLE, "=~T* A b64?", load},
      {"ldu {global} {v2|v4}", PTX_STORABLE, "=~T* A", load},
      {"st {weak|volatile} {" PTX_WRITABLE "} {wb|cg|cs|wt}" PTX_HINTS, PTX_STORABLE, "A ~T* b64?", store},
      {"st {mmio} relaxed|release " PTX_SCOPES " {global|shared|shared::cta}" PTX_HINTS, PTX_STORABLE, "A ~T* b64?",
       store, 70},
      {"cvta {to} global|shared|shared::cta|local|const|param|param::entry", "u64", "=T M", lanewise<convert_address>},
      {"isspacep global|shared|shared::cta|local|const|param|param::entry", "", "=pred u64", lanewise<is_in_space>},
      {"cp async ca|cg shared|shared::cta global" PTX_PREFETCH, "", "A A # u32?", copy_async<false>, 80},
      {"cp async ca|cg shared|shared::cta global" PTX_PREFETCH, "", "A A # pred", copy_async<false>, 80},
      {"cp async ca|cg shared|shared::cta global L2::cache_hint" PTX_PREFETCH, "", "A A # b64", copy_async<true>, 80},
      {"cp async ca|cg shared|shared::cta global L2::cache_hint" PTX_PREFETCH, "", "A A # u32 b64", copy_async<true>,
       80},
      {"cp async ca|cg shared|shared::cta global L2::cache_hint" PTX_PREFETCH, "", "A A # pred b64", copy_async<true>,
       80},
      {"cp async commit_group", "", "", commit_copies, 80},
      {"cp async wait_group", "", "#", wait_for_copies, 80},
      {"cp async wait_all", "", "", wait_for_copies, 80},
      {"membar cta|gl|sys", "", "", already_so},
      {"fence {sc|acq_rel|acquire|release} " PTX_SCOPES, "", "", already_so, 70},
      {"fence proxy alias|async {global|shared::cta}", "", "", already_so, 70},
      {"prefetch {global|local} L1|L2|L2::evict_last|L2::evict_normal", "", "A", already_so},
      {"prefetchu L1", "", "A", already_so},
      {"applypriority {global} L2::evict_normal", "", "A #", already_so, 80},
      {"discard {global} L2", "", "A #", already_so, 80},
      {"griddepcontrol launch_dependents|wait", "", "", already_so, 90},
      {"createpolicy fractional " PTX_PRIORITIES " {" PTX_PRIORITIES "}", "b64", "=T f32?", make_policy, 80},
      {"createpolicy range {global} " PTX_PRIORITIES " {" PTX_PRIORITIES "}", "b64", "=T A u32 u32", make_policy, 80},
  };
  return forms;
}

}  // namespace cushim::ptx
