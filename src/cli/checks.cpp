#include "cli/checks.hpp"

#include "cli/workloads.hpp"
#include "loader/catalogue.hpp"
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
                                {"convolution", Library::dnn, check_convolution},
                                {"fft", Library::fft, check_fft},
                                {"rand", Library::rand, check_rand},
                                {"sparse", Library::sparse, check_sparse},
                                {"solver", Library::solver, check_solver},
                                {"nccl", Library::nccl, check_nccl},
                                {"nvml", Library::nvml, check_nvml},
                                {"jit_link", Library::jit_link, check_jit_link}};

bool needs_device(Library library) { return library == Library::driver || loader::entry(library).needs_driver; }

Result<void> on_every_device(const Check& check) {
  CUSHIM_TRY(availability(check.library));
  if (!needs_device(check.library)) return check.run();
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

void serve_checks(const std::set<Library>& libraries, platform::Send send) {
  for (const Check& check : all_checks) {
    if (!libraries.contains(check.library)) continue;
    const Result<void> done = on_every_device(check);
    if (done) {
      send(pack("passed", ""));
      continue;
    }
    // A library that the user turned off, or did not build, is not the host's fault.
    const Reason reason = done.error().reason();
    const bool unwanted =
        check.library != Library::driver && (reason == Reason::disabled || reason == Reason::compiled_out);
    send(pack(unwanted ? "skipped" : "failed", done.error().message()));
  }
}

std::vector<CheckResult> run_checks(const Report& found, const std::set<Library>& libraries,
                                    std::chrono::milliseconds timeout) {
  const auto can_run = [&](const Check& check) { return found.available() || !needs_device(check.library); };
  std::string list, output, trouble = "no child process could be started";
  for (const Check& check : all_checks) {
    if (libraries.contains(check.library) && can_run(check)) append_item(list, ",", to_string(check.library));
  }
  const auto deadline = platform::Clock::now() + timeout;
  if (const auto child =
          list.empty() ? nullptr : platform::Child::start({platform::executable_path(), check_child_option, list})) {
    std::optional<std::string> bytes = child->read(deadline);
    for (; bytes && !bytes->empty(); bytes = child->read(deadline)) output += *bytes;
    trouble = bytes ? "the checks ended with " + child->ending() : "the checks timed out";
  }
  std::vector<CheckResult> results;
  Unpacker in(output);
  for (const Check& check : all_checks) {
    if (!libraries.contains(check.library)) continue;
    if (!can_run(check)) {
      results.push_back({check.name, "failed", "the driver is unavailable"});
    } else if (const auto outcome = in.next()) {
      results.push_back({check.name, std::string(*outcome), in.text()});
    } else {
      results.push_back({check.name, "failed", trouble});
    }
  }
  return results;
}

}  // namespace cushim::cli
