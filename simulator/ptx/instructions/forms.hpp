// The table of instructions. Each family's file has its rows and their meaning.
// The tables in isa/ say which names are legal on which target, so a row need only tell its names from the others.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "ptx/isa/isa.hpp"
#include "ptx/program.hpp"

namespace cushim::ptx {

/// Runs once the operands are bound. It may set the instruction's `payload`. It returns what is wrong, or nothing.
using Decode = std::string (*)(Instruction&, const Program&);

/// One row: every spelling of an instruction that has the same operands and the same code.
struct Form {
  /// As in isa/pattern.hpp. One that ends in `*` takes only names that the ISA's tables describe.
  std::string_view pattern;
  /// A word for each operand:
  ///   T, U, V  the first, second or third type    W    twice as wide as T    u32, pred, …  that type
  ///   =x       written                            =x|  may be followed by |predicate
  ///   x*       as many as .v2 or .x4 says         ~x   its register may be wider
  ///   x+       any number, in braces              R    a register of any type, or a constant
  ///   !x       a predicate may be negated         x?   may be left out, as may all after it
  ///   A        an address: in the first space that the instruction names, or for a second A in the second, if any
  ///   C        [address, {coordinates}], which gives a generic address and then each coordinate
  ///   D        an address in tensor memory
  ///   L        a label                            #    a constant
  ///   M        what a mov reads: a symbol too     P    two or four parts of T, in braces
  std::string_view operands;
  Run run;
  Flow flow = Flow::mixed;
  Decode decode = nullptr;
  const isa::Requirement* operands_need = nullptr;  ///< where that is more than the name needs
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

namespace tensor {
Family mma_forms();
Family wmma_move_forms();
Family wgmma_forms();
Family mbarrier_forms();
Family bulk_copy_forms();
Family tensor_copy_forms();
Family tensor_map_forms();
Family cluster_forms();
Family tcgen05_move_forms();
Family tcgen05_mma_forms();
}  // namespace tensor

/// Several rows may match, and differ in their operands.
std::vector<const Form*> find_forms(const isa::Mnemonic& mnemonic);

/// For an instruction that has nothing to do here, such as a hint to the caches.
inline void do_nothing(Warp&, Op) {}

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
