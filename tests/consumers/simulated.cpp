// Finds the simulated GPU by itself, and includes no header of NVIDIA's.
#include <cushim/testing.hpp>
#include <iostream>

int main() {  // NOLINT(bugprone-exception-escape)
  const cushim::testing::Scope gpu;
  std::cout << cushim::Buffer::from(std::vector{42}).value().to_vector<int>().value()[0] << " on a "
            << cushim::calibration_key().value() << "\n";
}
