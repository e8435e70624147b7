// The table of instructions. Each family's file under instructions/ has its rows and their meaning.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "ptx/program.hpp"

namespace cushim::ptx {

/// One row: every spelling of an instruction that has the same operands and the same code.
struct Form {
  /// The opcode, then a word for each modifier: `a|b` is a choice, and `{a|b}` an optional one.
  std::string_view spelling;
  /// A choice for each type suffix, in order.
  std::string_view types;
  /// A word for each operand:
  ///   T, U, V  the first, second or third type    W    twice as wide as T    u32, pred, …  that type
  ///   =x       written                            =x|  may be followed by |predicate
  ///   x*       as many as .v2 or .x4 says         ~x   its register may be wider
  ///   !pred    may be negated                     x?   may be left out
  ///   A        an address                         L    a label               #    a constant
  ///   M        what a mov reads: a symbol too     P    two or four parts of T, in braces
  std::string_view operands;
  Run run;
  int least_sm = 0;
};

using Family = std::span<const Form>;

// Those of the first five depend on nothing but their operands.
Family integer_forms();
Family bit_forms();
Family float_forms();
Family comparison_forms();
Family conversion_forms();
Family memory_forms();
Family atomic_forms();
Family control_forms();
Family collective_forms();

/// An instruction's name, taken apart.
struct Spelling {
  std::string_view opcode;
  std::vector<std::string_view> modifiers;
  std::vector<const Type*> types;
};

/// Several rows may match, and differ in their operands.
std::vector<const Form*> find_forms(const Spelling& spelling);
bool is_known_opcode(std::string_view opcode);
/// Whether it belongs to a part of PTX that is left out.
bool is_not_simulated(const Spelling& spelling);
/// Sets the instruction's types, space, rounding, width and modifiers.
void apply_spelling(const Spelling& spelling, Instruction& instruction);

/// The parts of `list` that are not empty.
std::vector<std::string_view> words_of(std::string_view list, char separator = ' ');

// The parser emits these itself.
void run_call(Warp& warp, const Instruction& instruction);
void run_return(Warp& warp, const Instruction& instruction);
void run_read_clock(Warp& warp, const Instruction& instruction);

/// A function that the driver supplies, such as vprintf. It gets its arguments end to end, in at least 64 bytes.
using Builtin = u64 (*)(Warp& warp, unsigned lane, const std::byte* arguments);
/// Null for any other name.
Builtin find_builtin(std::string_view name);

}  // namespace cushim::ptx
