#include "cli/options.hpp"

#include <cstdio>

#include "base/text.hpp"
#include "loader/common/catalogue.hpp"
#include "platform/process.hpp"

namespace cushim::cli {

bool Arguments::flag(std::string_view name, std::string_view alias) {
  if (empty() || (peek() != name && (alias.empty() || peek() != alias))) return false;
  words_.erase(words_.begin());
  return true;
}

std::optional<std::string> Arguments::value(std::string_view name) {
  if (!empty() && peek().starts_with(cat(name, "="))) {
    words_.front().erase(0, name.size() + 1);
  } else if (!flag(name)) {
    return std::nullopt;
  }
  if (empty() || peek().empty() || peek().starts_with("--")) throw UsageError{cat(name, " needs a value")};
  std::string taken = std::move(words_.front());
  words_.erase(words_.begin());
  return taken;
}

void Arguments::refuse_next() const { throw UsageError{cat("\"", peek(), "\" is not an option of this command")}; }

std::set<Library> parse_libraries(std::string_view option, std::string_view list) {
  std::set<Library> libraries;
  for (const std::string& word : typed_words(list)) {
    if (const std::optional<Library> named = loader::library_named(word)) {
      libraries.insert(*named);
    } else if (word == "core") {
      libraries.insert(core_libraries.begin(), core_libraries.end());
    } else if (word == "all") {
      libraries.insert(Library::driver);  // so that a build without CUDA cannot meet it
      for (const Library library : known_libraries) {
        if (loader::entry(library).compiled_in) libraries.insert(library);
      }
    } else {
      throw UsageError{cat(option, " has \"", word, "\", which is not core, all, ", loader::library_names())};
    }
  }
  if (libraries.empty()) throw UsageError{cat(option, " needs at least one library")};
  return libraries;
}

void print(std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stdout);
  std::fflush(stdout);
}

void complain(std::string_view line) { platform::write_to_stderr(cat("cushim: ", printable(line), "\n")); }

}  // namespace cushim::cli
