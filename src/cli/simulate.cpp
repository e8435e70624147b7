// cushim simulate: gives a command the stand-ins, runs it, and judges the run.
#include <map>
#include <stdexcept>

#include "base/tally.hpp"
#include "base/text.hpp"
#include "cli/options.hpp"
#include "cli/tracefile.hpp"
#include "loader/common/catalogue.hpp"
#include "loader/simulation.hpp"
#include "platform/console.hpp"
#include "platform/files.hpp"
#include "platform/library.hpp"
#include "platform/process.hpp"
#include "platform/shared_memory.hpp"
#include "platform/system.hpp"

namespace cushim::cli {
namespace {

constexpr int cannot_start = 126;  // as shells have these two
constexpr int no_such_command = 127;

// The options.

std::string as_typed(const std::string& value) { return std::string(tidy(value)); }

/// The command may change its working directory.
std::string as_path(const std::string& value) { return platform::absolute(value); }

std::string as_libraries_to_leave_out(const std::string& list) {
  std::string names;
  for (const Library library : parse_libraries("--without", list)) {
    const loader::Entry& known = loader::entry(library);
    if (!known.needs_driver || known.simulation != loader::OnSimulatedGpu::simulated)
      throw UsageError{cat("--without takes blas, blas_lt and dnn, not ", to_string(library))};
    append_item(names, ",", known.name);
  }
  return names;
}

/// Each option sets a variable, which the simulated driver reads in every process.
struct SimulateOption {
  const char* name;
  const char* variable;
  std::string (*convert)(const std::string& value);
  const char* separator = nullptr;  ///< between its values, if it may be given more than once
};

constexpr SimulateOption simulate_options[] = {
    {"--gpu", "CUSHIM_SIM_GPU", as_typed},
    {"--count", "CUSHIM_SIM_COUNT", as_typed},
    {"--driver", "CUSHIM_SIM_DRIVER", as_typed},
    {"--without", "CUSHIM_SIM_WITHOUT", as_libraries_to_leave_out, ","},
    {"--detect", "CUSHIM_SIM_DETECT", as_typed, ","},
    {"--suppressions", "CUSHIM_SIM_SUPPRESSIONS", as_path, "\n"},
    {"--error-exitcode", "CUSHIM_SIM_ERROR_EXITCODE", as_typed},
    {"--jobs", "CUSHIM_SIM_JOBS", as_typed},
    {"--report", "CUSHIM_SIM_REPORT", as_path},
    {"--coverage", "CUSHIM_SIM_COVERAGE", as_path},
    {"--trace", "CUSHIM_SIM_TRACE", as_path},
};

/// By the option's name.
using OptionValues = std::map<std::string, std::string>;

void take_option(Arguments& arguments, OptionValues& given) {
  for (const SimulateOption& option : simulate_options) {
    const std::optional<std::string> typed = arguments.value(option.name);
    if (!typed) continue;
    const std::string value = option.convert(*typed);
    if (value.empty()) throw UsageError{cat(option.name, " needs a value")};
    std::string& all = given[option.name];
    if (all == value) return;
    if (!all.empty() && !option.separator)
      throw UsageError{cat(option.name, " is given twice, as \"", all, "\" and as \"", value, "\"")};
    all = all.empty() ? value : cat(all, option.separator, value);
    platform::set_environment(option.variable, all);
    return;
  }
  arguments.refuse_next();
}

/// The simulated driver is the judge of its own settings.
void check_settings(const std::string& folder) {
  if (platform::variables_starting("CUSHIM_SIM_").empty()) return;  // loading the driver doubles the start-up time
  const std::string driver = platform::join(folder, loader::file_name_of(Library::driver));
  const platform::OpenedLibrary opened = platform::open_library(driver);
  if (!opened.handle) throw std::runtime_error(cat(driver, " does not load: ", opened.error));
  const auto mistake = reinterpret_cast<const char* (*)()>(platform::find_symbol(opened.handle, "cushimSimMistake"));
  if (mistake && *mistake()) throw UsageError{mistake()};
}

/// Empties the file that an option names, if it was given. The run's processes append to it.
void begin_output(const OptionValues& given, const char* option, std::string_view first_line = {}) {
  const auto path = given.find(option);
  if (path == given.end() || platform::append_to_file(path->second, first_line, platform::Existing::discard)) return;
  throw UsageError{cat(option, " cannot write to ", path->second)};
}

// The command's environment.

void prepend_to(const char* variable, const std::string& item) {
  const std::string rest = platform::environment(variable).value_or("");
  platform::set_environment(variable, rest.empty() ? item : cat(item, platform::list_separator, rest));
}

/// LD_LIBRARY_PATH loses to an RPATH and to a path in a Python package. simulator/audit/audit.cpp does not.
void add_audit_module(const std::string& module) {
  if (!platform::is_file(module)) return;
  // Of several modules, the last has the last word.
  std::string modules = platform::environment("LD_AUDIT").value_or("");
  if (!modules.ends_with(module)) append_item(modules, ":", module);
  platform::set_environment("LD_AUDIT", modules);
}

void use_stand_ins(const std::string& folder) {
  platform::set_environment("CUSHIM_DRIVER_PATH", folder);
  prepend_to(platform::library_path_variable, folder);
  add_audit_module(platform::join(folder, "cushim-audit.so"));
  prepend_to("PYTHONPATH", platform::join(folder, "python"));
  // NVTX tells that library of the memory pools which a program declares.
  if (!platform::typed_value("NVTX_INJECTION64_PATH"))
    platform::set_environment("NVTX_INJECTION64_PATH", platform::join(folder, loader::file_name_of(Library::driver)));
}

// The verdict.

/// Empty for a run that is green.
std::string why_run_fails(const Tally& tally) {
  const std::string first = tally.first_problem.text();
  if (tally.problems == 1) return "the simulated GPU reported a problem: " + first;
  if (tally.problems > 1)
    return cat("the simulated GPU reported ", tally.problems.load(), " problems; the first: ", first);
  if (tally.held_problems > 0)
    return "a process ended in the middle of a test that had a problem; --report FILE keeps such problems";
  if (tally.lacks_gpu() && platform::typed_value("CUSHIM_SIM_COUNT") != "0")
    return cat("no process got the GPU that it asked for: ", tally.why_no_gpu.text(), " (to test that, use --count 0)");
  return {};
}

/// A run within a run fails the outer one too.
void pass_on(const std::string& outer_name, const Tally& tally, const std::string& failure) {
  auto* outer = static_cast<Tally*>(platform::attach_shared_memory(outer_name, sizeof(Tally)));
  if (!outer) return;
  if (tally.gpu_granted) outer->gpu_granted = true;
  if (!failure.empty()) outer->add_problem("in a nested run, " + failure);
}

platform::Ending run_and_judge(const std::vector<std::string>& command) {
  const platform::SharedMemory memory(sizeof(Tally));
  if (!memory.data()) throw std::runtime_error("the system gives no shared memory, in which problems are counted");
  const Tally& tally = *new (memory.data()) Tally;
  const std::string outer_name = platform::typed_value(tally_variable).value_or("");
  platform::set_environment(tally_variable, memory.name());

  const std::variant<platform::Ending, platform::StartFailure> result = platform::run_to_end(command);
  if (const auto* failure = std::get_if<platform::StartFailure>(&result)) {
    complain(cat("cannot run ", command[0], ": ", failure->message));
    return {.status = failure->not_found ? no_such_command : cannot_start};
  }
  const platform::Ending ending = std::get<platform::Ending>(result);
  const std::string failure = why_run_fails(tally);
  pass_on(outer_name, tally, failure);
  if (failure.empty()) return ending;
  complain(failure);
  if (ending.status != 0 || ending.signal != 0) return ending;
  const std::string error_exit_code = platform::typed_value("CUSHIM_SIM_ERROR_EXITCODE").value_or("1");
  return {.status = static_cast<int>(parse_number(error_exit_code).value_or(1))};
}

platform::Ending run_with_stand_ins(const std::string& folder, const std::vector<std::string>& command) {
  const platform::ListablePath listable(folder);
  if (listable.path().empty()) {
    complain(cat(folder, " cannot go on the library path, since it holds a list's separator; move it"));
    return {.status = cannot_start};
  }
  use_stand_ins(listable.path());
  return run_and_judge(command);
}

}  // namespace

int simulate(Arguments arguments) {
  OptionValues given;
  while (!arguments.empty() && arguments.peek().starts_with('-') && !arguments.flag("--")) {
    if (arguments.flag("--help", "-h")) return print_usage();
    take_option(arguments, given);
  }
  if (arguments.empty()) throw UsageError{"simulate needs a command to run, after --"};

  const Result<std::string> folder =
      detail::find_stub_folder(platform::join(platform::parent(platform::executable_path()), "../../stubs"));
  if (!folder) {
    complain(to_string(folder.error()));
    return cannot_start;
  }
  check_settings(*folder);
  begin_output(given, "--report");
  begin_output(given, "--trace", "# cushim trace 1\n");
  begin_output(given, "--coverage");
  const platform::Ending ending = run_with_stand_ins(*folder, arguments.take_rest());
  if (given.contains("--coverage") && !merge_tracefile(given["--coverage"]))
    complain("--coverage found no source line of a kernel; compile with -lineinfo, and keep the sources in place");
  platform::end_like(ending);
}

}  // namespace cushim::cli
