#include "loader/inspect/loading.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "loader/common/log.hpp"

namespace cushim::loader {
namespace {

/// "nvjitlink" of libnvJitLink.so.12, and of nvJitLink_120_0.dll.
std::string stem_of(const std::string& name) {
  std::string stem = lowercase(name);
  if (stem.starts_with("lib")) stem.erase(0, 3);
  return stem.substr(0, stem.find_first_of("._0123456789"));
}

/// Which of the libraries that `file` links may lack the symbol that the OS has missed.
Names should_have_defined(const Candidate& file, const std::string& os_error) {
  const std::string complaint = lowercase(replaced(os_error, file.path, ""));
  Names by_version, by_prefix, of_nvidia;
  for (const std::string& name : file.binary.needed) {
    const std::string stem = stem_of(name);
    if (contains(complaint, lowercase(name))) by_version.push_back(name);
    if (!stem.starts_with("cu") && !stem.starts_with("nv")) continue;
    if (contains(complaint, stem)) by_prefix.push_back(name);
    of_nvidia.push_back(name);
  }
  if (!by_version.empty()) return by_version;
  return by_prefix.empty() ? of_nvidia : by_prefix;
}

}  // namespace

LoadedFiles::~LoadedFiles() {
  if (!kept_) std::for_each(handles_.rbegin(), handles_.rend(), platform::close_library);
}

bool OsChoice::offer(Result<Candidate> next) {
  if (next) {
    file = std::move(*next);
  } else if (!defect && !is_absent(next)) {
    defect = next.error();
  }
  return file.has_value();
}

OsChoice os_choice(Library library, const Candidate& owner, const std::string& name) {
  OsChoice choice;
  const auto visit = [&](const std::string& path, Origin origin) {
    return choice.offer(examine(library, path, origin));
  };
  const auto visit_folders = [&](const std::vector<std::string>& folders) {
    return std::ranges::any_of(folders, [&](const std::string& folder) {
      return visit(platform::join(folder, name), {Step::library_path, "the library path"});
    });
  };
  std::vector<std::string> first = platform::expand_run_path(owner.binary.rpath, owner.folder());
  if (platform::is_windows) first.push_back(owner.folder());
  std::vector<std::string> user;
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
  OsChoice choice = os_choice(library_, owner, name);
  if (!choice.file) choice.offer(examine(library_, platform::join(owner.folder(), name), beside_its_user));
  const auto& [found, defect, in_system] = choice;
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
    const bool settled = std::ranges::count(begun_, name) > 0 || platform::mapped_library(name);
    if (file.is_mapped() || depth == deepest || settled || name != platform::file_name(name)) continue;
    CUSHIM_LET(found, load_dependency(file, name, depth));
    if (!found) unfound.push_back(name);
  }
  announce_entering(file.path);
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
  if (opened.failure == Failure::out_of_memory) return {Reason::out_of_memory, library_, message};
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
  std::string suspects;
  if (names.empty()) {
    for (const std::string& name : should_have_defined(file, opened.error)) {
      std::optional<std::string> taken = platform::mapped_library(name);
      if (const auto next = taken ? std::nullopt : os_choice(library_, file, name).file) taken = next->path;
      if (taken) suspects += cat("; its ", name, " is ", *taken);
    }
  }
  if (!suspects.empty()) {
    return {
        Reason::missing_dependency, library_, message + suspects,
        cat("that is probably older than ", entry(library_).title, "; upgrade it, or install both from one release")};
  }
  return {Reason::missing_dependency, library_,
          names.empty() ? message : cat(file.path, " needs ", names, ", which was not found"),
          cat("install what it needs, or add that folder to ", platform::library_path_variable)};
}

}  // namespace cushim::loader
