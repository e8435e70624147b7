// The exit status of a program that uses a Scope.
#include "cushim/testing.hpp"
#include "support/children.hpp"
#include "support/gpu.hpp"

namespace {

/// How a program ends whose main() is `body`.
template <class Body>
std::string ending_of(const Body& body) {
  allow_output();
  set_env("CUSHIM_SIM_ERROR_EXITCODE", std::nullopt);
  const std::string ending = in_fork([&]() -> std::string {
    body();
    std::exit(0);
  });
  return ending.empty() ? "green" : ending;
}

/// Two threads add to a buffer that has one float.
void launch_overrun() {
  const Buffer value = Buffer::from(Floats{1}).value();
  const auto launch = [&](const Kernel& kernel, const Stream& stream) {
    return kernel.launch(stream, {1, 2}, value, 1.0F);
  };
  with_kernel("add", "add", build_add, launch).value();
}

}  // namespace

TEST_CASE("a scope with no reporter fails the process, whether it ends or not") {
  CHECK(ending_of([] {
          const testing::Scope gpu;
          launch_overrun();
        }) == "[exit status 1]");
  CHECK(ending_of([] {
          const testing::Scope gpu;
          launch_overrun();
          std::exit(0);
        }) == "[exit status 1]");
}

TEST_CASE("a problem that a test has taken fails nothing") {
  CHECK(ending_of([] {
          testing::Scope gpu;
          launch_overrun();
          if (gpu.finish().size() != 1) std::exit(2);
        }) == "green");
}

TEST_CASE("a scope looks for unwritten values unless it is told not to") {
  testing::Scope gpu;
  REQUIRE_OK(add_to(Buffer::allocate(4).value(), 1));
  REQUIRE_OK(current_stream()->synchronize());
  CHECK(gpu.take_problems().size() == 1);
  gpu.detect({});
  REQUIRE_OK(add_to(Buffer::allocate(4).value(), 1));
  CHECK(gpu.finish().empty());
}

TEST_CASE("a test from which the GPU is hidden fails, unless it asked for none") {
  set_env("CUDA_VISIBLE_DEVICES", "-1");
  const auto ask = [](int count) {
    testing::simulate({.count = count}).value();
    if (is_available()) std::exit(2);
  };
  CHECK(ending_of([&] { ask(1); }) == "[exit status 1]");
  CHECK(ending_of([&] { ask(0); }) == "green");
}
