// One file that might be the library, and what its headers say.
#pragma once

#include <optional>
#include <string>

#include "cushim/availability.hpp"
#include "loader/search/search.hpp"
#include "platform/binary.hpp"

namespace cushim::loader {

struct Candidate {
  std::string path;
  std::string real_path;
  Origin origin;
  platform::Binary binary;

  bool is_mapped() const { return origin.step == Step::process; }
  std::string folder() const { return platform::parent(path); }
  /// Its soname, or the name of a DLL.
  std::string name() const { return binary.soname.empty() ? platform::file_name(path) : binary.soname; }
  /// From its soname or DLL name; 0 if that does not tell.
  int major() const;
  /// From the file that its links lead to, such as libcublas.so.13.1.0.3, if that tells more than the major.
  std::optional<Version> file_version() const;
};

/// `not_found` only where nothing at all is there.
Result<Candidate> examine(Library library, const std::string& path, Origin origin);
/// The copy in the process of a library that has one soname, such as the driver.
std::optional<Candidate> mapped_copy(Library library);
/// A file of the same set: the copy in the process, or else the one beside `owner`.
Result<Candidate> examine_sibling(Library library, const Candidate& owner, const std::string& name);
/// Whether an error of examine() or examine_sibling() says only that no file is there.
inline bool is_absent(const Result<Candidate>& file) { return !file && file.error().reason() == Reason::not_found; }

Error link_stub_error(Library library, const std::string& path, Origin origin, int code);

}  // namespace cushim::loader
