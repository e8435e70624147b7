#include "platform/library.hpp"

#include <memory>

#include "base/text.hpp"
#include "platform/files.hpp"
#include "platform/process.hpp"
#include "platform/windows/win32.hpp"

namespace cushim::platform {
namespace {

/// Those of AddDllDirectory and SetDllDirectory. Only the function that LoadLibraryEx itself asks will list them.
std::vector<std::string> added_folders() {
  const HMODULE ntdll = GetModuleHandleW(L"ntdll.dll");
  const auto get = reinterpret_cast<LONG(NTAPI*)(PCWSTR, ULONG, PWSTR*, PWSTR*)>(find_symbol(ntdll, "LdrGetDllPath"));
  const auto release = reinterpret_cast<void(NTAPI*)(PWSTR)>(find_symbol(ntdll, "RtlReleasePath"));
  PWSTR list = nullptr, unused = nullptr;
  if (!get || !release || get(L"any.dll", LOAD_LIBRARY_SEARCH_USER_DIRS, &list, &unused) != 0 || !list) return {};
  const std::unique_ptr<wchar_t, decltype(release)> owner(list, release);
  return split(narrow(list), ";");
}

}  // namespace

bool can_load_libraries() { return true; }

OpenedLibrary open_library(const std::string& path) {
  const std::wstring wide = wide_path(absolute(path));
  DWORD mode = 0;
  SetThreadErrorMode(SEM_FAILCRITICALERRORS | SEM_NOOPENFILEERRORBOX, &mode);
  OpenedLibrary opened;
  // These flags keep the working directory out of the search for its imports.
  opened.handle =
      LoadLibraryExW(wide.c_str(), nullptr, LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR | LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
  const DWORD code = GetLastError();
  SetThreadErrorMode(mode, nullptr);
  if (opened.handle) return opened;
  opened.error = error_text(code);
  if (code == ERROR_MOD_NOT_FOUND || code == ERROR_PROC_NOT_FOUND) {
    opened.failure = OpenedLibrary::Failure::missing_dependency;
  } else if (code == ERROR_NOT_ENOUGH_MEMORY || code == ERROR_OUTOFMEMORY || code == ERROR_COMMITMENT_LIMIT) {
    opened.failure = OpenedLibrary::Failure::out_of_memory;
  }
  return opened;
}

void close_library(LibraryHandle library) { FreeLibrary(static_cast<HMODULE>(library)); }

void* find_symbol(LibraryHandle library, const char* name) {
  return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(library), name));
}

std::optional<std::string> mapped_library(const std::string& name) {
  const HMODULE module = GetModuleHandleW(widen(name).c_str());
  if (!module) return std::nullopt;
  return module_path(module);
}

std::string load_by_name(const std::string&) { return {}; }  // only glibc has LD_AUDIT

bool is_on_startup_path(const std::string&) { return false; }  // each process may change its own

std::vector<SearchFolder> user_library_folders() {
  std::vector<SearchFolder> folders;
  for (std::string& folder : added_folders()) {
    if (is_absolute(folder)) folders.push_back({std::move(folder), "AddDllDirectory"});
  }
  for (std::string& folder : split(environment("PATH").value_or(""), ";")) {
    std::erase(folder, '"');
    if (is_absolute(folder)) folders.push_back({std::move(folder), "PATH"});
  }
  return folders;
}

std::vector<std::string> cached_library_paths(const std::string&, const std::vector<std::string>&) { return {}; }

std::vector<SearchFolder> system_library_folders(const std::string& root) {
  if (!root.empty()) return {{join(root, "Windows/System32"), "System32"}};
  return {{filled_text([](wchar_t* buffer, DWORD size) { return GetSystemDirectoryW(buffer, size); }), "System32"}};
}

}  // namespace cushim::platform
