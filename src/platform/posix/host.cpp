#include "platform/host.hpp"

#include <dlfcn.h>
#include <sys/resource.h>
#include <unistd.h>

#include <bit>
#include <cerrno>

#include "base/text.hpp"
#include "platform/files.hpp"
#include "platform/library.hpp"

namespace cushim::platform {
namespace {

/// Python keeps each byte of a path that is not UTF-8 as a lone surrogate.
std::string path_from_python(std::wstring_view wide) {
  std::string path;
  for (const wchar_t letter : wide) {
    const auto point = std::bit_cast<std::uint32_t>(letter);
    if (point < 0x80 || (point >= 0xdc80 && point <= 0xdcff)) {
      path += static_cast<char>(point);
      continue;
    }
    const int following = 1 + int{point >= 0x800} + int{point >= 0x10000};
    path += static_cast<char>(0xff80U >> following | point >> (6 * following));
    for (int i = following - 1; i >= 0; --i) path += static_cast<char>(0x80 | (point >> (6 * i) & 0x3f));
  }
  return path;
}

/// The fields of /proc/self/stat, counted from after the program's name.
enum StatField : std::size_t { flags_field = 6, threads_field = 17 };

std::optional<std::uint64_t> own_stat(StatField field) {
  const std::string line = read_file("/proc/self/stat", 4096).value_or("");
  const std::vector<std::string> fields = split(line.substr(line.rfind(')') + 1), " ");
  return field < fields.size() ? parse_number(fields[field]) : std::nullopt;
}

}  // namespace

NodeAccess node_access(const std::string& path) {
  if (access(path.c_str(), R_OK | W_OK) == 0) return NodeAccess::granted;
  if (errno == EPERM) return NodeAccess::denied_by_cgroup;
  return errno == EACCES ? NodeAccess::denied_by_mode : NodeAccess::missing;
}

std::optional<std::uint64_t> address_space_limit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return std::nullopt;
  return limit.rlim_cur;
}

long process_id() { return getpid(); }

bool is_forked_child() {
  constexpr std::uint64_t forked_without_exec = 0x40;
  return (own_stat(flags_field).value_or(0) & forked_without_exec) != 0;
}

bool has_other_threads() { return own_stat(threads_field) != 1U; }

std::optional<Python> running_python() {
  const auto is_initialized = reinterpret_cast<int (*)()>(find_symbol(RTLD_DEFAULT, "Py_IsInitialized"));
  if (!is_initialized || is_initialized() == 0) return std::nullopt;
  const auto executable = reinterpret_cast<const wchar_t* (*)()>(find_symbol(RTLD_DEFAULT, "Py_GetProgramFullPath"));
  const auto version = reinterpret_cast<const char* (*)()>(find_symbol(RTLD_DEFAULT, "Py_GetVersion"));
  if (!executable || !version || !executable()) return std::nullopt;
  return Python{path_from_python(executable()), version()};
}

}  // namespace cushim::platform
