#include "ptx/execute/memory.hpp"

#include "ptx/execute/block.hpp"

namespace cushim::ptx {
namespace {

struct Address {
  Space space;
  u64 value;
};

/// The space that an address really lies in: global, shared, local or parameter.
Address resolve(Space space, u64 address) {
  if (space == Space::generic) space = space_of_generic(address);
  if (space == Space::tensor) return {space, address};
  if (window_of(space) == 0) return {Space::global, address};
  address = static_cast<u32>(address);
  if (space == Space::parameter && address < kernel_parameters_address) return {Space::local, address};
  return {space == Space::cluster ? Space::shared : space, address};
}

bool lies_within(u64 offset, std::size_t size, std::size_t total) { return offset < total && size <= total - offset; }

std::string describe_shared(const LaunchState& launch, u64 address) {
  const std::vector<SharedVariable>& variables = launch.shared_variables;
  if (variables.empty()) return "in shared memory, of which the kernel has none";
  const auto summary = [](const SharedVariable& variable) {
    return cat("shared ", demangled(variable.name), " (", variable.size, " bytes)");
  };
  const auto after = std::ranges::upper_bound(variables, address, std::less(), &SharedVariable::address);
  if (after != variables.end() && (after == variables.begin() || after->address - address <= 512))
    return cat(after->address - address, " bytes before the start of ", summary(*after));
  const SharedVariable& before = *std::prev(after);
  const u64 offset = address - before.address;
  if (offset < before.size) return cat("at offset ", offset, " of ", summary(before));
  return cat(offset - before.size, " bytes past the end of ", summary(before));
}

std::string describe_access(Access access, std::size_t size) {
  const char* verb = access == Access::read ? "reads " : access == Access::write ? "writes " : "updates ";
  return cat(verb, size, " bytes ");
}

const char* bounds_hint(const Warp& warp, const Address& address) {
  const LaunchState& launch = warp.block.launch;
  if (address.space == Space::global) {
    if (address.value < 4096) return "the pointer is null, or nearly so";
    return "an out-of-bounds access; check the index against the allocation's size, and that it is live device memory";
  }
  const bool lacks_dynamic = !launch.shared_variables.empty() && launch.shared_variables.back().size == 0;
  if (address.space == Space::shared && lacks_dynamic) return "the launch gives the kernel no dynamic shared memory";
  return "an out-of-bounds access; check the index against the array's size";
}

/// An address in shared::cta may leave its rank out.
unsigned rank_named(const Block& block, Space named, u64 address) {
  return named == Space::shared && rank_of(address) == 0 ? block.rank : rank_of(address);
}

Location locate_shared(Warp& warp, unsigned lane, Space named, u32 address, std::size_t size) {
  Block* owner = &warp.block;
  if (const unsigned rank = rank_named(*owner, named, address); rank != owner->rank) {
    if (named == Space::shared || rank >= owner->cluster.blocks.size()) return {};
    owner = &owner->cluster.blocks[rank];
    if (warp.observer) owner->peers.note_visit(warp, lane, rank);
    if (owner->has_ended()) {
      throw Stop{Fault::Kind::trap, lane,
                 cat("reaches the shared memory of the block of rank ", rank, ", which has exited"),
                 "synchronise the cluster before a block exits"};
    }
  }
  address = map_shared(address, 0);
  if (!lies_within(address, size, owner->shared.size())) return {};
  std::uint8_t* states = &owner->shared_states[address];
  const bool leaves_variable = size <= 1024 ? states[0] == outside || states[size - 1] == outside
                                            : std::memchr(states, outside, size) != nullptr;
  if (leaves_variable) return {};
  return {&owner->shared[address], states, address, owner, Space::shared};
}

Origin origin_of(std::uint8_t state, Space space) {
  if (state != unwritten) return static_cast<Origin>(state / holds_tainted);
  switch (space) {
    case Space::shared: return Origin::shared;
    case Space::local: return Origin::local;
    case Space::tensor: return Origin::tensor;
    default: return Origin::global_copy;
  }
}

bool may_reach_global(const Warp& warp, const Location& location, std::size_t size, const Taint& taint) {
  const u64 bits = taint.bits & low_bits(8 * size);
  const bool is_copy = taint.origin == Origin::global_copy;
  if (bits == 0 || bits == low_bits(8 * size)) return bits == 0 || is_copy;
  // A bit field, or an atomic on part of a word, puts the rest back as it was.
  const bool is_put_back = taint.space == Space::global && taint.address - location.address < size;
  if ((bits & 0x0101010101010101) * 0xff != bits) return is_copy && is_put_back;
  if (taint.origin == Origin::global) return is_put_back;
  const bool may_be_padding = (bits & 1) == 0;
  const bool is_widened = is_copy && warp.block.launch.program.code[taint.instruction].type().bytes() < size;
  return may_be_padding || (is_copy && !is_widened);
}

}  // namespace

std::string describe_address(const Warp& warp, unsigned lane, Space named, u64 raw) {
  LaunchState& launch = warp.block.launch;
  const auto [space, address] = resolve(named, raw);
  if (space == Space::shared) {
    const unsigned rank = rank_named(warp.block, named, address);
    std::string place = describe_shared(launch, map_shared(address, 0));
    if (rank == warp.block.rank) return place;
    if (named != Space::cluster && rank >= volume(launch.cluster))
      return describe_shared(launch, address - warp.block.shared_base());
    return cat(place, " in the block of rank ", rank, " of ", volume(launch.cluster));
  }
  if (space == Space::tensor) {
    const u64 cell = address / sizeof(u32);
    return cat("at lane ", cell / tensor_memory_columns, ", column ", cell % tensor_memory_columns,
               " of tensor memory");
  }
  if (space == Space::local)
    return cat("at offset ", static_cast<s32>(address), " of local memory (", warp.stacks.tops[lane], " bytes)");
  if (space == Space::parameter) {
    return cat("at offset ", address - kernel_parameters_address, " of the kernel's parameters (",
               launch.parameters.size(), " bytes)");
  }
  if (address >= first_window && address < first_function_address)
    return "in shared or local memory, through a generic address";
  const std::string place = launch.memory.describe(address);
  return place.starts_with("null") ? "at " + place : place;
}

Location locate(Warp& warp, unsigned lane, Space named, u64 raw, std::size_t size, std::size_t alignment,
                Access access) {
  const Address address = resolve(named, raw);
  if ((address.value & (alignment - 1)) != 0) {
    throw Stop{
        Fault::Kind::misaligned_address, lane,
        cat(describe_access(access, size), "at a misaligned address, ", describe_address(warp, lane, named, raw)),
        cat("the address must be a multiple of ", alignment)};
  }
  Location found;
  bool read_only = false;
  if (address.space == Space::shared) {
    found = locate_shared(warp, lane, named, static_cast<u32>(address.value), size);
  } else if (address.space == Space::local) {
    if (access == Access::update)
      throw Stop{Fault::Kind::invalid_address_space, lane, "is atomic, and its address is local"};
    if (lies_within(address.value, size, warp.stacks.tops[lane])) found = warp.stacks.of(lane) + address.value;
  } else if (address.space == Space::parameter) {
    read_only = true;
    std::vector<std::byte>& parameters = warp.block.launch.parameters;
    if (const u64 offset = address.value - kernel_parameters_address; lies_within(offset, size, parameters.size()))
      found = {&parameters[offset], nullptr, address.value, nullptr, Space::parameter};
  } else if (const Region* region = warp.block.cluster.regions.find(address.value)) {
    read_only = region->read_only;
    if (const u64 offset = address.value - region->address; lies_within(offset, size, region->size))
      found = location_in(*region) + offset;
  }
  if (found.bytes && (!read_only || access == Access::read)) return found;
  const std::string what = describe_access(access, size) + describe_address(warp, lane, named, raw);
  if (found.bytes) throw Stop{Fault::Kind::illegal_address, lane, what + ", which is read-only"};
  throw Stop{Fault::Kind::illegal_address, lane, what, bounds_hint(warp, address)};
}

Location Locator::locate_elsewhere(unsigned lane, u64 address) {
  const Location found = locate(warp_, lane, space_, address, size_, alignment_, access_);
  Block& block = warp_.block;
  offsets_ = 0;
  if (found.space == Space::global) {
    const Region& region = *block.cluster.regions.find(found.address);
    start_ = location_in(region);
    offsets_ = region.size - size_ + 1;
  } else if (found.space == Space::shared && found.owner == &block) {
    start_ = start_of_shared(block);
    offsets_ = block.shared.size() - size_ + 1;
  }
  base_ = address - (found.address - start_.address);
  return found;
}

std::size_t contiguous_bytes(Warp& warp, Space space, u64 address, std::size_t size) {
  if (resolve(space, address).space != Space::global) return size;
  const Region* region = warp.block.cluster.regions.find(address);
  return region ? std::min<u64>(size, region->address + region->size - address) : size;
}

MemoryAccess access_by(const Warp& warp, LaneMask lanes, const Location& location, Access kind, std::size_t size) {
  const bool reads_flag = kind != Access::write && warp.current->order != MemoryOrder::weak;
  if (reads_flag && warp.current->spelling->opcode != "mbarrier") warp.block.peers.note_signal(location.space);
  MemoryAccess access;
  access.site = warp.site(lanes);
  access.space = location.space;
  access.owner = (location.owner ? location.owner : &warp.block)->number;
  access.kind = kind;
  access.size = size;
  access.order = warp.current->order;
  access.scope = warp.current->scope;
  return access;
}

void observe_range(Warp& warp, unsigned lane, const Location& location, std::size_t size, Access kind, u64 async,
                   const std::byte* value) {
  if (!warp.observer || !location.is_visible()) return;
  Lanes addresses;
  std::array<const std::byte*, warp_size> old;
  addresses[lane] = location.address;
  old[lane] = location.bytes;
  MemoryAccess access = access_by(warp, bit_of(lane), location, kind, size);
  access.addresses = addresses.data();
  access.old = old.data();
  access.values = value;
  access.first_value = lane;
  access.async = async;
  warp.observer->access(access);
}

void observe_lanes(Warp& warp, LaneMask lanes, const LaneLocations& locations, std::size_t size, Access kind,
                   const std::byte* values, u64 async) {
  Lanes addresses{};
  std::array<const std::byte*, warp_size> old{};
  for_lanes(lanes, [&](unsigned lane) {
    addresses[lane] = locations[lane].address;
    old[lane] = locations[lane].bytes;
  });
  for (LaneMask untold = lanes; untold != 0;) {
    const Location& first = locations[first_of(untold)];
    LaneMask alike = 0;
    for_lanes(untold, [&](unsigned lane) {
      if (locations[lane].space == first.space && locations[lane].owner == first.owner) alike |= bit_of(lane);
    });
    untold &= ~alike;
    if (!first.is_visible()) continue;
    MemoryAccess access = access_by(warp, alike, first, kind, size);
    access.addresses = addresses.data();
    access.old = old.data();
    access.values = values;
    access.async = async;
    warp.observer->access(access);
  }
}

Taint taint_at(const Warp& warp, const Location& location, std::size_t size) {
  Taint taint;
  if (!location.states) return taint;
  for (std::size_t i = 0; i < size; ++i) {
    if (location.states[i] == written) continue;
    taint |= {u64{0xff} << 8 * i, location.address + i, warp.current_index(), location.space,
              origin_of(location.states[i], location.space)};
  }
  return taint;
}

void store_taint(Warp& warp, unsigned lane, const Location& location, std::size_t size, const Taint& taint) {
  mark_written(location, size);
  if (!taint) return;
  const bool is_global = location.space == Space::global;
  if (is_global && !may_reach_global(warp, location, size, taint))
    return report_use(warp, lane, taint, "stores to global memory");
  const auto state = static_cast<std::uint8_t>(is_global ? 0 : static_cast<int>(taint.origin) * holds_tainted);
  for (std::size_t i = 0; location.states && i < size; ++i) {
    if ((taint.bits >> 8 * i & 0xff) == 0xff) location.states[i] = state;
  }
}

void copy_bytes(Warp& warp, unsigned lane, const Location& to, const Location& from, std::size_t size) {
  std::memmove(to.bytes, from.bytes, size);
  if (is_written(from, size)) return mark_written(to, size);
  for (std::size_t offset = 0; offset < size; offset += 4) {
    const std::size_t part = std::min<std::size_t>(size - offset, 4);
    store_taint(warp, lane, to + offset, part, taint_at(warp, from + offset, part));
  }
}

}  // namespace cushim::ptx
