// What lies behind a cublasHandle_t.
//
// A routine is defined once, with 64-bit sizes. The generated entry points of cublasSgemm, cublasDgemm, cublasHgemm and
// their _64 forms all call cublasXgemm, and that of cublasGemmEx calls cublasGemmEx_64.
#pragma once

#include "blas/common.hpp"

namespace cushim::sim::blas {

struct Handle {
  Session session;
  cublasPointerMode_t pointer_mode = CUBLAS_POINTER_MODE_HOST;
  int math_mode = CUBLAS_DEFAULT_MATH;
  cublasAtomicsMode_t atomics_mode = CUBLAS_ATOMICS_NOT_ALLOWED;
  int sm_count_target = 0;

  Call call() const { return {session, invalid, failed}; }

  /// Numbers that are passed by reference, and so are on the side that the pointer mode says.
  Array by_reference(const char* what, const void* pointer, Element element, std::int64_t count = 1) const {
    return packed_array(what, pointer, element, count,
                        pointer_mode == CUBLAS_POINTER_MODE_DEVICE ? Side::device : Side::host);
  }

  Parameter parameter(const char* what, const void* pointer, Element element, std::int64_t count = 1) const {
    return {by_reference(what, pointer, element, count), invalid};
  }
};

/// It fails unless the handle and its stream belong to the current context.
Handle working_handle(cublasHandle_t handle);

/// In deferred work, for a routine whose operands, or whose alpha and beta, were not known at the call.
template <class Routine, class... Factors>
void declare_and_run(const Routine& routine, Factors... factors) {
  Accesses accesses(invalid);
  routine.declare(accesses, factors...);
  accesses.declare_late();
  routine.run(factors...);
}

/// Submits a routine whose `factors`, such as alpha and beta, decide what it reads.
template <class Routine, class... Factors>
cublasStatus_t submit_scaled(const Handle& handle, const Routine& routine, const Factors&... factors) {
  const std::string details = cat(routine.describe(), cat(" ", factors.describe())...);
  Call call = handle.call();
  (call.reads(factors), ...);
  if ((factors.is_on_device() || ...)) {
    Accesses outputs(invalid);  // with factors of 0 a routine touches just these, which can be checked now
    const auto zero_for = [](const Parameter&) { return 0.0; };
    routine.declare(outputs, zero_for(factors)...);
    call.submit(details, [=] { declare_and_run(routine, factors.value()...); });
  } else {
    routine.declare(call, factors.value()...);
    call.submit(details, [=] { routine.run(factors.value()...); });
  }
  return success;
}

}  // namespace cushim::sim::blas
