#include "loader/verdicts/exports.hpp"

#include <algorithm>

#include "base/exceptions.hpp"
#include "base/text.hpp"
#include "tables/older_export.hpp"

namespace cushim::loader {
namespace {

std::vector<std::string> values_for(std::string_view list, std::string_view name) {
  const std::string key = cat(" ", name, "=");
  std::vector<std::string> values;
  for (std::size_t at = list.find(key); at != std::string_view::npos; at = list.find(key, at + 1)) {
    const std::string_view rest = list.substr(at + key.size());
    values.emplace_back(rest.substr(0, rest.find(' ')));
  }
  return values;
}

/// dlsym also finds what a library links, such as malloc, or cuBLASLt's functions in cuBLAS.
bool is_named_as_own(Library library, std::string_view name) {
  if (name.starts_with("__")) name.remove_prefix(2);
  if (name.starts_with('p')) name.remove_prefix(1);  // NCCL's names for profilers
  const auto fitting_length = [&](Library other) {
    const std::string_view prefix = entry(other).prefix;
    return name.starts_with(prefix) ? prefix.size() : 0;
  };
  const auto fits_better = [&](Library other) { return fitting_length(other) > fitting_length(library); };
  return fitting_length(library) > 0 && std::none_of(known_libraries.begin(), known_libraries.end(), fits_better) &&
         name.find_first_of(std::string_view(" =\0", 3)) == std::string_view::npos;
}

}  // namespace

void* Exports::find(const char* name) const {
  const std::vector<std::string>& missing = verdict_.missing_parts;
  for (const std::string& part : values_for(missing.empty() ? "" : names_.parts, name)) {
    if (std::count(missing.begin(), missing.end(), part) > 0) return nullptr;
  }
  for (const std::string& fallback : values_for(names_.fallbacks, name)) {
    if (void* function = platform::find_symbol(verdict_.handle, fallback.c_str())) return function;
  }
  return platform::find_symbol(verdict_.handle, name);
}

}  // namespace cushim::loader

bool cushim::has_function(Library library, std::string_view name) noexcept {
  bool found = false;
  ignore_exceptions([&] {
    const loader::VerdictPtr verdict = loader::loaded(library);
    if (verdict->error || !loader::is_named_as_own(library, name)) return;
    const auto renamed = loader::values_for(loader::function_names[loader::index_of(library)].renames, name);
    const std::string exported = renamed.empty() ? std::string(name) : renamed[0];
    found = loader::Exports(library, *verdict).find(exported.c_str()) != nullptr;
  });
  return found;
}

cushim::detail::FoundExport cushim::detail::find_export(Library library, const char* name) noexcept {
  FoundExport found;
  ignore_exceptions([&] {
    const loader::VerdictPtr verdict = loader::loaded(library);
    if (verdict->handle) found = {true, loader::Exports(library, *verdict).find(name)};
  });
  return found;
}
