// The one JSON writer. Whatever bytes a string holds, the output is valid JSON.
#pragma once

#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace cushim {

/// A JSON string, quotes included. Bytes that are not UTF-8 become U+FFFD.
std::string json_string(std::string_view text);

/// A value, such as `Json::object({{"line", 7}, {"file", path}})`. Members keep the order in which they were added.
class Json {
 public:
  Json(std::nullptr_t) : text_("null") {}
  Json(bool value) : text_(value ? "true" : "false") {}
  template <std::integral Number>
  Json(Number number) : text_(std::to_string(number)) {}
  Json(std::string_view text) : text_(json_string(text)) {}
  Json(const std::string& text) : text_(json_string(text)) {}
  Json(const char* text) : text_(json_string(text)) {}

  static Json object();
  static Json object(std::initializer_list<std::pair<std::string_view, Json>> members);
  static Json array();

  /// Adds a member to an object.
  void add(std::string_view name, Json value);
  /// Adds an element to an array.
  void add(Json value);

  /// On one line, with no newline at its end.
  std::string line() const;
  /// A line for each member and for each element, and a newline at its end.
  std::string indented() const;

 private:
  enum class Kind { scalar, object, array };

  explicit Json(Kind kind) : kind_(kind) {}
  std::string bracketed(const std::string& contents) const;
  std::string block(const std::string& indent) const;

  Kind kind_ = Kind::scalar;
  std::string text_;   ///< of a scalar
  std::string label_;  ///< of a member: its quoted name and a colon
  std::vector<Json> children_;
};

}  // namespace cushim
