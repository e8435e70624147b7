#include "loader/report.hpp"

#include "loader/verdicts.hpp"
#include "platform/process.hpp"

namespace cushim::loader {

LibraryReport report_on(Library library) {
  LibraryReport found = *usable(library);
  if (found.error && found.error->reason() == Reason::needs_driver) {
    Finding installed = locate(library);
    found.info = std::move(installed.info);
    found.tried = std::move(installed.tried);
  }
  return found;
}

void add_settings(Report& report, const Settings& in_force) {
  report.warnings.insert(report.warnings.end(), in_force.warnings.begin(), in_force.warnings.end());
  const auto add = [&report](const char* name) {
    if (auto value = platform::environment(name)) report.environment.push_back({name, std::move(*value)});
  };
  for (const Library library : all_libraries) add(entry(library).variable);
  for (const char* name :
       {"CUSHIM_DISABLE", "CUSHIM_SEARCH_PATH", "CUSHIM_SYSTEM_ROOT", "CUDA_VISIBLE_DEVICES",
        platform::library_path_variable, "LD_PRELOAD", "CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX", "VIRTUAL_ENV"}) {
    add(name);
  }
}

}  // namespace cushim::loader

cushim::Report cushim::report() {
  Report made;
  for (const Library library : all_libraries) made[library] = loader::report_on(library);
  if (made.available()) made.devices = loader::usable(Library::driver)->devices;
  loader::add_settings(made, loader::settings());
  return made;
}
