// PTX text as a stream of tokens, and its constant expressions.
#pragma once

#include <optional>
#include <string_view>

#include "common/failure.hpp"
#include "ptx/ptx.hpp"
#include "ptx/types.hpp"

namespace cushim::ptx {

struct Token {
  /// A dotted word is a token of its own, so `ld.global.f32` is three, and `%tid.x` two.
  enum Kind { end, name, dotted, number, string, punctuation };

  Kind kind = end;
  std::string_view spelling;
  int line = 1;
};

struct Constant {
  const Type* float_type = nullptr;  ///< f32 for 0f…, f64 for other fractions, null for an integer
  u64 bits = 0;
  bool is_unsigned = false;
};

/// Whatever is wrong is thrown as a LoadError.
class Lexer {
 public:
  explicit Lexer(std::string_view source);

  const Token& peek() const { return token_; }
  bool at(std::string_view spelling) const {
    const std::string_view here = token_.spelling;
    return here.size() == spelling.size() && here[0] == spelling[0] && (here.size() == 1 || here == spelling);
  }
  Token next();
  bool accept(std::string_view spelling) {
    if (!at(spelling)) return false;
    next();
    return true;
  }
  void expect(std::string_view spelling);
  std::string_view expect(Token::Kind kind, std::string_view what);
  /// Takes the .version that a module starts with, and gives its number.
  std::string_view version();
  void skip_line();
  void skip_past(std::string_view spelling);

  bool at_constant() const;
  Constant constant() { return conditional(0); }
  /// A constant from 0 to `most`.
  std::size_t count(std::string_view what, std::size_t most);

  [[noreturn]] void unexpected(std::string_view wanted) const;
  /// At the line of the last token taken.
  [[noreturn]] void error(std::string_view message) const;
  int line() const { return last_.line; }
  /// The text from `start` to the end of the last token taken.
  std::string_view taken_since(const char* start) const {
    return {start, last_.spelling.data() + last_.spelling.size()};
  }

 private:
  void skip_space();
  Token scan();
  Constant conditional(std::size_t depth);
  Constant expression(int least_precedence, std::size_t depth);
  Constant primary(std::size_t depth);
  Constant literal(std::string_view spelling) const;

  std::string_view rest_;
  Token token_;
  Token last_;  ///< that was taken
  int line_ = 1;
};

[[noreturn]] void refuse(int line, std::string_view message, LoadError::Kind kind = LoadError::Kind::invalid);
/// Refuses a module that has more than `limit` of these things.
void check_module_limit(int line, std::size_t count, std::size_t limit, const char* things);
/// In quotes, and cut short if it is long.
std::string in_quotes(std::string_view spelling);

}  // namespace cushim::ptx
