// Where a warp's lanes access memory, when all lie in one piece of it and nothing is wrong.
#pragma once

#include "ptx/specialized/planes.hpp"

namespace cushim::ptx {

template <class Word>
Word word_at(const void* start, std::size_t offset) {
  Word word;
  std::memcpy(&word, static_cast<const std::byte*>(start) + offset, sizeof word);
  return word;
}

/// Not 0 unless `size` states from each of these on are all `written`.
template <std::size_t size, class... States>
u64 unwritten_among(const States*... states) {
  constexpr u64 all_written = u64{0x0101010101010101} * written;
  if constexpr (size < 8) {
    using Word = std::conditional_t<size == 4, u32, std::conditional_t<size == 2, std::uint16_t, std::uint8_t>>;
    return (static_cast<Word>(word_at<Word>(states, 0) ^ static_cast<Word>(all_written)) | ...);
  } else {
    u64 differences = 0;
    CUSHIM_LANE_LOOP
    for (std::size_t offset = 0; offset < size; offset += 8)
      differences |= ((word_at<u64>(states, offset) ^ all_written) | ...);
    return differences;
  }
}

/// Null too where the access is not allowed.
inline const Region* find_region(Warp& warp, u64 address, Access access) {
  const Region* region = warp.block.cluster.regions.find(address);
  return region && (!region->read_only || access == Access::read) ? region : nullptr;
}

/// An instruction's addresses, as offsets into the memory that the first running lane's lies in.
class Footprint {
 public:
  Footprint(Warp& warp, Op op, const Operand& address, Access access)
      : warp_(warp), low_(warp.planes(address)[0]), high_(warp.planes(address)[address.is_wide ? 1 : 0]) {
    const bool is_windowed = op.space() == Space::generic;
    const u64 first = (u64{high_[first_of(warp.lanes)]} << 32 | low_[first_of(warp.lanes)]) + address.offset;
    const Space space = is_windowed ? space_of_generic(first) : op.space();
    if (space == Space::shared || space == Space::cluster) {
      start = start_of_shared(warp.block);
      extent_ = static_cast<u32>(warp.block.shared.size());
    } else if (space == Space::local || space == Space::parameter) {
      find_private(space == Space::parameter && static_cast<u32>(first) >= kernel_parameters_address, access);
    } else {
      find_global(first, access);
    }
    high_bits_ = is_windowed || start.space == Space::global ? ~u32{0} : 0;
    base_ = start.address + (is_windowed ? window_of(space) : 0) - address.offset;
    if (start.space == Space::shared) base_ += warp.block.shared_base();
  }

  /// Whether every running lane is aligned and within the memory. A lane that does not run gets the first's offset.
  template <u32 size>
  bool find_offsets(Plane& offsets) const {
    if (extent_ < size || start.address % size != 0) return false;
    const LaneMask lanes = warp_.lanes;
    const auto base_low = static_cast<u32>(base_), base_high = static_cast<u32>(base_ >> 32);
    const u32 last = extent_ - size;
    u32 wrong = 0;
    for (unsigned lane = 0; lane < warp_size; ++lane) {
      const u32 offset = low_[lane] - base_low;
      const u32 high_offset = high_[lane] - base_high - u32{low_[lane] < base_low};
      const u32 faults = (high_offset & high_bits_) | u32{offset > last} | (offset & (size - 1));
      wrong |= choose((lanes & lane_bits[lane]) != 0, faults, 0);
      offsets[lane] = offset;
    }
    if (start.space == Space::local) {
      const Stacks& stacks = warp_.stacks;
      for (u32 lane = 0; lane < warp_size; ++lane) {
        wrong |= choose(offsets[lane] + size > stacks.tops[lane], lanes & lane_bits[lane], 0);
        offsets[lane] += lane * stacks.stride;
      }
    }
    if (lanes == all_lanes) return wrong == 0;
    const u32 first = offsets[first_of(lanes)];
    for (unsigned lane = 0; lane < warp_size; ++lane)
      offsets[lane] = choose((lanes & lane_bits[lane]) != 0, offsets[lane], first);
    return wrong == 0;
  }

  /// `values` is as in MemoryAccess.
  void observe(Access kind, std::size_t size, const void* values) const {
    if (!warp_.observer || !start.is_visible()) return;
    const bool is_weak = warp_.current->order == MemoryOrder::weak;
    if (start.space == Space::shared && is_weak && !warp_.must_tell_shared(low_)) return;
    Lanes addresses;
    std::array<const std::byte*, warp_size> old;
    for (unsigned lane = 0; lane < warp_size; ++lane) {
      const u32 offset = choose((warp_.lanes & lane_bits[lane]) != 0, low_[lane] - static_cast<u32>(base_), 0);
      addresses[lane] = start.address + offset;
      old[lane] = start.bytes + offset;
    }
    MemoryAccess access = access_by(warp_, warp_.lanes, Location(start), kind, size);
    access.addresses = addresses.data();
    access.old = old.data();
    access.values = static_cast<const std::byte*>(values);
    warp_.observer->access(access);
  }

  void note_for_polling(u32 value, unsigned source) const {
    const u32 offset = low_[first_of(warp_.lanes)] - static_cast<u32>(base_);
    if (start.is_visible()) warp_.polling.note(start.address + offset, value, source);
  }

  Location start;

 private:
  void find_private(bool is_kernel_parameter, Access access) {
    if (is_kernel_parameter) {
      std::vector<std::byte>& parameters = warp_.block.launch.parameters;
      start = {parameters.data(), nullptr, kernel_parameters_address, nullptr, Space::parameter};
      extent_ = access == Access::read ? static_cast<u32>(parameters.size()) : 0;
    } else {
      start = warp_.stacks.of(0);
      extent_ = access == Access::update ? 0 : warp_.stacks.stride;
    }
  }

  void find_global(u64 address, Access access) {
    const Region* region = find_region(warp_, address, access);
    if (!region) return;
    // Offsets have 32 bits, so only the gigabyte on each side of the address is taken.
    constexpr u64 reach = 1 << 30;
    const u64 skipped = address - region->address > reach ? (address - region->address - reach) / 256 * 256 : 0;
    start = location_in(*region) + skipped;
    extent_ = static_cast<u32>(std::min(region->size - skipped, 2 * reach));
  }

  Warp& warp_;
  const Plane& low_;
  const Plane& high_;
  u64 base_ = 0;       ///< what the address's register holds for `start`
  u32 high_bits_ = 0;  ///< those of its high plane that count
  u32 extent_ = 0;
};

}  // namespace cushim::ptx
