#include "kernels/includes.hpp"

#include <set>

#include "base/fields.hpp"
#include "kernels/directives.hpp"
#include "kernels/disk_cache.hpp"
#include "platform/files.hpp"

namespace cushim::detail {
namespace {

constexpr std::size_t most_files = 4096, most_bytes = 16 << 20;

/// The values of an option, in all its spellings: -Ix, -I=x, -I x, --include-path=x.
std::vector<std::string> option_values(const std::vector<std::string>& options, std::string_view brief,
                                       std::string_view full) {
  std::vector<std::string> values;
  for (std::size_t i = 0; i < options.size(); ++i) {
    std::string_view option = tidy(options[i]);
    if (!option.starts_with(brief) && !option.starts_with(full)) continue;
    option.remove_prefix(option.starts_with(full) ? full.size() : brief.size());
    if (option.starts_with('=')) option.remove_prefix(1);
    values.emplace_back(tidy(option.empty() && i + 1 < options.size() ? options[++i] : option));
  }
  return values;
}

class IncludeScan {
 public:
  IncludeScan(const CudaSource& source, const std::vector<std::string>& own_folders) : own_folders_(own_folders) {
    for (const std::string& folder : option_values(source.options, "-I", "--include-path")) {
      user_folders_.push_back(platform::absolute(folder));
    }
    // NVRTC takes a name as a path, and looks in that folder too.
    const auto home_of = [](const std::string& name) { return platform::parent(platform::absolute(name)); };
    scan(source.code, home_of(source.name), false);
    for (const auto& [name, text] : source.headers) scan(text, home_of(name), false);
    for (const std::string& name : option_values(source.options, "-include", "--pre-include")) {
      add(name, platform::absolute("."), false);
    }
    for (std::size_t i = 0; complete && i < files_.size(); ++i) {
      const File file = files_[i];
      const std::optional<std::string> text = platform::read_file(file.path, most_bytes);
      complete = text && i < most_files;
      if (!complete) return;
      if (!file.through_own) description += pack(file.path, text->size(), fingerprint(*text));
      scan(*text, platform::parent(file.path), file.through_own);
    }
  }

  bool complete = true;
  std::string description;
  std::vector<std::string> own_paths;

 private:
  struct File {
    std::string path;
    bool through_own;  ///< it is one of NVRTC's own headers, or one of those includes it
  };

  /// `home` is the folder of the text's own file.
  void scan(std::string_view text, const std::string& home, bool through_own) {
    const IncludedNames included = included_names(text);
    for (const std::string& name : included.names) add(name, home, through_own);
    // Thrust picks its back end's headers by macros. They are replaced together with the ones that name them.
    if (!included.complete && !through_own) complete = false;
  }

  void add(const std::string& name, const std::string& home, bool through_own) {
    if (platform::is_absolute(name)) return add_file(name, through_own);
    add_file(platform::join(home, name), through_own);
    for (const std::string& folder : user_folders_) add_file(platform::join(folder, name), through_own);
    for (const std::string& folder : own_folders_) add_file(platform::join(folder, name), true);
  }

  void add_file(const std::string& path, bool through_own) {
    if (!tried_.insert(path).second) return;
    if (through_own) own_paths.push_back(path);
    if (!platform::is_file(path)) return;
    // Only the folder is resolved: a linked header includes what lies beside the link.
    std::string resolved = platform::join(platform::real_path(platform::parent(path)), platform::file_name(path));
    if (found_.insert(resolved).second) files_.push_back({std::move(resolved), through_own});
  }

  const std::vector<std::string>& own_folders_;
  std::vector<std::string> user_folders_;
  std::set<std::string> tried_;
  std::set<std::string> found_;
  std::vector<File> files_;
};

}  // namespace

std::optional<std::string> describe_included_files(const CudaSource& source) {
  const std::vector<std::string> no_folders;
  IncludeScan scan(source, no_folders);
  if (!scan.complete) return std::nullopt;
  return std::move(scan.description);
}

std::optional<std::vector<std::string>> own_header_paths(const CudaSource& source,
                                                         const std::vector<std::string>& own_folders) {
  IncludeScan scan(source, own_folders);
  if (!scan.complete) return std::nullopt;
  return std::move(scan.own_paths);
}

}  // namespace cushim::detail
