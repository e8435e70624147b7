// Result, Error, Report and the text helpers: what holds in every build.
#include <random>
#include <sstream>

#include "base/json.hpp"
#include "cushim/config.h"
#include "support/harness.hpp"

TEST_CASE("Result is spelled as std::expected is") {
  const Error error(Reason::not_found, Library::dnn, "gone", "look", 7);
  Result<std::unique_ptr<int>> held = std::make_unique<int>(3);
  CHECK(**held == 3);
  CHECK(*std::move(held).value() == 3);
  const Result<int> failed = error;
  CHECK_FALSE(failed);
  CHECK(failed.value_or(5) == 5);
  CHECK(failed.error().code() == 7);
  CHECK_THROWS_WITH_AS((void)failed.value(), "dnn: not_found: gone (hint: look)", BadResultAccess);
  CHECK_THROWS_AS(Result<void>(error).value(), BadResultAccess);
}

TEST_CASE("names and versions print") {
  std::ostringstream out;
  out << Library::blas_lt << " " << Reason::call_failed << " " << Version{9, 14, 1} << " " << Version{13, 0};
  CHECK(out.str() == "blas_lt call_failed 9.14.1 13.0");
  CHECK(to_string(static_cast<Reason>(200)) == "unknown");
  CHECK(version() >= Version{0, 1});
}

TEST_CASE("text stays text in a terminal and in JSON") {
  CHECK(printable("a\x1b[2J\n\xff\xc2\x9b é") == R"(a\x1b[2J\x0a\xff\xc2\x9b é)");
  CHECK(json_string("\"\\\n\xed\xa0\x80é") == "\"\\\"\\\\\\u000a\\ufffd\\ufffd\\ufffdé\"");
  std::mt19937 random(3);
  for (int round = 0; round < 2000; ++round) {
    std::string noise(random() % 12, '\0');
    for (char& byte : noise) byte = static_cast<char>(random());
    REQUIRE(printable(printable(noise)) == printable(noise));
    REQUIRE(printable(json_string(noise)) == json_string(noise));
  }
}

TEST_CASE("JSON is written on one line, or indented") {
  Json list = Json::array();
  list.add(Json::object({{"n", -1}, {"none", nullptr}}));
  list.add(true);
  const Json value = Json::object({{"a\"b", "text"}, {"list", list}, {"empty", Json::object()}});
  CHECK(value.line() == R"({"a\"b": "text", "list": [{"n": -1, "none": null}, true], "empty": {}})");
  CHECK(value.indented() == R"({
  "a\"b": "text",
  "list": [
    {"n": -1, "none": null},
    true
  ],
  "empty": {}
}
)");
}

TEST_CASE("a PTX target suits the driver and the GPU") {
  CHECK(ptx_target(90, {12, 0}).header() == ".version 8.0\n.target sm_90\n.address_size 64\n");
  CHECK(ptx_target(89, {12, 6}).ptx_version == Version{8, 5});
  CHECK(ptx_target(120, {12, 8}).target == "sm_120");
  CHECK(ptx_target(120, {12, 4}).target == "sm_90");
  CHECK(ptx_target(150, {15, 0}).header() == ".version 9.2\n.target sm_121\n.address_size 64\n");
  CHECK(ptx_target(70, {13, 0}).ptx_version == Version{8, 8});
}

TEST_CASE("a build without CUDA answers compiled_out to everything") {
  if (!platform::environment("BUILT_WITHOUT_CUDA")) skip("this build has CUDA");
  for (const Library library : core_libraries) CHECK(outcome(availability(library)) == "compiled_out");
  for (const std::string& reason :
       {outcome(context()), outcome(blas()), outcome(blas_lt()), outcome(dnn()), outcome(blas_lt_workspace()),
        outcome(dnn_workspace()), outcome(Buffer::allocate(1)), outcome(compile_to_ptx({"x"}, "sm_80"))}) {
    CHECK(reason == "compiled_out");
  }
  CHECK(device_count() == 0);
  CHECK_HAS(probe_isolated(10s).to_text(), "-Dcuda=enabled");
}
