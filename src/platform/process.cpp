// The part of process.hpp that is the same on every system.
#include "platform/process.hpp"

namespace cushim::platform {

std::string own_binary_path() { return binary_holding(reinterpret_cast<const void*>(&own_binary_path)); }

}  // namespace cushim::platform
