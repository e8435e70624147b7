#include "cushim/check.hpp"

#include <atomic>

#include "base/text.hpp"
#include "loader/bindings.hpp"
#include "loader/load.hpp"
#include "platform/lifetime.hpp"

namespace cushim::detail {
namespace {

/// cuBLAS and cuBLASLt share one status type.
Library which_blas(std::string_view what) {
  const std::string lower = lowercase(what);
  if (contains(lower, "cublas")) return contains(lower, "cublaslt") ? Library::blas_lt : Library::blas;
  const auto was_used = [](Library library) { return loader::cached(library, loader::Stage::loaded) != nullptr; };
  return was_used(Library::blas_lt) && !was_used(Library::blas) ? Library::blas_lt : Library::blas;
}

}  // namespace

Error status_error(const AnyStatus& status, std::string_view what) {
  const Library library = status.library == Library::blas ? which_blas(what) : status.library;
  if (what.empty()) what = "a call";
  const Error failure = nv::call_error(library, what, status.code, status.name(status.code));
  const loader::Verdict* verdict = loader::cached(library, loader::Stage::loaded);
  if (status.code != loader::entry(library).statuses.absent || !verdict || !verdict->error) return failure;
  const Error& cause = *verdict->error;
  return {cause.reason(), library, cat(failure.message(), ": ", cause.message()), cause.hint(), status.code};
}

void watch_for_exit(Library library) noexcept {
  static constinit std::atomic<unsigned> watched = 0;  // a bit for each library
  const unsigned bit = loader::bit_of(library);
  if ((watched.fetch_or(bit) & bit) == 0) platform::watch_for_exit();
}

}  // namespace cushim::detail
