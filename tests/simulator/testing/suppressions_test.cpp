// Which problems a line of suppressions lets off.
#include "common/suppressions.hpp"

#include "support/harness.hpp"

namespace {

const sim::CodePlace in_library{"lib::v2::Scan<app::Add<int>, 4>::run", "/opt/include/lib/scan.cuh", 70};
const sim::CodePlace in_functor{"app::Add<int>::operator()", "C:\\app\\add.cu", 12};

sim::Problem race_between(const sim::CodePlace& first, const sim::CodePlace& second) {
  return {.kind = sim::ProblemKind::race,
          .message = "",
          .accesses = {{"write", {first}}, {"read", {second}}},
          .subkind = "in-place"};
}

bool covers(std::string_view text, const sim::Problem& problem) {
  sim::Suppressions suppressions;
  REQUIRE(suppressions.add(text) == "");
  return suppressions.cover(problem);
}

}  // namespace

TEST_CASE("suppressions: a pattern matches whole names at the end of a function or of a path") {
  const sim::Problem race = race_between(in_library, in_library);
  for (const char* line : {"race:run", "race:Scan::run", "race:lib::*", "race:lib::v2::Scan<*, 4>::run",
                           "race:scan.cuh", "race:lib/*", "race:scan.cuh:70", "race:/opt/*/scan.*", "race/in-place:*"})
    CHECK_MESSAGE(covers(line, race), std::string(line));
  for (const char* line : {"race:un", "race:Scan", "race:app::*", "race:can.cuh", "race:scan.cuh:7", "race:/include/*",
                           "race:run*run", "race/proxy:*", "stream-race:*", ""})
    CHECK_MESSAGE(!covers(line, race), std::string(line));
}

TEST_CASE("suppressions: both sides of a race must be let off") {
  const sim::Problem race = race_between(in_library, in_functor);
  CHECK_FALSE(covers("race:lib::*", race));
  CHECK(covers("race:lib::*\nrace:app\\add.cu", race));
  CHECK(sim::suppression_for(race) == "race/in-place:lib::v2::Scan::run | app::Add::operator()");
  CHECK(covers(sim::suppression_for(race), race));
}

TEST_CASE("suppressions: a file is read as people save it") {
  const sim::Problem race = race_between(in_library, in_library);
  CHECK(covers("\xEF\xBB\xBF# theirs\r\n\r\n  Race : \"run\"  # harmless\r\n", race));
  CHECK(covers("race:operator||\t|other|./lib/scan.cuh\t# harmless", race));
  CHECK(covers("race:operator|", race_between({"app::operator|"}, {"operator|"})));
  CHECK(covers("  to suppress: race:run", race));
  CHECK_HAS(sim::Suppressions().add("race:run\n\nrun"), "3: a suppression is KIND:PATTERN");
  CHECK_HAS(sim::Suppressions().add("race: "), "1: a function or a source file must follow");
  CHECK_HAS(sim::Suppressions().add("setup:*"), "cannot be suppressed");
}
