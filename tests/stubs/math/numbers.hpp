// Numbers of any type in device memory, and their comparison with what the CPU gives.
#pragma once

#include <cublasLt.h>
#include <cublas_v2.h>
#include <cudnn.h>

#include <climits>
#include <cmath>
#include <cstring>

#include "common/floats.hpp"
#include "support/gpu.hpp"

using Doubles = std::vector<double>;

struct Type {
  cudaDataType blas;
  cudnnDataType_t dnn;
  std::size_t size;
  std::optional<sim::FloatFormat> format = {};  ///< an integer has none
};

inline constexpr Type f64{CUDA_R_64F, CUDNN_DATA_DOUBLE, 8, sim::f64_format};
inline constexpr Type f32{CUDA_R_32F, CUDNN_DATA_FLOAT, 4, sim::f32_format};
inline constexpr Type f16{CUDA_R_16F, CUDNN_DATA_HALF, 2, sim::f16_format};
inline constexpr Type bf16{CUDA_R_16BF, CUDNN_DATA_BFLOAT16, 2, sim::bf16_format};
inline constexpr Type e4m3{CUDA_R_8F_E4M3, CUDNN_DATA_FP8_E4M3, 1, sim::e4m3_format};
inline constexpr Type e5m2{CUDA_R_8F_E5M2, CUDNN_DATA_FP8_E5M2, 1, sim::e5m2_format};
inline constexpr Type s8{CUDA_R_8I, CUDNN_DATA_INT8, 1};
inline constexpr Type s32{CUDA_R_32I, CUDNN_DATA_INT32, 4};

inline constexpr float one = 1;
inline constexpr float zero = 0;

class Numbers {
 public:
  explicit Numbers(const Doubles& values, const Type& of = f32) : type(of), buffer_(encoded(values, of)) {}

  float* at() const { return static_cast<float*>(buffer_.data()); }

  Doubles read() const {
    const std::vector<char> bytes = buffer_.to_vector<char>().value();
    Doubles values;
    for (std::size_t offset = 0; offset < bytes.size(); offset += type.size) {
      std::uint64_t bits = 0;
      std::memcpy(&bits, &bytes[offset], type.size);
      const double integer = type.size == 1 ? static_cast<std::int8_t>(bits) : static_cast<std::int32_t>(bits);
      values.push_back(type.format ? sim::decode_float(bits, *type.format) : integer);
    }
    return values;
  }

  Type type;

 private:
  static Buffer encoded(const Doubles& values, const Type& type) {
    std::vector<char> bytes(values.size() * type.size);
    for (std::size_t i = 0; i < values.size(); ++i) {
      const std::uint64_t bits = type.format ? sim::encode_float(values[i], *type.format)
                                             : static_cast<std::uint64_t>(std::llround(values[i]));
      std::memcpy(&bytes[i * type.size], &bits, type.size);
    }
    return Buffer::from(bytes).value();
  }

  Buffer buffer_;
};

template <class Formula>
Doubles tabulated(int count, const Formula& formula) {
  Doubles values;
  for (int i = 0; i < count; ++i) values.push_back(formula(i));
  return values;
}

/// Whole numbers from -2 to 2, times `step`, with no short period.
inline Doubles small_numbers(int count, unsigned seed, double step = 1) {
  return tabulated(count, [&](int) {
    seed = seed * 1664525 + 1013904223;
    return (static_cast<int>((seed >> 16) % 5) - 2) * step;
  });
}

/// "none", or the first element that is off by more than `tolerance` times the larger of itself and 1.
inline std::string difference(const Doubles& got, const Doubles& wanted, double tolerance) {
  if (got.size() != wanted.size()) return cat(got.size(), " values, not ", wanted.size());
  for (std::size_t i = 0; i < got.size(); ++i) {
    const bool is_close = std::abs(got[i] - wanted[i]) <= tolerance * std::max(1.0, std::abs(wanted[i]));
    if (!is_close) return cat("element ", i, " is ", std::to_string(got[i]), ", not ", std::to_string(wanted[i]));
  }
  return "none";
}

#define CHECK_CLOSE(tolerance, got, ...) CHECK(difference(got, __VA_ARGS__, tolerance) == "none")
#define CHECK_SAME(got, ...) CHECK_CLOSE(0, got, __VA_ARGS__)

/// A column-major m by n product, of matrices that are given element by element.
template <class A, class B>
Doubles product_of(int m, int n, int k, const A& a, const B& b) {
  return tabulated(m * n, [&](int at) {
    double sum = 0;
    for (int i = 0; i < k; ++i) sum += a(at % m, i) * b(i, at / m);
    return sum;
  });
}

inline auto by_columns(const Doubles& values, int leading) {
  return [&values, leading](int row, int column) { return values[column * leading + row]; };
}

inline auto by_rows(const Doubles& values, int leading) {
  return [&values, leading](int row, int column) { return values[row * leading + column]; };
}

inline void need_sm(int least, int most = INT_MAX) {
  int major = 0;
  int minor = 0;
  cu().cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 0);
  cu().cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 0);
  const int sm = major * 10 + minor;
  if (sm < least || sm > most) skip(cat("it needs sm_", least));
}
