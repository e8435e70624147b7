#include "loader/common/catalogue.hpp"

#include "base/text.hpp"
#include "loader/common/versions.hpp"
#include "platform/system.hpp"

namespace cushim::loader {

std::string file_name_of(Library library, int major) {
  if (platform::is_windows) return replaced(entry(library).dll, "#", cat(major));
  return versioned_name(entry(library).stem, major);
}

std::string file_name_of(Library library) { return file_name_of(library, entry(library).builds[0].soname); }

std::vector<std::string> sonames_of(Library library, int cuda, int soname) {
  if (soname != 0) return {file_name_of(library, soname)};
  std::vector<std::string> names;
  for (const Build& build : entry(library).builds) {
    std::string name = file_name_of(library, build.soname);
    const bool suits = cuda == 0 || cuda == build.cuda;
    if (suits && (names.empty() || names.back() != name)) names.push_back(std::move(name));
  }
  if (names.empty()) names.push_back(file_name_of(library, cuda));
  return names;
}

std::vector<std::string> names_with_driver(Library library, const std::string& release) {
  if (release.empty()) return {file_name_of(library)};
  return {file_name_of(library), replaced(name_pattern(library), "*", release)};
}

std::string versioned_name(std::string_view stem, int major) {
  if (platform::is_windows) return cat(stem, "64_", major, ".dll");
  return platform::is_macos ? cat("lib", stem, ".", major, ".dylib") : cat("lib", stem, ".so.", major);
}

std::string name_pattern(Library library) {
  const std::string_view dll = entry(library).dll;
  if (platform::is_windows) return cat(dll.substr(0, dll.find('#')), "*");
  return cat("lib", entry(library).stem, platform::is_macos ? ".*" : ".so.*");
}

std::string unversioned_name(Library library) {
  return platform::is_windows ? "" : cat("lib", entry(library).stem, platform::is_macos ? ".dylib" : ".so");
}

int major_in_name(std::string_view name) {
  constexpr std::string_view release_suffix = "0_0.dll";  // nvrtc64_130_0.dll is of 13
  const std::string lower = lowercase(name);
  if (lower.ends_with(release_suffix)) name.remove_suffix(release_suffix.size());
  return last_version_in(name).major;
}

std::optional<Library> library_named(std::string_view word) {
  std::string bare = lowercase(word);
  std::erase_if(bare, [](char letter) { return letter == '_' || letter == '-'; });
  for (const Library library : known_libraries) {
    for (const char* known : entry(library).words) {
      if (bare == known) return library;
    }
  }
  return std::nullopt;
}

std::string library_names() {
  std::string names;
  for (const Library library : known_libraries) {
    append_item(names, library == known_libraries.back() ? " or " : ", ", entry(library).name);
  }
  return names;
}

}  // namespace cushim::loader
