// What makes the files of several libraries one set: their major of CUDA, and their release.
#pragma once

#include "cushim/function_ref.hpp"
#include "loader/quirks/rules.hpp"

namespace cushim::loader {

/// Whether this build of cushim can use that major of the library.
Result<void> check_loadable_major(Library library, const Candidate& file, int major);

/// The major by which `file` links `library`, or 0.
int linked_major(const Candidate& file, Library library);
/// Whether the file belongs with this driver and this build. It works out the major of CUDA that the file is for,
/// which must be `cuda` unless that is 0.
Result<void> check_membership(Plan& plan, const Host& host, int cuda);
/// As far as its name tells. That of a file of the driver's tells the release, which is no version.
Version version_by_name(Library library, const Candidate& file);
/// The major of CUDA that a version of the library is for. 0 if that does not tell.
int cuda_of_version(Library library, const Version& version);
/// Whether the driver and the GPUs can run code of that major.
Result<void> check_cuda_major(Library library, const Candidate& file, int major, const Host& host);
/// For a file that does not tell its major of CUDA: judges it by what it was installed with.
Result<void> check_surroundings(Plan& plan, const Host& host);

/// `version_mismatch`, for two files of one set.
Error mixed_set(Library library, const Candidate& a, Version a_version, const Candidate& b, Version b_version);
/// The same, if their file names show it.
Result<void> check_file_versions(Library library, const Candidate& a, const Candidate& b);

/// Such as nvidia_cublas_cu12-12.4.5.8.dist-info. None unless the plan's file is in a wheel for that major.
Names wheel_records(const Plan& plan, int cuda);

using Suits = detail::FunctionRef<bool(const Candidate&)>;
/// The first sound file that the library's search gives, and that `suits`.
std::optional<Candidate> find_copy(Library library, const Names& names, Suits suits);
/// The same, other than `file`.
std::optional<Candidate> find_other_copy(Library library, const Candidate& file, const Names& names, Suits suits);

}  // namespace cushim::loader
