#include "loader/checks/loading.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "loader/catalogue.hpp"
#include "loader/rules/diagnosis.hpp"
#include "loader/search/search.hpp"

namespace cushim::loader {

void (*before_loading)(const std::string& path) = nullptr;

LoadedFiles::~LoadedFiles() {
  if (!kept_) std::for_each(handles_.rbegin(), handles_.rend(), platform::close_library);
}

OsChoice os_choice(Library library, const Candidate& owner, const std::string& name) {
  OsChoice choice;
  const auto visit = [&](const std::string& path, std::string_view via) {
    Result<Candidate> file = examine(library, path, via);
    if (file) choice.file = std::move(*file);
    if (!file && !choice.defect && file.error().reason() != Reason::not_found) choice.defect = file.error();
    return choice.file.has_value();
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
  choice.in_system = !in_first && search_system({name}, visit);
  if (!choice.file && platform::is_windows) visit_folders(user);
  return choice;
}

// The OS would die on a truncated dependency just as on the library itself, so this looks where it would look.
Result<bool> LoadedFiles::load_dependency(const Candidate& owner, const std::string& name, int depth) {
  auto [found, defect, in_system] = os_choice(library_, owner, name);
  if (!found) {
    Result<Candidate> beside = examine(library_, platform::join(owner.folder(), name), owner.via);
    if (beside) found = std::move(*beside);
    if (!beside && !defect && beside.error().reason() != Reason::not_found) defect = beside.error();
  }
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
  begun_.push_back(file.name());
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
  if (opened.failure == Failure::noexec) {
    return {Reason::bad_file, library_, file.path + " is on a file system that is mounted noexec",
            cat("move ", entry(library_).title, " to another file system, or remount that one with exec")};
  }
  if (opened.failure == Failure::out_of_memory) return starved_error(library_, message);
  if (opened.failure == Failure::other)
    return {Reason::bad_file, library_, message, cat("reinstall ", entry(library_).title)};

  std::string names;
  for (const std::string& name : unfound) {
    // Windows does not say which import it missed. Its API sets and its own DLLs are never the cause.
    const bool missed = platform::is_windows
                            ? !lowercase(name).starts_with("api-ms-") && !platform::mapped_library(name)
                            : contains(opened.error, name);
    if (missed) append_item(names, ", ", name);
  }
  // A symbol's version names the library that should have had it.
  for (const std::string& name : file.binary.needed) {
    const std::optional<std::string> taken = platform::mapped_library(name);
    if (!taken || !names.empty() || !contains(opened.error, name)) continue;
    return {Reason::missing_dependency, library_, cat(message, "; that ", name, " is ", *taken),
            cat("it is probably older than ", entry(library_).title, "; upgrade it, or install both from one release")};
  }
  return {Reason::missing_dependency, library_,
          names.empty() ? message : cat(file.path, " needs ", names, ", which was not found"),
          cat("install what it needs, or add that folder to ", platform::library_path_variable)};
}

}  // namespace cushim::loader
