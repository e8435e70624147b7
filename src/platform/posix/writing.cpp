// The part of files.hpp that changes the disk.
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <cstdio>

#include "base/text.hpp"
#include "platform/files.hpp"

namespace cushim::platform {

bool make_private_folder(const std::string& path) {
  if (!exists(path)) {
    if (const std::string above = parent(path); above.size() > 1 && !exists(above)) make_private_folder(above);
    mkdir(path.c_str(), 0700);
  }
  struct stat found{};
  if (stat(path.c_str(), &found) != 0 || !S_ISDIR(found.st_mode)) return false;
  // Where each user has a group of their own, umask 002 is the default and shares nothing.
  const bool shared_group = (found.st_mode & S_IWGRP) != 0 && found.st_gid != geteuid();
  return (found.st_uid == geteuid() || found.st_uid == 0) && (found.st_mode & S_IWOTH) == 0 && !shared_group;
}

bool replace_file(const std::string& path, std::string_view contents) {
  // Writing past `ulimit -f` would raise SIGXFSZ.
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0 && contents.size() > limit.rlim_cur) return false;
  static constinit std::atomic<unsigned> counter = 0;
  const auto now = std::chrono::steady_clock::now().time_since_epoch().count();  // containers share process ids
  const std::string temporary = cat(path, ".", getpid(), "-", counter++, "-", now, ".tmp");
  const int file = open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (file < 0) return false;
  while (!contents.empty()) {
    const ssize_t count = write(file, contents.data(), contents.size());
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) break;
    contents.remove_prefix(static_cast<std::size_t>(count));
  }
  if (close(file) == 0 && contents.empty() && std::rename(temporary.c_str(), path.c_str()) == 0) return true;
  remove_file(temporary);
  return false;
}

bool append_to_file(const std::string& path, std::string_view text, Existing existing) {
  const int file = open(
      path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | (existing == Existing::discard ? O_TRUNC : 0), 0666);
  if (file < 0) return false;
  const bool whole = write(file, text.data(), text.size()) == static_cast<ssize_t>(text.size());
  return close(file) == 0 && whole;
}

void remove_file(const std::string& path) { unlink(path.c_str()); }

void touch(const std::string& path) { utimes(path.c_str(), nullptr); }

}  // namespace cushim::platform
