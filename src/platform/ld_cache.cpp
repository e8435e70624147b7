// Reads glibc's ld.so.cache and run paths. The bytes are not trusted.
#include <cstring>

#include "platform/files.hpp"
#include "platform/library.hpp"
#include "platform/text.hpp"

namespace cushim::platform {
namespace {

std::size_t word_at(std::string_view bytes, std::size_t offset) {
  std::uint32_t word = 0;
  if (offset + sizeof word <= bytes.size()) std::memcpy(&word, bytes.data() + offset, sizeof word);
  return word;
}

}  // namespace

std::vector<std::string> look_up_in_ld_cache(std::string_view cache, std::string_view soname) {
  // Before glibc 2.32 a table in an older format comes first.
  if (cache.starts_with("ld.so-1.7.0")) {
    cache.remove_prefix(std::min(cache.size(), (16 + word_at(cache, 12) * 12 + 7) & ~std::size_t{7}));
  }
  if (!cache.starts_with("glibc-ld.so.cache1.1")) return {};

  constexpr std::size_t header = 48, entry = 24;
  const auto text_from = [cache](std::size_t offset) { return cache.substr(std::min(offset, cache.size())); };
  const std::size_t end = std::min(cache.size(), header + word_at(cache, 20) * entry);
  std::vector<std::string> paths;
  for (std::size_t at = header; at + entry <= end && paths.size() < 64; at += entry) {
    const std::string_view key = text_from(word_at(cache, at + 4));
    if (key.size() <= soname.size() || key[soname.size()] != '\0' || !key.starts_with(soname)) continue;
    const std::string_view path = text_from(word_at(cache, at + 8)).substr(0, 4096);
    if (path.starts_with('/')) paths.emplace_back(path.substr(0, path.find('\0')));
  }
  return paths;
}

std::vector<std::string> expand_run_path(const std::string& list, const std::string& origin) {
  std::vector<std::string> folders;
  for (std::string& folder : split(list, ":")) {
    for (const std::string_view token : {"$ORIGIN", "${ORIGIN}"}) {
      if (folder.starts_with(token)) folder.replace(0, token.size(), origin);
    }
    if (is_absolute(folder)) folders.push_back(std::move(folder));
  }
  return folders;
}

}  // namespace cushim::platform
