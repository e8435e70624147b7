// Tensor and filter descriptors, and the arguments that go with them.
#pragma once

#include "dnn/handle.hpp"

namespace cushim::sim::dnn {

/// Its axes are N (or a filter's K), C, and then the spatial ones, whatever the layout.
Array tensor_at(const char* what, cudnnTensorDescriptor_t descriptor, const void* pointer = nullptr);
Array filter_at(const char* what, cudnnFilterDescriptor_t descriptor, const void* pointer = nullptr);
void set_packed_tensor(cudnnTensorDescriptor_t descriptor, cudnnDataType_t type, const Shape& shape);

/// Whether it is NHWC, and not NCHW as well.
bool is_channels_last(const Array& tensor);
/// 1 x C x 1 x 1, or the like.
Shape per_channel(const Array& tensor);

/// `count` numbers that the caller passed, each at least `least`.
Shape list_of(const char* what, int count, const int* values, int least);
/// Writes as many of `values` as there is room for.
void give_list(int room, int* places, const Shape& values);
/// Writes `values` to as many separate places.
cudnnStatus_t give_each(std::initializer_list<int*> places, const Shape& values);

void expect_shape(const Array& tensor, const Shape& shape);
void expect_same_type(const Array& tensor, const Array& model);
/// Of the same shape and type.
void expect_alike(const Array& tensor, const Array& model);

/// An alpha or a beta on the host, which is an f64 for an f64 tensor, and otherwise an f32.
double factor_for(const Array& tensor, const char* what, const void* pointer);

/// tensor = alpha * result + beta * tensor.
struct Output {
  Output(Array output, const void* alpha_at, const void* beta_at)
      : tensor(std::move(output)),
        alpha(factor_for(tensor, "alpha", alpha_at)),
        beta(factor_for(tensor, "beta", beta_at)) {}

  void declare(Call& call) const { call.blends_into(tensor, beta); }

  void store(Values result) const {
    blend(result, alpha, beta, tensor);
    tensor.write(result);
  }

  /// Such as "y=buffer2 alpha=1 beta=0".
  std::string describe() const {
    return cat(tensor.what, "=", tensor.place(), " alpha=", math::describe(alpha), " beta=", math::describe(beta));
  }

  Array tensor;
  double alpha;
  double beta;
};

/// Such as "x=buffer1:f32[2x3x4x4]".
inline std::string describe_tensor(const Array& tensor) {
  return cat(tensor.describe(), "[", describe(tensor.shape()), "]");
}

}  // namespace cushim::sim::dnn
