// Races as they are found, and the reports that are made of them.
#pragma once

#include <map>
#include <set>
#include <string>

#include "detect/history.hpp"
#include "ptx/observer.hpp"

namespace cushim::detect {

/// Passes on one report for each key, up to a limit.
class Reporter {
 public:
  static constexpr std::size_t most_reports = 100;

  void report(const std::string& key, const std::string& message);

 private:
  std::set<std::string> keys_;
};

/// The same for the instructions of one source line in one kernel.
std::string line_key(const sim::Function& function, u32 instruction);

/// A byte of an allocation or of shared memory.
struct Place {
  Place plus(u64 bytes) const { return {name, offset + bytes, is_shared}; }

  const std::string* name = nullptr;
  u64 offset = 0;
  bool is_shared = false;
};

/// One side of a race.
struct Party {
  SourceId source = 0;
  u32 block = 0;
  unsigned thread = 0;
  bool in_flight = false;
};

/// "cuMemsetD8Async on stream1", or "kernel add on stream2 (graph node 3)".
std::string describe(const Task& task);
std::string describe(const sim::Origin& origin);

/// The races that one operation has run into.
class Findings {
 public:
  explicit Findings(History& history) : history_(history) {}

  /// False once it counts no more threads for these two sources.
  bool add(Party first, Party second, const Place& place);
  /// Whether that instruction of a kernel reads in a race.
  bool has_racing_read(u32 instruction) const;
  bool has_race_in_shared() const { return has_race_in_shared_; }
  /// Names shared memory from now on. The places in it are addresses.
  void set_shared_variables(std::span<const ptx::SharedVariable> variables);
  void report(Reporter& reporter);

 private:
  static constexpr std::size_t most_counted = 1000;

  struct Race {
    Party first;  ///< a write
    Party second;
    std::string name;
    u64 offset = 0;
    bool is_shared = false;
    std::set<std::array<u32, 4>> threads = {};
  };

  std::string key_of(const Race& race) const;
  std::string describe_party(const Party& party, bool with_operation) const;
  std::string hint(const Race& race) const;
  std::string message(const Race& race) const;

  History& history_;
  std::vector<ptx::SharedVariable> shared_variables_;
  std::vector<Race> races_;
  std::map<std::pair<SourceId, SourceId>, std::size_t> indices_;
  bool has_race_in_shared_ = false;
};

}  // namespace cushim::detect
