#include "loader/inspect/candidate.hpp"

#include "base/text.hpp"
#include "loader/common/versions.hpp"
#include "platform/library.hpp"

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

Result<Candidate> examine(Library library, const std::string& path, Origin origin) {
  Candidate file{path, path, origin, {}};
  const auto bad_file = [&](std::string_view defect) {
    return Error(Reason::bad_file, library, cat(path, " ", defect),
                 cat("remove that file, or reinstall ", entry(library).title));
  };
  const FileKind kind = platform::status(path).kind;
  // A copy in the process is sound, whatever has become of its file since.
  if (!file.is_mapped() && kind == FileKind::missing)
    return Error(Reason::not_found, library, path + " does not exist");
  if (!file.is_mapped() && kind != FileKind::regular) return bad_file(describe(kind));

  file.real_path = platform::real_path(path);
  const platform::File bytes(path);
  if (bytes.out_of_resources())
    return Error(Reason::out_of_memory, library, cat(path, " cannot be read: ", bytes.error()));
  if (bytes) file.binary = platform::read_binary(bytes);
  if (!file.is_mapped() && !bytes) return bad_file("cannot be read: " + bytes.error());
  if (!file.is_mapped() && !file.binary.defect.empty()) return bad_file(file.binary.defect);
  if (is_link_stub(file)) return link_stub_error(library, path, origin, 0);
  return file;
}

std::optional<Candidate> mapped_copy(Library library) {
  const std::optional<std::string> path = platform::mapped_library(file_name_of(library));
  if (!path) return std::nullopt;
  Result<Candidate> file = examine(library, *path, in_process);
  if (!file) return std::nullopt;
  return std::move(*file);
}

Result<Candidate> examine_sibling(Library library, const Candidate& owner, const std::string& name) {
  if (const auto mapped = platform::mapped_library(name)) return examine(library, *mapped, in_process);
  // A link may gather one file of a set into a folder such as /usr/lib, and leave the rest at home.
  Result<Candidate> sibling = examine(library, platform::join(owner.folder(), name), owner.origin);
  if (!is_absent(sibling)) return sibling;
  return examine(library, platform::join(platform::parent(owner.real_path), name), owner.origin);
}

Error link_stub_error(Library library, const std::string& path, Origin origin, int code) {
  return {Reason::toolkit_stub, library, path + " is the CUDA toolkit's stub, which is only for linking",
          cat(way_to_avoid(path, origin), ", and install ", entry(library).title), code};
}

}  // namespace cushim::loader
