// Races as they are found, and the reports that are made of them.
#pragma once

#include <map>
#include <set>
#include <string>

#include "detect/history.hpp"
#include "detect/reporter.hpp"

namespace cushim::detect {

/// A byte of an allocation or of shared memory.
struct Place {
  static Place in_shared(u64 address) { return {nullptr, address, address}; }
  Place plus(u64 bytes) const { return {name, offset + bytes, position + bytes}; }

  const std::string* name = nullptr;  ///< null in shared memory
  u64 offset = 0;
  u64 position = 0;  ///< aligned as its address is
};

/// One side of a race.
struct Party {
  SourceId source = 0;
  u32 block = 0;
  unsigned thread = 0;
  bool in_flight = false;
  LaneMask lanes_alike = 0;      ///< others of its warp that made the same read, and have no record of their own
  bool changes_nothing = false;  ///< a store of what memory held already
};

/// Why two accesses race. Where there are several for one pair of lines, the report gives the last in this list.
enum class Cause : std::uint8_t {
  volatile_stores,  ///< which is a race only if one of them turns out to be under a lock
  no_proxy_fence,
  in_place,  ///< as `unordered`, where a block overwrites what a block before it loads, or changes nothing
  unordered,
  stale_data,
  lost_update,
  lock_not_released,
  lock_not_acquired,
};

struct Conflict {
  Party first;
  Party second;
  Place place;
  Cause cause = Cause::unordered;
};

/// "cuMemsetD8Async on stream1", or "kernel add on stream2 (graph node 3)".
std::string describe(const Task& task);
std::string describe(const sim::Origin& origin);
/// "(x,y,z)" of a block or a thread.
std::string coordinates(u64 index, const ptx::Dim3& size);

/// The races that one operation has run into.
class Findings {
 public:
  explicit Findings(History& history) : history_(history) {}

  /// False once it counts no more threads for these two sources.
  bool add(Conflict conflict);
  bool empty() const { return races_.empty(); }
  /// Whether that instruction of a kernel reads in a race.
  bool has_racing_read(u32 instruction) const;
  bool has_race_in_shared() const { return has_race_in_shared_; }
  void report(Reporter& reporter);

  std::vector<ptx::SharedVariable> shared_variables;  ///< which name the places in shared memory

 private:
  static constexpr std::size_t most_counted = 1000;

  struct Race {
    Party first;  ///< a write
    Party second;
    Cause cause;
    std::string name;  ///< of the allocation or the shared variable
    u64 offset = 0;
    bool is_shared = false;
    std::set<std::array<u32, 4>> threads = {};
  };

  /// What gets one report.
  struct Mistake {
    std::string lines;
    Race* race;
  };

  Place in_variable(const Place& place) const;
  bool is_let_off(const Race& race) const;
  bool is_suppressed(const Race& race) const;
  std::string lines_of(const Race& race);
  std::string describe_party(const Party& party, bool with_operation) const;
  std::string hint(const Race& race) const;
  std::string message(const Race& race) const;
  sim::Problem problem_of(const Race& race) const;
  std::vector<Mistake> merge_by_lines();

  History& history_;
  std::vector<Race> races_;
  std::map<std::tuple<SourceId, SourceId, Cause, const std::string*>, std::size_t> indices_;
  std::map<SourceId, std::string> lines_;  ///< which are costly to look up
  bool has_race_in_shared_ = false;
};

}  // namespace cushim::detect
