// Child processes, for tests.
#pragma once

#include "platform/child.hpp"
#include "support/harness.hpp"

/// Its output, and then how it ended.
inline std::string finish(const std::unique_ptr<platform::Child>& child) {
  REQUIRE(child);
  const auto deadline = platform::Clock::now() + 60s;
  std::string output;
  std::optional<std::string> bytes;
  while ((bytes = child->read(deadline)) && !bytes->empty()) output += *bytes;
  std::erase(output, '\r');
  return cat(output, "[", bytes ? child->ending() : "it hangs", "]");
}

inline std::string run_program(std::vector<std::string> command) {
  const std::vector<std::string> wrapper = split(platform::environment("CUSHIM_TEST_WRAPPER").value_or(""), " ");
  command.insert(command.begin(), wrapper.begin(), wrapper.end());
  return finish(platform::Child::start(command));
}

/// What `body` returns in a forked child.
template <class Body>
std::string in_fork(const Body& body) {
  skip_on_windows("Windows has no fork");
  std::string result = finish(platform::Child::fork([&](platform::Send send) { send(body()); }));
  return result.ends_with("[exit status 0]") ? result.substr(0, result.rfind('[')) : result;
}
