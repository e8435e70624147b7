// The form in which the instruction set is written down.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "ptx/isa/isa.hpp"

namespace cushim::ptx::isa {

struct Requirement {
  int version = 0;
  /// Any one will do. "80" is sm_80 and later, "90a" is sm_90a alone, and "100f" is each a or f target of that family.
  std::string_view targets = "";
  int removed_in = 0;  ///< the first version that no longer has it, or 0

  /// What the header lacks, such as "needs .target sm_80 or higher". Empty if it lacks nothing.
  std::string unmet_by(const Header& header) const;
};

/// A set of legal spellings.
struct Syntax {
  /// The opcode, then a group for each modifier and type. `a|b` is a choice, `{a|b}` an optional one, and `$name`
  /// stands for a list in word_lists(). `n#` in a matrix shape stands for n8, n16 and so on up to n256.
  /// Types, state spaces and layouts must each come in the order given; the rest may come in any.
  std::string_view pattern;
  Requirement needs = {};
};

/// A name with a list of words, or with what each instruction that uses the name needs.
struct WordList {
  std::string_view name;
  std::string_view words;
};
struct Feature {
  std::string_view names;
  Requirement needs;
};

std::span<const WordList> word_lists();
std::span<const Feature> features();

/// Words that do not go together, though a pattern allows each: the opcode, then groups that a name must not all meet.
/// It meets `!a|b` by having neither.
std::span<const std::string_view> conflicts();
/// Words that need more together than each does alone.
std::span<const Syntax> combinations();

std::span<const Syntax> arithmetic_syntax();
std::span<const Syntax> conversion_syntax();
std::span<const Syntax> memory_syntax();
std::span<const Syntax> synchronization_syntax();
std::span<const Syntax> matrix_syntax();
std::span<const Syntax> texture_and_video_syntax();

// The targets that share the features of a generation.
inline constexpr std::string_view datacenter_blackwell = "100f 101f 110f";
inline constexpr std::string_view all_blackwell = "100f 101f 110f 120f";
inline constexpr std::string_view hopper_and_blackwell = "90a 100f 101f 110f 120f";

}  // namespace cushim::ptx::isa
