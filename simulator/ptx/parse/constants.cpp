// Literals and constant expressions, by the ISA's section "Constants".
#include <algorithm>
#include <charconv>
#include <locale>
#include <sstream>

#include "ptx/parse/lexer.hpp"

namespace cushim::ptx {
namespace {

constexpr std::size_t deepest_expression = 64;

/// 0 for what is no binary operator.
int precedence(std::string_view spelling) {
  if (spelling.empty() || spelling[0] == ';' || spelling[0] == ',' || spelling[0] == ']') return 0;  // the usual ends
  constexpr std::pair<std::string_view, int> operators[] = {
      {"*", 10}, {"/", 10}, {"%", 10}, {"+", 9},  {"-", 9}, {"<<", 8}, {">>", 8}, {"<", 7},  {">", 7},
      {"<=", 7}, {">=", 7}, {"==", 6}, {"!=", 6}, {"&", 5}, {"^", 4},  {"|", 3},  {"&&", 2}, {"||", 1}};
  for (const auto& [known, level] : operators) {
    if (known == spelling) return level;
  }
  return 0;
}

Constant truth(bool value) { return {nullptr, value ? 1U : 0U}; }

template <class Number>
std::optional<Constant> compare_constants(std::string_view op, Number a, Number b) {
  if (op == "<") return truth(a < b);
  if (op == ">") return truth(a > b);
  if (op == "<=") return truth(a <= b);
  if (op == ">=") return truth(a >= b);
  if (op == "==") return truth(a == b);
  if (op == "!=") return truth(a != b);
  return std::nullopt;
}

std::optional<Constant> fold_floats(std::string_view op, double a, double b) {
  const auto result = [](double value) { return Constant{find_type("f64"), std::bit_cast<u64>(value)}; };
  if (op == "+") return result(a + b);
  if (op == "-") return result(a - b);
  if (op == "*") return result(a * b);
  if (op == "/") return result(a / b);
  return compare_constants(op, a, b);
}

/// Nothing for a division by zero.
std::optional<Constant> fold_integers(std::string_view op, const Constant& left, const Constant& right) {
  const u64 a = left.bits;
  const u64 b = right.bits;
  const auto signed_a = static_cast<s64>(a);
  const auto signed_b = static_cast<s64>(b);
  const bool is_unsigned = left.is_unsigned || right.is_unsigned;
  const auto result = [is_unsigned](u64 bits) { return Constant{nullptr, bits, is_unsigned}; };
  if (op == "+") return result(a + b);
  if (op == "-") return result(a - b);
  if (op == "*") return result(a * b);
  if ((op == "/" || op == "%") && b == 0) return std::nullopt;
  if (op == "/" && is_unsigned) return result(a / b);
  if (op == "/") return result(signed_b == -1 ? 0 - a : static_cast<u64>(signed_a / signed_b));
  if (op == "%") return Constant{nullptr, a % b};
  if (op == "<<") return Constant{nullptr, a << b % 64, left.is_unsigned};
  if (op == ">>" && left.is_unsigned) return Constant{nullptr, a >> b % 64, true};
  if (op == ">>") return Constant{nullptr, static_cast<u64>(signed_a >> b % 64)};
  if (op == "&") return result(a & b);
  if (op == "^") return result(a ^ b);
  if (op == "|") return result(a | b);
  if (op == "&&") return truth(a != 0 && b != 0);
  if (op == "||") return truth(a != 0 || b != 0);
  return is_unsigned ? compare_constants(op, a, b) : compare_constants(op, signed_a, signed_b);
}

}  // namespace

bool Lexer::at_constant() const {
  return token_.kind == Token::number || at("-") || at("+") || at("~") || at("(") || at("WARP_SZ");
}

std::size_t Lexer::count(std::string_view what, std::size_t most) {
  const Constant value = expression(precedence(">"), 0);  // which closes a count of registers
  if (value.float_type || value.bits > most) error(cat(what, " must be a whole number up to ", most));
  return value.bits;
}

Constant Lexer::literal(std::string_view spelling) const {
  constexpr char lower_case = 'a' - 'A';
  const char prefix = spelling.size() > 1 && spelling[0] == '0' ? static_cast<char>(spelling[1] | lower_case) : '\0';
  const bool hex_float = prefix == 'f' || prefix == 'd';
  const auto marks_fraction = [](char letter) { return letter == '.' || letter == 'e' || letter == 'E'; };
  if (prefix != 'x' && !hex_float && std::ranges::any_of(spelling, marks_fraction)) {
    std::istringstream digits{std::string(spelling)};
    digits.imbue(std::locale::classic());
    double value = 0;
    if (!(digits >> value) || !digits.eof()) error(in_quotes(spelling) + " is not a number");
    return {find_type("f64"), std::bit_cast<u64>(value)};
  }
  std::string_view digits = spelling.substr(prefix == 'x' || prefix == 'b' || hex_float ? 2 : 0);
  const bool is_unsigned = !hex_float && digits.ends_with('U');
  if (is_unsigned) digits.remove_suffix(1);
  int base = prefix == '\0' ? 10 : 8;
  if (prefix == 'x' || hex_float) base = 16;
  if (prefix == 'b') base = 2;
  u64 bits = 0;
  const auto [end, failure] = std::from_chars(digits.data(), digits.data() + digits.size(), bits, base);
  const bool is_whole = failure == std::errc() && end == digits.data() + digits.size();
  const Type* float_type = hex_float ? find_type(prefix == 'f' ? "f32" : "f64") : nullptr;
  if (!is_whole || (float_type && digits.size() != std::size_t{2} * float_type->bytes()))
    error(in_quotes(spelling) + " is not a number");
  return {float_type, bits, is_unsigned || bits >> 63 != 0};
}

Constant Lexer::primary(std::size_t depth) {
  if (depth > deepest_expression) error(cat("the expression is nested more than ", deepest_expression, " deep"));
  if (accept("WARP_SZ")) return {nullptr, 32};
  if (accept("(")) {
    if (at(".s64") || at(".u64")) {
      const bool is_unsigned = next().spelling == ".u64";
      expect(")");
      return {nullptr, primary(depth + 1).bits, is_unsigned};
    }
    const Constant inner = conditional(depth + 1);
    expect(")");
    return inner;
  }
  if (!at("-") && !at("+") && !at("~") && !at("!")) return literal(expect(Token::number, "a number"));
  const char sign = next().spelling[0];
  Constant value = primary(depth + 1);
  if (sign == '-') value.bits = value.float_type ? value.bits ^ value.float_type->format.sign() : 0 - value.bits;
  if (sign == '~') return {nullptr, ~value.bits, true};
  if (sign == '!') return truth(value.bits == 0);
  return value;
}

Constant Lexer::expression(int least_precedence, std::size_t depth) {
  Constant left = primary(depth);
  while (precedence(token_.spelling) > least_precedence) {
    const std::string_view op = next().spelling;
    const Constant right = expression(precedence(op), depth + 1);
    const bool are_integers = !left.float_type && !right.float_type;
    std::optional<Constant> result;
    if (are_integers) {
      result = fold_integers(op, left, right);
    } else if (left.float_type == find_type("f64") && right.float_type == left.float_type) {
      result = fold_floats(op, std::bit_cast<double>(left.bits), std::bit_cast<double>(right.bits));
    }
    if (!result && are_integers) error("a constant expression divides by zero");
    if (!result) error("the operands of a constant expression do not go together");
    left = *result;
  }
  return left;
}

Constant Lexer::conditional(std::size_t depth) {
  const Constant condition = expression(0, depth);
  if (!accept("?")) return condition;
  const Constant chosen = conditional(depth + 1);
  expect(":");
  const Constant otherwise = conditional(depth + 1);
  return condition.bits != 0 ? chosen : otherwise;
}

}  // namespace cushim::ptx
