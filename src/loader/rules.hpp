// What each library demands of a copy, beyond being a sound file.
#pragma once

#include <string>
#include <vector>

#include "loader/loading.hpp"

namespace cushim::loader {

/// What is known of the driver and the GPUs when a library is chosen.
struct Host {
  Version driver = {};  ///< 0.0 where unknown
  int lowest_sm = 0;
  int highest_sm = 0;
  std::string simulated_folder = {};  ///< set where the driver is simulated
  int only_major = 0;                 ///< set where the library must suit another
};

struct Plan {
  Candidate file;
  std::vector<Candidate> companions;  ///< loaded first, in order
  std::string doubt;                  ///< why it is to be tried only after all that raise none
};

struct Attempt {
  const Plan& plan;
  platform::LibraryHandle handle;
  std::vector<platform::LibraryHandle> companions;
  LoadedFiles& files;
};

struct Rules {
  /// Before loading: completes the plan, or turns the file down.
  Result<void> (*check)(Plan& plan, const Host& host);
  /// After loading: gives its version, or turns it down. Calling files.keep() makes a refusal final.
  Result<Version> (*verify)(const Attempt& attempt, const Host& host);
};

extern const Rules driver_rules, blas_rules, blas_lt_rules, dnn_rules, nvrtc_rules;

/// Whether the driver and the GPUs can run code of that CUDA major.
Result<void> check_cuda_major(Library library, const Candidate& file, int major, const Host& host);
/// `version_mismatch`, for two files of one set.
Error mixed_set(Library library, const Candidate& a, Version a_version, const Candidate& b, Version b_version);
/// The same, if their file names show it.
Result<void> check_file_versions(Library library, const Candidate& a, const Candidate& b);

}  // namespace cushim::loader
