#include <stdexcept>

#include "base/text.hpp"
#include "cli/options.hpp"
#include "loader/common/settings.hpp"
#include "loader/simulation.hpp"
#include "platform/console.hpp"
#include "platform/files.hpp"
#include "platform/process.hpp"
#include "platform/system.hpp"

namespace cushim::cli {
namespace {

constexpr int cannot_start = 126, no_such_command = 127;  // as shells have them

constexpr const char* audit_module = "cushim-audit.so";
/// The simulated driver adds a line to this file for each problem that it reports.
constexpr const char* problem_log_variable = "CUSHIM_SIM_PROBLEM_LOG";

/// An option that is handed to the simulated driver as it is.
struct Setting {
  const char* option;
  const char* variable;
};

constexpr Setting settings[] = {
    {"--gpu", "CUSHIM_SIM_GPU"},       {"--count", "CUSHIM_SIM_COUNT"}, {"--driver", "CUSHIM_SIM_DRIVER"},
    {"--detect", "CUSHIM_SIM_DETECT"}, {"--jobs", "CUSHIM_SIM_JOBS"},
};

bool take_setting(Arguments& arguments) {
  for (const Setting& setting : settings) {
    if (const auto value = arguments.value(setting.option)) {
      platform::set_environment(setting.variable, std::string(tidy(*value)));
      return true;
    }
  }
  return false;
}

int parse_exit_code(const std::string& text) {
  const std::optional<std::uint64_t> code = parse_number(tidy(text));
  if (!code || *code > 255) throw UsageError{cat("--error-exitcode takes a number up to 255, not \"", text, "\"")};
  return static_cast<int>(*code);
}

void set_without(const std::set<Library>& libraries) {
  std::string list;
  for (const Library library : libraries) {
    const loader::Entry& known = loader::entry(library);
    if (!known.needs_driver || known.simulation != loader::OnSimulatedGpu::simulated)
      throw UsageError{cat("--without takes blas, blas_lt and dnn, not ", to_string(library))};
    append_item(list, ",", known.name);
  }
  if (!list.empty()) platform::set_environment("CUSHIM_SIM_WITHOUT", list);
}

/// The simulated driver is the judge of its own settings.
void check_settings(const std::string& driver) {
  if (!platform::has_variable_starting_with("CUSHIM_SIM_")) return;  // loading the driver doubles the start-up time
  const platform::OpenedLibrary opened = platform::open_library(driver);
  if (!opened.handle) throw std::runtime_error(cat(driver, " does not load: ", opened.error));
  const auto mistake = reinterpret_cast<const char* (*)()>(platform::find_symbol(opened.handle, "cushimSimMistake"));
  if (mistake && *mistake()) throw UsageError{mistake()};
}

void begin_trace(const std::string& path) {
  // Truncated in place, so that a link or /dev/stderr stays what it is.
  if (!platform::append_to_file(path, "# cushim trace 1\n", platform::Existing::discard))
    throw UsageError{"cannot write the trace to " + path};
}

void prepend_to(const char* variable, const std::string& item) {
  const std::string rest = platform::environment(variable).value_or("");
  platform::set_environment(variable, rest.empty() ? item : cat(item, platform::list_separator, rest));
}

/// LD_LIBRARY_PATH loses to an RPATH and to a path in a Python package. simulator/audit/audit.cpp does not.
void add_audit_module(const std::string& folder) {
  const std::string module = platform::join(folder, audit_module);
  if (!platform::is_file(module)) return;
  // Of several modules, the last has the last word.
  std::string modules = platform::environment("LD_AUDIT").value_or("");
  if (!modules.ends_with(module)) append_item(modules, ":", module);
  platform::set_environment("LD_AUDIT", modules);
}

int cannot_run(const std::string& program, const platform::StartFailure& failure) {
  complain(cat("cannot run ", program, ": ", failure.message));
  return failure.not_found ? no_such_command : cannot_start;
}

int run_counting_problems(const std::vector<std::string>& command, int error_exit_code) {
  const std::optional<std::string> log = platform::make_temporary_file();
  if (!log) throw std::runtime_error("--error-exitcode needs a temporary file, and none could be made; check TMPDIR");
  const std::optional<std::string> outer_log = platform::environment(problem_log_variable);
  platform::set_environment(problem_log_variable, log);

  const std::variant<platform::Ending, platform::StartFailure> result = platform::run_to_end(command);
  const bool had_problems = platform::status(*log).size > 0;
  platform::remove_file(*log);

  if (const auto* failure = std::get_if<platform::StartFailure>(&result)) return cannot_run(command[0], *failure);
  if (!had_problems) platform::end_like(std::get<platform::Ending>(result));
  if (outer_log) platform::append_to_file(*outer_log, "a problem in a nested run\n");
  complain(cat("the simulated GPU reported a problem, so the exit status is ", error_exit_code));
  return error_exit_code;
}

}  // namespace

int simulate(Arguments arguments) {
  std::set<Library> without;
  std::optional<std::string> trace;
  int error_exit_code = 0;  // none, as for valgrind and compute-sanitizer
  while (!arguments.empty() && arguments.peek().starts_with('-') && !arguments.flag("--")) {
    if (arguments.flag("--help", "-h")) return print_usage();
    if (take_setting(arguments)) continue;
    if (const auto code = arguments.value("--error-exitcode")) {
      error_exit_code = parse_exit_code(*code);
    } else if (const auto list = arguments.value("--without")) {
      without.merge(parse_libraries("--without", *list));
    } else if (const auto path = arguments.value("--trace")) {
      trace = platform::absolute(*path);
    } else {
      arguments.refuse_next();
    }
  }
  if (arguments.empty()) throw UsageError{"simulate needs a command to run, after --"};
  set_without(without);

  const Result<std::string> folder =
      detail::find_stub_folder(platform::join(platform::parent(platform::executable_path()), "../../stubs"));
  if (!folder) {
    complain(to_string(folder.error()));
    return cannot_start;
  }
  const std::string driver = loader::file_name_of(Library::driver);
  check_settings(platform::join(*folder, driver));
  if (trace) {
    begin_trace(*trace);
    platform::set_environment("CUSHIM_SIM_TRACE", trace);
  }
  platform::set_environment("CUSHIM_DRIVER_PATH", *folder);
  prepend_to(platform::library_path_variable, *folder);
  add_audit_module(*folder);

  const std::vector<std::string> command = arguments.take_rest();
  if (error_exit_code != 0) return run_counting_problems(command, error_exit_code);
  return cannot_run(command[0], platform::become(command));
}

}  // namespace cushim::cli
