// The GPUs that can be simulated.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace cushim::sim {

struct Profile {
  std::string_view key;
  const char* name;
  int sm;
  int multiprocessors;
  std::size_t memory_mib;
  int threads_per_multiprocessor;
  int blocks_per_multiprocessor;
  int shared_kib;  ///< of a multiprocessor
  int clock_khz;
  int l2_kib;
  int memory_clock_khz;
  int memory_bus_bits;

  /// From sm_80 on, the system keeps 1 KiB of each block's shared memory.
  int reserved_shared() const { return sm >= 80 ? 1024 : 0; }
  bool has_clusters() const { return sm >= 90; }
  int shared_per_block_opt_in() const { return shared_kib * 1024 - reserved_shared(); }
};

inline constexpr Profile profiles[] = {
    {"h100", "NVIDIA H100 80GB HBM3", 90, 132, 81080, 2048, 32, 228, 1980000, 51200, 2619000, 5120},
    {"v100", "Tesla V100-SXM2-16GB", 70, 80, 16144, 2048, 32, 96, 1530000, 6144, 877000, 4096},
    {"t4", "Tesla T4", 75, 40, 14912, 1024, 16, 64, 1590000, 4096, 5001000, 256},
    {"a100", "NVIDIA A100-SXM4-80GB", 80, 108, 81152, 2048, 32, 164, 1410000, 40960, 1593000, 5120},
    {"l4", "NVIDIA L4", 89, 58, 22592, 1536, 24, 100, 2040000, 49152, 6251000, 192},
    {"a10", "NVIDIA A10", 86, 72, 22592, 1536, 16, 100, 1695000, 6144, 6251000, 384},
    {"b200", "NVIDIA B200", 100, 148, 182632, 2048, 32, 228, 1965000, 129536, 3996000, 7680},
    {"rtx5090", "NVIDIA GeForce RTX 5090", 120, 170, 32110, 1536, 24, 100, 2407000, 98304, 14001000, 512},
};

inline constexpr int most_devices = 1024;

/// Null for an unknown name. Letter case does not count, and "sm_86" names the one of that compute capability.
inline const Profile* find_profile(std::string name) {
  for (char& letter : name) letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter + 'a' - 'A') : letter;
  for (const Profile& profile : profiles) {
    if (profile.key == name || "sm_" + std::to_string(profile.sm) == name) return &profile;
  }
  return nullptr;
}

}  // namespace cushim::sim
