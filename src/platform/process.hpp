// This process: its environment, its forks and its end.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.hpp"

namespace cushim::platform {

/// Nothing in a privileged (setuid) process, whose environment is not to be trusted.
std::optional<std::string> environment(const char* name);
/// The value whatever the privileges, for what NVIDIA's driver reads in any case.
std::optional<std::string> untrusted_environment(const char* name);
/// A variable's value without the spaces and quotes around it, unless nothing else is left.
inline std::optional<std::string> typed_value(const char* name) {
  std::string value(tidy(environment(name).value_or("")));
  if (value.empty()) return std::nullopt;
  return value;
}
/// The names of the variables that are set and start so.
std::vector<std::string> variables_starting(std::string_view start);
/// Sets a variable, or removes it. The library does so only in its own child processes.
void set_environment(const char* name, const std::optional<std::string>& value);

/// Empty where the OS does not tell.
std::string executable_path();
/// The shared library or program that holds that code or static data. Empty if none does.
std::string binary_holding(const void* address);
/// The one that cushim is linked into.
std::string own_binary_path();
/// Where programs keep this user's caches. Empty if there is no such place.
std::string user_cache_folder();
/// Where programs keep temporary files. Other users may write there too.
std::string temporary_folder();

void write_to_stderr(std::string_view text) noexcept;
bool stderr_is_terminal() noexcept;

/// Runs `handler` in each forked child, until cushim's code is unloaded.
void on_fork_in_child(void (*handler)()) noexcept;

}  // namespace cushim::platform
