// The part of files.hpp that is the same on every system.
#include "platform/files.hpp"

#include <algorithm>

#include "platform/system.hpp"

namespace cushim::platform {
namespace {

bool is_separator(char letter) { return folder_separators.find(letter) != std::string_view::npos; }

}  // namespace

std::string join(std::string_view folder, std::string_view name) {
  std::string path;
  path.reserve(folder.size() + 1 + name.size());
  path += folder;
  while (!name.empty() && is_separator(name.front())) name.remove_prefix(1);
  if (path.empty() || !is_separator(path.back())) path += folder_separators[0];
  path += name;
  if (is_windows) std::replace(path.begin(), path.end(), '/', '\\');
  return path;
}

std::string parent(std::string_view path) {
  const std::size_t last = path.find_last_of(folder_separators);
  return last == std::string_view::npos ? std::string() : std::string(path.substr(0, std::max<std::size_t>(last, 1)));
}

std::string file_name(std::string_view path) {
  return std::string(path.substr(path.find_last_of(folder_separators) + 1));
}

bool is_absolute(std::string_view path) {
  if (!is_windows) return path.starts_with('/');
  return path.size() > 2 && (path[1] == ':' ? is_separator(path[2]) : is_separator(path[0]) && is_separator(path[1]));
}

std::optional<std::string> read_file(const std::string& path, std::size_t limit) {
  const File file(path);
  if (!file || file.size() > limit) return std::nullopt;
  // Files in /proc claim to be empty.
  std::string text(file.size() > 0 ? static_cast<std::size_t>(file.size()) : std::min<std::size_t>(limit, 4096), '\0');
  text.resize(file.read(0, text));
  return text;
}

}  // namespace cushim::platform
