#include "platform/process.hpp"

#include <cstdio>
#include <cwchar>
#include <cwctype>
#include <memory>

#include "platform/windows/win32.hpp"

namespace cushim::platform {

std::optional<std::string> untrusted_environment(const char* name) {
  const std::wstring wide = widen(name);
  if (GetEnvironmentVariableW(wide.c_str(), nullptr, 0) == 0) return std::nullopt;
  return filled_text([&](wchar_t* buffer, DWORD size) { return GetEnvironmentVariableW(wide.c_str(), buffer, size); });
}

std::optional<std::string> environment(const char* name) { return untrusted_environment(name); }

std::vector<std::string> variables_starting(std::string_view start) {
  const std::unique_ptr<wchar_t, decltype(&FreeEnvironmentStringsW)> block(GetEnvironmentStringsW(),
                                                                           FreeEnvironmentStringsW);
  std::vector<std::string> names;
  for (const wchar_t* entry = block.get(); entry && *entry; entry += std::wcslen(entry) + 1) {
    std::wstring name(entry, std::wcscspn(entry, L"="));
    for (wchar_t& letter : name) letter = std::towupper(letter);  // Windows ignores their case
    if (narrow(name).starts_with(start)) names.push_back(narrow(name));
  }
  return names;
}

void set_environment(const char* name, const std::optional<std::string>& value) {
  SetEnvironmentVariableW(widen(name).c_str(), value ? widen(*value).c_str() : nullptr);
}

std::string executable_path() { return module_path(nullptr); }

std::string binary_holding(const void* address) {
  constexpr DWORD flags = GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT;
  HMODULE module = nullptr;
  return GetModuleHandleExW(flags, static_cast<const wchar_t*>(address), &module) ? module_path(module) : "";
}

std::string user_cache_folder() { return environment("LOCALAPPDATA").value_or(""); }

std::string temporary_folder() {
  return filled_text([](wchar_t* buffer, DWORD size) { return GetTempPathW(size, buffer); });
}

void write_to_stderr(std::string_view text) noexcept {
  std::fwrite(text.data(), 1, text.size(), stderr);
  std::fflush(stderr);
}

bool stderr_is_terminal() noexcept {
  DWORD mode = 0;
  return GetConsoleMode(GetStdHandle(STD_ERROR_HANDLE), &mode) != 0;
}

void on_fork_in_child(void (*)()) noexcept {}  // Windows has no fork

}  // namespace cushim::platform
