// The part of files.hpp that changes the disk.
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdio>

#include "base/text.hpp"
#include "platform/files.hpp"
#include "platform/posix/descriptors.hpp"

namespace cushim::platform {
namespace {

/// The descriptor, if this process was given the file as one: standard error, standard output, or /dev/fd/N.
std::optional<int> stream_behind(const std::string& path) {
  if (is_one_of(parent(path), {"/dev/fd", "/proc/self/fd"})) {
    if (const std::optional<std::uint64_t> number = parse_number(file_name(path))) return static_cast<int>(*number);
  }
  struct stat named{};
  if (stat(path.c_str(), &named) != 0) return std::nullopt;
  for (const int stream : {STDERR_FILENO, STDOUT_FILENO}) {
    struct stat opened{};
    if (fstat(stream, &opened) == 0 && opened.st_dev == named.st_dev && opened.st_ino == named.st_ino) return stream;
  }
  return std::nullopt;
}

}  // namespace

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
  const bool whole = write_all(file, contents);
  if (close(file) == 0 && whole && std::rename(temporary.c_str(), path.c_str()) == 0) return true;
  remove_file(temporary);
  return false;
}

bool append_to_file(const std::string& path, std::string_view text, Existing existing) {
  // Opened anew, the file would have an offset of its own, and the stream's next line would overwrite the text.
  if (const std::optional<int> stream = stream_behind(path)) return write_all(*stream, text);
  const int file = open(
      path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | (existing == Existing::discard ? O_TRUNC : 0), 0666);
  if (file < 0) return false;
  const bool whole = write_all(file, text);
  return close(file) == 0 && whole;
}

void remove_file(const std::string& path) { unlink(path.c_str()); }

void touch(const std::string& path) { utimes(path.c_str(), nullptr); }

}  // namespace cushim::platform
