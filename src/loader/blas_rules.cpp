// cuBLAS and cuBLASLt, which must be of one release.
#include "loader/catalogue.hpp"
#include "loader/rules.hpp"
#include "loader/search.hpp"
#include "loader/settings.hpp"
#include "loader/try.hpp"
#include "platform/text.hpp"

namespace cushim::loader {
namespace {

/// 0.0 if the library does not tell.
Version version_by(platform::LibraryHandle library, const char* get_property) {
  const auto get = function_in<int(int, int*)>(library, get_property);
  Version version;
  const bool told = get && get(0, &version.major) == 0 && get(1, &version.minor) == 0 && get(2, &version.patch) == 0;
  return told ? version : Version{};
}

Version lt_version(platform::LibraryHandle library) {
  if (const Version version = version_by(library, "cublasLtGetProperty"); version.major != 0) return version;
  const auto get = function_in<std::size_t()>(library, "cublasLtGetVersion");
  const int number = get ? static_cast<int>(get()) : 0;
  return {number / 10000, number / 100 % 100, number % 100};
}

Result<void> check_major(Library library, Plan& plan, const Host& host) {
  const int major = plan.file.major();
  CUSHIM_TRY(check_cuda_major(library, plan.file, major, host));
  if (!check_cuda_major(library, plan.file, major, {.highest_sm = host.lowest_sm}))
    plan.doubt = "one GPU is too old for it";
  return {};
}

Result<Candidate> find_own_lt(const Candidate& blas) {
  const std::string name = versioned_name("cublasLt", blas.major());
  if (!settings()[Library::blas_lt].path || blas.binary.simulated || platform::mapped_library(name)) {
    Result<Candidate> sibling = examine_sibling(Library::blas, blas, name);
    if (sibling || sibling.error().reason() != Reason::not_found) return sibling;
  }
  Result<Candidate> found =
      Error(Reason::missing_dependency, Library::blas, cat(blas.path, " needs ", name, ", which was not found"),
            "reinstall cuBLAS, which comes with it");
  search(Library::blas_lt, {name}, [&](const std::string& path, const char* via) {
    Result<Candidate> file = examine(Library::blas, path, via);
    if (!file || !check_file_versions(Library::blas, blas, *file)) return false;
    found = std::move(file);
    return true;
  });
  return found;
}

Result<void> check_blas(Plan& plan, const Host& host) {
  CUSHIM_TRY(check_major(Library::blas, plan, host));
  if (plan.file.mapped || plan.file.major() == 0) return {};
  CUSHIM_LET(lt, find_own_lt(plan.file));
  CUSHIM_TRY(check_file_versions(Library::blas, plan.file, lt));
  plan.companions.push_back(std::move(lt));
  return {};
}

Result<Version> verify_blas(const Attempt& attempt, const Host& host) {
  const Candidate& file = attempt.plan.file;
  const Version version = version_by(attempt.handle, "cublasGetProperty");
  if (version.major == 0) return file.file_version().value_or(Version{file.major()});
  CUSHIM_TRY(check_cuda_major(Library::blas, file, version.major, host));
  const Version lt = attempt.companions.empty() ? Version{} : lt_version(attempt.companions[0]);
  if (lt.major != 0 && lt != version) return mixed_set(Library::blas, file, version, attempt.plan.companions[0], lt);
  return version;
}

// The first cuBLASLt to be loaded is the one that cuBLAS must live with, so one that has its cuBLAS comes first.
Result<void> check_blas_lt(Plan& plan, const Host& host) {
  CUSHIM_TRY(check_major(Library::blas_lt, plan, host));
  if (plan.file.mapped) return {};
  const Result<Candidate> blas = examine_sibling(Library::blas, plan.file, versioned_name("cublas", plan.file.major()));
  if (!blas || !check_file_versions(Library::blas_lt, plan.file, *blas)) plan.doubt = "its own cuBLAS is not beside it";
  return {};
}

Result<Version> verify_blas_lt(const Attempt& attempt, const Host& host) {
  const Candidate& file = attempt.plan.file;
  const Version version = lt_version(attempt.handle);
  if (version.major == 0) return file.file_version().value_or(Version{file.major()});
  CUSHIM_TRY(check_cuda_major(Library::blas_lt, file, version.major, host));
  return version;
}

}  // namespace

const Rules blas_rules{check_blas, verify_blas};
const Rules blas_lt_rules{check_blas_lt, verify_blas_lt};

}  // namespace cushim::loader
