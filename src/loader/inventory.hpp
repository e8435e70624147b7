// The GPUs that the driver would find, learnt without starting it. Each gives nothing where it cannot be sure.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace cushim::loader {

struct Inventory {
  std::string release;             ///< of the driver that these GPUs need
  std::vector<std::string> uuids;  ///< one for each GPU that this process may open
};

/// From /proc and /dev, which takes microseconds.
std::optional<Inventory> inventory_from_kernel();
/// From NVML, which takes milliseconds.
std::optional<Inventory> inventory_from_nvml();

/// How many of them a value of CUDA_VISIBLE_DEVICES leaves.
std::optional<int> count_visible(const std::string& value, const std::vector<std::string>& uuids);

}  // namespace cushim::loader
