// Controls the simulated GPU, from any test framework. docs/testing.md is the guide.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cushim/cushim.hpp"

// Meson and CMake define it for their users. Otherwise simulate() looks for the folder.
#ifndef CUSHIM_STUB_DIR
#define CUSHIM_STUB_DIR ""
#endif

namespace cushim::testing {

/// Mistakes that a GPU hides, and that are all looked for unless a test chooses.
enum class Detect {
  races,          ///< in a kernel, and between streams
  uninitialized,  ///< uses of memory and registers that nothing has written
  precision,      ///< a library call that may use TF32 on a GPU does so
};

/// What is left unset is as `cushim simulate` said, or else the default.
struct Simulation {
  std::string gpu = {};                    ///< t4, a100, h100 (the default) and others, or a list: "t4,h100"
  std::optional<int> count = {};           ///< of devices; 1 by default
  std::optional<Version> driver = {};      ///< the driver's CUDA version; the newest by default
  std::set<Library> without = {};          ///< of blas, blas_lt and dnn
  std::optional<std::size_t> memory = {};  ///< bytes on each device; the profile's by default
  std::set<Detect> detect = {};            ///< all by default; Scope::detect({}) turns them off
};

/// Turns the simulated GPU on for this process. Call it after configure() and before any other use of cushim or CUDA.
/// A later call succeeds only if it changes nothing.
Result<void> simulate(const Simulation& simulation = {}, std::string_view stub_folder = CUSHIM_STUB_DIR);

struct Argument {
  std::vector<std::byte> bytes;
  std::string text;  ///< "buffer1+16" for a pointer into an allocation, and otherwise the value

  /// Nothing if T is not of the argument's size.
  template <class T>
  std::optional<T> as() const {
    if (bytes.size() != sizeof(T)) return std::nullopt;
    T value;
    std::memcpy(&value, bytes.data(), sizeof(T));
    return value;
  }
};

/// A launch, a copy, a memset or a call of a library. It is logged when it is enqueued.
struct Call {
  enum class Kind { launch, copy, library };

  Kind kind = Kind::library;
  std::string name;     ///< the kernel's, or the function's
  std::string stream;   ///< "default", or "stream1" and so on in the order of their first use
  std::string details;  ///< the rest of its line in the log
  // Of a launch only.
  Dim3 grid = {};
  Dim3 block = {};
  std::size_t shared_bytes = 0;
  std::vector<Argument> arguments = {};

  std::string to_text() const {
    return (kind == Kind::launch ? "launch " : "") + name + " on " + stream + ": " + details;
  }
};

struct LiveAllocation {
  std::string name;  ///< "buffer1", or "pinned1", in the order of allocation within the scope
  std::size_t size = 0;
  int device = 0;
};

/// What a host function gets in place of a kernel's threads.
struct HostLaunch {
  Call call;
  /// For each argument that points into an allocation, the bytes from there to its end.
  std::vector<std::span<std::byte>> reachable;

  template <class T>
  std::span<T> memory(std::size_t argument) const {
    const std::span<std::byte> bytes = reachable.at(argument);
    return {reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T)};
  }
  template <class T>
  T value(std::size_t argument) const {
    return call.arguments.at(argument).as<T>().value();
  }
};

/// Isolates one test: its log, its faults and its problems. One is open at a time.
class Scope {
 public:
  using Reporter = std::function<void(const std::string& problem)>;

  /// Calls simulate() if nothing has yet. At its end `report` gets each problem not yet taken, and each explanation of
  /// a refused call. With no reporter they go to stderr, and a problem makes the process exit with 1.
  explicit Scope(Reporter report = {}, std::string_view stub_folder = CUSHIM_STUB_DIR);
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope();

  /// Ends the scope now: runs pending work, clears faults, and returns the problems and leaks.
  [[nodiscard]] std::vector<std::string> finish();
  /// The problems so far, which are then forgotten and fail nothing: for a test that expects one.
  [[nodiscard]] std::vector<std::string> take_problems();

  std::vector<Call> calls() const;
  std::vector<Call> launches() const;
  /// A line for each call. It is the same on every run, and so fit for a golden file.
  std::string log() const;
  void clear_log();
  /// Those made in this scope, cushim's own workspaces aside.
  std::vector<LiveAllocation> live_allocations() const;

  /// Makes the nth call of a function from now on return `status`. A fault that is never reached is a problem.
  void fail(std::string_view function, int status, int nth = 1);
  /// Lets each device allocate only this many bytes more than it holds now.
  void limit_memory(std::size_t bytes);
  /// Makes cuBLASLt's and cuDNN's heuristics find no algorithm.
  void withhold_heuristics(bool withheld = true);
  /// The warp instructions that one block may run before it counts as a runaway.
  void set_instruction_budget(std::uint64_t instructions);
  /// Looks for these, and no others, until the scope ends. Pending work is run first.
  void detect(const std::set<Detect>& what);
  /// Runs `body` for each launch of the kernel of that name, in place of its PTX. If it throws, the kernel faults.
  void define_kernel(std::string_view name, std::function<void(const HostLaunch&)> body);

 private:
  Reporter report_;
  std::vector<std::string> own_problems_;
  bool open_ = false;
};

}  // namespace cushim::testing
