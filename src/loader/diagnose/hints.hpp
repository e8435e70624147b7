// The cure for a failure, from its code and from what can be observed of the host.
#pragma once

#include <string>

namespace cushim::loader {

/// What was being done. Each is a bit, so that a rule can hold for several.
enum class Moment : unsigned {
  library_search = 1,
  driver_search = 2,
  driver_start = 4,
  driver_call = 8,
  nvml_start = 16,
  driver_search_without_gpu = 32,  ///< the host has shown no kernel module and no device node
  allocation = 64,                 ///< of memory on the host or a device, or of descriptors
};

/// What was observed comes first, and then, unless that explains it, what the code usually means. It may be empty.
std::string hint_for(Moment moment, int code = 0);

}  // namespace cushim::loader
