#include <algorithm>
#include <cstdlib>

#include "base/json.hpp"
#include "base/text.hpp"
#include "cli/checks.hpp"
#include "cli/options.hpp"
#include "loader/settings.hpp"
#include "platform/console.hpp"
#include "platform/process.hpp"
#include "platform/system.hpp"
#include "report/probe.hpp"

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
  return loader::probe(timeout, to_load, [](const std::string& task) {
    return platform::Child::start({platform::executable_path(), probe_child_option, task});
  });
}

std::string with_checks(std::string json, const std::vector<CheckResult>& checks) {
  json.resize(json.rfind("\n}"));
  json += ",\n  \"checks\": [";
  for (const CheckResult& check : checks) {
    json += cat(&check == checks.data() ? "\n" : ",\n", R"(    {"name": )", json_string(check.name), R"(, "outcome": )",
                json_string(check.outcome), R"(, "message": )", json_string(check.message), "}");
  }
  return json + "\n  ]\n}\n";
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
  if (json) print(check ? with_checks(found.to_json(), checks) : found.to_json());
  for (const CheckResult& result : json ? std::vector<CheckResult>{} : checks) {
    print(cat("check ", result.name, ": ", result.outcome,
              result.message.empty() ? "" : cat(" (", printable(result.message), ")"), "\n"));
  }

  bool met =
      std::none_of(checks.begin(), checks.end(), [](const CheckResult& result) { return result.outcome == "failed"; });
  for (const Library library : required) {
    if (const auto& error = found[library].error) {
      complain(cat(to_string(library), " is required, and unavailable (", to_string(error->reason()), ")"));
      met = false;
    }
  }
  return met ? success : not_met;
}

}  // namespace cushim::cli
