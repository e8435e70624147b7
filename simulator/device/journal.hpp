// What tests see: the log of calls, problems, and live objects.
#pragma once

#include "cushim/testing.hpp"
#include "device/operation.hpp"

namespace cushim::sim {

class Control;
struct Stream;

/// What cushim::testing drives.
Control& test_controls();
bool is_scope_open();

/// Goes to the open scope, or to stderr. It may have several lines.
void report_problem(std::string_view problem);

/// "default", "stream1" or "stream2@1", as in the log. Streams are numbered as they are first logged or named.
std::string stream_name(const StreamLabel& stream);

/// Whether anything would read the log now.
bool is_logging();
void log_call(const Stream& stream, testing::Call call);
/// Logs the entry point in progress.
void log_entry(const Stream& stream, testing::Call::Kind kind, std::string details);

/// Counts an object as live, for leak reports.
void track(std::uint64_t id, std::string_view kind);
void untrack(std::uint64_t id);

}  // namespace cushim::sim
