#include "kernels/directives.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace cushim::detail {
namespace {

constexpr std::string_view blanks = " \t\v\f\r";
constexpr std::size_t npos = std::string_view::npos;

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

bool is_word_letter(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') || is_digit(letter) || letter == '_';
}

std::string_view skip_blanks(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(blanks), text.size()));
}

/// Joins each line that ends in a backslash to the next. Compilers allow blanks after it.
std::string without_splices(std::string_view text) {
  std::string joined;
  for (std::size_t at = text.find('\\'); at != npos; at = text.find('\\')) {
    const std::string_view after = skip_blanks(text.substr(at + 1));
    const bool splices = after.starts_with('\n');
    joined += text.substr(0, splices ? at : at + 1);
    text = splices ? after.substr(1) : text.substr(at + 1);
  }
  return joined += text;
}

/// Where the string or character literal that starts at `at` ends. One that is never closed ends with its line.
std::size_t end_of_literal(std::string_view text, std::size_t at) {
  constexpr std::size_t longest_delimiter = 16;  // of a raw string
  const std::size_t opening = text.find('(', at);
  const bool is_raw = at > 0 && text.substr(at - 1, 2) == "R\"";
  if (is_raw && opening - at - 1 <= longest_delimiter) {
    const std::string closing = cat(")", text.substr(at + 1, opening - at - 1), "\"");
    if (const std::size_t end = text.find(closing, opening); end != npos) return end + closing.size();
  }
  for (std::size_t i = at + 1; i < text.size() && text[i] != '\n'; ++i) {
    if (text[i] == text[at]) return i + 1;
    if (text[i] == '\\') ++i;
  }
  return std::min(text.find('\n', at), text.size());
}

/// Whether the quote at `at` is a digit separator, as in 1'000.
bool is_in_number(std::string_view text, std::size_t at) {
  std::size_t start = at;
  while (start > 0 && (is_word_letter(text[start - 1]) || text[start - 1] == '\'')) --start;
  return text[at] == '\'' && is_digit(text[start]);
}

/// Of the comment that `text` starts with. The newline after a // comment is no part of it.
std::size_t comment_length(std::string_view text) {
  if (text.starts_with("//")) return std::min(text.find('\n'), text.size());
  const std::size_t end = text.find("*/", 2);
  return end == npos ? text.size() : end + 2;
}

/// With a space for each comment.
std::string without_comments(std::string_view text) {
  std::string code;
  std::size_t copied = 0;
  for (std::size_t at = text.find_first_of("/\"'"); at != npos; at = text.find_first_of("/\"'", at)) {
    const std::string_view rest = text.substr(at);
    if (rest.starts_with("//") || rest.starts_with("/*")) {
      code += text.substr(copied, at - copied);
      code += ' ';
      at += comment_length(rest);
      copied = at;
    } else {
      at = rest[0] == '/' || is_in_number(text, at) ? at + 1 : end_of_literal(text, at);
    }
  }
  return code += text.substr(copied);
}

std::string_view take_word(std::string_view& text) {
  text = skip_blanks(text);
  const auto length = static_cast<std::size_t>(std::ranges::find_if_not(text, is_word_letter) - text.begin());
  const std::string_view word = text.substr(0, length);
  text = skip_blanks(text.substr(length));
  return word;
}

void add_operand(std::string_view operand, IncludedNames& found) {
  const std::size_t end = operand.starts_with('"') ? operand.find('"', 1) : operand.find('>');
  if (end != npos && (operand.starts_with('"') || operand.starts_with('<'))) {
    found.names.emplace_back(operand.substr(1, end - 1));
  } else {
    found.complete = false;
  }
}

void read_directive(std::string_view line, IncludedNames& found) {
  const std::string_view directive = take_word(line);
  if (is_one_of(directive, {"include", "include_next", "import", "embed"})) add_operand(line, found);
  if (directive != "if" && directive != "elif") return;
  // __has_include may go by a macro's name, so whatever is spelled like its operand counts.
  for (std::size_t at = line.find('('); at != npos; at = line.find('(', at + 1)) {
    const std::string_view callee = line.substr(0, line.find_last_not_of(blanks, at - 1) + 1);
    const std::string_view operand = skip_blanks(line.substr(at + 1));
    const bool is_test = callee.ends_with("__has_include") || callee.ends_with("__has_include_next");
    if (is_test || operand.starts_with('"') || operand.starts_with('<')) add_operand(operand, found);
  }
}

}  // namespace

IncludedNames included_names(std::string_view text) {
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  IncludedNames found;
  // Whether trigraphs count depends on the options.
  found.complete = text.find("?\?=") == npos && text.find("?\?/") == npos;
  const std::string code = without_comments(without_splices(text));
  for (std::size_t start = 0; start < code.size();) {
    const std::size_t end = std::min(code.find_first_of("\r\n", start), code.size());
    const std::string_view line = skip_blanks(std::string_view(code).substr(start, end - start));
    if (line.starts_with('#')) read_directive(line.substr(1), found);
    if (line.starts_with("%:")) read_directive(line.substr(2), found);
    start = end + 1;
  }
  return found;
}

}  // namespace cushim::detail
