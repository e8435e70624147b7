// The part of child.hpp that is the same on every system.
#include "platform/child.hpp"

#include <algorithm>

#include "base/fields.hpp"
#include "platform/library.hpp"

namespace cushim::platform {

ChildAnswer ask_child(detail::FunctionRef<std::string()> question, std::chrono::milliseconds allowed) {
  using Ending = ChildAnswer::Ending;
  const Clock::time_point deadline = Clock::now() + allowed;
  const auto serve = [&](Send send) {
    can_load_libraries();  // takes the OS loader's lock
    send("+");
    send(pack(question()));
  };
  for (std::chrono::milliseconds patience(250); Clock::now() < deadline; patience *= 2) {
    const std::unique_ptr<Child> child = Child::fork(serve);
    if (!child) return {Ending::no_child, {}};
    const Clock::time_point stalled = std::min(deadline, Clock::now() + patience);
    std::string inbox;
    while (const std::optional<std::string> bytes = child->read(inbox.empty() ? stalled : deadline)) {
      if (bytes->empty()) return {Ending::crashed, child->ending()};
      inbox += *bytes;
      Unpacker fields(std::string_view(inbox).substr(1));
      if (const auto answer = fields.next()) return {Ending::answered, std::string(*answer)};
    }
  }
  return {Ending::timed_out, {}};
}

}  // namespace cushim::platform
