#include "loader/common/settings.hpp"

#include <atomic>
#include <memory>

#include "base/text.hpp"
#include "platform/files.hpp"
#include "platform/process.hpp"
#include "platform/system.hpp"

namespace cushim::loader {
namespace {

using platform::typed_value;

/// Each configure() and the first use push one. None is freed, since another thread may be reading it.
struct Revision {
  Options options;
  std::optional<Settings> fixed;
  const Revision* earlier;
};

constinit std::atomic<const Revision*> latest = nullptr;

std::string as_path(std::string_view value) {
  std::string path(value);
  if (path == "~" || path.starts_with("~/")) {
    path.replace(0, 1, platform::environment(platform::is_windows ? "USERPROFILE" : "HOME").value_or("~"));
  }
  while (path.size() > 1 && platform::file_name(path).empty() && !path.ends_with(":\\")) path.pop_back();
  return platform::absolute(path);
}

void read_disabled(Settings& made) {
  for (const std::string& word : typed_words(typed_value("CUSHIM_DISABLE").value_or(""))) {
    const std::optional<Library> named = library_named(word);
    const std::optional<bool> all = word == "all" ? true : parse_switch(word);
    if (!named && !all) {
      made.warnings.push_back(
          cat("CUSHIM_DISABLE has \"", word, "\", which is not all, ", library_names(), "; it is ignored"));
    }
    for (const Library library : known_libraries) {
      if (all == true || named == library) made.libraries[index_of(library)].disabled_by = "CUSHIM_DISABLE";
    }
  }
}

void read_search_paths(Settings& made) {
  const std::string list = typed_value("CUSHIM_SEARCH_PATH").value_or("");
  for (const std::string& part : split(list, platform::is_windows ? ";" : ":;")) {
    if (tidy(part).empty()) continue;
    const std::string folder = as_path(tidy(part));
    made.search_paths.push_back({folder, "CUSHIM_SEARCH_PATH"});
    if (platform::status(folder).kind != platform::FileKind::folder) {
      made.warnings.push_back(cat("CUSHIM_SEARCH_PATH has ", folder, ", which is not a folder"));
    }
  }
  for (const std::string& folder : made.options->search_paths) {
    made.search_paths.push_back({as_path(folder), "Options::search_paths"});
  }
}

void read_default_device(Settings& made) {
  constexpr std::uint64_t largest = 1 << 20;
  const std::optional<std::string> value = typed_value("CUSHIM_DEVICE");
  if (!value) {
    made.default_device = made.options->default_device;
    made.default_device_setting = "Options::default_device";
    return;
  }
  made.default_device_setting = cat("CUSHIM_DEVICE=\"", *value, "\"");
  std::string ordinal = lowercase(*value);
  if (ordinal.starts_with("cuda:") || ordinal.starts_with("gpu:")) ordinal.erase(0, ordinal.find(':') + 1);
  if (const auto number = parse_number(ordinal); number && *number <= largest) {
    made.default_device = static_cast<int>(*number);
  } else {
    made.warnings.push_back(made.default_device_setting + " is not a device's ordinal, so there is no default device");
  }
}

void read_cache(Settings& made) {
  const Options& options = *made.options;
  if (!options.cache_dir.empty()) made.cache_dir = as_path(options.cache_dir);
  if (auto folder = typed_path("CUSHIM_CACHE_DIR")) made.cache_dir = std::move(*folder);
  const bool is_on = parse_switch(typed_value("CUSHIM_CACHE_DIR").value_or("on")).value_or(true);
  made.cache_size = is_on ? options.cache_size : 0;
}

void read_log(Settings& made) {
  const std::string value = typed_value("CUSHIM_LOG").value_or("0");
  const std::optional<bool> is_on = parse_switch(value);
  if (!is_on) made.warnings.push_back(cat("CUSHIM_LOG is \"", value, "\", which is not 1 or 0; it is ignored"));
  made.trace = is_on.value_or(false);
}

Settings make_settings(const Options& options) {
  Settings made;
  made.options = &options;
  for (const auto& [library, path] : options.paths) {
    made.libraries[index_of(library)].path = {as_path(path), "Options::paths"};
  }
  for (const Library library : options.disabled) made.libraries[index_of(library)].disabled_by = "Options::disabled";
  for (const Library library : known_libraries) {
    const char* variable = entry(library).variable;
    if (auto path = typed_path(variable)) made.libraries[index_of(library)].path = {std::move(*path), variable};
  }
  read_disabled(made);
  read_search_paths(made);
  read_default_device(made);
  made.system_root = typed_path("CUSHIM_SYSTEM_ROOT").value_or("");
  if (made.system_root == "/") made.system_root.clear();
  read_cache(made);
  read_log(made);
  return made;
}

std::optional<std::string> find_mistake(const Options& options) {
  const auto is_path = [](const std::string& path) { return !path.empty() && path.find('\0') == std::string::npos; };
  for (const auto& [library, path] : options.paths) {
    if (index_of(library) >= library_count) return "paths has a key that is no Library";
    if (!is_path(path)) return cat("the path for ", to_string(library), " is empty or holds a NUL");
  }
  for (const std::string& path : options.search_paths) {
    if (!is_path(path)) return "one of search_paths is empty or holds a NUL";
  }
  for (const Library library : options.disabled) {
    if (index_of(library) >= library_count) return "disabled has a value that is no Library";
  }
  for (const Library library : options.optional) {
    if (index_of(library) >= library_count) return "optional has a value that is no Library";
  }
  if (!options.cache_dir.empty() && !is_path(options.cache_dir)) return "cache_dir holds a NUL";
  if (options.default_device < 0) return "default_device is negative";
  return std::nullopt;
}

}  // namespace

std::string system_path(std::string_view path) {
  return settings().system_root.empty() ? std::string(path) : platform::join(settings().system_root, path);
}

std::optional<std::string> typed_path(const char* variable) {
  const std::optional<std::string> value = typed_value(variable);
  if (!value) return std::nullopt;
  return as_path(*value);
}

const Settings& settings() {
  const Revision* seen = latest.load(std::memory_order_acquire);
  while (!seen || !seen->fixed) {
    auto next = std::make_unique<Revision>(Revision{seen ? seen->options : Options{}, std::nullopt, seen});
    next->fixed = make_settings(next->options);
    if (latest.compare_exchange_strong(seen, next.get())) seen = next.release();
  }
  return *seen->fixed;
}

Settings preview_settings() {
  if (const Revision* seen = latest.load()) return seen->fixed ? *seen->fixed : make_settings(seen->options);
  (void)configure({});
  return preview_settings();
}

}  // namespace cushim::loader

cushim::Result<void> cushim::configure(Options options) {
  using namespace loader;
  if (const auto mistake = find_mistake(options)) {
    return Error(Reason::invalid_argument, Library::driver, "configure(): " + *mistake);
  }
  auto next = std::make_unique<Revision>(Revision{std::move(options), std::nullopt, latest.load()});
  while (!next->earlier || !next->earlier->fixed) {
    if (latest.compare_exchange_strong(next->earlier, next.get())) {
      [[maybe_unused]] const Revision* kept = next.release();
      return {};
    }
  }
  return Error(Reason::invalid_argument, Library::driver, "configure() came after cushim's first use",
               "call it before any other function of cushim");
}
