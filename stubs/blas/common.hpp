// What cuBLAS and cuBLASLt share: data types, arguments and version queries.
#pragma once

#include <cublasLt.h>  // CUDA 12.0's cublas_api.h cannot be included alone

#include "entry/exports.hpp"
#include "math/call.hpp"

namespace cushim::sim::blas {

using namespace math;  // NOLINT

using Op = cublasOperation_t;  // short, for long signatures

/// Set in each cuBLAS handle, which cuBLASLt takes in place of its own.
inline constexpr std::uint64_t blas_handle_mark = std::uint64_t{0xb1a5} << 48;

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
  Typed(const void* numbers, const Element& type) : pointer(numbers), element(type) {}
  Typed(const void* numbers, cudaDataType type) : Typed(numbers, element_of(type)) {}
  Typed(const void* const* list, cudaDataType type) : pointer(list), element(element_of(type)), is_list(true) {}
  Typed(const __half* numbers) : Typed(numbers, f16) {}
  Typed(const float* numbers) : Typed(numbers, f32) {}
  Typed(const double* numbers) : Typed(numbers, f64) {}
  Typed(const std::int32_t* numbers) : Typed(numbers, s32) {}
  Typed(const std::int64_t* numbers) : Typed(numbers, s64) {}
  template <class T>
  Typed(T* const* list) : pointer(list), element(Typed(static_cast<const T*>(nullptr)).element), is_list(true) {}

  const void* pointer;
  Element element;
  bool is_list = false;
};

/// A matrix or a vector, as the arguments that pass it: such as A, Atype, lda and strideA, or x and incx.
struct Operand : Typed {
  Operand(const Typed& numbers, std::int64_t ld, std::int64_t stride = 0)
      : Typed(numbers), leading(ld), batch_stride(stride) {}
  template <class T>
  Operand(T* numbers, cudaDataType type, std::int64_t ld, std::int64_t stride = 0)
      : Operand(Typed(numbers, type), ld, stride) {}

  std::int64_t leading;  ///< a matrix's leading dimension, or a vector's increment
  std::int64_t batch_stride;
};

inline const char* status_text(cublasStatus_t status) {
  const char* const name = status_name(status);
  return name ? name : "<unknown>";
}

inline void give_property(libraryPropertyType type, int* value) {
  const int parts[] = {release / 10000, release / 100 % 100, release % 100};
  expect_enumerator("property", type, PATCH_LEVEL);
  give(value, parts[type]);
}

inline std::size_t cudart_version() { return static_cast<std::size_t>(release / 10000) * 1000; }

}  // namespace cushim::sim::blas
