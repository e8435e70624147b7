// All that the simulated driver needs to load and run PTX. It includes no NVIDIA header.
// Nothing here throws but std::bad_alloc, and whatever the caller's own callbacks throw.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace cushim::ptx {

using Dim3 = std::array<std::uint32_t, 3>;

/// The device that a module is loaded for.
struct Target {
  int sm = 90;              ///< compute capability, major * 10 + minor
  int newest_version = 90;  ///< the newest PTX ISA that the driver reads, major * 10 + minor
  std::uint32_t multiprocessors = 132;
};

/// The newest PTX ISA that a driver reads: 12040 gives 84, 13000 gives 90.
int newest_version_for_driver(int driver_version);

/// Each kind's value is the CUresult that the real driver gives for it.
struct LoadError {
  enum class Kind {
    not_ptx = 200,
    invalid = 218,  ///< a target beyond the device and a passed limit too
    version_too_new = 222,
  };
  Kind kind = Kind::invalid;
  int line = 0;         ///< from 1
  std::string message;  ///< printable ASCII, without the line

  /// The text for the JIT log: "ptx, line 12; error   : unknown instruction 'ad.s32'".
  std::string log() const;
};

struct Parameter {
  std::string name;
  std::string type;  ///< such as "f32"; empty for an array
  std::size_t offset = 0;
  std::size_t size = 0;
};

struct Kernel {
  std::string name;
  std::vector<Parameter> parameters;
  std::size_t parameter_bytes = 0;
  std::size_t shared_bytes = 0;  ///< static only
  std::size_t local_bytes = 0;
  std::size_t constant_bytes = 0;
  int registers = 0;                   ///< a plausible stand-in (16 to 32, within .maxnreg): nothing is allocated
  std::uint32_t max_threads = 0;       ///< the product of .maxntid; 0 without one
  std::optional<Dim3> required_block;  ///< .reqntid
  /// Names the first instruction that it may reach and that is not simulated. Empty if there is none.
  std::string not_simulated;
};

/// A .global or .const variable. The driver gives each an allocation of its own.
struct Variable {
  std::string name;
  std::size_t size = 0;  ///< at least 1
  std::size_t alignment = 1;
  bool constant = false;
  bool managed = false;
};

/// Bytes that a kernel may touch, and where they lie on the host.
struct Region {
  std::uint64_t address = 0;
  std::uint64_t size = 0;
  std::byte* bytes = nullptr;
  bool read_only = false;
};

/// The driver's memory, as a kernel sees it. Its addresses are below 2^60, where the interpreter's own begin.
/// Regions are remembered, so none may be freed while a launch runs.
class DeviceMemory {
 public:
  /// The live allocation that holds `address`, if the launch's context may touch it.
  virtual std::optional<Region> find(std::uint64_t address) = 0;
  /// Words for an address that an access failed at, which may lie inside an allocation:
  /// "0 bytes past the end of buffer3 (4000 bytes)", "at offset 16 of buffer2 (64 bytes, freed)".
  virtual std::string describe(std::uint64_t address) = 0;

 protected:
  ~DeviceMemory() = default;
};

inline constexpr std::uint64_t default_instruction_budget = 50'000'000;

/// The driver has already checked the grid, block, shared size and parameter size against the device and kernel.
struct Launch {
  Dim3 grid{1, 1, 1};
  Dim3 block{1, 1, 1};
  std::size_t dynamic_shared_bytes = 0;
  std::span<const std::byte> parameters;
  std::span<const std::uint64_t> variable_addresses;  ///< one for each of Module::variables()
  /// The warp instructions that one block may execute before it counts as a runaway.
  std::uint64_t instruction_budget = default_instruction_budget;
  std::function<void(std::string_view)> print;  ///< gets the text of each device printf
};

/// Why a launch stopped. Each kind's value is the CUresult that the real driver gives for it.
struct Fault {
  enum class Kind {
    illegal_address = 700,  ///< a read of unwritten shared memory and a stack overflow too
    out_of_resources = 701,
    timeout = 702,  ///< a spent instruction budget, or a barrier that can never complete
    assertion = 710,
    illegal_instruction = 715,
    misaligned_address = 716,
    invalid_address_space = 717,
    invalid_pc = 718,
    trap = 719,
    not_supported = 801,  ///< valid PTX that is not simulated
  };
  Kind kind = Kind::trap;
  int line = 0;
  std::string message;  ///< complete: the kernel, PTX line, block, thread and allocation
};

struct Program;

/// Checked and decoded PTX. Immutable and cheap to copy; any number of threads may run its kernels at once.
class Module {
 public:
  /// `text` has no terminating NUL and is not kept.
  static std::variant<Module, LoadError> parse(std::string_view text, const Target& target);

  int version() const;  ///< .version, major * 10 + minor
  int sm() const;       ///< .target
  std::span<const Kernel> kernels() const;
  std::span<const Variable> variables() const;

  /// Fills `bytes`, of the variable's size, with its initial value, which may hold other variables' addresses.
  void initialize(std::size_t variable, std::span<const std::uint64_t> variable_addresses,
                  std::span<std::byte> bytes) const;

  /// Runs kernels()[kernel] to its end on this thread.
  std::optional<Fault> run(std::size_t kernel, const Launch& launch, DeviceMemory& memory) const;

 private:
  explicit Module(std::shared_ptr<const Program> program) : program_(std::move(program)) {}
  std::shared_ptr<const Program> program_;
};

}  // namespace cushim::ptx
