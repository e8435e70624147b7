// cuBLAS and cuBLASLt, which must be of one release.
#include "base/text.hpp"
#include "loader/common/settings.hpp"
#include "loader/quirks/rules.hpp"
#include "loader/quirks/sets.hpp"

namespace cushim::loader {
namespace {

Result<Candidate> find_own_lt(const Candidate& blas) {
  const std::string name = file_name_of(Library::blas_lt, blas.major());
  if (!settings()[Library::blas_lt].path || blas.binary.simulated || platform::mapped_library(name)) {
    Result<Candidate> sibling = examine_sibling(Library::blas, blas, name);
    if (!is_absent(sibling)) return sibling;
  }
  const auto is_own = [&](const Candidate& lt) { return check_file_versions(Library::blas, blas, lt).has_value(); };
  if (std::optional<Candidate> found = find_copy(Library::blas_lt, {name}, is_own)) return std::move(*found);
  return Error(Reason::missing_dependency, Library::blas, cat(blas.path, " needs ", name, ", which was not found"),
               "reinstall cuBLAS, which comes with it");
}

bool opens_nvrtc(const Version& blas_lt) { return blas_lt.major == 0 || blas_lt >= Version{12, 9}; }

}  // namespace

Result<void> check_blas(Plan& plan, const Host& host) {
  CUSHIM_TRY(check_toolkit_library(plan, host));
  if (plan.file.is_mapped() || plan.file.major() == 0) return {};
  CUSHIM_LET(lt, find_own_lt(plan.file));
  CUSHIM_TRY(check_file_versions(Library::blas, plan.file, lt));
  plan.companions.push_back(std::move(lt));
  return {};
}

Result<Version> verify_blas(Attempt& attempt, const Host& host) {
  const Version own = ask_version(Library::blas, attempt.handle);
  const Version lt = attempt.companions.empty() ? Version{} : ask_version(Library::blas_lt, attempt.companions[0]);
  if (own.major != 0 && lt.major != 0 && lt != own) {
    return mixed_set(Library::blas, attempt.plan.file, own, attempt.plan.companions[0], lt);
  }
  attempt.plan.opens_libraries_late = opens_nvrtc(own);
  return verify_toolkit_library(attempt, host);
}

// The first cuBLASLt to be loaded is the one that cuBLAS must live with, so one that has its cuBLAS comes first.
Result<void> check_blas_lt(Plan& plan, const Host& host) {
  CUSHIM_TRY(check_toolkit_library(plan, host));
  if (plan.file.is_mapped()) return {};
  const Result<Candidate> blas =
      examine_sibling(Library::blas, plan.file, file_name_of(Library::blas, plan.file.major()));
  if (!blas || !check_file_versions(Library::blas_lt, plan.file, *blas))
    plan.why_deferred = "its own cuBLAS is not beside it";
  return {};
}

Result<Version> verify_blas_lt(Attempt& attempt, const Host& host) {
  attempt.plan.opens_libraries_late = opens_nvrtc(ask_version(Library::blas_lt, attempt.handle));
  return verify_toolkit_library(attempt, host);
}

}  // namespace cushim::loader
