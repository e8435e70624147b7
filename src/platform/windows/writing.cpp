// The part of files.hpp that changes the disk.
#include "base/text.hpp"
#include "platform/files.hpp"
#include "platform/windows/win32.hpp"

namespace cushim::platform {

// A folder takes its parent's permissions, and those of a user's profile are private.
bool make_private_folder(const std::string& path) {
  if (!exists(path)) {
    if (const std::string above = parent(path); above.size() > 2 && !exists(above)) make_private_folder(above);
    CreateDirectoryW(wide_path(path).c_str(), nullptr);
  }
  return status(path).kind == FileKind::folder;
}

bool replace_file(const std::string& path, std::string_view contents) {
  const std::wstring temporary =
      wide_path(cat(path, ".", GetCurrentProcessId(), "-", GetCurrentThreadId(), "-", GetTickCount64(), ".tmp"));
  const HANDLE file = CreateFileW(temporary.c_str(), GENERIC_WRITE, 0, nullptr, CREATE_NEW, 0, nullptr);
  if (file == INVALID_HANDLE_VALUE) return false;
  DWORD count = 0;
  WriteFile(file, contents.data(), static_cast<DWORD>(contents.size()), &count, nullptr);
  if (CloseHandle(file) && count == contents.size() &&
      MoveFileExW(temporary.c_str(), wide_path(path).c_str(), MOVEFILE_REPLACE_EXISTING)) {
    return true;
  }
  DeleteFileW(temporary.c_str());
  return false;
}

bool append_to_file(const std::string& path, std::string_view text, Existing existing) {
  const HANDLE file = CreateFileW(wide_path(path).c_str(), FILE_APPEND_DATA, FILE_SHARE_READ | FILE_SHARE_WRITE,
                                  nullptr, existing == Existing::discard ? CREATE_ALWAYS : OPEN_ALWAYS, 0, nullptr);
  if (file == INVALID_HANDLE_VALUE) return false;
  DWORD count = 0;
  WriteFile(file, text.data(), static_cast<DWORD>(text.size()), &count, nullptr);
  return CloseHandle(file) && count == text.size();
}

void remove_file(const std::string& path) { DeleteFileW(wide_path(path).c_str()); }

void touch(const std::string& path) {
  const HANDLE file = CreateFileW(wide_path(path).c_str(), FILE_WRITE_ATTRIBUTES, FILE_SHARE_READ | FILE_SHARE_DELETE,
                                  nullptr, OPEN_EXISTING, 0, nullptr);
  if (file == INVALID_HANDLE_VALUE) return;
  FILETIME now;
  GetSystemTimeAsFileTime(&now);
  SetFileTime(file, nullptr, nullptr, &now);
  CloseHandle(file);
}

}  // namespace cushim::platform
