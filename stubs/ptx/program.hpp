// A module as it is run: checked, with every name resolved.
#pragma once

#include <array>
#include <deque>
#include <set>
#include <string>
#include <vector>

#include "ptx/ptx.hpp"
#include "ptx/types.hpp"

namespace cushim::ptx {

/// Past these, a module is refused. docs/simulator.md lists them.
namespace limits {
inline constexpr std::size_t module_bytes = 32 << 20, instructions = 1 << 19, nesting = 64;
inline constexpr std::size_t registers = 32768, constants = 65536, symbols = 4096, variable_bytes = 1 << 30;
inline constexpr std::size_t local_bytes = 512 << 10, parameter_bytes = 32764, static_shared_bytes = 48 << 10;
inline constexpr std::size_t constant_bytes = 64 << 10, call_depth = 1024, block_state_bytes = 1 << 30;
}  // namespace limits

inline constexpr unsigned warp_size = 32;
using Lanes = std::array<u64, warp_size>;
using LaneMask = std::uint32_t;

// Generic addresses from 2^60 on are windows onto the other spaces.
constexpr u64 window_of(Space space) {
  return space == Space::shared || space == Space::local || space == Space::parameter
             ? (u64{1} << 60) + (static_cast<u64>(space) << 40)
             : 0;
}
/// A device function's parameters are local memory, so a kernel's lie above all of that.
inline constexpr u64 kernel_parameters_address = 1 << 20;
inline constexpr u64 first_function_address = u64{1} << 61;

enum class Bank : std::uint8_t { registers, constants, symbols, specials };
enum FixedRegister : std::uint32_t { sink_register, frame_register, return_register, fixed_registers };

/// A register may hold anything above its type's width, since each read masks and extends it.
struct Operand {
  Bank bank = Bank::registers;
  std::uint32_t slot = sink_register;
  u64 mask = ~u64{0};
  u64 flip = 0;
  u64 bias = 0;  ///< takes away the flipped sign bit, and adds an address's offset

  u64 read(u64 raw) const { return ((raw & mask) ^ flip) + bias; }
};

class Warp;
struct Instruction;
struct Function;
using Run = void (*)(Warp&, const Instruction&);

/// A register, or bytes of a function's frame.
struct Place {
  bool in_register = false;
  Operand value;         ///< the register, or the address
  std::size_t size = 0;  ///< 0 for a constant, which fits any scalar
};

struct CallSite {
  std::optional<std::size_t> callee;  ///< none where operand 0 holds its address
  std::vector<Place> results, arguments;

  bool fits(const Function& function) const;
};

struct Instruction {
  Run run = nullptr;
  std::vector<Operand> operands;  ///< a vector's elements each count as one
  Operand guard;
  bool guarded = false;
  Space space = Space::generic;
  Rounding rounding = Rounding::nearest_even;
  std::uint8_t width = 1;  ///< of .v2, .v4 or .x4, or of the vector that a mov packs
  u64 modifiers = 0;
  const Type* type = nullptr;
  const Type* source_type = nullptr;
  std::vector<std::uint32_t> targets;
  const CallSite* call = nullptr;
  int line = 0;
  std::string name;

  bool has(Mod modifier) const { return (modifiers >> static_cast<int>(modifier) & 1) != 0; }
};

/// A .global, .const or .shared variable. Its address is known only at a launch.
struct Symbol {
  struct Reference {
    std::size_t offset, size;
    std::size_t symbol;
    u64 addend;
    unsigned shift;  ///< for one byte of the address
  };

  std::string name;
  Space space = Space::global;
  std::size_t size = 0;  ///< 0 for dynamic shared memory
  std::size_t alignment = 1;
  std::size_t variable = 0;  ///< in Program::variables, unless it is shared
  std::vector<std::byte> initial;
  std::vector<Reference> references;
};

struct Function {
  std::string name;
  int line = 0;
  bool is_kernel = false;
  bool defined = false;
  bool address_taken = false;
  bool calls_indirectly = false;
  std::uint32_t entry = 0;
  std::uint32_t registers = fixed_registers;
  std::size_t frame_bytes = 0;
  std::vector<Place> results, parameters;
  std::set<std::size_t> callees, symbols;
  std::string not_simulated;
  Kernel kernel;
};

struct Program {
  int version = 0;
  int sm = 0;
  Target target;
  std::vector<Instruction> code;
  std::deque<CallSite> calls;
  std::vector<Lanes> constants;
  std::vector<Symbol> symbols;
  std::deque<Function> functions;
  std::vector<Variable> variables;
  std::vector<Kernel> kernels;
  struct KernelCode {
    std::size_t function;
    std::vector<std::size_t> shared_symbols;
  };
  std::vector<KernelCode> kernel_code;
};

// clang-format off
#define CUSHIM_PTX_SPECIALS(X) \
  X(tid) X(tid_y) X(tid_z) X(ntid) X(ntid_y) X(ntid_z) X(ctaid) X(ctaid_y) X(ctaid_z) X(nctaid) X(nctaid_y) X(nctaid_z) \
  X(laneid) X(warpid) X(nwarpid) X(smid) X(nsmid) X(gridid) X(lanemask_eq) X(lanemask_le) X(lanemask_lt) X(lanemask_ge) \
  X(lanemask_gt) X(dynamic_smem_size) X(total_smem_size) X(clock) X(clock_hi) X(clock64) X(globaltimer) \
  X(globaltimer_lo) X(globaltimer_hi)
// clang-format on

enum class Special : std::uint32_t { CUSHIM_PTX_SPECIALS(CUSHIM_PTX_ENUMERATOR) count };

}  // namespace cushim::ptx
