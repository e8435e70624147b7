// The records of codegen/catalogue.py. codegen/library.py says what each field means.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cushim/availability.hpp"

namespace cushim::loader {

inline constexpr std::size_t library_count = known_libraries.size();
constexpr std::size_t index_of(Library library) { return static_cast<std::size_t>(library); }

/// A set of libraries, with a bit for each.
using LibraryMask = unsigned;
constexpr LibraryMask bit_of(Library library) { return 1U << index_of(library); }
constexpr bool has(LibraryMask mask, Library library) { return (mask & bit_of(library)) != 0; }

using Words = std::span<const char* const>;

struct Build {
  int cuda;
  int soname;
  Version since;
};

struct Statuses {
  int absent;
  int missing;
  std::span<const int> out_of_memory;
  std::span<const int> unsupported_device;
};

enum class VersionForm : unsigned char { none, property, pair, number, cuda_number };
enum class OnSimulatedGpu : unsigned char { simulated, refused, real };

struct Entry {
  const char* name;
  const char* title;
  Words words;  ///< in lower case, without "_" or "-"
  const char* variable;
  const char* build_option;
  const char* prefix;
  const char* stem;
  const char* dll;
  const char* wheel;
  Words home_variables;
  Words required;
  Words late_files;
  const char* status_name_function;
  const char* version_function;
  VersionForm version_form;
  OnSimulatedGpu simulation;
  std::span<const Build> builds;  ///< best first
  Statuses statuses;
  std::span<const Library> needs;
  std::span<const Library> opens_late;
  bool compiled_in;
  bool needs_driver;
  bool comes_with_driver;

  bool has_stand_in() const { return simulation != OnSimulatedGpu::real; }
};

extern const Entry entries[library_count];
inline const Entry& entry(Library library) { return entries[index_of(library)]; }

/// Such as libcublas.so.13 or cublas64_13.dll.
std::string file_name_of(Library library, int major);
/// That of its best build.
std::string file_name_of(Library library);
/// Those of its builds for that major of CUDA, or the one of that soname. Either may be 0, for any.
std::vector<std::string> sonames_of(Library library, int cuda, int soname);
/// For a library that comes with the driver: its soname, and the full name of the file of that release, if it is known.
std::vector<std::string> names_with_driver(Library library, const std::string& release);
/// The name of a file that has no record, such as a part of cuDNN.
std::string versioned_name(std::string_view stem, int major);
/// What the names of all its versions start with, and then "*".
std::string name_pattern(Library library);
/// The development link, such as libcublas.so. Empty on Windows, which has none.
std::string unversioned_name(Library library);
/// The major that a file name gives. 0 where it gives none.
int major_in_name(std::string_view name);

std::optional<Library> library_named(std::string_view word);
/// "driver, blas, … or jit_link", for a message.
std::string library_names();

}  // namespace cushim::loader
