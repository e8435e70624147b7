#include "base/json.hpp"

#include "base/text.hpp"

namespace cushim {

std::string json_string(std::string_view text) {
  std::string out = "\"";
  while (!text.empty()) {
    const Character next = first_character(text);
    if (!next.is_printable()) {
      out += "\\u" + hex(next.code_point.value_or(0xfffd), 4);
    } else {
      if (next.bytes == "\"" || next.bytes == "\\") out += '\\';
      out += next.bytes;
    }
    text.remove_prefix(next.bytes.size());
  }
  return out + '"';
}

Json Json::object() { return Json(Kind::object); }

Json Json::object(std::initializer_list<std::pair<std::string_view, Json>> members) {
  Json made = object();
  for (const auto& [name, value] : members) made.add(name, value);
  return made;
}

Json Json::array() { return Json(Kind::array); }

void Json::add(std::string_view name, Json value) {
  value.label_ = json_string(name) + ": ";
  add(std::move(value));
}

void Json::add(Json value) { children_.push_back(std::move(value)); }

std::string Json::bracketed(const std::string& contents) const {
  return kind_ == Kind::object ? cat("{", contents, "}") : cat("[", contents, "]");
}

std::string Json::line() const {
  if (kind_ == Kind::scalar) return text_;
  std::string contents;
  for (const Json& child : children_) append_item(contents, ", ", child.label_ + child.line());
  return bracketed(contents);
}

std::string Json::block(const std::string& indent) const {
  if (children_.empty()) return line();
  const std::string inner = indent + "  ";
  std::string contents;
  for (const Json& child : children_) {
    append_item(contents, ",\n", cat(inner, child.label_, kind_ == Kind::array ? child.line() : child.block(inner)));
  }
  return bracketed(cat("\n", contents, "\n", indent));
}

std::string Json::indented() const { return block("") + "\n"; }

}  // namespace cushim
