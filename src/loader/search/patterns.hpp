// Paths in which a name that ends in "*" stands for all that start so, the highest version first.
#pragma once

#include <string>
#include <string_view>

#include "cushim/function_ref.hpp"

namespace cushim::loader {

/// It returns true to stop.
using PathStep = detail::FunctionRef<bool(const std::string&)>;

/// Calls `step` on each path that `pattern` names under `base`, which need not exist. True if it was stopped.
bool each_match(const std::string& base, std::string_view pattern, PathStep step);

}  // namespace cushim::loader
