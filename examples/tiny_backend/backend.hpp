// A tiny compiler back end: it lowers an element-wise expression to PTX, and falls back to the CPU.
#pragma once

#include <cushim/cushim.hpp>
#include <memory>
#include <string>
#include <vector>

namespace tiny {

using Floats = std::vector<float>;

struct Expression {
  enum class Kind { x, y, constant, add, sub, mul, max };

  Expression(Kind leaf) : kind(leaf) {}
  Expression(float number) : kind(Kind::constant), value(number) {}
  Expression(Kind operation, const Expression& a, const Expression& b)
      : kind(operation), left(std::make_shared<Expression>(a)), right(std::make_shared<Expression>(b)) {}

  Kind kind;
  float value = 0;
  std::shared_ptr<const Expression> left, right;
};

inline Expression operator+(const Expression& a, const Expression& b) { return {Expression::Kind::add, a, b}; }
inline Expression operator-(const Expression& a, const Expression& b) { return {Expression::Kind::sub, a, b}; }
inline Expression operator*(const Expression& a, const Expression& b) { return {Expression::Kind::mul, a, b}; }
inline Expression max(const Expression& a, const Expression& b) { return {Expression::Kind::max, a, b}; }

/// The kernel `evaluate(x, y, out, n)`, without the module's header.
std::string lower(const Expression& expression);

// x and y are of one length.
cushim::Result<Floats> run_on_gpu(const std::string& kernel, const Floats& x, const Floats& y);
Floats run_on_cpu(const Expression& expression, const Floats& x, const Floats& y);
/// On the GPU where there is one.
cushim::Result<Floats> evaluate(const Expression& expression, const Floats& x, const Floats& y);

}  // namespace tiny
