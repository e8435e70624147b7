#include "loader/search/python.hpp"

#include <algorithm>
#include <charconv>

#include "base/text.hpp"
#include "loader/common/settings.hpp"
#include "loader/common/versions.hpp"
#include "loader/search/patterns.hpp"
#include "platform/files.hpp"
#include "platform/host.hpp"
#include "platform/process.hpp"
#include "platform/system.hpp"

namespace cushim::loader {
namespace {

using platform::join;
using platform::parent;
using platform::typed_value;

constexpr std::size_t most_sites = 1024, largest_file = 1 << 20;

std::vector<std::string> lines_of(const std::string& path) {
  return split(platform::read_file(path, largest_file).value_or(""), "\r\n");
}

/// The string literals of a line of Python, with the escapes that a path may have.
std::vector<std::string> literals_in(std::string_view code) {
  std::vector<std::string> literals;
  char quote = '\0';
  for (std::size_t i = 0; i < code.size(); ++i) {
    char letter = code[i];
    if (quote == '\0' && (letter == '"' || letter == '\'')) {
      quote = letter;
      literals.emplace_back();
    } else if (letter == quote) {
      quote = '\0';
    } else if (quote != '\0') {
      if (code.substr(i).starts_with("\\x") && i + 4 <= code.size()) {
        unsigned byte = 0;
        std::from_chars(&code[i + 2], &code[i + 2] + 2, byte, 16);
        letter = static_cast<char>(byte);
        i += 3;
      } else if (letter == '\\' && i + 1 < code.size()) {
        letter = code[++i];
      }
      literals.back() += letter;
    }
  }
  return literals;
}

class SiteList {
 public:
  void add_python_path() {
    for (const std::string& folder : split(typed_value("PYTHONPATH").value_or(""), platform::list_separator)) {
      // Like every other step, this one keeps out of the working directory.
      if (folder != ".") add(platform::absolute(folder), "PYTHONPATH");
    }
  }

  /// `python` is a pattern for the folder's name, such as "python3*".
  void add_prefix(const std::string& prefix, const std::string& python, const char* via) {
    if (platform::is_windows) return add_site(join(prefix, "Lib/site-packages"), via);
    const auto add_match = [&](const std::string& site) {
      add_site(site, via);
      return false;
    };
    for (const char* layout :
         {"lib/#/site-packages", "lib64/#/site-packages", "local/lib/#/dist-packages", "lib/python3/dist-packages"}) {
      each_match(prefix, replaced(layout, "#", python), add_match);
    }
  }

  /// As Python's site module does: the folder, and then what its .pth files name.
  void add_site(const std::string& site, const char* via) {
    if (!add(site, via)) return;
    std::vector<std::string> names = platform::list_folder(site);
    std::erase_if(names, [](const std::string& name) { return !name.ends_with(".pth"); });
    std::ranges::sort(names);
    for (const std::string& name : names) {
      for (const std::string& line : lines_of(join(site, name))) follow(site, tidy(line));
    }
  }

  /// False if it is not there, or is listed already.
  bool add(const std::string& folder, const char* via) {
    const auto is_same = [&](const platform::SearchFolder& site) { return site.path == folder; };
    if (sites_.size() == most_sites || std::ranges::any_of(sites_, is_same)) return false;
    if (!platform::exists(folder)) return false;
    sites_.push_back({folder, via});
    return true;
  }

  std::vector<platform::SearchFolder> take() { return std::move(sites_); }

 private:
  void follow(const std::string& site, std::string_view line) {
    constexpr const char* via = "a .pth file";
    if (line.starts_with("import ")) {
      // uv chains environments with site.addsitedir(). No code is run here.
      for (const std::string& literal : literals_in(line)) {
        if (contains(line, "addsitedir") && platform::is_absolute(literal)) add_site(literal, via);
      }
    } else if (!line.empty() && !line.starts_with('#')) {
      add(platform::is_absolute(line) ? std::string(line) : join(site, line), via);
    }
  }

  std::vector<platform::SearchFolder> sites_;
};

/// Empty if pyvenv.cfg lacks it.
std::string venv_setting(const std::string& venv, std::string_view key) {
  for (const std::string& line : lines_of(join(venv, "pyvenv.cfg"))) {
    const std::size_t equals = line.find('=');
    if (equals != std::string::npos && tidy(line.substr(0, equals)) == key) return cat(tidy(line.substr(equals + 1)));
  }
  return {};
}

/// Windows keeps python.exe at the top of an installation.
std::string prefix_of(const std::string& programs) { return platform::is_windows ? programs : parent(programs); }

}  // namespace

std::vector<platform::SearchFolder> interpreter_sites() {
  constexpr const char* via = "the interpreter's site-packages";
  const std::optional<platform::Python> running = platform::running_python();
  if (!running || !platform::is_absolute(running->executable)) return {};
  const Version version =
      last_version_in(running->version.substr(0, running->version.find_first_not_of("0123456789.")));
  const std::string python = cat("python", version.major, ".", version.minor, "*");

  SiteList sites;
  sites.add_python_path();
  const std::string venv = parent(parent(running->executable));
  std::string base = prefix_of(parent(platform::real_path(running->executable)));
  if (platform::exists(join(venv, "pyvenv.cfg"))) {
    sites.add_prefix(venv, python, via);
    if (lowercase(venv_setting(venv, "include-system-site-packages")) != "true") return sites.take();
    base = prefix_of(venv_setting(venv, "home"));
  }
  if (!typed_value("PYTHONNOUSERSITE")) {
    if (const auto data = platform::is_windows ? typed_path("APPDATA") : std::nullopt) {
      const std::string own = cat("Python", version.major, version.minor, running->free_threaded ? "t" : "");
      sites.add_site(join(*data, cat("Python/", own, "/site-packages")), via);
    } else if (const auto home = typed_path("HOME")) {
      sites.add_prefix(typed_path("PYTHONUSERBASE").value_or(join(*home, ".local")), python, via);
    }
  }
  sites.add_prefix(base, python, via);
  return sites.take();
}

std::vector<platform::SearchFolder> bundle_sites() {
  constexpr const char* via = "the frozen program's bundle";
  SiteList sites;
  if (const auto home = typed_path("_PYI_APPLICATION_HOME_DIR")) sites.add(*home, via);
  // PyInstaller's folder, or the one that it unpacks a single file into.
  for (std::string above = parent(platform::own_binary_path()); above.size() > 1; above = parent(above)) {
    const std::string name = platform::file_name(above);
    if (name == "_internal" || name.starts_with("_MEI")) sites.add(above, via);
  }
  if (const std::string home = parent(platform::executable_path()); !home.empty()) {
    for (const std::string& site : {join(home, "_internal"), join(home, "lib"), home}) sites.add(site, via);
  }
  return sites.take();
}

std::vector<platform::SearchFolder> environment_sites() {
  constexpr std::string_view suffix = "-packages";
  constexpr const char* own_via = "this module's site-packages";
  SiteList sites;
  sites.add_python_path();
  for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    if (const auto prefix = typed_path(variable)) sites.add_prefix(*prefix, "python3*", variable);
  }
  // An extension module's or a program's own environment need not be the active one.
  const std::string own = platform::own_binary_path(), venv = parent(parent(own));
  if (const std::size_t at = own.rfind(suffix); at != std::string::npos) {
    sites.add_site(own.substr(0, at + suffix.size()), own_via);
  } else if (platform::exists(join(venv, "pyvenv.cfg"))) {
    sites.add_prefix(venv, "python3*", own_via);
  }
  return sites.take();
}

std::string site_of_wheel_file(const std::string& path) {
  // nvidia/cublas/lib/FILE, or on Windows nvidia/cu13/bin/x86_64/FILE.
  for (const std::string& above : {parent(parent(parent(path))), parent(parent(parent(parent(path))))}) {
    if (platform::file_name(above) == "nvidia") return parent(above);
  }
  return {};
}

}  // namespace cushim::loader
