// What lies behind cuDNN's handles and descriptors.
#pragma once

#include <cudnn.h>

#include "common/library.hpp"

namespace cushim::sim::dnn {

inline constexpr cudnnStatus_t bad_param = CUDNN_STATUS_BAD_PARAM;

/// A filter too. Its axes are N (or K), C, and then the spatial ones, whatever the layout.
struct Tensor {
  cudnnDataType_t type{};
  std::vector<Array::Axis> axes;

  Array at(const char* what, const void* pointer) const;
};

struct Convolution {
  std::vector<int> padding, stride, dilation;
  cudnnConvolutionMode_t mode{};
  cudnnDataType_t compute{};
  cudnnMathType_t math = CUDNN_DEFAULT_MATH;
  int groups = 1;
};

const Session& session_of(cudnnHandle_t handle);
const Tensor& tensor_of(cudnnTensorDescriptor_t descriptor);
const Tensor& filter_of(cudnnFilterDescriptor_t descriptor);
const Convolution& convolution_of(cudnnConvolutionDescriptor_t descriptor);

template <class T, class Value>
cudnnStatus_t give(T* place, const Value& value) {
  require(place != nullptr, bad_param, "a result pointer is null");
  *place = static_cast<T>(value);
  return CUDNN_STATUS_SUCCESS;
}

}  // namespace cushim::sim::dnn
