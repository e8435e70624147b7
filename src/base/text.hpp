// Small text helpers. They stand in for iostreams and <format>, which would triple the size of is_available().
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace cushim {

template <class Part>
void append_part(std::string& text, const Part& part) {
  if constexpr (std::is_enum_v<Part>) {
    text += std::to_string(static_cast<long long>(part));
  } else if constexpr (std::is_arithmetic_v<Part> && !std::is_same_v<Part, char>) {
    text += std::to_string(part);
  } else {
    text += part;
  }
}

/// Concatenates text and numbers.
template <class... Parts>
std::string cat(const Parts&... parts) {
  std::string text;
  (append_part(text, parts), ...);
  return text;
}

std::string hex(std::uint64_t number, int least_digits = 1);
std::string lowercase(std::string_view text);
bool contains(std::string_view text, std::string_view part);
/// The parts that are not empty.
std::vector<std::string> split(std::string_view text, std::string_view separators);
/// Strips what comes along when a value is pasted or read from a file: spaces, quotes, a carriage return.
std::string_view tidy(std::string_view value);
/// With `value` in place of the first `mark`.
std::string replaced(std::string_view text, std::string_view mark, std::string_view value);
/// Adds `item` to a list, unless it is empty.
void append_item(std::string& list, std::string_view separator, std::string_view item);
/// The decimal number that the whole of `text` spells.
std::optional<std::uint64_t> parse_number(std::string_view text);

/// The length of the well-formed UTF-8 sequence that `text` starts with, or 0.
std::size_t utf8_length(std::string_view text);
/// Escapes what could steer a terminal: control characters, direction marks, and bytes that are not UTF-8.
std::string printable(std::string_view text);
/// A JSON string, quotes included. Bytes that are not UTF-8 become U+FFFD.
std::string json_string(std::string_view text);

}  // namespace cushim
