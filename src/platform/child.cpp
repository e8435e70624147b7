// The part of child.hpp that is the same on every system.
#include "platform/child.hpp"

#include "base/fields.hpp"
#include "platform/host.hpp"

namespace cushim::platform {
namespace {

ChildAnswer ask_one_child(detail::FunctionRef<std::string()> question, Clock::time_point deadline) {
  using Ending = ChildAnswer::Ending;
  const std::unique_ptr<Child> child = Child::fork_unnoticed([&](Send send) { send(pack(question())); }, deadline);
  if (!child) return {Clock::now() < deadline ? Ending::no_child : Ending::no_sound_child, {}};
  std::string inbox;
  while (const std::optional<std::string> bytes = child->read(deadline)) {
    if (bytes->empty()) return {Ending::crashed, child->ending()};
    inbox += *bytes;
    if (const auto answer = Unpacker(inbox).next()) return {Ending::answered, std::string(*answer)};
  }
  return {Ending::timed_out, {}};
}

}  // namespace

int crashes_to_believe() { return has_other_threads() ? 5 : 1; }

ChildAnswer ask_child(detail::FunctionRef<std::string()> question, std::chrono::milliseconds allowed) {
  const Clock::time_point deadline = Clock::now() + allowed;
  const int most_tries = crashes_to_believe();
  ChildAnswer answer = ask_one_child(question, deadline);
  for (int tries = 1; tries < most_tries && answer.ending == ChildAnswer::Ending::crashed; ++tries) {
    answer = ask_one_child(question, deadline);
  }
  return answer;
}

}  // namespace cushim::platform
