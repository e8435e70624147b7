// Where problems go: to the open scope, or to stderr.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cushim::sim {

/// It may have several lines.
void report_problem(std::string_view problem);

std::vector<std::string> take_held_problems();
/// Takes them too, but they count for --error-exitcode.
std::vector<std::string> count_held_problems();

}  // namespace cushim::sim
