// The functions of a loaded library that are safe to call.
#pragma once

#include <span>
#include <string_view>

#include "loader/load.hpp"

namespace cushim::loader {

struct NamePair {
  const char* function;
  const char* value;
};

/// What the headers say of a library's functions.
struct FunctionNames {
  std::span<const NamePair> renames;    ///< the export that a macro stands for
  std::span<const NamePair> fallbacks;  ///< the exports that will do for a function, best first
  std::span<const NamePair> parts;      ///< the part of the library that a function is in
};

extern const FunctionNames function_names[library_count];

/// What to call in place of a library's `function`. Where a compiler would start a driver for its own cache, it is one
/// that turns the cache off unless cushim has started a driver.
void* guard_compiler(Library library, std::string_view name, void* function);

class Exports {
 public:
  /// The verdict must have a handle, and outlive this.
  Exports(Library library, const Verdict& verdict)
      : library_(library), names_(function_names[index_of(library)]), verdict_(verdict) {}

  /// Null if the library lacks it, or the part that it is in: cuDNN would abort the process over that.
  void* find(const char* name) const;

 private:
  void* find_unguarded(const char* name) const;

  Library library_;
  const FunctionNames& names_;
  const Verdict& verdict_;
};

}  // namespace cushim::loader

namespace cushim::detail {

struct FoundExport {
  bool has_library = false;
  void* function = nullptr;
};

/// Loads the library as its table does.
CUSHIM_API FoundExport find_export(Library library, const char* name) noexcept;

}  // namespace cushim::detail
