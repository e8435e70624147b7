// Where a thread's bytes lie on the host.
#pragma once

#include "ptx/program.hpp"

namespace cushim::ptx {

class Block;

/// Checked bytes. Those in global memory hold only until the running instruction ends.
struct Location {
  std::byte* bytes = nullptr;
  std::uint8_t* states = nullptr;  ///< a ByteState for each byte; null where all count as written
  u64 address = 0;                 ///< within the space; for shared memory, within the owner's
  Block* owner = nullptr;          ///< of shared memory
  Space space = Space::global;     ///< global, shared, local or parameter
  bool host_visible = false;

  /// Whether other threads can reach it.
  bool is_visible() const { return space == Space::global || space == Space::shared; }
  Location operator+(std::size_t offset) const {
    return {bytes + offset, states ? states + offset : nullptr, address + offset, owner, space, host_visible};
  }
};

inline Location location_in(const Region& region) {
  return {region.bytes, region.written, region.address, nullptr, Space::global, region.host_visible};
}

constexpr Space space_of_generic(u64 address) {
  if (address < window_of(Space::shared)) return Space::global;
  for (const Space windowed : {Space::shared, Space::local, Space::parameter}) {
    if (is_in_window(address, windowed)) return windowed;
  }
  return Space::global;
}

/// The local memory of a warp's threads. Each lane's starts `stride` bytes after that of the lane before.
struct Stacks {
  Location of(unsigned lane) {
    const std::size_t start = std::size_t{lane} * stride;
    return {bytes.data() + start, states.data() + start, 0, nullptr, Space::local};
  }

  Plane tops{};
  u32 stride = 0;
  std::vector<std::byte> bytes;
  std::vector<std::uint8_t> states;
};

}  // namespace cushim::ptx
