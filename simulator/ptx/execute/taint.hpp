// Follows uninitialised values. Reading one is no mistake, since compilers hoist and widen loads; using one is.
#pragma once

#include <memory>
#include <vector>

#include "ptx/instruction.hpp"

namespace cushim::ptx {

/// Where an uninitialised value came from. Where two meet, the later in this list is kept.
enum class Origin : std::uint8_t {
  none,
  global_copy,  ///< global memory, and only copied since, so it may be stored there again
  registers,
  absent_lane,  ///< a shuffle's source
  local,
  global,
  tensor,
  shared,
};

/// The shadow of a byte of shared or local memory. Global memory's has only the first two.
/// A byte that was written with an uninitialised value has that value's Origin, times `holds_tainted`.
enum ByteState : std::uint8_t {
  unwritten = 0,
  written = 1,
  outside = 2,  ///< between shared variables
  holds_tainted = 4,
};

/// The uninitialised bits of one lane's value.
struct Taint {
  u64 bits = 0;
  u64 address = 0;      ///< where it was read from
  u32 instruction = 0;  ///< that read it
  Space space = Space::generic;
  Origin origin = Origin::none;

  explicit operator bool() const { return bits != 0; }
  /// With other bits, and no longer a plain copy.
  Taint derived(u64 new_bits = ~u64{0}) const;
  /// Adds another's bits, and keeps the graver origin.
  Taint& operator|=(const Taint& other);
};

/// The taints of one frame's registers, by slot. It costs nothing until there is one.
class RegisterTaints {
 public:
  bool any() const { return tainted_slots_ != 0; }
  LaneMask lanes(u32 slot) const { return slot < masks_.size() ? masks_[slot] : 0; }
  Taint get(u32 slot, unsigned lane) const;
  void set(u32 slot, unsigned lane, const Taint& taint);
  void clear(u32 slot, LaneMask cleared) {
    if ((lanes(slot) & cleared) != 0) set_mask(slot, masks_[slot] & ~cleared);
  }
  void mark_unwritten(std::span<const u32> slots, LaneMask marked);
  void reset();

 private:
  void set_mask(u32 slot, LaneMask mask);

  std::vector<LaneMask> masks_;
  std::vector<LaneMask> never_written_;  ///< those of masks_ that have no entry in details_
  std::vector<std::unique_ptr<std::array<Taint, warp_size>>> details_;
  std::size_t tainted_slots_ = 0;
};

/// Runs an instruction in a frame that has tainted registers, by its Flow.
void run_with_taints(Warp& warp, Op op);

/// A lane has used an uninitialised value: `how` is such as "branches on". One from shared memory stops the launch.
/// Any other is told to the observer.
void report_use(Warp& warp, unsigned lane, const Taint& taint, std::string_view how);

}  // namespace cushim::ptx
