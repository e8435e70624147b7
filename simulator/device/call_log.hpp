// The log of launches, copies and library calls, which a test's scope and the trace file get.
#pragma once

#include "cushim/testing.hpp"
#include "device/operation.hpp"

namespace cushim::sim {

struct Stream;

/// "default", "stream1" or "stream2@1", as in the log. Streams are numbered as they are first logged or named.
std::string stream_name(const StreamLabel& stream);
void restart_stream_numbers();

/// Whether anything would read the log now.
bool is_logging();
void log_call(const Stream& stream, testing::Call call);
/// Logs the entry point in progress.
void log_entry(const Stream& stream, testing::Call::Kind kind, std::string details);
/// Those of the open scope.
std::vector<testing::Call>& logged_calls();

}  // namespace cushim::sim
