// Loads a candidate without letting the OS pick any file that has not been examined.
#pragma once

#include <string>
#include <vector>

#include "loader/inspect/candidate.hpp"
#include "platform/library.hpp"

namespace cushim::loader {

/// What the OS would do with a bare name that `owner` asks for.
struct OsChoice {
  std::optional<Candidate> file;  ///< the first sound one
  std::optional<Error> defect;    ///< of an earlier one, on which the OS would stop or die
  bool in_system = false;

  /// Notes the next file at which the OS would look. True if it would take that one.
  bool offer(Result<Candidate> next);
};

OsChoice os_choice(Library library, const Candidate& owner, const std::string& name);

/// The files that one attempt has loaded. They are unloaded again unless keep() is called.
class LoadedFiles {
 public:
  explicit LoadedFiles(Library library) : library_(library) {}
  LoadedFiles(const LoadedFiles&) = delete;
  LoadedFiles& operator=(const LoadedFiles&) = delete;
  ~LoadedFiles();

  /// Loads what the file needs, and then the file.
  Result<platform::LibraryHandle> load(const Candidate& file) { return load(file, 0); }
  void keep() { kept_ = true; }
  bool kept() const { return kept_; }

 private:
  Result<platform::LibraryHandle> load(const Candidate& file, int depth);
  /// False if nothing has that name, so that it is left to the OS.
  Result<bool> load_dependency(const Candidate& owner, const std::string& name, int depth);
  Error explain(const Candidate& file, const platform::OpenedLibrary& opened,
                const std::vector<std::string>& unfound) const;

  Library library_;
  std::vector<platform::LibraryHandle> handles_;
  std::vector<std::string> begun_;  // ends a cycle of dependencies
  bool kept_ = false;
};

/// Null if the library has no such function.
template <class Signature>
Signature* function_in(platform::LibraryHandle library, const char* name) {
  return reinterpret_cast<Signature*>(platform::find_symbol(library, name));
}

}  // namespace cushim::loader
