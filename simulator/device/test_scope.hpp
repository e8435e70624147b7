// The driver's side of cushim::testing::Scope: what keeps one test apart from the next.
#pragma once

#include <cstdint>
#include <string_view>

namespace cushim::sim {

class Control;

Control& test_controls();
bool is_scope_open();

/// Runs all work, and ends open captures and sticky faults. Memory and handles stay as they are.
void recover();

/// Counts an object as live, for leak reports.
void track(std::uint64_t id, std::string_view kind);
void untrack(std::uint64_t id);

}  // namespace cushim::sim
