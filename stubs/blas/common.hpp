// What cuBLAS and cuBLASLt share: statuses, data types and properties.
#pragma once

#include <cublas_api.h>

#include "entry/exports.hpp"
#include "math/call.hpp"

namespace cushim::sim::blas {

using namespace math;  // NOLINT

inline constexpr cublasStatus_t success = CUBLAS_STATUS_SUCCESS;
inline constexpr cublasStatus_t invalid = CUBLAS_STATUS_INVALID_VALUE;
inline constexpr cublasStatus_t not_supported = CUBLAS_STATUS_NOT_SUPPORTED;
inline constexpr cublasStatus_t failed = CUBLAS_STATUS_EXECUTION_FAILED;

// Short names, for long signatures.
using Op = cublasOperation_t;
using Type = cudaDataType;

/// Set in each cuBLAS handle, which cuBLASLt takes in place of its own.
inline constexpr std::uint64_t blas_handle_mark = std::uint64_t{0xb1a5} << 48;

/// Refuses an invalid argument, which `parts` name, as the real library does.
template <class... Parts>
void expect(bool condition, const Parts&... parts) {
  if (!condition) fail_and_explain(invalid, cat(parts...));
}

template <class T, class Value>
cublasStatus_t give(T* place, const Value& value) {
  if (!place) reject(invalid, "the result pointer is null");
  *place = static_cast<T>(value);
  return success;
}

inline Element element_of(int type) {
  switch (type) {
    case CUDA_R_8F_E4M3: return e4m3;
    case CUDA_R_8F_E5M2: return e5m2;
    case CUDA_R_16F: return f16;
    case CUDA_R_16BF: return bf16;
    case CUDA_R_32F: return f32;
    case CUDA_R_64F: return f64;
    case CUDA_R_8I: return s8;
    case CUDA_R_8U: return u8;
    case CUDA_R_32I: return s32;
    default:
      fail_not_simulated(not_supported, cat("data type ", type, " is not simulated; real types from 8 to 64 bits are"));
  }
}

/// A pointer to numbers, or to a list of such pointers, that knows their type.
struct Typed {
  Typed(const void* at, const Element& of) : pointer(at), element(of) {}
  Typed(const void* at, int type) : Typed(at, element_of(type)) {}
  Typed(const __half* at) : Typed(at, f16) {}
  Typed(const float* at) : Typed(at, f32) {}
  Typed(const double* at) : Typed(at, f64) {}
  Typed(const std::int32_t* at) : Typed(at, s32) {}
  Typed(const std::int64_t* at) : Typed(at, s64) {}
  template <class T>
  Typed(T* const* list) : Typed(list, Typed(static_cast<const T*>(nullptr)).element) {}

  const void* pointer;
  Element element;
};

inline const char* status_text(cublasStatus_t status) {
  const char* const name = status_name(status);
  return name ? name : "<unknown>";
}

inline cublasStatus_t give_property(libraryPropertyType type, int* value) {
  const int parts[] = {release / 10000, release / 100 % 100, release % 100};
  expect(type <= PATCH_LEVEL, "there is no property ", type);
  return give(value, parts[type]);
}

inline std::size_t cudart_version() { return static_cast<std::size_t>(release / 10000) * 1000; }

}  // namespace cushim::sim::blas
