#include "kernels/includes.hpp"

#include <set>

#include "base/fields.hpp"
#include "kernels/directives.hpp"
#include "kernels/disk_cache.hpp"
#include "platform/files.hpp"

namespace cushim::detail {
namespace {

constexpr std::size_t most_files = 4096, most_bytes = 16 << 20;

class IncludeScan {
 public:
  IncludeScan(const CudaSource& source, const std::vector<std::string>& own_folders) : own_folders_(own_folders) {
    for (const std::string_view folder : option_values(source.options, "-I", "--include-path")) {
      user_folders_.push_back(platform::absolute(std::string(folder)));
    }
    // NVRTC takes a name as a path, and looks in that folder too.
    const auto home_of = [](const std::string& name) { return platform::parent(platform::absolute(name)); };
    scan(source.code, home_of(source.name), false);
    for (const auto& [name, text] : source.headers) scan(text, home_of(name), false);
    for (const std::string_view name : option_values(source.options, "-include", "--pre-include")) {
      add(std::string(name), platform::absolute("."), false);
    }
    for (std::size_t i = 0; i < files_.size() && i < most_files; ++i) read(File(files_[i]));
    if (files_.size() > most_files) found.complete = false;
    redirect_to_replacements();
  }

  IncludedFiles found;

 private:
  struct File {
    std::string path;
    bool through_own;  ///< it is one of NVRTC's own headers, or one of those includes it
  };

  void read(const File& file) {
    const std::optional<std::string> text = platform::read_file(file.path, most_bytes);
    if (!text) {
      found.complete = false;
      return;
    }
    if (!file.through_own) found.description += pack(file.path, text->size(), fingerprint(*text));
    if (text->starts_with(byte_order_mark)) found.replacements.emplace(platform::narrow_path(file.path), *text);
    scan(*text, platform::parent(file.path), file.through_own);
  }

  /// `home` is the folder of the text's own file.
  void scan(std::string_view text, const std::string& home, bool through_own) {
    const IncludedNames included = included_names(text);
    for (const std::string& name : included.names) add(name, home, through_own);
    // Thrust picks its back end's headers by macros. They are replaced together with the ones that name them.
    if (!included.complete && !through_own) found.complete = false;
  }

  void add(const std::string& name, const std::string& home, bool through_own) {
    if (platform::is_absolute(name)) return add_file(name, name, through_own);
    add_file(name, platform::join(home, name), through_own);
    for (const std::string& folder : user_folders_) add_file(name, platform::join(folder, name), through_own);
    for (const std::string& folder : own_folders_) add_file(name, platform::join(folder, name), true);
  }

  void add_file(const std::string& name, const std::string& path, bool through_own) {
    if (!tried_.insert(pack(name, path)).second) return;
    if (through_own) found.own_paths.push_back(path);
    if (!platform::is_file(path)) return;
    // Only the folder is resolved: a linked header includes what lies beside the link.
    std::string resolved = platform::join(platform::real_path(platform::parent(path)), platform::file_name(path));
    files_by_name_[name].insert(resolved);
    if (listed_.insert(resolved).second) files_.push_back({std::move(resolved), through_own});
  }

  // NVRTC matches an embedded header by the name in the #include. The text goes under the file's own path, so that
  // its neighbours are still found, and each name that can mean only that file leads there.
  void redirect_to_replacements() {
    for (const auto& [name, paths] : files_by_name_) {
      const std::string path = platform::narrow_path(*paths.begin());
      if (paths.size() == 1 && found.replacements.contains(path)) {
        found.replacements.emplace(name, cat("#include \"", path, "\"\n"));
      }
    }
  }

  const std::vector<std::string>& own_folders_;
  std::vector<std::string> user_folders_;
  std::set<std::string> tried_;  ///< each name with its path
  std::set<std::string> listed_;
  std::vector<File> files_;
  std::map<std::string, std::set<std::string>> files_by_name_;
};

}  // namespace

IncludedFiles find_included_files(const CudaSource& source, const std::vector<std::string>& own_folders) {
  return IncludeScan(source, own_folders).found;
}

std::vector<std::string_view> option_values(const std::vector<std::string>& options, std::string_view brief,
                                            std::string_view full) {
  std::vector<std::string_view> values;
  for (std::size_t i = 0; i < options.size(); ++i) {
    std::string_view option = tidy(options[i]);
    if (!option.starts_with(brief) && !option.starts_with(full)) continue;
    option.remove_prefix(option.starts_with(full) ? full.size() : brief.size());
    if (option.starts_with('=')) option.remove_prefix(1);
    if (option.empty() && i + 1 < options.size()) option = options[++i];
    values.push_back(tidy(option));
  }
  return values;
}

}  // namespace cushim::detail
