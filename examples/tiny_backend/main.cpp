#include <iostream>

#include "backend.hpp"

int main() {  // NOLINT(bugprone-exception-escape)
  const tiny::Expression x = tiny::Expression::Kind::x, y = tiny::Expression::Kind::y;
  const auto result = tiny::evaluate(max(x * 2.0F + y, 0.0F), {1, -2, 3, -4}, {10, 1, 30, 40});
  if (!result) {
    std::cerr << result.error() << "\n";
    return 1;
  }
  std::cout << "max(2x + y, 0) on " << cushim::device_name().value_or("the CPU") << ":";
  for (const float value : *result) std::cout << " " << value;
  std::cout << "\n";
}
