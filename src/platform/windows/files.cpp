#include "platform/files.hpp"

#include "platform/windows/win32.hpp"

namespace cushim::platform {
namespace {

constinit thread_local unsigned resource_failures = 0;

HANDLE open_existing(const std::string& path, DWORD access) {
  return CreateFileW(wide_path(path).c_str(), access, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, nullptr,
                     OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, nullptr);
}

std::uint64_t from_halves(DWORD high, DWORD low) { return std::uint64_t{high} << 32 | low; }

/// Nothing where the code page lacks one of its characters.
std::optional<std::string> in_ansi_code_page(const std::wstring& text) {
  std::string bytes(text.size() * 4, '\0');
  BOOL lossy = FALSE;
  const int length = WideCharToMultiByte(CP_ACP, WC_NO_BEST_FIT_CHARS, text.c_str(), static_cast<int>(text.size()),
                                         bytes.data(), static_cast<int>(bytes.size()), nullptr, &lossy);
  if (length == 0 || lossy) return std::nullopt;
  bytes.resize(static_cast<std::size_t>(length));
  return bytes;
}

}  // namespace

unsigned resource_failure_count() { return resource_failures; }

bool note_failure_to_open() {
  const DWORD code = GetLastError();
  const bool out_of_resources = code == ERROR_NOT_ENOUGH_MEMORY || code == ERROR_TOO_MANY_OPEN_FILES;
  if (out_of_resources) ++resource_failures;
  return out_of_resources;
}

std::string absolute(const std::string& path) {
  const std::wstring wide = widen(path);
  return filled_text(
      [&](wchar_t* buffer, DWORD size) { return GetFullPathNameW(wide.c_str(), size, buffer, nullptr); });
}

std::string real_path(const std::string& path) {
  const HANDLE file = open_existing(path, 0);
  if (file == INVALID_HANDLE_VALUE) return path;
  const std::string resolved =
      filled_text([file](wchar_t* buffer, DWORD size) { return GetFinalPathNameByHandleW(file, buffer, size, 0); });
  CloseHandle(file);
  if (resolved.starts_with(R"(\\?\UNC\)")) return "\\" + resolved.substr(7);
  return resolved.starts_with(R"(\\?\)") ? resolved.substr(4) : path;
}

std::string narrow_path(const std::string& path) {
  const std::wstring wide = widen(path);
  // One that is not UTF-8 is in the code page already.
  if (GetACP() == CP_UTF8 || narrow(wide) != path) return path;
  if (std::optional<std::string> exact = in_ansi_code_page(wide)) return *exact;
  const std::string by_short_names =
      filled_text([&](wchar_t* buffer, DWORD size) { return GetShortPathNameW(wide.c_str(), buffer, size); });
  return by_short_names.empty() ? path : in_ansi_code_page(widen(by_short_names)).value_or(path);
}

FileStatus status(const std::string& path) {
  const HANDLE file = open_existing(path, 0);
  if (file == INVALID_HANDLE_VALUE) {
    if (GetLastError() == ERROR_ACCESS_DENIED) return {FileKind::forbidden};
    return {exists(path) ? FileKind::dangling_link : FileKind::missing};
  }
  BY_HANDLE_FILE_INFORMATION found{};
  const bool on_disk = GetFileType(file) == FILE_TYPE_DISK && GetFileInformationByHandle(file, &found);
  CloseHandle(file);
  if (!on_disk) return {FileKind::special};
  constexpr std::int64_t ticks_before_1970 = 116'444'736'000'000'000;
  const auto ticks = from_halves(found.ftLastWriteTime.dwHighDateTime, found.ftLastWriteTime.dwLowDateTime);
  return {found.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY ? FileKind::folder : FileKind::regular,
          from_halves(found.nFileSizeHigh, found.nFileSizeLow),
          static_cast<std::int64_t>((ticks - ticks_before_1970) * 100)};
}

bool exists(const std::string& path) { return GetFileAttributesW(wide_path(path).c_str()) != INVALID_FILE_ATTRIBUTES; }

std::vector<std::string> list_folder(const std::string& path, std::string_view start) {
  std::vector<std::string> names;
  WIN32_FIND_DATAW entry;
  const HANDLE search = FindFirstFileW(wide_path(join(path, std::string(start) + "*")).c_str(), &entry);
  if (search == INVALID_HANDLE_VALUE) {
    note_failure_to_open();
    return names;
  }
  do {
    if (std::string name = narrow(entry.cFileName); name != "." && name != "..") names.push_back(std::move(name));
  } while (FindNextFileW(search, &entry));
  FindClose(search);
  return names;
}

File::File(const std::string& path) {
  const HANDLE file = open_existing(path, GENERIC_READ);
  const DWORD code = GetLastError();
  handle_ = reinterpret_cast<std::intptr_t>(file);
  BY_HANDLE_FILE_INFORMATION found{};
  if (file == INVALID_HANDLE_VALUE) {
    out_of_resources_ = note_failure_to_open();
    error_ = error_text(code);
  } else if (GetFileType(file) != FILE_TYPE_DISK || !GetFileInformationByHandle(file, &found) ||
             (found.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY)) {
    error_ = "not a regular file";
  }
  size_ = from_halves(found.nFileSizeHigh, found.nFileSizeLow);
}

File::~File() {
  if (handle_ != -1) CloseHandle(reinterpret_cast<HANDLE>(handle_));
}

std::size_t File::read(std::uint64_t offset, std::span<char> into) const {
  OVERLAPPED position{};
  position.Offset = static_cast<DWORD>(offset);
  position.OffsetHigh = static_cast<DWORD>(offset >> 32);
  DWORD count = 0;
  ReadFile(reinterpret_cast<HANDLE>(handle_), into.data(), static_cast<DWORD>(into.size()), &count, &position);
  return count;
}

}  // namespace cushim::platform
