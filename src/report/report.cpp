#include "report/report.hpp"

#include "base/text.hpp"
#include "loader/verdicts/verdicts.hpp"
#include "platform/process.hpp"

namespace cushim::loader {

LibraryMask mask_to_load(const std::set<Library>& libraries) {
  LibraryMask mask = 0;
  for (const Library library : libraries) {
    if (index_of(library) >= library_count) continue;
    mask |= bit_of(library);
    if (entry(library).needs_driver) mask |= bit_of(Library::driver);
  }
  return mask;
}

Finding report_on(Library library, Goal goal) {
  Finding found = goal == Goal::load ? Finding(*usable(library)) : likely_verdict(library);
  if (found.error && found.error->reason() == Reason::needs_driver) {
    Finding installed = locate(library);
    found.info = std::move(installed.info);
    found.tried = std::move(installed.tried);
  }
  found.located_only = goal == Goal::locate;
  return found;
}

Report report(LibraryMask to_load) {
  Report made;
  for (const Library library : known_libraries) {
    const Finding found = report_on(library, (to_load & bit_of(library)) != 0 ? Goal::load : Goal::locate);
    made[library] = found;
    made.warnings.insert(made.warnings.end(), found.warnings.begin(), found.warnings.end());
  }
  if (made.available() && !made[Library::driver].located_only) made.devices = usable(Library::driver)->devices;
  add_settings(made, settings());
  return made;
}

void add_settings(Report& report, const Settings& in_force) {
  report.warnings.insert(report.warnings.end(), in_force.warnings.begin(), in_force.warnings.end());
  std::string names;
  for (const Library library : known_libraries)
    names += cat(entry(library).variable, " ", entry(library).home_variables, " ");
  names +=
      cat("CUSHIM_DISABLE CUSHIM_SEARCH_PATH CUSHIM_SYSTEM_ROOT CUSHIM_DEVICE CUDA_VISIBLE_DEVICES ",
          platform::library_path_variable,
          " LD_PRELOAD LD_AUDIT CUDA_HOME CUDA_PATH NVHPC_ROOT CUDNN_LIB_CONFIG CONDA_PREFIX VIRTUAL_ENV PYTHONPATH");
  for (const std::string& name : split(names, " ")) {
    if (auto value = platform::environment(name.c_str())) report.environment.push_back({name, std::move(*value)});
  }
}

}  // namespace cushim::loader

namespace cushim {

const LibraryReport& Report::operator[](Library library) const {
  const std::size_t index = loader::index_of(library);
  return index < libraries.size() ? libraries[index] : further_libraries[index - libraries.size()];
}

LibraryReport& Report::operator[](Library library) { return const_cast<LibraryReport&>(std::as_const(*this)[library]); }

Report report() { return report({core_libraries.begin(), core_libraries.end()}); }

Report report(const std::set<Library>& to_load) { return loader::report(loader::mask_to_load(to_load)); }

}  // namespace cushim
