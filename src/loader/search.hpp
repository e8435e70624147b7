// Lists the places where a library may be, best first. It reads no library and loads none.
#pragma once

#include <string>
#include <vector>

#include "cushim/function_ref.hpp"
#include "loader/catalogue.hpp"
#include "platform/library.hpp"

namespace cushim::loader {

/// Gets each path, which need not exist, with the step that gave it. It returns true to stop the search.
using Visit = detail::FunctionRef<bool(const std::string& path, const char* via)>;

inline constexpr char via_process[] = "a copy already in the process";

/// The order of docs/search.md. `names` are tried in turn within each folder. True if `visit` stopped it.
bool search(Library library, const std::vector<std::string>& names, Visit visit);
/// One file, or the names within one folder.
bool search_only(const platform::SearchFolder& place, const std::vector<std::string>& names, Visit visit);
/// ld.so.cache and the OS's own folders.
bool search_system(const std::vector<std::string>& names, Visit visit);

/// A place of the system's own, such as /dev/nvidiactl, under CUSHIM_SYSTEM_ROOT.
std::string system_path(std::string_view path);

}  // namespace cushim::loader
