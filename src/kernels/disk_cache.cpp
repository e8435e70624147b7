#include "kernels/disk_cache.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>

#include "base/fields.hpp"
#include "loader/common/settings.hpp"
#include "platform/files.hpp"
#include "platform/process.hpp"

namespace cushim::detail {
namespace {

constexpr const char* entry_magic = "cushim kernel";
constexpr int plain_format = 1, stamped_format = 2;
constexpr int hash_digits = 16;
constexpr std::string_view entry_suffix = ".cushim-kernel";

std::string stamp_of(const std::string& path) {
  const platform::FileStatus file = platform::status(path);
  return cat(file.size, "@", file.modified);
}

bool stamps_hold(std::string_view stamps) {
  Unpacker in(stamps);
  while (const auto path = in.next()) {
    if (in.next() != stamp_of(std::string(*path))) return false;
  }
  return true;
}

}  // namespace

std::string stamp_files(const std::vector<std::string>& paths) {
  std::string stamps;
  for (const std::string& path : paths) stamps += pack(path, stamp_of(path));
  return stamps;
}

std::uint64_t fingerprint(std::string_view bytes) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return hash;
}

std::optional<DiskCache> DiskCache::open() {
  const loader::Settings& settings = loader::settings();
  std::string folder = settings.cache_dir;
  const std::string home = platform::user_cache_folder();
  if (folder.empty() && !home.empty()) folder = platform::join(home, "cushim");
  if (settings.cache_size == 0 || folder.empty() || !platform::make_private_folder(folder)) return std::nullopt;
  return DiskCache(std::move(folder), settings.cache_size);
}

std::string DiskCache::path_for(const std::string& key) const {
  return platform::join(folder_, cat(hex(fingerprint(key), hash_digits), entry_suffix));
}

// An entry holds its whole key, so two keys with one file name cannot give each other's kernels.
std::optional<CompiledSource> DiskCache::read(const std::string& key) const {
  const std::string path = path_for(key);
  const std::string bytes = platform::read_file(path, limit_).value_or("");
  Unpacker entry(bytes);
  if (entry.next() != entry_magic) return std::nullopt;
  const int format = entry.number();
  if ((format != plain_format && format != stamped_format) || entry.next() != key) return std::nullopt;
  const std::string_view payload = entry.next().value_or("");
  if (entry.next() != hex(fingerprint(payload), hash_digits)) return std::nullopt;

  Unpacker in(payload);
  if (format == stamped_format && !stamps_hold(in.next().value_or(""))) return std::nullopt;
  CompiledSource compiled;
  compiled.image = in.text();
  compiled.log = in.text();
  while (const auto expression = in.next()) compiled.lowered_names.emplace(*expression, in.text());
  compiled.from_cache = true;
  platform::touch(path);
  return compiled;
}

void DiskCache::write(const std::string& key, const CompiledSource& compiled, const std::string& stamps) const {
  const int format = stamps.empty() ? plain_format : stamped_format;
  std::string payload = pack(compiled.image, compiled.log);
  if (format == stamped_format) payload.insert(0, pack(stamps));
  for (const auto& [expression, symbol] : compiled.lowered_names) payload += pack(expression, symbol);
  const std::string bytes = pack(entry_magic, format, key, payload, hex(fingerprint(payload), hash_digits));
  if (bytes.size() > limit_) return;

  // Listing the folder for each entry would make a full cache slow, so each trim leaves room for some.
  static std::atomic<std::uint64_t> room = 0;
  if (const std::uint64_t left = room; left >= bytes.size()) {
    room = left - bytes.size();
  } else {
    const std::uint64_t freed = std::max<std::uint64_t>(limit_ / 16, bytes.size());
    trim_to(limit_ - freed);
    room = freed - bytes.size();
  }
  platform::replace_file(path_for(key), bytes);
}

// The least recently used go first. Files that cushim did not write are neither counted nor touched.
void DiskCache::trim_to(std::uint64_t bytes) const {
  using namespace std::chrono;
  const std::int64_t an_hour_ago = duration_cast<nanoseconds>((system_clock::now() - 1h).time_since_epoch()).count();
  std::vector<std::pair<platform::FileStatus, std::string>> entries;
  std::uint64_t total = 0;
  for (const std::string& name : platform::list_folder(folder_)) {
    if (name.find(entry_suffix) != hash_digits) continue;
    std::string path = platform::join(folder_, name);
    const platform::FileStatus file = platform::status(path);
    if (name.ends_with(".tmp") && file.modified < an_hour_ago) platform::remove_file(path);
    if (!name.ends_with(entry_suffix)) continue;
    total += file.size;
    entries.emplace_back(file, std::move(path));
  }
  std::ranges::sort(entries, {}, [](const auto& entry) { return entry.first.modified; });
  for (const auto& [file, path] : entries) {
    if (total <= bytes) break;
    platform::remove_file(path);
    total -= file.size;
  }
}

}  // namespace cushim::detail
