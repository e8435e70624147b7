// One job's accesses to global memory: enough to tell whether two clusters have met there, and to undo them.
//
// Two clusters meet if one writes a byte that the other reads or writes. If none do, their order cannot matter.
#pragma once

#include <atomic>
#include <mutex>

#include "ptx/observer.hpp"
#include "ptx/parallel/byte_set.hpp"
#include "ptx/parallel/undo_log.hpp"

namespace cushim::ptx {

/// Thrown once the order of a launch's clusters may matter, or there may be something to report. All that the launch
/// has done is then undone, and it runs again in order.
struct Rollback {};

/// What one thread, or neighbouring threads at neighbouring addresses, read or wrote with one instruction.
struct GlobalRun {
  static constexpr std::uint8_t one_thread = 63;

  HostBytes bytes() const { return {host_address, size}; }
  unsigned thread_at(u64 offset) const { return thread + static_cast<unsigned>(offset >> element_shift); }

  u64 address = 0;
  u64 host_address = 0;
  u32 block = 0;
  u32 instruction = 0;
  std::uint16_t size = 0;
  std::uint16_t thread = 0;                 ///< the first
  std::uint8_t element_shift = one_thread;  ///< each thread has 2^element_shift bytes
  bool writes = false;
  bool is_async = false;
  bool is_broadcast = false;  ///< lanes after `thread` make the same access
  bool overwrites = false;    ///< it changed what its cluster had written there before
};

using GlobalRuns = std::deque<GlobalRun>;

/// The bytes that any job has written. A cluster claims each before it first writes it, so no byte has two writers.
class Claims {
 public:
  using Bitmap = std::array<std::atomic<u64>, HostBytes::words_per_page>;

  Bitmap& bitmap_of(u64 page);
  /// While no job runs.
  bool hold_any(const ByteSet& bytes) const;

 private:
  std::mutex mutex_;
  std::unordered_map<u64, Bitmap> pages_;
};

/// The job runs one cluster at a time, in their order in the grid.
class Journal {
 public:
  Journal(DeviceMemory& memory, Claims& claims) : memory_(memory), claims_(claims) {}

  /// Before an access to global memory. It throws Rollback for one through which threads may communicate, and for a
  /// write to what another cluster has written. The runs hold until the next call.
  std::span<const GlobalRun> add(const MemoryAccess& access);
  /// Lets the running cluster start again.
  void undo_cluster();
  void end_cluster();
  /// In entries, of 32 to 48 bytes each.
  std::size_t size() const { return cluster_accesses_.size() + first_accesses_.size() + undo_.size(); }
  /// Regions are remembered only until a step ends.
  void forget_regions() { regions_.clear(); }

  /// While no job runs: whether a cluster that has ended has read what another has written.
  bool has_met_another_cluster() const { return claims_.hold_any(reads_); }
  void undo_all() const { undo_.restore(memory_); }
  /// For each byte, at least the job's first read and its first write, each before any later one of that byte, and
  /// the first write that overwrites.
  const GlobalRuns& first_accesses() const { return first_accesses_; }

 private:
  struct CachedClaims {
    u64 page = 0;
    Claims::Bitmap* bitmap = nullptr;
  };

  const Region& region_at(u64 address);
  /// `values` is what a write stores, if that is known.
  void add_pieces(GlobalRun run, u64 size, const std::byte* values);
  void note_overwrites(const GlobalRun& write, const std::byte* values);
  /// Adds them to the cluster's writes.
  Added claim(HostBytes bytes);
  /// Returns false if none of the cluster's latest runs goes on with this one.
  bool extend_recent_run(const GlobalRun& run);
  /// Returns whether the read may be the job's first of some byte.
  bool note_read(HostBytes bytes);

  DeviceMemory& memory_;
  Claims& claims_;
  std::vector<Region> regions_;
  std::array<CachedClaims, 61> cached_claims_;
  std::vector<GlobalRun> latest_;

  // Of the running cluster.
  ByteSet cluster_reads_;
  ByteSet cluster_writes_;
  ByteSet cluster_overwrites_;
  std::vector<GlobalRun> cluster_accesses_;  ///< those that added a byte to one of the three
  bool is_repeating_cluster_ = false;
  std::size_t entries_before_cluster_ = 0;

  ByteSet reads_;  ///< what each ended cluster has read and has not written
  GlobalRuns first_accesses_;
  UndoLog undo_;
};

}  // namespace cushim::ptx
