// Reads a command's options.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "cushim/error.hpp"

namespace cushim::cli {

enum ExitStatus { success = 0, not_met = 1, bad_usage = 2 };

/// main() prints it and exits with bad_usage.
struct UsageError {
  std::string message;
};

class Arguments {
 public:
  explicit Arguments(std::vector<std::string> words) : words_(std::move(words)) {}

  bool empty() const { return words_.empty(); }
  const std::string& peek() const { return words_.front(); }

  // Each takes the next word if it is that option.
  bool flag(std::string_view name, std::string_view alias = {});
  /// As "--name value" or "--name=value".
  std::optional<std::string> value(std::string_view name);

  [[noreturn]] void refuse_next() const;
  std::vector<std::string> take_rest() { return std::move(words_); }

 private:
  std::vector<std::string> words_;
};

/// A list such as "driver,cudnn". It takes "core" for core_libraries, and "all" for all that were built.
std::set<Library> parse_libraries(std::string_view option, std::string_view list);

void print(std::string_view text);
/// One line on stderr, made safe for a terminal.
void complain(std::string_view line);

int doctor(Arguments arguments);
int simulate(Arguments arguments);
int print_usage();

}  // namespace cushim::cli
