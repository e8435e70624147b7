// Every generated instruction, against what a real GPU gave.
#include "simulator/ptx/differential.hpp"
#include "support/children.hpp"

/// In four parts, which run side by side, since a sanitizer makes the whole take minutes.
static void replay_quarter(std::size_t quarter) {
  if (under_tsan) skip("the interpreter runs on one thread, and TSan makes it slow");
  const auto is_left_out = [&](std::string_view line) {
    return std::hash<std::string_view>()(line.substr(0, line.find(' '))) % 4 != quarter;
  };
  std::vector<std::string> recorded = split(read_bytes(built("TESTS") + "/simulator/ptx/gpu_record.txt"), "\r\n");
  std::vector<differential::Case> cases = differential::all_cases();
  std::erase_if(recorded, is_left_out);
  std::erase_if(cases, [&](const differential::Case& of) { return is_left_out(of.group); });
  const std::vector<std::string> ours = split(differential::make_record(cases, differential::run_interpreted), "\n");
  REQUIRE(!ours.empty());
  REQUIRE(ours.size() == recorded.size());
  for (std::size_t i = 0; i < ours.size(); ++i) CHECK(ours[i] == recorded[i]);
}

TEST_CASE("the interpreter gives the GPU's recorded answers, part 1") { replay_quarter(0); }
TEST_CASE("the interpreter gives the GPU's recorded answers, part 2") { replay_quarter(1); }
TEST_CASE("the interpreter gives the GPU's recorded answers, part 3") { replay_quarter(2); }
TEST_CASE("the interpreter gives the GPU's recorded answers, part 4") { replay_quarter(3); }

TEST_CASE("approximate instructions are near the exact values") {
  const std::map<std::string, double (*)(double)> exact = {
      {"sin", [](double x) { return std::sin(x); }},
      {"cos", [](double x) { return std::cos(x); }},
      {"lg2", [](double x) { return std::log(x) / std::log(2.0); }},
      {"ex2", [](double x) { return std::pow(2, x); }},
      {"tanh", [](double x) { return std::tanh(x); }},
      {"rsqrt", [](double x) { return std::pow(x, -0.5); }}};
  int checked = 0;
  for (const differential::Case& of : differential::all_cases()) {
    const auto function = exact.find(of.name.substr(0, of.name.find('.')));
    if (function == exact.end() || of.result->parts > 1) continue;
    const auto encode = [&](double x) { return sim::encode_float(x, of.result->format); };
    const differential::Words operands(std::size_t{4} * differential::block_size, encode(0.75));
    CHECK_MESSAGE(
        of.is_close(operands.data(), differential::run_interpreted(of, operands)[0], encode(function->second(0.75))),
        of.name);
    ++checked;
  }
  CHECK(checked == 17);
}

TEST_CASE("ptxas accepts every generated instruction") {
  const std::string ptxas = built("PTXAS");
  // Its front end checks the whole module, and this entry spares it the rest of the work.
  std::string module = cat(differential::header, ".entry only() { ret; }\n");
  int index = 0;
  for (const differential::Case& of : differential::all_cases())
    module += cat(".entry k", index++, of.kernel.substr(of.kernel.find('(')));
  write_bytes("all.ptx", module);
  CHECK(run_program({"/bin/sh", "-c", "\"$0\" -arch=sm_90 -e only all.ptx 2>&1 | head -300", ptxas}) ==
        "[exit status 0]");
}
