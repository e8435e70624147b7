#include "cli/checks.hpp"

#include "base/fields.hpp"
#include "cli/workloads.hpp"
#include "loader/common/catalogue.hpp"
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
                                {"jit_link", Library::jit_link, check_jit_link},
                                {"cudart", Library::cudart, check_cudart}};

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

struct ChildOutput {
  std::string output;
  std::string trouble;  ///< why a check that is not in the output has failed
};

ChildOutput run_child(const std::string& list, std::chrono::milliseconds timeout) {
  const auto deadline = platform::Clock::now() + timeout;
  const auto child = platform::Child::start({platform::executable_path(), check_child_option, list});
  if (!child) return {"", "no child process could be started"};
  std::string output;
  while (const std::optional<std::string> bytes = child->read(deadline)) {
    if (bytes->empty()) return {output, "the checks ended with " + child->ending()};
    output += *bytes;
  }
  return {output, "the checks timed out"};
}

}  // namespace

const char* to_string(Outcome outcome) {
  constexpr const char* names[] = {"passed", "failed", "skipped"};
  return names[static_cast<int>(outcome)];
}

void serve_checks(const std::set<Library>& libraries, platform::Send send) {
  for (const Check& check : all_checks) {
    if (!libraries.contains(check.library)) continue;
    const Result<void> done = on_every_device(check);
    if (done) {
      send(pack(Outcome::passed, ""));
      continue;
    }
    // A library that the user turned off, or did not build, is not the host's fault.
    const Reason reason = done.error().reason();
    const bool unwanted =
        check.library != Library::driver && (reason == Reason::disabled || reason == Reason::compiled_out);
    send(pack(unwanted ? Outcome::skipped : Outcome::failed, done.error().message()));
  }
}

std::vector<CheckResult> run_checks(const Report& found, const std::set<Library>& libraries,
                                    std::chrono::milliseconds timeout) {
  const auto can_run = [&](const Check& check) { return found.available() || !needs_device(check.library); };
  std::string list;
  for (const Check& check : all_checks) {
    if (libraries.contains(check.library) && can_run(check)) append_item(list, ",", to_string(check.library));
  }
  const auto [output, trouble] = list.empty() ? ChildOutput{} : run_child(list, timeout);
  std::vector<CheckResult> results;
  Unpacker in(output);
  for (const Check& check : all_checks) {
    if (!libraries.contains(check.library)) continue;
    if (!can_run(check)) {
      results.push_back({check.name, Outcome::failed, "the driver is unavailable"});
    } else if (!in.rest().empty()) {
      results.push_back({check.name, in.number<Outcome>(), in.text()});
    } else {
      results.push_back({check.name, Outcome::failed, trouble});
    }
  }
  return results;
}

}  // namespace cushim::cli
