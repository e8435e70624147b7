// The simulated host, as CUSHIM_SIM_* and cushim::testing::simulate() describe it.
#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "common/profiles.hpp"
#include "cushim/testing.hpp"
#include "ptx/ptx.hpp"

namespace cushim::sim {

struct Config {
  const Profile* profile = &profiles[0];
  int count = 1;
  int driver_version = 13020;
  std::set<std::string> without;
  std::size_t memory = 0;  ///< 0: the profile's
  std::uint64_t instruction_budget = ptx::default_instruction_budget;
  std::string trace_file;
  std::string mistake;  ///< what was wrong with the description, for cuInit to fail with

  static Config from_environment();
  Config with(const testing::Simulation& simulation) const;
  std::size_t capacity() const { return memory != 0 ? memory : profile->memory_mib << 20; }
  /// Of those that CUDA_VISIBLE_DEVICES lists. Negative if it lists one twice.
  int visible_count() const;

  friend bool operator==(const Config&, const Config&) = default;
};

}  // namespace cushim::sim
