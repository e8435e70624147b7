// Finds the files on disk that a source may include, since the disk cache's key must cover them.
#pragma once

#include <optional>
#include <string>

#include "cushim/compile.hpp"

namespace cushim::detail {

/// The path and a hash of each. It errs towards too many. Nothing if a macro names one, or there are thousands.
std::optional<std::string> describe_included_files(const CudaSource& source);

}  // namespace cushim::detail
