// What lies behind a cublasHandle_t.
#pragma once

#include "blas/matrices.hpp"

namespace cushim::sim::blas {

struct Handle : Session {
  cublasPointerMode_t pointer_mode = CUBLAS_POINTER_MODE_HOST;
  cublasMath_t math_mode = CUBLAS_DEFAULT_MATH;
  cublasAtomicsMode_t atomics_mode = CUBLAS_ATOMICS_NOT_ALLOWED;

  Scalar scalar(const char* what, const void* pointer, Element element) const {
    return {what, pointer, element, pointer_mode == CUBLAS_POINTER_MODE_DEVICE, blas_invalid};
  }

  /// Checks the arrays, logs the call and enqueues its work.
  template <class Work>
  cublasStatus_t submit(const std::string& details, std::initializer_list<const Array*> arrays, Work work) const {
    for (const Array* array : arrays) array->check_range(blas_invalid);
    check(defer(stream, std::move(work)), blas_failed);
    services().log_call(stream, details);
    return CUBLAS_STATUS_SUCCESS;
  }
};

/// It fails unless the handle and its stream belong to the current context.
const Handle& working_handle(cublasHandle_t handle);

}  // namespace cushim::sim::blas
