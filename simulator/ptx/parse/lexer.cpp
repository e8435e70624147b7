#include "ptx/parse/lexer.hpp"

#include <algorithm>
#include <utility>

namespace cushim::ptx {
namespace {

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

bool starts_exponent(char letter) { return letter == 'e' || letter == 'E'; }

constexpr std::array<bool, 256> name_letters = [] {
  std::array<bool, 256> table{};
  for (const char letter : std::string_view("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_$"))
    table[static_cast<unsigned char>(letter)] = true;
  return table;
}();

bool continues_name(char letter) { return name_letters[static_cast<unsigned char>(letter)]; }

/// << >> && || <= >= == !=
bool is_long_operator(char first, char second) {
  if (second == '=') return first == '<' || first == '>' || first == '=' || first == '!';
  return first == second && (first == '<' || first == '>' || first == '&' || first == '|');
}

}  // namespace

void refuse(int line, std::string_view message, LoadError::Kind kind) {
  throw LoadError{kind, line, std::string(message)};
}

void check_module_limit(int line, std::size_t count, std::size_t limit, const char* things) {
  if (count > limit) refuse(line, cat("a module may have ", limit, " ", things));
}

std::string in_quotes(std::string_view spelling) {
  std::string shown(spelling.substr(0, 80));
  std::ranges::replace_if(shown, [](char letter) { return letter < ' ' || letter > '~'; }, '?');
  return cat("'", shown, spelling.size() > shown.size() ? "...'" : "'");
}

Lexer::Lexer(std::string_view source) : rest_(source) {
  const auto foreign = std::ranges::find_if(source, [](unsigned char byte) { return byte > 127; });
  if (foreign != source.end())
    refuse(1 + static_cast<int>(std::count(source.begin(), foreign, '\n')), "PTX must be ASCII, even in comments");
  token_ = scan();
}

void Lexer::skip_space() {
  while (!rest_.empty()) {
    const char letter = rest_[0];
    if (letter == ' ' || (letter >= '\t' && letter <= '\r')) {
      if (letter == '\n') ++line_;
      rest_.remove_prefix(1);
    } else if (letter == '#' || rest_.starts_with("//")) {  // # starts a line marker of the C preprocessor
      rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size()));
    } else if (rest_.starts_with("/*")) {
      const std::size_t end = rest_.find("*/", 2);
      if (end == std::string_view::npos) refuse(line_, "a comment is never closed");
      line_ += static_cast<int>(std::count(rest_.begin(), rest_.begin() + static_cast<std::ptrdiff_t>(end), '\n'));
      rest_.remove_prefix(end + 2);
    } else {
      return;
    }
  }
}

Token Lexer::scan() {
  const char* previous_end = rest_.data();
  skip_space();
  if (rest_.empty()) return {Token::end, {}, line_};
  const auto letter = [this](std::size_t i) { return i < rest_.size() ? rest_[i] : '\0'; };
  const bool attached = previous_end == rest_.data() && (token_.kind == Token::name || token_.kind == Token::dotted);
  Token::Kind kind = Token::punctuation;
  std::size_t length = is_long_operator(letter(0), letter(1)) ? 2 : 1;

  if (is_digit(letter(0)) || (letter(0) == '.' && is_digit(letter(1)) && !attached)) {
    kind = Token::number;
    const bool decimal = !continues_name(letter(1)) || is_digit(letter(1)) || starts_exponent(letter(1));
    const auto signs_exponent = [&] {
      return decimal && starts_exponent(letter(length - 1)) && (letter(length) == '-' || letter(length) == '+');
    };
    while (continues_name(letter(length)) || letter(length) == '.' || signs_exponent()) ++length;
  } else if (continues_name(letter(0)) || ((letter(0) == '.' || letter(0) == '%') && continues_name(letter(1)))) {
    kind = letter(0) == '.' ? Token::dotted : Token::name;
    const auto at_colons = [&] { return kind == Token::dotted && letter(length) == ':' && letter(length + 1) == ':'; };
    while (continues_name(letter(length)) || at_colons()) length += letter(length) == ':' ? 2 : 1;  // .shared::cta
  } else if (letter(0) == '"') {
    kind = Token::string;
    length = rest_.find_first_of("\"\n", 1);
    if (length == std::string_view::npos || rest_[length] != '"') refuse(line_, "a string is never closed");
    ++length;
  }
  const Token token{kind, rest_.substr(0, length), line_};
  rest_.remove_prefix(length);
  return token;
}

Token Lexer::next() {
  if (token_.kind == Token::end) refuse(token_.line, "the module ends too soon");
  last_ = std::exchange(token_, scan());
  return last_;
}

void Lexer::expect(std::string_view spelling) {
  if (!accept(spelling)) unexpected(in_quotes(spelling));
}

std::string_view Lexer::expect(Token::Kind kind, std::string_view what) {
  if (token_.kind != kind) unexpected(what);
  return next().spelling;
}

std::string_view Lexer::version() {
  if (!accept(".version"))
    refuse(token_.line, "this is not PTX: it does not start with .version", LoadError::Kind::not_ptx);
  return expect(Token::number, "a version");
}

void Lexer::skip_line() {
  while (token_.kind != Token::end && token_.line == last_.line) next();
}

void Lexer::skip_past(std::string_view spelling) {
  while (next().spelling != spelling) continue;
}

void Lexer::unexpected(std::string_view wanted) const {
  const std::string found = token_.kind == Token::end ? "the end" : in_quotes(token_.spelling);
  refuse(token_.line, cat("expected ", wanted, ", but found ", found));
}

void Lexer::error(std::string_view message) const { refuse(last_.line, message); }

}  // namespace cushim::ptx
