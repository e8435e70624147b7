// Small jobs with known answers, on current_stream(). Each runs only where its library is available.
#pragma once

#include "cushim/cushim.hpp"

/// Calls a function of a table, and returns an error that names it if it fails.
#define CUSHIM_CALL(library, function, ...) CUSHIM_TRY(check(api::library().function(__VA_ARGS__), #function))

namespace cushim::cli {

/// What a check gives if this build cannot call its library. The doctor then reports it as skipped.
inline Error without_header(Library library) {
  return Error(Reason::compiled_out, library, "cushim was built without this library's header");
}

using Floats = std::vector<float>;

/// The jobs use small whole numbers, so that every precision that a library may choose is exact.
Result<void> compare(const Buffer& result, const Floats& expected);

Result<void> check_kernel();
Result<void> check_gemm();
Result<void> check_convolution();

Result<void> check_fft();
Result<void> check_rand();
Result<void> check_sparse();
Result<void> check_solver();
Result<void> check_nccl();
Result<void> check_nvml();
Result<void> check_jit_link();
Result<void> check_cudart();

}  // namespace cushim::cli
