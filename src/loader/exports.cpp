#include "loader/exports.hpp"

#include <algorithm>
#include <cstring>

#include "base/exceptions.hpp"

namespace cushim::loader {
namespace {

std::string export_for(Library library, std::string_view name) {
  for (const auto& [function, exported] : function_names[index_of(library)].renames) {
    if (function == name) return exported;
  }
  return std::string(name);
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
  const bool holds_nul = name.find('\0') != std::string_view::npos;
  return fitting_length(library) > 0 && std::ranges::none_of(known_libraries, fits_better) && !holds_nul;
}

}  // namespace

void* Exports::find(const char* name) const { return guard_compiler(library_, name, find_unguarded(name)); }

void* Exports::find_unguarded(const char* name) const {
  for (const auto& [function, part] : names_.parts) {
    if (std::strcmp(function, name) == 0 && std::ranges::count(verdict_.missing_parts, part) > 0) return nullptr;
  }
  for (const auto& [function, fallback] : names_.fallbacks) {
    void* symbol = std::strcmp(function, name) == 0 ? platform::find_symbol(verdict_.handle, fallback) : nullptr;
    if (symbol) return symbol;
  }
  return platform::find_symbol(verdict_.handle, name);
}

}  // namespace cushim::loader

bool cushim::has_function(Library library, std::string_view name) noexcept {
  bool found = false;
  ignore_exceptions([&] {
    const loader::VerdictPtr verdict = loader::loaded(library);
    if (verdict->error || !loader::is_named_as_own(library, name)) return;
    found = loader::Exports(library, *verdict).find(loader::export_for(library, name).c_str()) != nullptr;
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
