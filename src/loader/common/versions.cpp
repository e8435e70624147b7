#include "loader/common/versions.hpp"

#include "base/text.hpp"
#include "loader/common/settings.hpp"
#include "platform/files.hpp"
#include "platform/system.hpp"

namespace cushim::loader {
namespace {

bool is_release(std::string_view word) {
  return word.find_first_not_of("0123456789.") == std::string_view::npos && contains(word, ".") &&
         last_version_in(word).major >= 100;  // Jetson's libcuda.so.1.1 is no release
}

}  // namespace

Version last_version_in(std::string_view text) {
  text = text.substr(0, text.find_last_of("0123456789") + 1);
  text.remove_prefix(text.find_last_not_of("0123456789.") + 1);
  std::vector<std::string> parts = split(text, ".");
  parts.resize(3);
  const auto part = [&parts](std::size_t i) { return static_cast<int>(parse_number(parts[i]).value_or(0) % 1000000); };
  return {part(0), part(1), part(2)};
}

std::string kernel_module_release() {
  if (!platform::is_linux) return {};
  for (const char* file : {"/proc/driver/nvidia/version", "/sys/module/nvidia/version"}) {
    for (std::string& word : split(platform::read_file(system_path(file), 4096).value_or(""), " \t\n")) {
      if (is_release(word)) return std::move(word);
    }
  }
  return {};
}

std::string release_in_name(const std::string& real_path) {
  const std::size_t at = real_path.rfind(".so.");
  return at != std::string::npos && is_release(real_path.substr(at + 4)) ? real_path.substr(at + 4) : "";
}

bool is_compat_driver(const std::string& path) {
  const auto is_in_compat = [](const std::string& file) {
    return contains(file, "/compat/") || platform::file_name(platform::parent(file)).starts_with("compat") ||
           platform::parent(file).ends_with("-compat");
  };
  return is_in_compat(path) || is_in_compat(platform::real_path(path));
}

}  // namespace cushim::loader
