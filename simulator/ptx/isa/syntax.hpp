// The form in which the instruction set is written down.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "ptx/isa/isa.hpp"

namespace cushim::ptx::isa {

/// A set of legal spellings.
struct Syntax {
  std::string_view pattern;
  Requirement needs = {};
};

/// What each use of these words, directives or special registers needs.
struct Feature {
  std::string_view names;  ///< a choice, as in a pattern
  Requirement needs;
};

const std::map<std::string_view, std::string_view>& word_lists();
std::span<const Feature> features();

/// Patterns of words that do not go together, though a row allows each.
std::span<const std::string_view> conflicts();
/// Words that need more together than each does alone.
std::span<const Syntax> combinations();

/// All of the rows below.
const PatternTable<Syntax>& syntax_table();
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
