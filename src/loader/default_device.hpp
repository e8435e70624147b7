// The device that a call means when it names none.
#pragma once

#include "cushim/result.hpp"

namespace cushim::loader {

/// The driver's error where that is unavailable, and `invalid_argument` where the setting names no device of this host.
Result<int> default_ordinal();

}  // namespace cushim::loader
