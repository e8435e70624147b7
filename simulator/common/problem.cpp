#include "common/problem.hpp"

#include <iterator>

#include "base/text.hpp"

namespace cushim::sim {
namespace {

constexpr std::string_view kind_names[] = {"race",          "stream-race", "uninitialized", "fault",  "misuse",
                                           "not-simulated", "leak",        "setup",         "refused"};
static_assert(std::size(kind_names) == static_cast<std::size_t>(ProblemKind::refused) + 1);

}  // namespace

std::string_view name_of(ProblemKind kind) { return kind_names[static_cast<std::size_t>(kind)]; }

std::optional<ProblemKind> problem_kind_named(std::string_view name) {
  for (std::size_t i = 0; i < std::size(kind_names); ++i) {
    if (kind_names[i] == name) return static_cast<ProblemKind>(i);
  }
  return std::nullopt;
}

std::string problem_kind_names() {
  std::string names;
  for (const std::string_view name : kind_names) append_item(names, ", ", name);
  return names;
}

Problem problem_of_call(ProblemKind kind, std::string_view function, std::string message) {
  return {.kind = kind, .message = std::move(message), .accesses = {{"call", {{std::string(function)}}}}};
}

}  // namespace cushim::sim
