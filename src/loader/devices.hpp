// Starts a loaded driver, and lists its devices.
#pragma once

#include <vector>

#include "loader/selection.hpp"

namespace cushim::loader {

Result<std::vector<DeviceInfo>> start_driver(const Finding& loaded);

}  // namespace cushim::loader
