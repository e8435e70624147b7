// cuDNN's handle, statuses and data types.
#pragma once

#include <cudnn.h>

#include "math/call.hpp"

namespace cushim::sim::dnn {

using namespace math;  // NOLINT

inline constexpr cudnnStatus_t success = CUDNN_STATUS_SUCCESS;
inline constexpr cudnnStatus_t bad_param = CUDNN_STATUS_BAD_PARAM;
inline constexpr cudnnStatus_t not_supported = CUDNN_STATUS_NOT_SUPPORTED;

// cuDNN 9 tells more causes apart.
#if CUDNN_MAJOR >= 9
inline constexpr cudnnStatus_t misaligned = CUDNN_STATUS_BAD_PARAM_MISALIGNED_POINTER;
inline constexpr cudnnStatus_t wrong_attribute_type = CUDNN_STATUS_BAD_PARAM_ATTRIBUTE_TYPE;
inline constexpr cudnnStatus_t not_finalized = CUDNN_STATUS_BAD_PARAM_NOT_FINALIZED;
inline constexpr cudnnStatus_t unsupported_shape = CUDNN_STATUS_NOT_SUPPORTED_SHAPE;
inline constexpr cudnnStatus_t unsupported_type = CUDNN_STATUS_NOT_SUPPORTED_DATA_TYPE;
#else
inline constexpr cudnnStatus_t misaligned = bad_param;
inline constexpr cudnnStatus_t wrong_attribute_type = bad_param;
inline constexpr cudnnStatus_t not_finalized = bad_param;
inline constexpr cudnnStatus_t unsupported_shape = bad_param;
inline constexpr cudnnStatus_t unsupported_type = bad_param;
#endif

/// Refuses a bad argument, which `parts` name, as the real library does.
template <class... Parts>
void expect(bool condition, const Parts&... parts) {
  if (!condition) fail_and_explain(bad_param, cat(parts...));
}

/// For an enumeration whose values run from 0 to `last`.
inline void expect_enumerator(const char* what, std::int64_t value, int last) {
  expect(value >= 0 && value <= last, "there is no ", what, " ", value);
}

template <class T, class Value>
cudnnStatus_t give(T* place, const Value& value) {
  if (!place) reject(bad_param, "a result pointer is null");
  *place = static_cast<T>(value);
  return success;
}

Element element_of(std::int64_t type);

void expect_live(cudnnHandle_t handle);

/// It fails unless the handle and its stream belong to the current context.
Session session_of(cudnnHandle_t handle);

inline Call call_on(cudnnHandle_t handle) { return {session_of(handle), bad_param, CUDNN_STATUS_EXECUTION_FAILED}; }

}  // namespace cushim::sim::dnn
