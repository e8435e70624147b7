#include "detect/reporter.hpp"

#include <utility>

#include "base/text.hpp"
#include "device/problems.hpp"
#include "platform/files.hpp"
#include "ptx/program.hpp"

namespace cushim::detect {

void Reporter::report(const std::string& key, sim::Problem problem) {
  if (times_taken_ != sim::times_problems_were_taken()) keys_.clear();
  times_taken_ = sim::times_problems_were_taken();
  if (is_full() || sim::is_suppressed(problem)) return;
  const bool is_new = keys_.insert(key).second;
  if (!is_new) return;
  if (is_full())
    problem = {problem.kind,
               cat("more than ", most_reports, " races and uninitialized values; the rest are not reported")};
  sim::report_problem(std::move(problem));
}

void Reporter::report_call(sim::ProblemKind kind, const char* call, std::string_view what,
                           const std::string& allocation, std::string message) {
  sim::Problem problem = sim::problem_of_call(kind, call, std::move(message));
  problem.allocation = allocation;
  report(cat(call, "|", what, "|", allocation), std::move(problem));
}

bool Reporter::is_full() const {
  return keys_.size() > most_reports && times_taken_ == sim::times_problems_were_taken();
}

std::string line_key(const sim::Function& function, std::uint32_t instruction) {
  const ptx::SourceLocation location = function.location(instruction);
  std::string key = function.kernel().name;
  for (const ptx::SourceFrame& frame : location.frames) {
    const bool is_own = &frame == &location.frames.front();
    if (is_own || !frame.is_library) key += cat("@", frame.file, ":", frame.line);
  }
  if (location.file.empty()) key += cat("@", location.ptx_line);
  // Code that is generated at run time often gives all its kernels one name, and one file's name too.
  if (!platform::is_absolute(location.frames.back().file))
    key += cat("@", std::hash<std::string>{}(function.module->code.program().source));
  return key;
}

}  // namespace cushim::detect
