// Local response normalisation across channels: y = x * (k + alpha / n * sum of the neighbours' squares)^-beta.
#include <cmath>

#include "common/registry.hpp"
#include "dnn/tensors.hpp"

namespace cushim::sim::dnn {
namespace {

struct LocalResponse {
  /// Gives `each` the index of every element, with that of each neighbour in its window.
  template <class Each>
  void for_each_neighbour(const Shape& shape, const Each& each) const {
    const auto channels = static_cast<std::size_t>(shape[1]);
    const std::size_t pixels = volume({shape.begin() + 2, shape.end()});
    const std::size_t behind = (window - 1) / 2;
    for (std::size_t i = 0, count = volume(shape); i < count; ++i) {
      const std::size_t channel = i / pixels % channels;
      const std::size_t end = std::min(channels, channel + window - behind);
      for (std::size_t other = channel - std::min(channel, behind); other < end; ++other)
        each(i, i - channel * pixels + other * pixels);
    }
  }

  Values bases(const Shape& shape, const Values& x) const {
    Values sums(x.size(), k);
    for_each_neighbour(shape, [&](std::size_t i, std::size_t j) { sums[i] += alpha / window * x[j] * x[j]; });
    return sums;
  }

  Values forward(const Shape& shape, Values x) const {
    const Values base = bases(shape, x);
    for (std::size_t i = 0; i < x.size(); ++i) x[i] *= std::pow(base[i], -beta);
    return x;
  }

  Values backward(const Shape& shape, const Values& x, Values dy) const {
    const Values base = bases(shape, x);
    for (std::size_t i = 0; i < x.size(); ++i) dy[i] *= std::pow(base[i], -beta);
    Values dx = dy;
    for_each_neighbour(shape, [&](std::size_t i, std::size_t j) {
      dx[j] -= 2 * beta * alpha / window * x[j] * x[i] * dy[i] / base[i];
    });
    return dx;
  }

  unsigned window = 5;
  double alpha = 1e-4;
  double beta = 0.75;
  double k = 2;
};

constinit Registry<cudnnLRNDescriptor_t, LocalResponse, bad_param> local_responses("cuDNN LRN descriptor");

LocalResponse local_response_over(const Array& x, cudnnLRNDescriptor_t descriptor, cudnnLRNMode_t mode) {
  expect_enumerator("LRN mode", mode, CUDNN_LRN_CROSS_CHANNEL_DIM1);
  expect(x.axes.size() >= 4, "x has ", x.axes.size(), " dimensions, and must have at least 4");
  return local_responses.at(descriptor);
}

}  // namespace

cudnnStatus_t cudnnCreateLRNDescriptor(cudnnLRNDescriptor_t* d) { return local_responses.create(d); }
cudnnStatus_t cudnnDestroyLRNDescriptor(cudnnLRNDescriptor_t d) { return local_responses.destroy(d); }

cudnnStatus_t cudnnSetLRNDescriptor(cudnnLRNDescriptor_t d, unsigned window, double alpha, double beta, double k) {
  expect(window >= CUDNN_LRN_MIN_N && window <= CUDNN_LRN_MAX_N, "lrnN is ", window, ", and must be from 1 to 16");
  expect(beta >= CUDNN_LRN_MIN_BETA, "lrnBeta is below CUDNN_LRN_MIN_BETA");
  expect(k >= CUDNN_LRN_MIN_K, "lrnK is below CUDNN_LRN_MIN_K");
  return give(&local_responses.at(d), LocalResponse{window, alpha, beta, k});
}

cudnnStatus_t cudnnGetLRNDescriptor(cudnnLRNDescriptor_t d, unsigned* window, double* alpha, double* beta, double* k) {
  const LocalResponse& settings = local_responses.at(d);
  if (window) *window = settings.window;
  if (alpha) *alpha = settings.alpha;
  if (beta) *beta = settings.beta;
  if (k) *k = settings.k;
  return success;
}

cudnnStatus_t cudnnLRNCrossChannelForward(cudnnHandle_t handle, cudnnLRNDescriptor_t descriptor, cudnnLRNMode_t mode,
                                          const void* alpha, cudnnTensorDescriptor_t x_descriptor, const void* x_at,
                                          const void* beta, cudnnTensorDescriptor_t y_descriptor, void* y_at) {
  Call call = call_on(handle);
  const Array x = tensor_at("x", x_descriptor, x_at);
  const Output y(tensor_at("y", y_descriptor, y_at), alpha, beta);
  const LocalResponse response = local_response_over(x, descriptor, mode);
  expect_alike(y.tensor, x);
  call.reads_in_place(x);
  y.declare(call);
  call.submit(cat("window=", response.window, " ", describe_tensor(x), " ", y.describe()),
              [=] { y.store(response.forward(x.shape(), x.read())); });
  return success;
}

// y is computed again from x, and so is not read.
cudnnStatus_t cudnnLRNCrossChannelBackward(cudnnHandle_t handle, cudnnLRNDescriptor_t descriptor, cudnnLRNMode_t mode,
                                           const void* alpha, cudnnTensorDescriptor_t y_descriptor, const void* y_at,
                                           cudnnTensorDescriptor_t dy_descriptor, const void* dy_at,
                                           cudnnTensorDescriptor_t x_descriptor, const void* x_at, const void* beta,
                                           cudnnTensorDescriptor_t dx_descriptor, void* dx_at) {
  Call call = call_on(handle);
  const Array x = tensor_at("x", x_descriptor, x_at);
  const Array y = tensor_at("y", y_descriptor, y_at);
  const Array dy = tensor_at("dy", dy_descriptor, dy_at);
  const Output dx(tensor_at("dx", dx_descriptor, dx_at), alpha, beta);
  const LocalResponse response = local_response_over(x, descriptor, mode);
  for (const Array* tensor : {&y, &dy, &dx.tensor}) expect_alike(*tensor, x);
  y.check(bad_param);
  call.reads_in_place(x);
  call.reads_in_place(dy);
  dx.declare(call);
  call.submit(cat("window=", response.window, " ", describe_tensor(x), " dy=", dy.place(), " ", dx.describe()),
              [=] { dx.store(response.backward(x.shape(), x.read(), dy.read())); });
  return success;
}

}  // namespace cushim::sim::dnn
