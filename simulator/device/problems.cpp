#include "device/problems.hpp"

#include "base/json.hpp"
#include "base/text.hpp"
#include "device/caller.hpp"
#include "device/code.hpp"
#include "device/gpu.hpp"
#include "device/verdict.hpp"
#include "platform/files.hpp"
#include "platform/process.hpp"

namespace cushim::sim {
namespace {

struct HeldProblems {
  int holders = 0;
  std::uint64_t times_taken = 0;
  std::vector<Problem> problems;
};

constinit Immortal<HeldProblems> held;

std::string printable_lines(std::string_view text) {
  std::string lines;
  for (const std::string& line : split(text, "\n")) append_item(lines, "\n", printable(line));
  return lines;
}

void print_problem(const Problem& problem) {
  std::string text = cat("[cushim] simulated GPU: ", problem.message, "\n");
  const std::string suppression = problem.fails_the_run() ? suppression_for(problem) : "";
  if (!suppression.empty()) text += cat("  ", suppression_label, printable(suppression), "\n");
  platform::write_to_stderr(text);
  if (problem.fails_the_run()) fail_process(problem);
}

Json text_or_null(const std::string& text) { return text.empty() ? Json(nullptr) : Json(text); }

Json with_place(Json object, const CodePlace& place) {
  object.add("function", text_or_null(place.function));
  object.add("file", text_or_null(place.file));
  object.add("line", place.file.empty() ? Json(nullptr) : Json(place.line));
  return object;
}

Json to_json(const ProblemAccess& access) {
  Json object = with_place(Json::object({{"action", access.action}}),
                           access.frames.empty() ? CodePlace{} : access.frames.front());
  Json callers = Json::array();
  for (std::size_t i = 1; i < access.frames.size(); ++i) callers.add(with_place(Json::object(), access.frames[i]));
  object.add("inlined_at", std::move(callers));
  return object;
}

void write_to_report(const Problem& problem) {
  const std::string& file = gpu().config.report_file;
  if (file.empty() || platform::append_to_file(file, to_json_line(problem))) return;
  print_problem({ProblemKind::setup, "cannot write the report to " + printable(file)});
}

}  // namespace

bool is_suppressed(const Problem& problem) { return gpu().config.suppressions.cover(problem); }

void report_problem(Problem problem) {
  if (is_suppressed(problem)) return;
  problem.message = printable_lines(problem.message + caller_note(problem.message));
  if (problem.fails_the_run()) write_to_report(problem);
  // Only a scope's reporter wants to hear of a refused call.
  const bool is_held = problem.fails_the_run() ? is_holding_problems() : is_scope_open();
  if (!is_held) return print_problem(problem);
  count_held_problem(problem, 1);
  held->problems.push_back(std::move(problem));
}

ProblemAccess access_at(std::string action, const ptx::SourceLocation& location) {
  ProblemAccess access{std::move(action), {}};
  for (const ptx::SourceFrame& frame : location.frames)
    access.frames.push_back({frame.function, frame.file, frame.line});
  return access;
}

Problem problem_of_use(const Function& function, const ptx::ReadAndUse& instructions, std::string message) {
  return {.kind = ProblemKind::uninitialized,
          .message = std::move(message),
          .kernel = function.name(),
          .accesses = {access_at("read", function.location(instructions.read)),
                       access_at("use", function.location(instructions.use))}};
}

std::string to_json_line(const Problem& problem) {
  Json accesses = Json::array();
  for (const ProblemAccess& access : problem.accesses) accesses.add(to_json(access));
  const Json object = Json::object({
      {"kind", name_of(problem.kind)},
      {"subkind", text_or_null(problem.subkind)},
      {"message", problem.message},
      {"kernel", text_or_null(problem.kernel)},
      {"allocation", text_or_null(problem.allocation)},
      {"accesses", accesses},
      {"suppression", text_or_null(suppression_for(problem))},
  });
  return object.line() + "\n";
}

void hold_problems() { ++held->holders; }

void stop_holding_problems() {
  if (held->holders > 0) --held->holders;
  if (!is_holding_problems()) print_held_problems();
}

bool is_holding_problems() { return held->holders > 0; }

std::vector<Problem> take_problems() {
  ++held->times_taken;
  for (const Problem& problem : held->problems) count_held_problem(problem, -1);
  return std::exchange(held->problems, {});
}

std::uint64_t times_problems_were_taken() { return held->times_taken; }

void print_held_problems() {
  for (const Problem& problem : take_problems()) print_problem(problem);
}

}  // namespace cushim::sim
