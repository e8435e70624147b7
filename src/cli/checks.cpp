#include "cli/checks.hpp"

#include "cli/workloads.hpp"
#include "loader/try.hpp"
#include "platform/fields.hpp"
#include "platform/process.hpp"

namespace cushim::cli {
namespace {

struct Check {
  const char* name;
  Library library;
  Result<void> (*run)();
};

constexpr Check all_checks[] = {{"kernel", Library::driver, check_kernel},
                                {"gemm", Library::blas_lt, check_gemm},
                                {"convolution", Library::dnn, check_convolution}};

Result<void> on_every_device(const Check& check) {
  CUSHIM_TRY(availability(check.library));
  for (int ordinal = 0; ordinal < device_count(); ++ordinal) {
    CUSHIM_LET(device, context(ordinal));
    const StreamGuard guard(device.default_stream());
    if (const Result<void> done = check.run(); !done) {
      return Error(done.error().reason(), check.library, cat("on device ", ordinal, ", ", done.error().message()));
    }
  }
  return {};
}

}  // namespace

void serve_checks(platform::Send send) {
  for (const Check& check : all_checks) {
    const Result<void> done = on_every_device(check);
    // A library that the user turned off, or did not build, is not the host's fault.
    const bool unwanted = !done && check.library != Library::driver &&
                          (done.error().reason() == Reason::disabled || done.error().reason() == Reason::compiled_out);
    send(pack(done ? "passed" : unwanted ? "skipped" : "failed", done ? "" : done.error().message()));
  }
}

std::vector<CheckResult> run_checks(const Report& found, std::chrono::milliseconds timeout) {
  std::string output, trouble = "the driver is unavailable";
  if (found.available()) {
    const auto deadline = platform::Clock::now() + timeout;
    const auto child = platform::Child::start({platform::executable_path(), check_child_option});
    std::optional<std::string> bytes;
    while (child && (bytes = child->read(deadline)) && !bytes->empty()) output += *bytes;
    trouble = !child  ? "no child process could be started"
              : bytes ? "the checks ended with " + child->ending()
                      : "the checks timed out";
  }
  std::vector<CheckResult> results;
  Unpacker in(output);
  for (const Check& check : all_checks) {
    const auto outcome = in.next();
    results.push_back({check.name, std::string(outcome.value_or("failed")), outcome ? in.text() : trouble});
  }
  return results;
}

}  // namespace cushim::cli
