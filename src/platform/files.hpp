// Files and folders. Paths are UTF-8 on Windows, and the OS's own bytes elsewhere.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace cushim::platform {

std::string join(std::string_view folder, std::string_view name);
std::string parent(std::string_view path);
std::string file_name(std::string_view path);
bool is_absolute(std::string_view path);
/// Resolves against the working directory, and leaves links as they are.
std::string absolute(const std::string& path);
/// With every link followed; the path itself if that fails.
std::string real_path(const std::string& path);
/// The path for another library's fopen(). On Windows that is in the ANSI code page, or else by its short names.
std::string narrow_path(const std::string& path);

enum class FileKind { missing, forbidden, regular, folder, dangling_link, special };

struct FileStatus {
  FileKind kind = FileKind::missing;
  std::uint64_t size = 0;
  std::int64_t modified = 0;  ///< nanoseconds since 1970
};

FileStatus status(const std::string& path);
inline bool is_file(const std::string& path) { return status(path).kind == FileKind::regular; }
/// Whether it can be reached. It is quicker than status() for what is missing.
bool exists(const std::string& path);
/// The names in a folder that start so, in no order. A folder that cannot be read has none.
std::vector<std::string> list_folder(const std::string& path, std::string_view start = {});

/// How often this thread has failed to open something for a passing lack of memory or of descriptors.
unsigned resource_failure_count();
/// For this folder's own use, right after such a call has failed. Returns whether that was why.
bool note_failure_to_open();

/// Bytes that are read by offset: a file, or a fuzzer's input.
class Bytes {
 public:
  virtual std::uint64_t size() const = 0;
  /// Returns how many bytes were read, which is fewer at the end.
  virtual std::size_t read(std::uint64_t offset, std::span<char> into) const = 0;

 protected:
  ~Bytes() = default;
};

/// A regular file, open for reading. Opening anything else fails, and never blocks.
class File final : public Bytes {
 public:
  explicit File(const std::string& path);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  explicit operator bool() const { return error_.empty(); }
  const std::string& error() const { return error_; }
  /// Whether the error is a passing lack of memory or of descriptors.
  bool out_of_resources() const { return out_of_resources_; }
  std::uint64_t size() const override { return size_; }
  std::size_t read(std::uint64_t offset, std::span<char> into) const override;

 private:
  std::intptr_t handle_ = -1;
  std::uint64_t size_ = 0;
  std::string error_;
  bool out_of_resources_ = false;
};

/// Nothing if the file cannot be read or is longer than `limit`.
std::optional<std::string> read_file(const std::string& path, std::size_t limit);

/// Makes the folder and its parents for this user alone. It fails if another user could write there.
bool make_private_folder(const std::string& path);
/// Readers see the old file or the whole new one. A writer that dies leaves a file that ends in ".tmp".
bool replace_file(const std::string& path, std::string_view contents);
enum class Existing { keep, discard };
/// Several processes may append to one file.
bool append_to_file(const std::string& path, std::string_view text, Existing existing = Existing::keep);
void remove_file(const std::string& path);
void touch(const std::string& path);

}  // namespace cushim::platform
