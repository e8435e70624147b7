// Chooses one library among the candidates that the search gives. It caches nothing.
#pragma once

#include "cushim/report.hpp"
#include "loader/rules.hpp"

namespace cushim::loader {

struct Finding : LibraryReport {
  platform::LibraryHandle handle = nullptr;
  bool transient = false;  ///< bad luck, not a fact about the host: ask again next time
};

enum class Goal { locate, load };

Finding select(Library library, const Host& host, Goal goal);

/// Whether this build of cushim can use that major of the library.
Result<void> check_loadable_major(Library library, const Candidate& file, int major);

}  // namespace cushim::loader
