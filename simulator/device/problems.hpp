// Where problems go: to a test that holds them, or else to stderr. All of this needs the driver's lock.
#pragma once

#include <cstdint>

#include "common/problem.hpp"

namespace cushim::ptx {
struct ReadAndUse;
struct SourceLocation;
}  // namespace cushim::ptx

namespace cushim::sim {

struct Function;

/// Does nothing with one that is suppressed.
void report_problem(Problem problem);
bool is_suppressed(const Problem& problem);
ProblemAccess access_at(std::string action, const ptx::SourceLocation& location);
/// A kernel's use of a value that nothing has written.
Problem problem_of_use(const Function& function, const ptx::ReadAndUse& instructions, std::string message);

/// One line, as --report has it.
std::string to_json_line(const Problem& problem);

/// Until the matching stop_holding_problems(), problems are kept for a test, and are not printed. Holds nest.
void hold_problems();
/// The last one prints what is left, which then fails the process.
void stop_holding_problems();
bool is_holding_problems();
/// The held problems, which are forgotten, and fail nothing.
std::vector<Problem> take_problems();
/// Counts up whenever they are taken. A detector that reports each mistake once starts afresh when it has changed.
std::uint64_t times_problems_were_taken();
/// Prints the held problems now, which then fail the process.
void print_held_problems();

}  // namespace cushim::sim
