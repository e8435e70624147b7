// Reads glibc's ld.so.cache and run paths. The bytes are not trusted.
#include <cstring>

#include "base/text.hpp"
#include "platform/files.hpp"
#include "platform/library.hpp"

namespace cushim::platform {
namespace {

std::size_t word_at(std::string_view bytes, std::size_t offset) {
  std::uint32_t word = 0;
  if (offset + sizeof word <= bytes.size()) std::memcpy(&word, bytes.data() + offset, sizeof word);
  return word;
}

/// ldconfig's order, in which a digit comes after any letter, for a `stem` that has no digit. 0 if `key` starts with
/// it.
int compare_with_stem(std::string_view key, std::string_view stem) {
  for (std::size_t i = 0; i < stem.size(); ++i) {
    const char letter = i < key.size() ? key[i] : '\0';
    if (letter >= '0' && letter <= '9') return 1;
    if (letter != stem[i]) return letter < stem[i] ? -1 : 1;
  }
  return 0;
}

}  // namespace

std::vector<std::string> look_up_in_ld_cache(std::string_view cache, std::string_view soname) {
  // Offsets and sizes in glibc's cache_file, cache_file_new and file_entry_new.
  constexpr std::size_t old_count = 12, old_header = 16, old_entry = 12;
  constexpr std::size_t new_count = 20, header = 48, entry_key = 4, entry_value = 8, entry = 24;

  // Before glibc 2.32 a table in an older format comes first.
  if (cache.starts_with("ld.so-1.7.0")) {
    cache.remove_prefix(
        std::min(cache.size(), (old_header + word_at(cache, old_count) * old_entry + 7) & ~std::size_t{7}));
  }
  if (!cache.starts_with("glibc-ld.so.cache1.1") || cache.size() < header) return {};

  const auto text_from = [cache](std::size_t offset) { return cache.substr(std::min(offset, cache.size())); };
  const auto key_of = [&](std::size_t index) { return text_from(word_at(cache, header + index * entry + entry_key)); };
  const std::size_t count = std::min(word_at(cache, new_count), (cache.size() - header) / entry);
  const std::string wanted = soname.ends_with('*') ? cat(soname.substr(0, soname.size() - 1)) : cat(soname) + '\0';
  const std::string_view stem = soname.substr(0, soname.find_first_of("0123456789*"));

  // The entries are sorted, last name first. Halving stops at a stretch that is as quick to read through.
  constexpr std::size_t stretch = 32, most_paths = 64;
  std::size_t first = 0;
  for (std::size_t end = count; end - first > stretch;) {
    const std::size_t middle = first + (end - first) / 2;
    if (compare_with_stem(key_of(middle), stem) > 0) {
      first = middle;
    } else {
      end = middle;
    }
  }
  std::vector<std::string> paths;
  for (std::size_t index = first; index < count && paths.size() < most_paths; ++index) {
    if (index > first + stretch && compare_with_stem(key_of(index), stem) != 0) break;
    if (!key_of(index).starts_with(wanted)) continue;
    const std::string_view path = text_from(word_at(cache, header + index * entry + entry_value)).substr(0, 4096);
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
