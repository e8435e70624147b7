// What tests see: the log of calls, and problems.
#pragma once

#include "driver/gpu.hpp"

namespace cushim::sim {

void log_call(const Stream& stream, testing::Call call);
/// Logs the entry point in progress.
void log_entry(const Stream& stream, testing::Call::Kind kind, std::string details);
/// Goes to the open scope, or to stderr.
void report_problem(std::string_view problem);

/// While it lives, this thread runs a stream's work: its context is current, and no entry point may be called.
class WorkInProgress {
 public:
  explicit WorkInProgress(Context& context);
  WorkInProgress(const WorkInProgress&) = delete;
  WorkInProgress& operator=(const WorkInProgress&) = delete;
  ~WorkInProgress();

 private:
  ThreadState& thread_;
  int depth_;
  CUcontext bottom_;
};

}  // namespace cushim::sim
