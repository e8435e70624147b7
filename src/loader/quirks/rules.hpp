// What each library demands of a copy, beyond being a sound file.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "loader/inspect/loading.hpp"

namespace cushim::loader {

/// What is known of the driver and the GPUs when a library is chosen. Each number is 0 where it is unknown.
struct Host {
  std::string module = {};  ///< the kernel module's release
  Version driver = {};
  int lowest_sm = 0;
  int highest_sm = 0;
  std::string simulated_folder = {};  ///< set where the driver is simulated

  void add_gpu(int sm) {
    lowest_sm = lowest_sm == 0 ? sm : std::min(lowest_sm, sm);
    highest_sm = std::max(highest_sm, sm);
  }
};

/// A copy of a library that has not been turned down, and what goes with it.
struct Plan {
  Library library;
  Candidate file;
  std::vector<Candidate> companions = {};  ///< loaded first, in order
  int cuda = 0;                            ///< the major of CUDA that it was built for; 0 where unknown
  std::string why_deferred = {};           ///< set if every other copy is to be tried first
  /// Its only fault is to be older than the GPU, so it comes before the others that are deferred.
  bool is_merely_old = false;
  /// It may fail in a way that cannot be undone, and there is another copy. So a child process tries it first.
  bool needs_trial = false;
  /// One that it opens by bare name, and aborts the process without.
  std::optional<Library> vital_library = {};
  /// False for a release that opens none of the record's `opens_late`.
  bool opens_libraries_late = true;
  std::vector<std::string> missing_parts = {};
  std::vector<std::string> warnings = {};

  bool is_deferred() const { return !why_deferred.empty(); }
};

/// A plan that is being loaded.
struct Attempt {
  explicit Attempt(const Plan& wanted) : plan(wanted), files(wanted.library) {}

  Plan plan;
  LoadedFiles files;
  bool in_child = false;  ///< this is the plan's trial
  platform::LibraryHandle handle = nullptr;
  std::vector<platform::LibraryHandle> companions;
};

struct Rules {
  /// Before loading: completes the plan, or turns the file down.
  Result<void> (*check)(Plan& plan, const Host& host);
  /// After loading: gives its version, or turns it down. Calling files.keep() makes a refusal final.
  Result<Version> (*verify)(Attempt& attempt, const Host& host);
};

Rules rules_of(Library library);

// For a library of the toolkit that has no quirks. Others build on these.
Result<void> check_toolkit_library(Plan& plan, const Host& host);
Result<Version> verify_toolkit_library(Attempt& attempt, const Host& host);
/// By the record's version function. 0.0 if the library does not tell.
Version ask_version(Library library, platform::LibraryHandle handle);

// For every library, in new_gpus.cpp.
/// Defers a copy whose name or wheel shows it to be from before the GPU. Where neither tells, it asks for a trial.
void weigh_release_against_gpu(Plan& plan, const Host& host);
/// An error if that version is from before the host's newest GPU.
Result<void> check_release_against_gpu(const Plan& plan, const Version& version, const Host& host);

// Each is in the file of its library's name, and NVRTC's and nvJitLink's are in compilers.cpp.
Result<void> check_driver(Plan& plan, const Host& host);
Result<Version> verify_driver(Attempt& attempt, const Host& host);
Result<void> check_nvml(Plan& plan, const Host& host);
Result<Version> verify_nvml(Attempt& attempt, const Host& host);
Result<void> check_blas(Plan& plan, const Host& host);
Result<Version> verify_blas(Attempt& attempt, const Host& host);
Result<void> check_blas_lt(Plan& plan, const Host& host);
Result<Version> verify_blas_lt(Attempt& attempt, const Host& host);
Result<void> check_dnn(Plan& plan, const Host& host);
Result<Version> verify_dnn(Attempt& attempt, const Host& host);
Result<Version> verify_nvrtc(Attempt& attempt, const Host& host);
Result<Version> verify_jit_link(Attempt& attempt, const Host& host);

}  // namespace cushim::loader
