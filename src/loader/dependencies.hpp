// The other files that a library needs: those that it links, and those that it opens later by bare name.
#pragma once

#include "loader/quirks/rules.hpp"

namespace cushim::loader {

/// Adds to the plan's companions each of NVIDIA's libraries that the file links.
Result<void> add_linked_libraries(Plan& plan, const Host& host);
/// Loads the plan's `vital_library`, if it has one.
Result<void> load_vital_library(const Plan& plan, const Host& host);
/// Loads what the record's `late_files` and `opens_late` name, wherever the OS would find another copy or none.
/// Whatever fails here is only a warning, since most programs never make the calls that need it.
void load_late_files(Attempt& attempt, const Host& host);

}  // namespace cushim::loader
