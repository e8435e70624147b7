#include "loader/loading.hpp"

#include <algorithm>

#include "loader/catalogue.hpp"
#include "loader/search.hpp"
#include "loader/try.hpp"
#include "platform/text.hpp"

namespace cushim::loader {

void (*before_loading)(const std::string& path) = nullptr;

LoadedFiles::~LoadedFiles() {
  if (!kept_) std::for_each(handles_.rbegin(), handles_.rend(), platform::close_library);
}

// The OS would die on a truncated dependency just as on the library itself, so this looks where it would look.
Result<bool> LoadedFiles::load_dependency(const Candidate& owner, const std::string& name, int depth) {
  std::optional<Error> defect;
  std::optional<Candidate> found;
  const auto visit = [&](const std::string& path, const char* via) {
    Result<Candidate> file = examine(library_, path, via);
    if (file) found = std::move(*file);
    if (!file && !defect && file.error().reason() != Reason::not_found) defect = file.error();
    return found.has_value();
  };
  const auto visit_folders = [&](const std::vector<std::string>& folders) {
    return std::any_of(folders.begin(), folders.end(),
                       [&](const std::string& folder) { return visit(platform::join(folder, name), owner.via); });
  };
  std::vector<std::string> first = platform::expand_run_path(owner.binary.rpath, owner.folder()), user;
  if (platform::is_windows) first.push_back(owner.folder());
  for (platform::SearchFolder& folder : platform::user_library_folders()) user.push_back(std::move(folder.path));
  // Windows tries its own folders before PATH.
  const bool in_first = visit_folders(first) || (!platform::is_windows && visit_folders(user)) ||
                        visit_folders(platform::expand_run_path(owner.binary.runpath, owner.folder()));
  const bool in_system = !in_first && search_system({name}, visit);
  if (!found) visit_folders(platform::is_windows ? user : std::vector{owner.folder()});

  if (!found && defect) {
    return Error(defect->reason(), library_, cat(owner.path, " needs ", name, ", and ", defect->message()),
                 defect->hint());
  }
  // An empty entry in LD_LIBRARY_PATH would let the OS take it from the working directory.
  const bool shadowed = !platform::is_windows && platform::exists(name);
  if (!found && shadowed) {
    return Error(Reason::missing_dependency, library_,
                 cat(owner.path, " needs ", name, ", which is only in the working directory"),
                 cat("add that folder to ", platform::library_path_variable, " by its name"));
  }
  // The system's own are otherwise left to the OS, since the program may have come with another C library.
  if (found && (!in_system || defect || shadowed)) CUSHIM_TRY(load(*found, depth + 1));
  return found.has_value();
}

Result<platform::LibraryHandle> LoadedFiles::load(const Candidate& file, int depth) {
  constexpr int deepest = 16;
  std::vector<std::string> unfound;
  begun_.push_back(file.binary.soname.empty() ? platform::file_name(file.path) : file.binary.soname);
  for (const std::string& name : file.binary.needed) {
    const bool settled = std::count(begun_.begin(), begun_.end(), name) > 0 || platform::mapped_library(name);
    if (file.mapped || depth == deepest || settled || name != platform::file_name(name)) continue;
    CUSHIM_LET(found, load_dependency(file, name, depth));
    if (!found) unfound.push_back(name);
  }
  if (before_loading) before_loading(file.path);
  const platform::OpenedLibrary opened = platform::open_library(file.path);
  if (!opened.handle) return explain(file, opened, unfound);
  handles_.push_back(opened.handle);
  return opened.handle;
}

Error LoadedFiles::explain(const Candidate& file, const platform::OpenedLibrary& opened,
                           const std::vector<std::string>& unfound) const {
  using Failure = platform::OpenedLibrary::Failure;
  const std::string message = cat(file.path, " does not load: ", opened.error);
  if (opened.failure == Failure::out_of_memory) {
    return {Reason::out_of_memory, library_, message,
            "check `ulimit -v`, and that its file system is not mounted noexec"};
  }
  if (opened.failure == Failure::other)
    return {Reason::bad_file, library_, message, cat("reinstall ", entry(library_).title)};

  std::string names;
  for (const std::string& name : unfound) {
    // Windows does not say which import it missed. Its API sets and its own DLLs are never the cause.
    const bool missed = platform::is_windows
                            ? !lowercase(name).starts_with("api-ms-") && !platform::mapped_library(name)
                            : contains(opened.error, name);
    if (missed) names += names.empty() ? name : ", " + name;
  }
  return {Reason::missing_dependency, library_,
          names.empty() ? message : cat(file.path, " needs ", names, ", which was not found"),
          cat("install what it needs, or add that folder to ", platform::library_path_variable)};
}

}  // namespace cushim::loader
