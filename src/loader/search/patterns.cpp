#include "loader/search/patterns.hpp"

#include <algorithm>

#include "loader/common/versions.hpp"
#include "platform/files.hpp"

namespace cushim::loader {
namespace {

/// A tie goes by name, since a listing has no order.
bool comes_first(const std::string& a, const std::string& b) {
  const Version of_a = last_version_in(a), of_b = last_version_in(b);
  return of_a == of_b ? a < b : of_a > of_b;
}

}  // namespace

bool each_match(const std::string& base, std::string_view pattern, PathStep step) {
  const std::size_t star = pattern.find('*');
  if (star == std::string_view::npos) return step(pattern.empty() ? base : platform::join(base, pattern));
  const std::string stem = platform::join(base, pattern.substr(0, star + 1));
  const std::string above = platform::parent(stem), start = platform::file_name(stem);
  std::vector<std::string> names = platform::list_folder(above, start.substr(0, start.size() - 1));
  std::ranges::sort(names, comes_first);
  for (const std::string& name : names) {
    if (each_match(platform::join(above, name), pattern.substr(star + 1), step)) return true;
  }
  return false;
}

}  // namespace cushim::loader
