#include "report/report.hpp"

#include <algorithm>

#include "loader/diagnose/errors.hpp"
#include "loader/fork_state.hpp"

namespace cushim::detail {
namespace {

using loader::entry;
using loader::Goal;
using loader::Verdict;

/// What usable() would say, as far as that can be told without loading or starting anything.
Verdict likely_verdict(Library library) {
  if (const Verdict* known = loader::cached(library, loader::Stage::usable)) return *known;
  if (entry(library).needs_driver && !loader::ruled_out(library)) {
    const bool started = loader::fork_state.driver_started();
    const Verdict driver = started ? *loader::usable(Library::driver) : likely_verdict(Library::driver);
    if (driver.error) return loader::without_driver(library, driver);
  }
  Verdict found = loader::locate(library);
  if (library == Library::driver && !found.error) found.error = loader::hidden_devices_error();
  return found;
}

}  // namespace

Goal goal_for(Library library, const std::set<Library>& to_load) {
  const auto needs_driver = [&](Library other) { return to_load.contains(other) && entry(other).needs_driver; };
  const bool is_needed = library == Library::driver && std::ranges::any_of(known_libraries, needs_driver);
  return is_needed || to_load.contains(library) ? Goal::load : Goal::locate;
}

Verdict report_on(Library library, Goal goal) {
  Verdict found = goal == Goal::load ? *loader::usable(library) : likely_verdict(library);
  if (found.error && found.error->reason() == Reason::needs_driver) {
    Verdict installed = loader::locate(library);
    found.info = std::move(installed.info);
    found.tried = std::move(installed.tried);
  }
  found.located_only = goal == Goal::locate;
  if (found.located_only) found.devices.clear();
  return found;
}

}  // namespace cushim::detail

namespace cushim {

Report report() { return report({core_libraries.begin(), core_libraries.end()}); }

Report report(const std::set<Library>& to_load) {
  Report made;
  for (const Library library : known_libraries) {
    const loader::Verdict found = detail::report_on(library, detail::goal_for(library, to_load));
    made[library] = found;
    made.devices.insert(made.devices.end(), found.devices.begin(), found.devices.end());
    made.warnings.insert(made.warnings.end(), found.warnings.begin(), found.warnings.end());
  }
  detail::add_settings(made, loader::settings());
  return made;
}

}  // namespace cushim
