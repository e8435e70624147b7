// Matches an instruction's name against the tables.
#include <algorithm>
#include <map>
#include <vector>

#include "base/text.hpp"
#include "ptx/isa/syntax.hpp"

namespace cushim::ptx::isa {
namespace {

/// Longer than any legal name, which keeps matching quick.
constexpr std::size_t longest_instruction_name = 256;

/// Removes the text up to a separator from `list`, and returns it.
std::string_view take_word(std::string_view& list, char separator) {
  const std::string_view word = list.substr(0, list.find(separator));
  list.remove_prefix(std::min(word.size() + 1, list.size()));
  return word;
}

struct Index {
  std::multimap<std::string_view, const Syntax*> by_opcode;
  std::map<std::string_view, std::string_view> lists;
  std::map<std::string_view, Requirement> needs;
};

const Index& syntax_index() {
  static const Index& index = *[] {
    auto* made = new Index;  // never freed, so that a module can be loaded during exit
    for (const auto table : {arithmetic_syntax(), conversion_syntax(), memory_syntax(), synchronization_syntax(),
                             matrix_syntax(), texture_and_video_syntax()}) {
      for (const Syntax& row : table) {
        std::string_view opcodes = row.pattern.substr(0, row.pattern.find(' '));
        while (!opcodes.empty()) made->by_opcode.emplace(take_word(opcodes, '|'), &row);
      }
    }
    for (const WordList& list : word_lists()) made->lists.emplace(list.name, list.words);
    for (const Feature& feature : features()) {
      for (std::string_view names = feature.names; !names.empty();)
        made->needs.emplace(take_word(names, ' '), feature.needs);
    }
    return made;
  }();
  return index;
}

/// Whether "m64n24k16" is one of "m64n#k16".
bool is_shape_of(std::string_view word, std::string_view shape) {
  const std::string_view before = take_word(shape, '#');
  if (word.size() <= before.size() + shape.size() || !word.starts_with(before) || !word.ends_with(shape)) return false;
  const auto columns = parse_number(word.substr(before.size(), word.size() - before.size() - shape.size()));
  return columns && *columns >= 8 && *columns <= 256 && *columns % 8 == 0;
}

bool is_choice(std::string_view word, std::string_view choices) {
  while (!choices.empty()) {
    const std::string_view choice = take_word(choices, '|');
    if (choice == word) return true;
    if (choice.starts_with('$') && is_choice(word, syntax_index().lists.at(choice.substr(1)))) return true;
    if (choice.starts_with("m64n#") && is_shape_of(word, choice)) return true;
  }
  return false;
}

struct Word {
  /// Words of one kind other than `modifier` keep their order.
  enum class Kind { modifier, type, space, layout };

  std::string_view text;
  Kind kind = Kind::modifier;
  bool claimed = false;
};

Word::Kind kind_of(std::string_view word) {
  if (is_choice(word, "$type")) return Word::Kind::type;
  if (is_choice(word, "$space")) return Word::Kind::space;
  return is_choice(word, "$layout") ? Word::Kind::layout : Word::Kind::modifier;
}

/// Marks the word that a group of the pattern stands for.
bool claim(std::vector<Word>& words, std::string_view choices) {
  bool kind_is_passed[4] = {};
  for (Word& word : words) {
    if (word.claimed || kind_is_passed[static_cast<int>(word.kind)]) continue;
    if (is_choice(word.text, choices)) {
      word.claimed = true;
      return true;
    }
    kind_is_passed[static_cast<int>(word.kind)] = word.kind != Word::Kind::modifier;
  }
  return false;
}

std::string_view groups_of(std::string_view pattern) {
  take_word(pattern, ' ');
  return pattern;
}

std::string_view choices_of(std::string_view group) {
  return group.starts_with('{') ? group.substr(1, group.size() - 2) : group;
}

bool fits_pattern(std::vector<Word> words, const Syntax& row) {
  for (std::string_view groups = groups_of(row.pattern); !groups.empty();) {
    const std::string_view group = take_word(groups, ' ');
    if (!claim(words, choices_of(group)) && !group.starts_with('{')) return false;
  }
  return std::all_of(words.begin(), words.end(), [](const Word& word) { return word.claimed; });
}

/// The longest opcode that the name starts with, such as "cp.async.bulk". Empty if there is none.
std::string_view opcode_of(std::string_view name) {
  while (!syntax_index().by_opcode.contains(name)) {
    const std::size_t dot = name.rfind('.');
    if (dot == std::string_view::npos) return {};
    name = name.substr(0, dot);
  }
  return name;
}

std::vector<Word> words_after(std::string_view opcode, std::string_view name) {
  std::vector<Word> words;
  for (name.remove_prefix(std::min(opcode.size() + 1, name.size())); !name.empty();) {
    const std::string_view text = take_word(name, '.');
    const auto is_same = [text](const Word& earlier) { return earlier.text == text; };
    const bool is_repeat = is_choice(text, "$flag") && std::any_of(words.begin(), words.end(), is_same);
    if (!is_repeat) words.push_back({text, kind_of(text)});
  }
  return words;
}

bool ever_takes(std::string_view opcode, std::string_view word) {
  const std::string longer = cat(opcode, ".");  // "mul" takes what "mul.lo" does
  for (const auto& [name, row] : syntax_index().by_opcode) {
    if (name != opcode && !name.starts_with(longer)) continue;
    for (std::string_view groups = groups_of(row->pattern); !groups.empty();) {
      if (is_choice(word, choices_of(take_word(groups, ' ')))) return true;
    }
  }
  return false;
}

std::string describe_misfit(std::string_view name, std::string_view opcode, const std::vector<Word>& words) {
  const std::string reason = cat("'", name, "' has types or modifiers that ", opcode, " does not take");
  for (const Word& word : words) {
    if (!ever_takes(opcode, word.text)) return cat(reason, ": .", word.text);
  }
  return reason + " together, or lacks one";
}

/// The words that meet each group of the pattern, such as ".v4 with .f64". Empty unless all groups are met.
std::string find_together(std::string_view pattern, std::string_view opcode, const std::vector<Word>& words) {
  if (!is_choice(opcode, take_word(pattern, ' '))) return {};
  std::string found;
  while (!pattern.empty()) {
    std::string_view group = take_word(pattern, ' ');
    const bool is_negated = group.starts_with('!');
    if (is_negated) group.remove_prefix(1);
    const auto word =
        std::find_if(words.begin(), words.end(), [group](const Word& each) { return is_choice(each.text, group); });
    if (is_negated != (word == words.end())) return {};
    if (is_negated) {
      found += cat(" without ", group.starts_with('$') ? "a " : ".", group.substr(group.starts_with('$') ? 1 : 0));
    } else {
      append_item(found, " with ", cat(".", word->text));
    }
  }
  return found;
}

/// What is wrong with words that a pattern has let pass.
std::string check_words(std::string_view opcode, const std::vector<Word>& words, const Header& header) {
  for (const Word& word : words) {
    std::string lacking = check_feature(cat(".", word.text), header);
    if (!lacking.empty()) return lacking;
  }
  for (const Syntax& combination : combinations()) {
    const std::string found = find_together(combination.pattern, opcode, words);
    const std::string lacking = found.empty() ? "" : combination.needs.unmet_by(header);
    if (!lacking.empty()) return cat(found, " ", lacking);
  }
  if (header.version > described_version) return {};
  for (const std::string_view conflict : conflicts()) {
    const std::string found = find_together(conflict, opcode, words);
    if (!found.empty()) return cat(opcode, " does not take ", found);
  }
  return {};
}

/// Volta's threads are scheduled one by one, so a warp's instruction must say which of them take part.
bool was_removed(std::string_view opcode, const std::vector<Word>& words, const Header& header) {
  const bool is_synchronizing =
      std::any_of(words.begin(), words.end(), [](const Word& word) { return word.text == "sync"; });
  return (opcode == "shfl" || opcode == "vote") && !is_synchronizing && header.version >= 64 && header.target.sm >= 70;
}

}  // namespace

std::string check_feature(std::string_view name, const Header& header) {
  const auto feature = syntax_index().needs.find(name);
  const std::string unmet = feature == syntax_index().needs.end() ? "" : feature->second.unmet_by(header);
  return unmet.empty() ? unmet : cat(name, " ", unmet);
}

std::string check_instruction(std::string_view name, const Header& header) {
  const std::string_view opcode = name.size() > longest_instruction_name ? "" : opcode_of(name);
  if (opcode.empty()) return cat("unknown instruction '", name.substr(0, longest_instruction_name), "'");
  const std::vector<Word> words = words_after(opcode, name);
  if (was_removed(opcode, words, header)) return cat("'", name, "' needs .sync on sm_70 and higher");

  bool is_allowed = false;
  std::string unmet;
  for (auto [row, end] = syntax_index().by_opcode.equal_range(opcode); row != end && !is_allowed; ++row) {
    if (!fits_pattern(words, *row->second)) continue;
    const std::string lacking = row->second->needs.unmet_by(header);
    is_allowed = lacking.empty();
    if (unmet.empty()) unmet = lacking;
  }
  if (!is_allowed && !unmet.empty()) return cat("'", name, "': it ", unmet);
  if (!is_allowed && header.version <= described_version) return describe_misfit(name, opcode, words);
  const std::string wrong = check_words(opcode, words, header);
  return wrong.empty() ? wrong : cat("'", name, "': ", wrong);
}

}  // namespace cushim::ptx::isa
