// The accesses that threads have made to 64 bytes, and the rule that says when two of them race.
#pragma once

#include "detect/racing_loads.hpp"

namespace cushim::detect {

inline constexpr unsigned cell_shift = 6;
inline constexpr u64 cell_size = u64{1} << cell_shift;

/// A bit for each byte of a cell.
using ByteMask = u64;

constexpr ByteMask byte_span(u64 first, u64 count) { return ptx::low_bits(count) << first; }
inline unsigned first_byte(ByteMask bytes) { return static_cast<unsigned>(std::countr_zero(bytes)); }

/// What one thread, or consecutive threads at consecutive addresses, did in a cell.
struct Record {
  unsigned thread_at(unsigned byte) const {
    return static_cast<unsigned>(first_thread + static_cast<int>(byte >> element_shift));
  }
  /// The bytes that belong to the same thread as that one.
  ByteMask element_at(unsigned byte) const {
    return byte_span(byte >> element_shift << element_shift, u64{1} << element_shift);
  }
  Party party_at(unsigned byte) const;
  bool is_one_thread() const { return element_shift == cell_shift; }
  bool has_same_threads(const Record& other) const {
    return block == other.block && first_thread == other.first_thread && element_shift == other.element_shift;
  }
  bool differs_only_in_bytes(const Record& other) const;

  ByteMask bytes = 0;
  SourceId source = 0;
  u32 block = 0;
  Epoch epoch = 0;                              ///< while it is in flight, the number of its transfer
  std::int16_t first_thread : 12 = 0;           ///< the one that byte 0 would belong to
  std::int16_t element_shift : 4 = cell_shift;  ///< each thread has 2^element_shift bytes
  std::int8_t lanes_alike = 0;                  ///< as in Run
  std::uint8_t distance : 3 = 0;                ///< from the like accesses before it, if the cell was full
  bool overwritten : 1 = false;                 ///< memory no longer holds the value that it stored
  bool in_flight : 1 = false;                   ///< an asynchronous access that nothing has waited for
  bool changes_nothing : 1 = false;             ///< a store of what memory held already
};

using Cell = std::vector<Record>;

/// Adds a record, as part of a like one if there is one.
void insert(Cell& cell, const Record& record);
/// Notes that memory no longer holds what the stores on record have put in those bytes.
void mark_overwritten(Cell& cell, ByteMask changed, History& history);

/// A new access to one cell.
struct CellAccess {
  Record record;
  ByteMask changed = 0;      ///< the bytes to which it gives another value
  bool observes = false;     ///< it is a strong read whose result is used
  bool compares = false;     ///< it is a compare-and-swap
  std::size_t capacity = 0;  ///< past this many records, the cell keeps only the like accesses that lie furthest apart
  const BlockOrder* order = nullptr;
  Place place;  ///< of the cell's first byte
};

class CellChecker {
 public:
  CellChecker(History& history, RacingLoads& races) : history_(history), races_(races) {}

  /// Finds the access's races, and records it.
  void check(Cell& cell, const CellAccess& access);
  /// How many pairs of unordered stores it has compared by value.
  u64 stores_compared() const { return stores_compared_; }

 private:
  /// Between two threads. An access by one of two threads that lie further apart is less often ordered with both.
  enum Distance : std::uint8_t { alone, same_warp, same_block, same_grid, other_grid, distance_count };

  using BytesByDistance = std::array<ByteMask, distance_count>;

  /// What a full cell holds of accesses like the new one, with no order between them.
  struct Peers {
    BytesByDistance bytes_to_keep(ByteMask bytes) const;

    BytesByDistance at{};        ///< by their distance from the new one
    BytesByDistance spanning{};  ///< by the distance that they were kept for
  };

  ByteMask unordered_bytes(const Record& old, const CellAccess& access) const;
  bool are_morally_strong(const Record& a, const Record& b) const;
  Distance distance_between(const Record& old, const Record& record) const;
  /// Returns the bytes that race.
  ByteMask check_conflict(Record& old, const CellAccess& access, ByteMask unordered);
  void check_morally_strong(Record& old, const CellAccess& access, ByteMask unordered);
  ByteMask bytes_not_signalled(const Record& old, const CellAccess& access, ByteMask bytes) const;
  void report(const Record& old, const CellAccess& access, ByteMask bytes, Cause cause);
  void note_seed(const Record& old, const Record& compare_and_swap);
  bool can_replace(const Record& old, const Record& record, bool is_full) const;
  /// Records the `kept` bytes of the access, in place of what it makes redundant.
  void update(Cell& cell, const CellAccess& access, const BytesByDistance& kept);

  History& history_;
  RacingLoads& races_;
  std::vector<ByteMask> replaceable_;  ///< for each record of the cell being checked
  u64 stores_compared_ = 0;
};

}  // namespace cushim::detect
