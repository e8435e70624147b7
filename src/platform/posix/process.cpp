#include "platform/process.hpp"

#include <pthread.h>
#include <unistd.h>

#ifdef __APPLE__
#include <crt_externs.h>
#include <mach-o/dyld.h>
#else
#include <sys/auxv.h>
#endif

#include <climits>
#include <cstdio>
#include <cstdlib>

#include "platform/files.hpp"
#include "platform/system.hpp"

namespace cushim::platform {

std::optional<std::string> untrusted_environment(const char* name) {
  const char* value = std::getenv(name);
  if (!value) return std::nullopt;
  return value;
}

std::optional<std::string> environment(const char* name) {
#ifdef __APPLE__
  const bool privileged = issetugid() != 0;
#else
  const bool privileged = getauxval(AT_SECURE) != 0;
#endif
  return privileged ? std::nullopt : untrusted_environment(name);
}

std::vector<std::string> variables_starting(std::string_view start) {
#ifdef __APPLE__
  char** const environ = *_NSGetEnviron();
#endif
  std::vector<std::string> names;
  for (char** entry = environ; entry && *entry; ++entry) {
    const std::string_view text = *entry;
    if (text.starts_with(start)) names.emplace_back(text.substr(0, text.find('=')));
  }
  return names;
}

void set_environment(const char* name, const std::optional<std::string>& value) {
  if (value) {
    setenv(name, value->c_str(), 1);
  } else {
    unsetenv(name);
  }
}

std::string executable_path() {
  char path[PATH_MAX] = "";
#ifdef __APPLE__
  std::uint32_t size = sizeof path;
  return _NSGetExecutablePath(path, &size) == 0 ? real_path(path) : "";
#else
  return readlink("/proc/self/exe", path, sizeof path - 1) > 0 ? path : "";
#endif
}

std::string user_cache_folder() {
  if (const auto folder = environment("XDG_CACHE_HOME"); folder && is_absolute(*folder)) return *folder;
  const std::string home = environment("HOME").value_or("");
  return is_absolute(home) ? join(home, is_macos ? "Library/Caches" : ".cache") : "";
}

std::string temporary_folder() { return absolute(typed_value("TMPDIR").value_or("/tmp")); }

void write_to_stderr(std::string_view text) noexcept { std::fwrite(text.data(), 1, text.size(), stderr); }

bool stderr_is_terminal() noexcept { return isatty(STDERR_FILENO) == 1; }

void on_fork_in_child(void (*handler)()) noexcept { pthread_atfork(nullptr, nullptr, handler); }

}  // namespace cushim::platform
