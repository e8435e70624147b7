// The loader's questions. load.cpp tells how they are answered.
#pragma once

#include <string>

#include "loader/cache.hpp"

namespace cushim::loader {

/// Whether the library can be used. For the driver, and all that need it, this runs cuInit.
VerdictPtr usable(Library library);
/// The same, except that the driver is only loaded.
VerdictPtr loaded(Library library);
/// The file that would be loaded, without loading it.
Verdict locate(Library library);
/// The device that a call means when it names none. It gives the driver's error where that is unavailable, and
/// `invalid_argument` where the setting names no device of this host.
Result<int> default_ordinal();

/// cudart's majors differ in their functions' parameters, so only the one that the program was compiled with will do.
/// The first call decides.
void use_cudart_major(int major) noexcept;
/// The major of CUDA that a copy of the library must be for, or 0 for any.
int required_cuda(Library library) noexcept;

/// The error if that can be told without looking at any file.
std::optional<Error> ruled_out(Library library);
/// The verdict on a library whose driver is unavailable.
Verdict without_driver(Library library, const Verdict& driver);

enum class Goal { locate, load };

/// Narrows the choice to what suits another library.
struct Wanted {
  int cuda = 0;                   ///< the major, or 0 for any
  int soname = 0;                 ///< 0 for that of `cuda`
  std::string first_beside = {};  ///< a file whose neighbours come before the usual search
  std::string last_beside = {};   ///< or after it
};

/// Chooses one copy of the library among those that the search gives. It caches nothing, and takes no lock.
Verdict choose(Library library, const Host& host, Goal goal, const Wanted& wanted = {});
/// What choose() would load first.
Result<Plan> find_plan(Library library, const Host& host, const Wanted& wanted = {});

}  // namespace cushim::loader
