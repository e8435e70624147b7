#include "platform/windows/win32.hpp"

#include "base/text.hpp"
#include "platform/files.hpp"

namespace cushim::platform {

std::wstring widen(std::string_view text) {
  std::wstring wide(text.size(), L'\0');
  const int size = static_cast<int>(text.size());
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the size is passed too
  wide.resize(static_cast<std::size_t>(MultiByteToWideChar(CP_UTF8, 0, text.data(), size, wide.data(), size)));
  return wide;
}

std::string narrow(std::wstring_view text) {
  std::string bytes(text.size() * 3, '\0');
  const int size = static_cast<int>(text.size());
  bytes.resize(static_cast<std::size_t>(
      // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the size is passed too
      WideCharToMultiByte(CP_UTF8, 0, text.data(), size, bytes.data(), size * 3, nullptr, nullptr)));
  return bytes;
}

std::wstring wide_path(const std::string& path) {
  if (path.size() < MAX_PATH - 12 || path.starts_with(R"(\\?\)")) return widen(path);
  const std::string full = absolute(path);
  return widen(full.starts_with(R"(\\)") ? R"(\\?\UNC)" + full.substr(1) : R"(\\?\)" + full);
}

std::string error_text(DWORD code) {
  std::string text = filled_text([code](wchar_t* buffer, DWORD size) {
    return FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS, nullptr, code, 0, buffer, size,
                          nullptr);
  });
  text.erase(text.find_last_not_of(". \r\n") + 1);
  return cat(text, " (Windows error ", code, ")");
}

std::string module_path(HMODULE module) {
  return filled_text([module](wchar_t* buffer, DWORD size) { return GetModuleFileNameW(module, buffer, size); });
}

std::wstring command_line(const std::vector<std::string>& command) {
  std::string line;
  for (const std::string& word : command) {
    if (!line.empty()) line += ' ';
    if (!word.empty() && word.find_first_of(" \t\n\v\"") == std::string::npos) {
      line += word;
      continue;
    }
    line += '"';
    std::size_t backslashes = 0;
    for (const char letter : word) {
      if (letter == '"') line.append(backslashes + 1, '\\');
      backslashes = letter == '\\' ? backslashes + 1 : 0;
      line += letter;
    }
    line.append(backslashes, '\\');
    line += '"';
  }
  return widen(line);
}

}  // namespace cushim::platform
