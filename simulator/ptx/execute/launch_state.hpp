// What the blocks of a launch share. Each host thread that runs some has its own.
#pragma once

#include <atomic>

#include "ptx/observer.hpp"
#include "ptx/program.hpp"

namespace cushim::ptx {

/// As on a GPU, a shared address has its block's rank above this many bits. CUTLASS and Triton rely on that.
inline constexpr unsigned rank_shift = 24;

class LaunchState {
 public:
  /// Cooperative groups keep their scratch space here, in the kernels that ask for it.
  static constexpr u32 reserved_shared_bytes = 1024;
  /// Where a cooperative grid's barrier lies.
  static constexpr u64 workspace_address = u64{1} << 59;

  LaunchState(const Module& code, std::size_t kernel_index, const Launch& launch, DeviceMemory& device_memory);

  /// Tells the observer that the grid starts.
  void announce() const;
  std::optional<Region> find_region(u64 address);
  bool lets_off_shared_use(ReadAndUse instructions);
  /// A new number for MemoryAccess::async.
  u64 next_async() { return observer ? ++async_count_ : 0; }
  /// With no cluster running, so that clusters which do the same have the same Signature.
  void restart_async_numbers() { async_count_ = 0; }
  u64 cluster_count() const;

  const Module module;
  const Program& program;
  const Kernel& kernel;
  const Function& entry;
  DeviceMemory& memory;
  Observer* const observer;
  const Dim3 grid, block, cluster;
  const bool has_explicit_cluster, cooperative, tracks_uninitialized;
  const u64 block_budget;  ///< of instructions, as are the next two
  const u64 warp_budget;
  const u64 polling_budget;  ///< of a block, since any warp of its cluster did more than poll
  const std::size_t dynamic_shared_bytes;
  const std::function<void(std::string_view)> print;
  const std::span<std::atomic<u64>> thread_counts;
  std::vector<std::byte> parameters;
  std::vector<std::unique_ptr<Plane[]>> symbols;  ///< by a block's rank in its cluster
  std::vector<SharedVariable> shared_variables;   ///< their names are not demangled
  bool reserves_shared = false;                   ///< the first of them is the reserved memory
  std::size_t shared_extent = 0;                  ///< with the gaps between variables
  std::set<std::pair<u32, u32>> reported_uses;    ///< the pairs of instructions that the observer has been told of
  u64 heap_frees = 0;

 private:
  void lay_out_symbols(const Program::KernelCode& code, std::span<const u64> variable_addresses);

  const std::function<bool(ReadAndUse)> lets_off_shared_use_;
  std::map<std::pair<u32, u32>, bool> shared_uses_;  ///< its answers
  alignas(16) std::array<std::byte, 16> workspace_{};
  u64 async_count_ = 0;
};

/// The allocations that its blocks have touched lately.
class RegionCache {
 public:
  explicit RegionCache(LaunchState& launch) : launch_(launch) {}

  /// The one that holds `address`, or null. It holds until the next call.
  const Region* find(u64 address) {
    if (heap_frees_ == launch_.heap_frees) {
      for (const Region& region : regions_) {
        if (address - region.address < region.size) return &region;
      }
    }
    return look_up(address);
  }
  void clear() { regions_ = {}; }

 private:
  CUSHIM_NOINLINE const Region* look_up(u64 address);

  LaunchState& launch_;
  std::array<Region, 16> regions_;
  std::size_t next_ = 0;
  u64 heap_frees_ = 0;
};

/// The point that is `number` steps into a box, with x the fastest.
constexpr Dim3 point_in(const Dim3& extents, u64 number) {
  if (number < extents[0]) return {static_cast<u32>(number), 0, 0};
  const auto row = static_cast<u32>(number / extents[0]);
  return {static_cast<u32>(number % extents[0]), row % extents[1], row / extents[1]};
}

}  // namespace cushim::ptx
