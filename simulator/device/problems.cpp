#include "device/problems.hpp"

#include "base/text.hpp"
#include "device/gpu.hpp"
#include "platform/files.hpp"
#include "platform/process.hpp"

namespace cushim::sim {
namespace {

std::vector<std::string>& held_problems() {
  static auto& held = *new std::vector<std::string>;
  return held;
}

void count_problem(std::string_view problem) {
  const std::string& file = gpu().config.problem_file;
  if (!file.empty()) platform::append_to_file(file, cat(problem.substr(0, problem.find('\n')), "\n"));
}

}  // namespace

void report_problem(std::string_view problem) {
  std::string lines;
  for (const std::string& line : split(problem, "\n")) append_item(lines, "\n", printable(line));
  if (is_scope_open()) return held_problems().push_back(std::move(lines));
  platform::write_to_stderr(cat("[cushim] simulated GPU: ", lines, "\n"));
  count_problem(lines);
}

std::vector<std::string> take_held_problems() { return std::exchange(held_problems(), {}); }

std::vector<std::string> count_held_problems() {
  for (const std::string& problem : held_problems()) count_problem(problem);
  return take_held_problems();
}

}  // namespace cushim::sim
