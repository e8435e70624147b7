// Between UTF-8 and the wide Windows API.
#pragma once

#include <windows.h>

#include <string>
#include <string_view>
#include <vector>

namespace cushim::platform {

std::wstring widen(std::string_view text);
std::string narrow(std::wstring_view text);
/// A path for the file functions, with the prefix that lifts the 260-character limit where it needs one.
std::wstring wide_path(const std::string& path);
std::string error_text(DWORD code);
std::string module_path(HMODULE module);
/// Quotes each word so that CommandLineToArgvW gives it back unchanged.
std::wstring command_line(const std::vector<std::string>& command);

/// The text of a function that fills a buffer and returns its length, or more than fits.
template <class Fill>
std::string filled_text(Fill fill) {
  for (std::wstring buffer(MAX_PATH, L'\0'); buffer.size() < 1 << 17; buffer.resize(buffer.size() * 4)) {
    const DWORD length = fill(buffer.data(), static_cast<DWORD>(buffer.size()));
    if (length < buffer.size()) return narrow({buffer.data(), length});
  }
  return {};
}

}  // namespace cushim::platform
