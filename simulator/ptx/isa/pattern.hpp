// The one notation for a set of instruction names, in the ISA's tables and in the interpreter's.
//
// A pattern is its opcodes, then a group for each modifier and type: "add|sub {$round} {ftz} f32".
//   a|b    a choice                        {a|b}  an optional one
//   !a|b   neither                         *      comes last, and takes any other words
//   $name  a list in word_lists()          n#     in a matrix shape: n8, n16 and so on up to n256
// Types, state spaces and layouts must each come in the order given; the rest may come in any.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.hpp"

namespace cushim::ptx::isa {

/// An instruction's name, taken apart for matching.
struct Mnemonic {
  struct Word {
    /// Words of one kind other than `modifier` keep their order.
    enum class Kind : std::uint8_t { modifier, type, space, layout };

    std::string text;
    Kind kind = Kind::modifier;
  };

  /// From a name such as "ld.global.v2.f32".
  explicit Mnemonic(std::string_view whole_name);

  std::string name;
  std::string opcode;  ///< the longest that the ISA has, such as "cp.async.bulk"; empty if it has none
  std::vector<Word> words;
};

/// Whether a word is one that a group names, whatever the group's braces or its `!` say.
bool is_choice(std::string_view word, std::string_view group);
bool matches(std::string_view pattern, const Mnemonic& mnemonic);

/// Rows that each have a `pattern`, indexed by its opcodes.
template <class Row>
class PatternTable {
 public:
  PatternTable(std::initializer_list<std::span<const Row>> parts) {
    for (const std::span<const Row> part : parts) {
      for (const Row& row : part) {
        for (const std::string& opcode : split(row.pattern.substr(0, row.pattern.find(' ')), "|"))
          by_opcode.emplace(opcode, &row);
      }
    }
  }

  /// The rows that match, in their order.
  std::vector<const Row*> find(const Mnemonic& mnemonic) const {
    std::vector<const Row*> found;
    for (auto [entry, end] = by_opcode.equal_range(mnemonic.opcode); entry != end; ++entry) {
      if (matches(entry->second->pattern, mnemonic)) found.push_back(entry->second);
    }
    return found;
  }

  std::multimap<std::string, const Row*, std::less<>> by_opcode;
};

}  // namespace cushim::ptx::isa
