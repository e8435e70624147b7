// All that the simulated driver needs to load and run PTX. It includes no NVIDIA header.
// Nothing here throws but std::bad_alloc, and whatever the caller's own callbacks throw.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "common/simd.hpp"

namespace cushim::ptx {

using Dim3 = std::array<std::uint32_t, 3>;

constexpr std::uint64_t volume(const Dim3& extents) { return std::uint64_t{extents[0]} * extents[1] * extents[2]; }
/// As in (1,2,3).
std::string to_text(const Dim3& extents);

/// What becomes of an .extern name that a module does not define.
enum class Linking {
  none,     ///< a variable is defined after all, as ptxas has it; a function is refused if a kernel needs it
  pending,  ///< another module may define it
  done,     ///< it is refused if a kernel needs it
};

/// The device that a module is loaded for.
struct Target {
  int sm = 90;              ///< compute capability, major * 10 + minor
  int newest_version = 90;  ///< the newest PTX ISA that the driver reads, major * 10 + minor
  std::uint32_t multiprocessors = 132;
  Linking linking = Linking::none;
  sim::Simd simd = sim::chosen_simd();  ///< results are the same with each
  bool specializes = true;  ///< if not, every instruction runs its general code, which the others are tested against
  std::map<std::string, int> register_counts = {};  ///< of a thread, by kernel, where machine code says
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
  int line = 0;                ///< from 1
  std::string message;         ///< printable ASCII, without the line
  bool is_unresolved = false;  ///< the cause is a name that is never defined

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
  int registers = 0;                   ///< from Target::register_counts, or else a stand-in: 16 to 32, within .maxnreg
  std::uint32_t register_limit = 0;    ///< .maxnreg, or what .minnctapersm leaves a thread; 0 without either
  std::uint32_t max_threads = 0;       ///< the product of .maxntid; 0 without one
  std::optional<Dim3> required_block;  ///< .reqntid
  std::optional<Dim3> required_cluster;  ///< .reqnctapercluster
  bool explicit_cluster = false;         ///< .explicitcluster: it must be launched with a cluster size

  bool blocks_are_clusters = false;      ///< .blocksareclusters: a launch counts its grid in clusters
  std::uint32_t max_cluster_blocks = 0;  ///< .maxclusterrank; 0 without one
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
  bool host_visible = false;  ///< pinned or managed, so the host may write it while a kernel runs
  /// For each byte, 1 if it has been written and 0 if not. Stores keep it up. Null where that is not tracked.
  std::uint8_t* written = nullptr;
  /// How many reserved bytes follow `bytes` and `written`, and will probably be asked for next.
  std::size_t upcoming = 0;
};

/// The driver's memory, as a kernel sees it. Its addresses are below 2^59, where the interpreter's own begin.
/// Regions are remembered until a step ends. Calls never overlap, but with several jobs they come from other threads.
class DeviceMemory {
 public:
  /// The live allocation that holds `address`, if the launch's context may touch it.
  virtual std::optional<Region> find(std::uint64_t address) = 0;
  /// Words for an address that an access failed at, which may lie inside an allocation:
  /// "0 bytes past the end of buffer3 (4000 bytes)", "at offset 16 of buffer2 (64 bytes, freed)".
  virtual std::string describe(std::uint64_t address) = 0;
  /// For device malloc: an allocation that outlives the launch, aligned to 16 bytes. 0 if the heap is full.
  virtual std::uint64_t heap_allocate(std::uint64_t /*size*/) { return 0; }
  /// For device free. False unless heap_allocate() gave the address and it is still live.
  virtual bool heap_free(std::uint64_t /*address*/) { return false; }
  /// For cudaGraphSetConditional. False if no conditional node has the handle.
  virtual bool set_graph_condition(std::uint64_t /*handle*/, std::uint32_t /*value*/) { return false; }

 protected:
  ~DeviceMemory() = default;
};

/// It stands for no count. A block is then a runaway once it has only polled for long, or one warp has run for very
/// long.
inline constexpr std::uint64_t default_instruction_budget = 0;

class Observer;
class Screen;

/// The instruction that read a value which nothing had written, and the one that used it.
struct ReadAndUse {
  std::uint32_t read = 0;
  std::uint32_t use = 0;
};

/// The driver has already checked the grid, block, cluster, shared size and parameter size against the device and
/// kernel. A Grid copies what the spans hold.
struct Launch {
  Dim3 grid{1, 1, 1};  ///< in blocks
  Dim3 block{1, 1, 1};
  std::size_t dynamic_shared_bytes = 0;
  std::span<const std::byte> parameters;
  std::span<const std::uint64_t> variable_addresses;  ///< one for each of Module::variables()
  /// The warp instructions that one block may execute before it counts as a runaway.
  std::uint64_t instruction_budget = default_instruction_budget;
  std::function<void(std::string_view)> print;  ///< gets the text of each device printf
  std::optional<Dim3> cluster = std::nullopt;   ///< in blocks; it divides the grid. None means the kernel's own, or 1.
  bool cooperative = false;                     ///< the grid may synchronise as a whole
  unsigned jobs = 1;                            ///< the most host threads to use; no result depends on it
  Observer* observer = nullptr;
  Screen* screen = nullptr;  ///< without one, a launch that has an observer runs on one thread
  /// Registers and local memory start as uninitialised, as shared memory always does. Uses go to the observer.
  bool track_uninitialized = false;
  /// Whether to let off the use of an uninitialised value that was read from shared memory. Asked once for each pair.
  std::function<bool(ReadAndUse)> lets_off_shared_use = {};
  /// If it is not empty, each instruction adds the threads that run it to its own element.
  std::span<std::atomic<std::uint64_t>> thread_counts = {};
};

/// A line of one function of the source.
struct SourceFrame {
  std::string symbol;    ///< as the PTX has it, so mangled for C++; empty if the compiler does not name it
  std::string function;  ///< demangled, without its result and parameters: "cub::BlockScan<int, 128>::Sum"
  std::string file;      ///< the whole path; empty without .loc and .file
  int line = 0;
  bool is_library = false;  ///< the file is the toolkit's or a kernel language's, and means little to the user
};

/// Where an instruction came from.
struct SourceLocation {
  /// The base name and line of the first frame that is not a library's. Empty without .loc and .file.
  std::string file;
  int line = 0;
  int ptx_line = 0;
  std::string ptx;  ///< the instruction as it is written
  /// The instruction's own function first, then each that it was inlined into. The last is a .func or .entry of the
  /// PTX, and without line information it is the only one.
  std::vector<SourceFrame> frames;

  /// "softmax.cu:14 (PTX line 61)", or "PTX line 61".
  std::string text() const;
};

/// Why a launch stopped. Each kind's value is the CUresult that the real driver gives for it.
struct Fault {
  enum class Kind {
    illegal_address = 700,  ///< a use of unwritten shared memory and a stack overflow too
    out_of_resources = 701,
    timeout = 702,  ///< a spent instruction budget, or a deadlock
    assertion = 710,
    illegal_instruction = 715,
    misaligned_address = 716,
    invalid_address_space = 717,
    invalid_pc = 718,
    trap = 719,
    tensor_memory_leak = 721,
    not_supported = 801,  ///< valid PTX that is not simulated
  };
  Kind kind = Kind::trap;
  int line = 0;
  /// Complete: the kernel, source and PTX line, block, thread and allocation. Further lines give the PTX and a hint.
  std::string message;
  SourceLocation location = {};
  std::optional<ReadAndUse> shared_use = {};  ///< for a use of unwritten shared memory
};

/// A C++ name as its source has it, without parameters: "softmax<float>". Any other name is returned as it is.
std::string demangled(std::string_view name);

struct Program;

/// Checked and decoded PTX. Immutable and cheap to copy; any number of threads may run its kernels at once.
class Module {
 public:
  /// `text` has no terminating NUL, and need not outlive the call.
  static std::variant<Module, LoadError> parse(std::string_view text, const Target& target);

  int sm() const;  ///< .target
  std::span<const Kernel> kernels() const;
  std::span<const Variable> variables() const;

  /// Fills `bytes`, of the variable's size, with its initial value, which may hold other variables' addresses.
  void initialize(std::size_t variable, std::span<const std::uint64_t> variable_addresses,
                  std::span<std::byte> bytes) const;

  std::uint32_t instruction_count() const;
  /// For an instruction's number, as an observer is given it.
  SourceLocation location(std::uint32_t instruction) const;

  /// Steps a Grid of kernels()[kernel] to its end.
  std::optional<Fault> run(std::size_t kernel, const Launch& launch, DeviceMemory& memory) const;

  const Program& program() const { return *program_; }

 private:
  explicit Module(std::shared_ptr<const Program> program) : program_(std::move(program)) {}
  std::shared_ptr<const Program> program_;
};

/// One launch, which runs a step at a time so that other streams and the host can go on in between.
class Grid {
 public:
  enum class Status {
    finished,
    faulted,
    running,  ///< its time slice is over: let other streams run, and step it again
    /// As `running`, but how far a step gets depends on the number of threads, so nothing else may use its memory
    /// before the next. It waits for nothing.
    speculating,
    /// Every thread that is left waits for global memory to change. Let other streams run; if none can, sleep for a
    /// few milliseconds and step it again. A wait that never ends spends the budget in some 3,000 steps, and faults.
    waiting,
  };

  struct Progress {
    std::uint64_t ended_blocks = 0;
    std::uint64_t blocks = 0;
    std::uint64_t instructions = 0;  ///< that warps have executed
  };

  /// `memory` and the launch's observer and screen must outlive it.
  Grid(const Module& module, std::size_t kernel, const Launch& launch, DeviceMemory& memory);
  ~Grid();

  /// Takes some tens of milliseconds at most. Any thread may call it, one at a time.
  Status step();
  /// After `faulted`.
  const Fault& fault() const;
  /// Between steps.
  Progress progress() const;

 private:
  class Scheduler;
  std::unique_ptr<Scheduler> scheduler_;
};

}  // namespace cushim::ptx
