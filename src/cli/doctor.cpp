#include <algorithm>
#include <cstdlib>

#include "base/text.hpp"
#include "cli/checks.hpp"
#include "cli/options.hpp"
#include "platform/console.hpp"
#include "platform/process.hpp"
#include "platform/system.hpp"
#include "report/probe.hpp"
#include "report/report.hpp"

namespace cushim::cli {
namespace {

std::chrono::milliseconds parse_timeout(const std::string& value) {
  std::string number(tidy(value));
  if (number.ends_with('s')) number.pop_back();
  char* end = nullptr;
  const double seconds = std::strtod(number.c_str(), &end);
  if (*end != '\0' || !(seconds > 0 && seconds <= 86400)) {
    throw UsageError{cat("--timeout is \"", value, "\", which is not a number of seconds above 0 and up to 86400")};
  }
  return std::chrono::ceil<std::chrono::milliseconds>(std::chrono::duration<double>(seconds));
}

Report probe_in_child(std::chrono::milliseconds timeout, const std::set<Library>& to_load) {
  if (!platform::is_windows) return probe_isolated(timeout, to_load);
  return detail::probe(timeout, to_load, [](const std::string& task, platform::Clock::time_point) {
    return platform::Child::start({platform::executable_path(), probe_child_option, task});
  });
}

Json checks_json(const std::vector<CheckResult>& checks) {
  Json list = Json::array();
  for (const CheckResult& check : checks) {
    list.add(Json::object({{"name", check.name}, {"outcome", to_string(check.outcome)}, {"message", check.message}}));
  }
  return list;
}

std::string checks_text(const std::vector<CheckResult>& checks) {
  std::string text;
  for (const CheckResult& check : checks) {
    const std::string why = check.message.empty() ? "" : cat(" (", printable(check.message), ")");
    text += cat("check ", check.name, ": ", to_string(check.outcome), why, "\n");
  }
  return text;
}

}  // namespace

int doctor(Arguments arguments) {
  bool json = false, check = false;
  TextStyle style{.color = platform::environment("NO_COLOR").value_or("").empty() && platform::stdout_takes_color()};
  std::chrono::milliseconds timeout = std::chrono::seconds(30);
  std::set<Library> required;
  while (!arguments.empty()) {
    if (arguments.flag("--help", "-h")) return print_usage();
    if (arguments.flag("--json")) {
      json = true;
    } else if (arguments.flag("--check")) {
      check = true;
    } else if (arguments.flag("--verbose", "-v")) {
      style.verbose = true;
    } else if (const auto list = arguments.value("--require")) {
      required.merge(parse_libraries("--require", *list));
    } else if (const auto seconds = arguments.value("--timeout")) {
      timeout = parse_timeout(*seconds);
    } else {
      arguments.refuse_next();
    }
  }

  std::set<Library> to_load = required;
  to_load.insert(core_libraries.begin(), core_libraries.end());
  const Report found = probe_in_child(timeout, to_load);
  if (!json) print(found.to_text(style));
  const std::vector<CheckResult> checks = check ? run_checks(found, to_load, timeout) : std::vector<CheckResult>{};
  if (json) {
    Json whole = detail::report_json(found);
    if (check) whole.add("checks", checks_json(checks));
    print(whole.indented());
  } else {
    print(checks_text(checks));
  }

  bool met = std::ranges::count(checks, Outcome::failed, &CheckResult::outcome) == 0;
  for (const Library library : required) {
    if (const auto& error = found[library].error) {
      complain(cat(to_string(library), " is required, and unavailable (", to_string(error->reason()), ")"));
      met = false;
    }
  }
  return met ? success : not_met;
}

}  // namespace cushim::cli
