#include "kernels/includes.hpp"

#include <set>

#include "kernels/disk_cache.hpp"
#include "loader/settings.hpp"
#include "platform/fields.hpp"
#include "platform/files.hpp"

namespace cushim::detail {
namespace {

/// The values of an option, in all its spellings: -Ix, -I=x, -I x, --include-path=x.
std::vector<std::string> option_values(const std::vector<std::string>& options, std::string_view brief,
                                       std::string_view full) {
  std::vector<std::string> values;
  for (std::size_t i = 0; i < options.size(); ++i) {
    std::string_view option = loader::tidy(options[i]);
    if (!option.starts_with(brief) && !option.starts_with(full)) continue;
    option.remove_prefix(option.starts_with(full) ? full.size() : brief.size());
    if (option.starts_with('=')) option.remove_prefix(1);
    values.emplace_back(loader::tidy(option.empty() && i + 1 < options.size() ? options[++i] : option));
  }
  return values;
}

class IncludeScan {
 public:
  explicit IncludeScan(std::vector<std::string> folders) : folders_(std::move(folders)) {}

  /// It reads past #if and comments, which can only add files. `home` is the folder of the text's own file.
  void scan(std::string_view text, const std::string& home) {
    constexpr std::string_view word = "include";
    for (std::size_t at = text.find(word); at != std::string_view::npos; at = text.find(word, at + 1)) {
      std::string_view before = text.substr(0, at);
      before = before.substr(0, before.find_last_not_of(" \t") + 1);
      if (!before.ends_with('#') && !before.ends_with("__has_")) continue;
      std::string_view rest = text.substr(at + word.size());
      if (rest.starts_with("_next")) rest.remove_prefix(5);
      rest.remove_prefix(std::min(rest.find_first_not_of(" \t("), rest.size()));
      if (rest.starts_with('"') || rest.starts_with('<')) {
        add(std::string(rest.substr(1, rest.find_first_of("\">\n", 1) - 1)), home);
      } else if (before.ends_with('#') && starts_line(before)) {
        complete_ = false;
      }
    }
  }

  void add(const std::string& name, const std::string& home) {
    if (platform::is_absolute(name)) return add_file(name);
    add_file(platform::join(home, name));
    for (const std::string& folder : folders_) add_file(platform::join(folder, name));
  }

  std::optional<std::string> finish() {
    constexpr std::size_t most_files = 4096, most_bytes = 16 << 20;
    std::string description;
    for (std::size_t i = 0; complete_ && i < files_.size(); ++i) {
      const std::string path = files_[i];
      const std::optional<std::string> text = platform::read_file(path, most_bytes);
      if (!text || i == most_files) return std::nullopt;
      description += pack(path, text->size(), fingerprint(*text));
      scan(*text, platform::parent(path));
    }
    return complete_ ? std::optional(description) : std::nullopt;
  }

 private:
  static bool starts_line(std::string_view up_to_hash) {
    up_to_hash.remove_suffix(1);
    const std::size_t last = up_to_hash.find_last_not_of(" \t");
    return last == std::string_view::npos || up_to_hash[last] == '\n';
  }

  void add_file(const std::string& path) {
    if (!tried_.insert(path).second || !platform::is_file(path)) return;
    // Only the folder is resolved: a linked header includes what lies beside the link.
    std::string resolved = platform::join(platform::real_path(platform::parent(path)), platform::file_name(path));
    if (found_.insert(resolved).second) files_.push_back(std::move(resolved));
  }

  std::vector<std::string> folders_;
  std::set<std::string> tried_;
  std::set<std::string> found_;
  std::vector<std::string> files_;
  bool complete_ = true;
};

}  // namespace

std::optional<std::string> describe_included_files(const CudaSource& source) {
  std::vector<std::string> folders = option_values(source.options, "-I", "--include-path");
  for (std::string& folder : folders) folder = platform::absolute(folder);
  // NVRTC takes a name as a path, and looks in that folder too.
  const auto home_of = [](const std::string& name) { return platform::parent(platform::absolute(name)); };
  IncludeScan includes(std::move(folders));
  includes.scan(source.code, home_of(source.name));
  for (const auto& [name, text] : source.headers) includes.scan(text, home_of(name));
  for (const std::string& name : option_values(source.options, "-include", "--pre-include"))
    includes.add(name, platform::absolute("."));
  return includes.finish();
}

}  // namespace cushim::detail
