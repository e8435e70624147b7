// The table of instructions. Each family's file under instructions/ has its rows and their meaning.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "ptx/program.hpp"

namespace cushim::ptx {

/// Runs once the operands are bound. It may set the instruction's `payload` and `run`.
/// It returns what is wrong with the instruction, or nothing.
using Decode = std::string (*)(Instruction&, const Program&);

/// One row: every spelling of an instruction that has the same operands and the same code.
struct Form {
  /// The opcode, then a word for each modifier: `a|b` is a choice, `{a|b}` an optional one, and a last `*` any others.
  std::string_view spelling;
  /// A choice for each type suffix, in order, or `*` for any suffixes.
  std::string_view types;
  /// A word for each operand:
  ///   T, U, V  the first, second or third type    W    twice as wide as T    u32, pred, …  that type
  ///   =x       written                            =x|  may be followed by |predicate
  ///   x*       as many as .v2 or .x4 says         ~x   its register may be wider
  ///   x+       any number, in braces              R    a register of any type, or a constant
  ///   !x       a predicate may be negated         x?   may be left out, as may all after it
  ///   A        an address: in the first space that the instruction names, or for a second A in the second, if any
  ///   C        [address, {coordinates}], which gives a generic address and then each coordinate
  ///   L        a label                            #    a constant
  ///   M        what a mov reads: a symbol too     P    two or four parts of T, in braces
  std::string_view operands;
  Run run;
  int least_sm = 0;
  Flow flow = Flow::mixed;
  Decode decode = nullptr;
};

using Family = std::span<const Form>;

// Those of the first five depend on nothing but their operands. forms.cpp lists them all.
Family integer_forms();
Family bit_forms();
Family float_forms();
Family comparison_forms();
Family conversion_forms();
Family move_forms();
Family memory_forms();
Family async_copy_forms();
Family atomic_forms();
Family control_forms();
Family collective_forms();
Family matrix_move_forms();
Family narrow_conversion_forms();
Family video_forms();

/// Takes a name such as "ld.global.f32" apart.
Spelling make_spelling(std::string_view name);
/// Several rows may match, and differ in their operands.
std::vector<const Form*> find_forms(const Spelling& spelling);
/// Whether a spelling is one of those that a Form's first two fields describe.
bool matches(std::string_view words, std::string_view types, const Spelling& spelling);

/// The parts of `list` that are not empty.
std::vector<std::string_view> words_of(std::string_view list, char separator = ' ');

// The parser emits these itself.
void run_call(Warp& warp, Op op);
void run_return(Warp& warp, Op op);
void run_read_clock(Warp& warp, Op op);
void run_not_simulated(Warp& warp, Op op);

/// A function that the driver supplies, such as vprintf. It gets its arguments end to end, in at least 64 bytes.
using Builtin = u64 (*)(Warp& warp, unsigned lane, const std::byte* arguments);
/// Null for any other name.
Builtin find_builtin(std::string_view name);

}  // namespace cushim::ptx
