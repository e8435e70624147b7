#include "loader/checks/candidate.hpp"

#include "base/text.hpp"
#include "loader/catalogue.hpp"
#include "loader/rules/diagnosis.hpp"
#include "loader/search/search.hpp"
#include "loader/versions.hpp"

namespace cushim::loader {
namespace {

using platform::FileKind;

bool is_link_stub(const Candidate& file) {
  const std::string folder = platform::parent(file.real_path);
  return !file.binary.simulated && platform::file_name(folder) == "stubs" &&
         platform::file_name(platform::parent(folder)).starts_with("lib");
}

const char* describe(FileKind kind) {
  switch (kind) {
    case FileKind::folder: return "is a folder, not a library";
    case FileKind::dangling_link: return "is a dangling link";
    case FileKind::forbidden: return "cannot be reached: permission denied";
    default: return "is not a regular file";
  }
}

}  // namespace

int Candidate::major() const { return major_in_name(name()); }

std::optional<Version> Candidate::file_version() const {
  const std::string name = platform::file_name(real_path);
  const std::size_t at = name.rfind(".so.");
  if (at == std::string::npos || name.find('.', at + 4) == std::string::npos) return std::nullopt;
  return last_version_in(name);
}

Result<Candidate> examine(Library library, const std::string& path, std::string_view via) {
  Candidate file{path, path, std::string(via), {}, via == via_process};
  const auto bad_file = [&](std::string_view defect) {
    return Error(Reason::bad_file, library, cat(path, " ", defect),
                 cat("remove that file, or reinstall ", entry(library).title));
  };
  const FileKind kind = platform::status(path).kind;
  // A copy in the process is sound, whatever has become of its file since.
  if (!file.mapped && kind == FileKind::missing) return Error(Reason::not_found, library, path + " does not exist");
  if (!file.mapped && kind != FileKind::regular) return bad_file(describe(kind));

  file.real_path = platform::real_path(path);
  const platform::File bytes(path);
  if (bytes.starved()) return starved_error(library, cat(path, " cannot be read: ", bytes.error()));
  if (bytes) file.binary = platform::read_binary(bytes);
  if (!file.mapped && !bytes) return bad_file("cannot be read: " + bytes.error());
  if (!file.mapped && !file.binary.defect.empty()) return bad_file(file.binary.defect);
  if (is_link_stub(file)) return link_stub_error(library, file, 0);
  return file;
}

Result<Candidate> examine_sibling(Library library, const Candidate& owner, const std::string& name) {
  if (const auto mapped = platform::mapped_library(name)) return examine(library, *mapped, via_process);
  // A link may gather one file of a set into a folder such as /usr/lib, and leave the rest at home.
  Result<Candidate> sibling = examine(library, platform::join(owner.folder(), name), owner.via);
  if (sibling || sibling.error().reason() != Reason::not_found) return sibling;
  return examine(library, platform::join(platform::parent(owner.real_path), name), owner.via);
}

}  // namespace cushim::loader
