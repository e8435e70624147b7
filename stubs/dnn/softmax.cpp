// Softmax and its logarithm, over the channels or over each whole image.
#include "dnn/broadcast.hpp"
#include "dnn/tensors.hpp"

namespace cushim::sim::dnn {
namespace {

class Softmax {
 public:
  Softmax(cudnnSoftmaxAlgorithm_t algorithm, cudnnSoftmaxMode_t mode, const Array& tensor)
      : algorithm_(algorithm), mode_(mode), shape_(tensor.shape()), groups_(shape_), is_f64_(tensor.element == f64) {
    expect_enumerator("softmax algorithm", algorithm, CUDNN_SOFTMAX_LOG);
    expect_enumerator("softmax mode", mode, CUDNN_SOFTMAX_MODE_CHANNEL);
    for (std::size_t axis = 1; axis < groups_.size(); ++axis) {
      if (axis == 1 || mode == CUDNN_SOFTMAX_MODE_INSTANCE) groups_[axis] = 1;
    }
  }

  Values forward(Values x) const {
    if (algorithm_ != CUDNN_SOFTMAX_FAST) {
      const Values largest = over_groups(CUDNN_REDUCE_TENSOR_MAX, x);
      for (std::size_t i = 0; i < x.size(); ++i) x[i] -= largest[i];
    }
    // The fast algorithm subtracts nothing first, and so overflows where an f32 does.
    const Element& range = algorithm_ == CUDNN_SOFTMAX_FAST && !is_f64_ ? f32 : f64;
    Values powers;
    for (const double value : x) powers.push_back(range.rounded(std::exp(value)));
    const Values sums = over_groups(CUDNN_REDUCE_TENSOR_ADD, powers);
    for (std::size_t i = 0; i < x.size(); ++i) x[i] = is_log() ? x[i] - std::log(sums[i]) : powers[i] / sums[i];
    return x;
  }

  Values backward(const Values& y, Values dy) const {
    Values terms = dy;
    for (std::size_t i = 0; i < y.size(); ++i) terms[i] *= is_log() ? 1 : y[i];
    const Values sums = over_groups(CUDNN_REDUCE_TENSOR_ADD, terms);
    for (std::size_t i = 0; i < y.size(); ++i)
      dy[i] = is_log() ? dy[i] - std::exp(y[i]) * sums[i] : y[i] * (dy[i] - sums[i]);
    return dy;
  }

  std::string describe() const { return cat("algorithm=", algorithm_, " mode=", mode_); }

 private:
  bool is_log() const { return algorithm_ == CUDNN_SOFTMAX_LOG; }

  /// Each element gets the reduction of its group.
  Values over_groups(cudnnReduceTensorOp_t operation, const Values& values) const {
    return broadcast(reduce(operation, values, shape_, groups_), groups_, shape_);
  }

  cudnnSoftmaxAlgorithm_t algorithm_;
  cudnnSoftmaxMode_t mode_;
  Shape shape_;
  Shape groups_;
  bool is_f64_;
};

}  // namespace

cudnnStatus_t cudnnSoftmaxForward(cudnnHandle_t handle, cudnnSoftmaxAlgorithm_t algorithm, cudnnSoftmaxMode_t mode,
                                  const void* alpha, cudnnTensorDescriptor_t x_descriptor, const void* x_at,
                                  const void* beta, cudnnTensorDescriptor_t y_descriptor, void* y_at) {
  Call call = call_on(handle);
  const Array x = tensor_at("x", x_descriptor, x_at);
  const Output y(tensor_at("y", y_descriptor, y_at), alpha, beta);
  const Softmax softmax(algorithm, mode, x);
  expect_alike(y.tensor, x);
  call.reads_in_place(x);
  y.declare(call);
  call.submit(cat(softmax.describe(), " ", describe_tensor(x), " ", y.describe()),
              [=] { y.store(softmax.forward(x.read())); });
  return success;
}

cudnnStatus_t cudnnSoftmaxBackward(cudnnHandle_t handle, cudnnSoftmaxAlgorithm_t algorithm, cudnnSoftmaxMode_t mode,
                                   const void* alpha, cudnnTensorDescriptor_t y_descriptor, const void* y_at,
                                   cudnnTensorDescriptor_t dy_descriptor, const void* dy_at, const void* beta,
                                   cudnnTensorDescriptor_t dx_descriptor, void* dx_at) {
  Call call = call_on(handle);
  const Array y = tensor_at("y", y_descriptor, y_at);
  const Array dy = tensor_at("dy", dy_descriptor, dy_at);
  const Output dx(tensor_at("dx", dx_descriptor, dx_at), alpha, beta);
  const Softmax softmax(algorithm, mode, y);
  expect_alike(dy, y);
  expect_alike(dx.tensor, y);
  call.reads_in_place(y);
  call.reads_in_place(dy);
  dx.declare(call);
  call.submit(cat(softmax.describe(), " ", describe_tensor(y), " dy=", dy.place(), " ", dx.describe()),
              [=] { dx.store(softmax.backward(y.read(), dy.read())); });
  return success;
}

}  // namespace cushim::sim::dnn
