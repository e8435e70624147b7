// The simulated host, as CUSHIM_SIM_* and cushim::testing::simulate() describe it.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/profiles.hpp"
#include "common/suppressions.hpp"
#include "cushim/testing.hpp"
#include "ptx/ptx.hpp"

namespace cushim::sim {

std::set<testing::Detect> every_detector();

struct Config {
  static constexpr int newest_driver = 13020;

  std::vector<const Profile*> gpus{&profiles[0]};  ///< one for all, or one for each
  int count = 1;
  int driver_version = newest_driver;
  bool driver_chosen = false;
  std::set<std::string> without;
  std::size_t memory = 0;  ///< 0: the profile's
  std::uint64_t instruction_budget = ptx::default_instruction_budget;
  std::set<testing::Detect> detect = every_detector();
  unsigned jobs = 1;
  std::string trace_file;
  std::string report_file;
  std::string coverage_file;
  Suppressions suppressions;
  int error_exit_code = 1;
  std::string tally_name;  ///< empty unless `cushim simulate` counts the run's problems
  std::string mistake;     ///< what was wrong with the description, for cuInit to fail with

  static Config from_environment();
  Config with(const testing::Simulation& simulation) const;
  /// Whether a program could tell them apart.
  bool same_host_as(const Config& other) const;

  // `index` counts the installed GPUs, visible or not.
  const Profile& profile_at(int index) const { return *gpus[static_cast<std::size_t>(index) % gpus.size()]; }
  std::size_t capacity_at(int index) const { return memory != 0 ? memory : profile_at(index).memory_mib << 20; }

  /// A driver that was not chosen takes the PTX of compilers that are newer than it.
  int newest_ptx_version() const;
  /// The indices that CUDA_VISIBLE_DEVICES lists. Nothing if it lists one twice.
  std::optional<std::vector<int>> visible_gpus() const;
};

std::array<char, 16> uuid_of_gpu(int index);
/// As nvidia-smi prints it.
std::string uuid_text_of_gpu(int index);
inline int pci_bus_of_gpu(int index) { return index + 1; }

}  // namespace cushim::sim
