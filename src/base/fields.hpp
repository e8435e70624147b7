// A list of byte strings in one string, each after its length: for a probe's pipe and the kernel cache.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/text.hpp"

namespace cushim {

/// Each part as "<length>:<bytes>".
template <class... Parts>
std::string pack(const Parts&... parts) {
  const auto field = [](const std::string& bytes) { return cat(bytes.size(), ":", bytes); };
  return (field(cat(parts)) + ...);
}

class Unpacker {
 public:
  explicit Unpacker(std::string_view bytes) : rest_(bytes) {}

  std::string_view rest() const { return rest_; }

  /// Nothing, and no progress, if what is left is not a whole field.
  std::optional<std::string_view> next() {
    const std::size_t colon = rest_.find(':');
    const auto length = colon == std::string_view::npos ? std::nullopt : parse_number(rest_.substr(0, colon));
    if (!length || *length > rest_.size() - colon - 1) return std::nullopt;
    const std::string_view field = rest_.substr(colon + 1, *length);
    rest_.remove_prefix(colon + 1 + field.size());
    return field;
  }

  std::string text() { return std::string(next().value_or("")); }

  template <class Number = int>
  Number number() {
    const std::string_view field = next().value_or("");
    const std::uint64_t magnitude = parse_number(field.substr(field.starts_with('-') ? 1 : 0)).value_or(0);
    return static_cast<Number>(field.starts_with('-') ? 0 - magnitude : magnitude);
  }

 private:
  std::string_view rest_;
};

}  // namespace cushim
