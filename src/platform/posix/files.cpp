#include "platform/files.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <memory>

namespace cushim::platform {

namespace {

constinit thread_local unsigned resource_failures = 0;

}  // namespace

unsigned resource_failure_count() { return resource_failures; }

bool note_failure_to_open() {
  const bool out_of_resources = errno == EMFILE || errno == ENFILE || errno == ENOMEM;
  if (out_of_resources) ++resource_failures;
  return out_of_resources;
}

std::string absolute(const std::string& path) {
  char folder[PATH_MAX];
  return is_absolute(path) || !getcwd(folder, sizeof folder) ? path : join(folder, path);
}

std::string real_path(const std::string& path) {
  char resolved[PATH_MAX];
  return realpath(path.c_str(), resolved) ? resolved : path;
}

std::string narrow_path(const std::string& path) { return path; }

FileStatus status(const std::string& path) {
  struct stat found{};
  if (lstat(path.c_str(), &found) != 0) return {errno == EACCES ? FileKind::forbidden : FileKind::missing};
  if (S_ISLNK(found.st_mode) && stat(path.c_str(), &found) != 0) {
    return {errno == EACCES ? FileKind::forbidden : FileKind::dangling_link};
  }
#ifdef __APPLE__
  const timespec time = found.st_mtimespec;
#else
  const timespec time = found.st_mtim;
#endif
  const FileKind kind = S_ISREG(found.st_mode)   ? FileKind::regular
                        : S_ISDIR(found.st_mode) ? FileKind::folder
                                                 : FileKind::special;
  return {kind, static_cast<std::uint64_t>(found.st_size), time.tv_sec * 1'000'000'000 + time.tv_nsec};
}

bool exists(const std::string& path) {
  struct stat found{};
  return stat(path.c_str(), &found) == 0;
}

std::vector<std::string> list_folder(const std::string& path, std::string_view start) {
  std::vector<std::string> names;
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir(path.c_str()), closedir);
  if (!folder) note_failure_to_open();
  while (const dirent* entry = folder ? readdir(folder.get()) : nullptr) {
    const std::string_view name = entry->d_name;
    if (name.starts_with(start) && name != "." && name != "..") names.emplace_back(name);
  }
  return names;
}

File::File(const std::string& path) : handle_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)) {
  struct stat found{};
  if (handle_ < 0 || fstat(static_cast<int>(handle_), &found) != 0) {
    out_of_resources_ = note_failure_to_open();
    error_ = errno == ENOENT ? "No such file or directory" : std::strerror(errno);  // which loads the locale
  } else if (!S_ISREG(found.st_mode)) {
    error_ = "not a regular file";
  }
  size_ = static_cast<std::uint64_t>(found.st_size);
}

File::~File() {
  if (handle_ >= 0) close(static_cast<int>(handle_));
}

std::size_t File::read(std::uint64_t offset, std::span<char> into) const {
  std::size_t done = 0;
  while (done < into.size()) {
    const ssize_t count =
        pread(static_cast<int>(handle_), into.data() + done, into.size() - done, static_cast<off_t>(offset + done));
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) break;
    done += static_cast<std::size_t>(count);
  }
  return done;
}

}  // namespace cushim::platform
