// For this folder's own use.
#pragma once

#include <unistd.h>

#include <cerrno>
#include <string_view>

namespace cushim::platform {

inline bool write_all(int file, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(file, bytes.data(), bytes.size());
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return false;
    bytes.remove_prefix(static_cast<std::size_t>(count));
  }
  return true;
}

}  // namespace cushim::platform
