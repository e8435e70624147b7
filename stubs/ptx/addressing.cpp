// Turns a thread's address into the host's bytes, or says exactly what is wrong with it.
#include <algorithm>

#include "ptx/block.hpp"

namespace cushim::ptx {
namespace {

std::string deed(Access access, std::size_t size) {
  return text(access == Access::read ? "reads " : access == Access::write ? "writes " : "updates ", size, " bytes ");
}

bool lies_within(u64 offset, std::size_t size, std::size_t total) { return offset < total && size <= total - offset; }

}  // namespace

std::string Block::describe_shared(u64 address) const {
  const auto after = std::find_if(shared_variables_.begin(), shared_variables_.end(),
                                  [address](const auto& variable) { return variable.address > address; });
  const auto summary = [](const SharedVariable& variable) {
    return text("shared ", variable.name, " (", variable.size, " bytes)");
  };
  if (after != shared_variables_.end() && (after == shared_variables_.begin() || after->address - address <= 512)) {
    return text(after->address - address, " bytes before the start of ", summary(*after));
  }
  if (shared_variables_.empty()) return "in shared memory, of which the kernel has none";
  const SharedVariable& before = *std::prev(after);
  const u64 offset = address - before.address;
  return offset < before.size ? text("at offset ", offset, " of ", summary(before))
                              : text(offset - before.size, " bytes past the end of ", summary(before));
}

std::string Block::describe(const Warp& warp, unsigned lane, Space space, u64 address) const {
  if (space == Space::shared) return describe_shared(address);
  if (space == Space::local)
    return text("at offset ", static_cast<s64>(address), " of local memory (", warp.threads[lane].frame_top, " bytes)");
  if (space == Space::parameter)
    return text("at offset ", address - kernel_parameters_address, " of the kernel's parameters (", parameters_.size(),
                " bytes)");
  return address >> 60 == 1 ? "in shared or local memory, through a generic address" : memory_.describe(address);
}

std::byte* Block::reach_shared(unsigned lane, std::uint32_t address, std::size_t size, Access access) {
  if (!lies_within(address, size, shared_.size())) return nullptr;
  SharedState* states = &shared_states_[address];
  if (states[0] == outside || states[size - 1] == outside) return nullptr;
  // A compiler may widen a load over padding, so a read is wrong only if none of it was written.
  if (access != Access::write && states[0] != written && std::find(states, states + size, written) == states + size) {
    throw Stop{
        Fault::Kind::illegal_address, lane,
        text(deed(access, size), "that nothing has written, ", describe_shared(address), "; is a barrier missing?")};
  }
  if (access != Access::read) std::fill_n(states, size, written);
  return &shared_[address];
}

std::byte* Block::reach(Warp& warp, unsigned lane, Space space, u64 address, std::size_t size, std::size_t alignment,
                        Access access) {
  for (const Space windowed : {Space::shared, Space::local, Space::parameter}) {
    if (space == Space::generic && address >> 32 == window_of(windowed) >> 32) space = windowed;
  }
  if (window_of(space) != 0) address = static_cast<std::uint32_t>(address);
  if (space == Space::parameter && address < kernel_parameters_address) space = Space::local;
  if ((address & (alignment - 1)) != 0) {
    throw Stop{Fault::Kind::misaligned_address, lane,
               text(deed(access, size), "at a misaligned address, ", describe(warp, lane, space, address))};
  }

  std::byte* bytes = nullptr;
  bool read_only = false;
  if (space == Space::shared) {
    bytes = reach_shared(lane, static_cast<std::uint32_t>(address), size, access);
  } else if (space == Space::local) {
    if (access == Access::update)
      throw Stop{Fault::Kind::invalid_address_space, lane, "is atomic, and its address is local"};
    if (Thread& thread = warp.threads[lane]; lies_within(address, size, thread.frame_top))
      bytes = &thread.local[address];
  } else if (space == Space::parameter) {
    read_only = true;
    if (const u64 offset = address - kernel_parameters_address; lies_within(offset, size, parameters_.size()))
      bytes = &parameters_[offset];
  } else {
    const auto holds = [&](const Region& region) { return lies_within(address - region.address, size, region.size); };
    const auto known = std::find_if(known_regions_.begin(), known_regions_.end(), holds);
    const std::optional<Region> region = known != known_regions_.end() ? *known : memory_.find(address);
    if (region && holds(*region)) {
      if (known == known_regions_.end() && known_regions_.size() < 16) known_regions_.push_back(*region);
      region_ = *region;
      read_only = region_.read_only;
      bytes = region_.bytes + (address - region_.address);
    }
  }
  if (bytes && (!read_only || access == Access::read)) return bytes;
  throw Stop{Fault::Kind::illegal_address, lane,
             text(deed(access, size), describe(warp, lane, space, address), bytes ? ", which is read-only" : "")};
}

// Most of a kernel's time goes here. The usual lanes pass a short test together, and reach() judges the others.
Block::Places Block::reach_each(Warp& warp, Space space, Source addresses, std::size_t size, Access access) {
  Places places;
  LaneMask doubted = warp.lanes;
  const auto pass_those = [&](u64 start, std::size_t extent, std::byte* bytes, const auto& is_usable) {
    if (extent < size) return;
    LaneMask failed = 0;
    for_lanes(warp.lanes, [&, last = extent - size](unsigned lane) {
      const u64 address = addresses[lane], offset = address - start;
      if (offset <= last && (address & (size - 1)) == 0 && is_usable(offset)) [[likely]] {
        places[lane] = bytes + offset;
      } else {
        failed |= bit_of(lane);
      }
    });
    doubted = failed;
  };
  const auto judge = [&](unsigned lane) {
    places[lane] = reach(warp, lane, space, addresses[lane], size, size, access);
  };
  if (space == Space::shared && access == Access::read) {
    pass_those(0, shared_.size(), shared_.data(), [size, states = shared_states_.data()](u64 at) {
      return states[at] == written && states[at + size - 1] != outside;
    });
  } else if (space <= Space::global) {
    judge(first_of(warp.lanes));  // which finds the region
    if (access == Access::read || !region_.read_only)
      pass_those(region_.address, region_.size, region_.bytes, [](u64) { return true; });
  }
  for_lanes(doubted, judge);
  return places;
}

}  // namespace cushim::ptx
