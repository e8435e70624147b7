// What a report says of the settings and the environment.
#include <algorithm>
#include <numeric>

#include "base/text.hpp"
#include "platform/process.hpp"
#include "platform/system.hpp"
#include "report/report.hpp"

namespace cushim::detail {
namespace {

using loader::entry;
using Variables = std::vector<const char*>;

constexpr std::string_view own_prefix = "cushim_";

Variables search_variables() {
  Variables names;
  for (const Library library : known_libraries) {
    names.push_back(entry(library).variable);
    names.insert(names.end(), entry(library).home_variables.begin(), entry(library).home_variables.end());
  }
  names.insert(names.end(),
               {"CUSHIM_DISABLE", "CUSHIM_SEARCH_PATH", "CUSHIM_SYSTEM_ROOT", "CUSHIM_DEVICE", "CUDA_VISIBLE_DEVICES",
                "CUDA_DEVICE_ORDER", platform::library_path_variable, "LD_PRELOAD", "LD_AUDIT", "CUDA_HOME",
                "CUDA_PATH", "NVHPC_ROOT", "CUDNN_LIB_CONFIG", "CONDA_PREFIX", "VIRTUAL_ENV", "PYTHONPATH"});
  return names;
}

Variables own_variables() {
  Variables names = search_variables();
  std::erase_if(names, [](const char* name) { return !lowercase(name).starts_with(own_prefix); });
  names.insert(names.end(), {"CUSHIM_LOG", "CUSHIM_CACHE_DIR", "CUSHIM_STUB_DIR", "CUSHIM_SIM_GPU", "CUSHIM_SIM_COUNT",
                             "CUSHIM_SIM_DRIVER", "CUSHIM_SIM_MEMORY", "CUSHIM_SIM_WITHOUT", "CUSHIM_SIM_DETECT",
                             "CUSHIM_SIM_JOBS", "CUSHIM_SIM_TRACE"});
  return names;
}

/// How many letters must be added, dropped or changed.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> above(b.size() + 1), row(b.size() + 1);
  std::iota(above.begin(), above.end(), std::size_t{0});
  for (const char letter : a) {
    row[0] = above[0] + 1;
    for (std::size_t i = 0; i < b.size(); ++i) {
      row[i + 1] = std::min({row[i] + 1, above[i + 1] + 1, above[i] + (letter == b[i] ? 0 : 1)});
    }
    std::swap(above, row);
  }
  return above.back();
}

/// The variable that `name` was probably meant to be. Null if it is like none, since builds and test rigs have
/// variables of their own, such as CUSHIM_ROOT.
const char* intended_variable(const std::string& name, const Variables& known) {
  const std::string typed = lowercase(name).substr(own_prefix.size());
  for (const std::string_view suffix : {"_path", "_dir", "_home", "_lib"}) {
    if (!typed.ends_with(suffix)) continue;
    const std::optional<Library> library = loader::library_named(typed.substr(0, typed.size() - suffix.size()));
    if (library) return entry(*library).variable;
  }
  const char* nearest = nullptr;
  std::size_t least = 3;
  for (const char* variable : known) {
    const std::string right = lowercase(variable).substr(own_prefix.size());
    const bool shares_words = typed.starts_with(right + "_") || right.starts_with(typed + "_");
    const std::size_t distance = std::min<std::size_t>(edit_distance(typed, right), shares_words ? 2 : least);
    if (distance >= least || typed.size() < 2) continue;
    nearest = variable;
    least = distance;
  }
  return nearest;
}

void warn_of_misspelt_variables(Report& report) {
  const Variables known = own_variables();
  std::vector<std::string> names = platform::variables_starting("");
  std::ranges::sort(names);
  for (const std::string& name : names) {
    if (!lowercase(name).starts_with(own_prefix) || std::ranges::count(known, name) > 0) continue;
    if (const char* intended = intended_variable(name, known)) {
      report.warnings.push_back(
          cat(name, " is not one of cushim's variables, and is ignored; did you mean ", intended, "?"));
    }
  }
}

}  // namespace

void add_settings(Report& report, const loader::Settings& in_force) {
  report.warnings.insert(report.warnings.end(), in_force.warnings.begin(), in_force.warnings.end());
  warn_of_misspelt_variables(report);
  for (const char* name : search_variables()) {
    if (auto value = platform::environment(name)) report.environment.push_back({name, std::move(*value)});
  }
}

}  // namespace cushim::detail
