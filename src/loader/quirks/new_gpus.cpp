// A release from before a GPU has no code for it. It runs through the driver's JIT if at all, so a later one is better.
#include "base/text.hpp"
#include "loader/common/versions.hpp"
#include "loader/quirks/sets.hpp"

namespace cushim::loader {
namespace {

/// CUDA 12.0 has code for every GPU up to Hopper. These are the libraries' own versions in the releases that added
/// more.
struct Releases {
  Library library;
  Version of_cuda_12_8;
  Version of_cuda_12_9;
};

constexpr Releases releases[] = {
    {Library::blas, {12, 8}, {12, 9}},
    {Library::blas_lt, {12, 8}, {12, 9}},
    {Library::nvrtc, {12, 8}, {12, 9}},
    {Library::jit_link, {12, 8}, {12, 9}},
    {Library::dnn, {9, 7}, {9, 7}},
    {Library::fft, {11, 3, 3}, {11, 4}},
    {Library::rand, {10, 3, 9}, {10, 3, 10}},
    {Library::sparse, {12, 5, 7}, {12, 5, 9}},
    {Library::solver, {11, 7, 2}, {11, 7, 4}},
    {Library::nccl, {2, 25}, {2, 25}},
};

/// 0.0 if every release will do.
Version first_with_code(Library library, int sm) {
  constexpr int first_blackwell = 100;
  const auto* known = std::ranges::find(releases, library, &Releases::library);
  if (sm < first_blackwell || known == std::end(releases)) return {};
  return sm == 100 || sm == 101 || sm == 120 ? known->of_cuda_12_8 : known->of_cuda_12_9;
}

std::optional<Version> wheel_version(const Plan& plan) {
  const Names records = wheel_records(plan, 12);
  if (records.size() != 1) return std::nullopt;
  return last_version_in(records[0]);
}

}  // namespace

void weigh_release_against_gpu(Plan& plan, const Host& host) {
  constexpr int first_major_with_blackwell = 13;
  const Candidate& file = plan.file;
  if (file.is_mapped() || file.binary.simulated || plan.is_deferred()) return;
  if (plan.cuda >= first_major_with_blackwell || first_with_code(plan.library, host.highest_sm).major == 0) return;

  if (const std::optional<Version> version = file.file_version() ? file.file_version() : wheel_version(plan)) {
    const Result<void> has_code = check_release_against_gpu(plan, *version, host);
    if (has_code) return;
    plan.why_deferred = has_code.error().message();
  } else {
    const auto any = [](const Candidate&) { return true; };
    if (!find_other_copy(plan.library, file, sonames_of(plan.library, 0, 0), any)) return;
    plan.needs_trial = true;
  }
  plan.is_merely_old = true;
}

Result<void> check_release_against_gpu(const Plan& plan, const Version& version, const Host& host) {
  if (version >= first_with_code(plan.library, host.highest_sm)) return {};
  return Error(Reason::unsupported_device, plan.library,
               cat("version ", to_string(version), " is from before sm_", host.highest_sm));
}

}  // namespace cushim::loader
