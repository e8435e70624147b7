// Finds out about the host in child processes, any of which may crash or hang.
#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "cushim/report.hpp"
#include "platform/child.hpp"

namespace cushim::detail {

/// Starts a child that calls serve_probe() with `task`, which is printable ASCII. Null if it has none by the deadline.
using StartProbe =
    FunctionRef<std::unique_ptr<platform::Child>(const std::string& task, platform::Clock::time_point deadline)>;

Report probe(std::chrono::milliseconds deadline, const std::set<Library>& to_load, StartProbe start);
void serve_probe(const std::string& task, platform::Send send);

}  // namespace cushim::detail
