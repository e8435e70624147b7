#include "common/suppressions.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "platform/files.hpp"

namespace cushim::sim {
namespace {

/// Removes the text up to the first `mark`, and the mark, and returns that text.
std::string_view take_until(std::string_view& text, std::string_view mark) {
  const std::string_view first = text.substr(0, text.find(mark));
  text.remove_prefix(std::min(text.size(), first.size() + mark.size()));
  return first;
}

/// The same for the first `|` that is no part of an operator's name.
std::string_view take_pattern(std::string_view& text) {
  std::size_t end = text.find('|');
  while (end != std::string_view::npos &&
         (text.substr(0, end).ends_with("operator") || text.substr(0, end).ends_with("operator|")))
    end = text.find('|', end + 1);
  const std::string_view pattern = text.substr(0, end);
  text.remove_prefix(std::min(text.size(), pattern.size() + 1));
  return tidy(pattern);
}

/// A `*` stands for any text.
bool matches_whole(std::string_view pattern, std::string_view text) {
  if (!contains(pattern, "*")) return pattern == text;
  const std::string_view start = take_until(pattern, "*");
  if (!text.starts_with(start)) return false;
  text.remove_prefix(start.size());
  while (contains(pattern, "*")) {
    const std::string_view part = take_until(pattern, "*");
    if (!contains(text, part)) return false;
    take_until(text, part);
  }
  return text.ends_with(pattern);
}

/// The pattern may leave out a name's first parts: its outer namespaces, or its upper folders.
bool matches_end(std::string_view pattern, std::string_view name, std::string_view separator) {
  while (!name.empty()) {
    if (matches_whole(pattern, name)) return true;
    take_until(name, separator);
  }
  return false;
}

std::string without_template_arguments(std::string_view function) {
  std::string name;
  int depth = 0;
  for (const char letter : function) {
    const bool names_operator = depth == 0 && (name.ends_with("operator") || name.ends_with("operator<"));
    if (letter == '<' && !names_operator) ++depth;
    if (depth == 0) name += letter;
    if (letter == '>' && depth > 0) --depth;
  }
  return name;
}

std::string with_slashes(std::string_view path) {
  std::string portable(path);
  std::ranges::replace(portable, '\\', '/');
  return portable;
}

bool matches_place(std::string_view pattern, const CodePlace& place) {
  if (matches_whole(pattern, place.function)) return true;
  if (matches_end(pattern, without_template_arguments(place.function), "::")) return true;
  if (place.file.empty()) return false;
  const std::string file = with_slashes(place.file);
  return matches_end(pattern, file, "/") || matches_end(pattern, cat(file, ":", place.line), "/");
}

/// Where its accesses themselves are. With none, the kernel stands for them.
std::vector<CodePlace> places_of(const Problem& problem) {
  std::vector<CodePlace> places;
  places.reserve(problem.accesses.size());
  for (const ProblemAccess& access : problem.accesses)
    places.push_back(access.frames.empty() ? CodePlace{problem.kernel} : access.frames.front());
  if (places.empty()) places.push_back({problem.kernel});
  return places;
}

}  // namespace

std::string Suppressions::add_file(const std::string& path) {
  constexpr std::size_t largest_file = 16 << 20;
  const std::optional<std::string> text = platform::read_file(path, largest_file);
  if (!text) return cat("cannot read the suppressions in ", printable(path));
  if (text->find('\0') != std::string::npos) return cat(printable(path), " is not UTF-8 text; save it as that");
  const std::string mistake = add(*text);
  return mistake.empty() ? "" : cat(printable(path), ":", mistake);
}

std::string Suppressions::add(std::string_view text) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  for (int number = 1; !text.empty(); ++number) {
    const std::string mistake = add_line(take_until(text, "\n"));
    if (!mistake.empty()) return cat(number, ": ", mistake);
  }
  return {};
}

std::string Suppressions::add_line(std::string_view line) {
  const std::size_t comment = std::min(line.find(" #"), line.find("\t#"));
  line = tidy(line.substr(0, comment));
  if (line.empty() || line.starts_with('#')) return {};
  if (line.starts_with(suppression_label)) line.remove_prefix(suppression_label.size());

  const std::string_view word = tidy(take_until(line, ":"));
  const std::string spelling = replaced(lowercase(word), "_", "-");
  std::string_view subkind = spelling;
  const std::optional<ProblemKind> kind = problem_kind_named(take_until(subkind, "/"));
  if (!kind)
    return cat("a suppression is KIND:PATTERN, and \"", printable(word), "\" is none of ", problem_kind_names());
  if (kind == ProblemKind::setup) return "a mistake in the setup cannot be suppressed";
  do {
    std::string pattern = with_slashes(take_pattern(line));
    if (pattern.starts_with("./")) pattern.erase(0, 2);
    if (pattern.empty()) return cat("a function or a source file must follow \"", word, ":\"");
    rules_.push_back({*kind, std::string(subkind), std::move(pattern)});
  } while (!line.empty());
  return {};
}

bool Suppressions::cover(const Problem& problem) const {
  for (const CodePlace& place : places_of(problem)) {
    const auto applies = [&](const Rule& rule) {
      const bool has_its_kind = rule.kind == problem.kind && (rule.subkind.empty() || rule.subkind == problem.subkind);
      return has_its_kind && matches_place(rule.pattern, place);
    };
    if (std::ranges::none_of(rules_, applies)) return false;
  }
  return true;
}

std::string suppression_for(const Problem& problem) {
  if (problem.kind == ProblemKind::setup) return {};
  std::vector<std::string> functions;
  std::string patterns;
  for (const CodePlace& place : places_of(problem)) {
    const std::string function = without_template_arguments(place.function);
    if (function.empty()) return {};
    if (std::ranges::find(functions, function) != functions.end()) continue;
    functions.push_back(function);
    append_item(patterns, " | ", function);
  }
  return cat(name_of(problem.kind), problem.subkind.empty() ? "" : "/", problem.subkind, ":", patterns);
}

}  // namespace cushim::sim
