// The verdicts of this process. Reading them takes no lock, and none is ever replaced or destroyed.
#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "loader/quirks/rules.hpp"
#include "loader/verdict.hpp"

namespace cushim::loader {

/// The driver has a verdict for each, so that a program may fork between them. For other libraries they are one.
enum class Stage { loaded, usable };

/// Null until there is one.
const Verdict* cached(Library library, Stage stage) noexcept;
/// Null unless cushim has loaded it. It never loads.
platform::LibraryHandle loaded_handle(Library library) noexcept;
/// What is known so far that bears on the choice of that library.
Host known_host(Library library);

/// Caches the verdict, unless it is transient or there is one already.
VerdictPtr remember(Library library, Stage stage, Verdict verdict);

/// Is held while a verdict is reached. It keeps the log until it is released, since a sink may call cushim.
class LoaderLock {
 public:
  LoaderLock();
  LoaderLock(const LoaderLock&) = delete;
  LoaderLock& operator=(const LoaderLock&) = delete;
  ~LoaderLock();

  void log(Library library, std::string_view text);
  /// Each file that was tried, and the outcome.
  void log(Library library, const Verdict& verdict);

 private:
  std::unique_lock<std::mutex> lock_;
  std::vector<std::string> lines_;
};

}  // namespace cushim::loader
