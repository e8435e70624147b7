// Lists the places where a library may be, best first. It reads no library, and loads none into this process.
#pragma once

#include <string>
#include <vector>

#include "cushim/function_ref.hpp"
#include "loader/common/catalogue.hpp"

namespace cushim::loader {

/// The steps of the search, which docs/search.md puts in order.
enum class Step {
  setting,       ///< one of cushim's own variables or options
  process,       ///< a copy that is already mapped
  wsl,           ///< the folder in which WSL supplies the driver
  audit,         ///< an LD_AUDIT module's answer
  neighbour,     ///< beside the program, the plug-in or another library
  library_path,  ///< a run path, or the OS's variable
  python,        ///< a wheel
  ld_cache,
  system,
  home_variable,  ///< such as CUDA_HOME
  well_known,
};

/// How a path was come by.
struct Origin {
  Step step;
  const char* name;  ///< as LibraryInfo::found_via gives it
};

inline constexpr Origin in_process{Step::process, "a copy already in the process"};
inline constexpr Origin beside_its_user{Step::neighbour, "the library that uses it"};

/// Gets each path, which need not exist. It returns true to stop the search.
using Visit = detail::FunctionRef<bool(const std::string& path, Origin origin)>;
/// They are tried in turn within each folder. One may end in "*".
using Names = std::vector<std::string>;

// Each returns true if `visit` stopped it.

/// Every place where the library may be.
bool search(Library library, const Names& names, Visit visit);
/// Only the folders that a setting or the OS's path names.
bool search_named_folders(Library library, const Names& names, Visit visit);
/// One file, or the names within one folder.
bool search_only(const std::string& place, Origin origin, const Names& names, Visit visit);
/// Where the library is if it was installed together with the file `neighbour`.
bool search_beside(Library library, const std::string& neighbour, const Names& names, Visit visit);
/// ld.so.cache and the OS's own folders.
bool search_system(const Names& names, Visit visit);

/// Whether it is one of the OS's own folders, which nobody should take off the path.
bool is_system_folder(const std::string& folder);
/// What a user can do to keep that file from being found again.
std::string way_to_avoid(const std::string& path, Origin origin);

/// Tells paths that lead to one file in one folder, which would all get the same answer.
class SeenFiles {
 public:
  /// False if an earlier path was the same.
  bool add(const std::string& path);

 private:
  std::string first_path_;
  std::vector<std::string> identities_;
};

}  // namespace cushim::loader
