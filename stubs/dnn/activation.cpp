#include "dnn/activation.hpp"

#include "common/registry.hpp"
#include "dnn/broadcast.hpp"
#include "dnn/tensors.hpp"
#include "math/activations.hpp"

namespace cushim::sim::dnn {
namespace {

constinit Registry<cudnnActivationDescriptor_t, Activation, bad_param> activations("cuDNN activation descriptor");

Activation standalone_activation(cudnnActivationDescriptor_t descriptor) {
  const Activation activation = activations.at(descriptor);
  expect(activation.mode != CUDNN_ACTIVATION_IDENTITY, "CUDNN_ACTIVATION_IDENTITY is only for a fused convolution");
  return activation;
}

}  // namespace

double Activation::apply(double x) const {
  switch (mode) {
    case CUDNN_ACTIVATION_SIGMOID: return sigmoid(x);
    case CUDNN_ACTIVATION_RELU: return greater_of(x, 0, propagates(nan));
    case CUDNN_ACTIVATION_TANH: return std::tanh(x);
    case CUDNN_ACTIVATION_CLIPPED_RELU: return std::min(greater_of(x, 0, propagates(nan)), coefficient);
    case CUDNN_ACTIVATION_ELU: return elu(x, coefficient);
    case CUDNN_ACTIVATION_SWISH: return swish(x, swish_beta);
    default: return x;
  }
}

bool Activation::has_slope_by_output() const {
  return mode == CUDNN_ACTIVATION_SIGMOID || mode == CUDNN_ACTIVATION_TANH || mode == CUDNN_ACTIVATION_ELU;
}

double Activation::slope(double value) const {
  switch (mode) {
    case CUDNN_ACTIVATION_SIGMOID: return value * (1 - value);
    case CUDNN_ACTIVATION_RELU: return value > 0 ? 1 : 0;
    case CUDNN_ACTIVATION_TANH: return 1 - value * value;
    case CUDNN_ACTIVATION_CLIPPED_RELU: return value > 0 && value <= coefficient ? 1 : 0;
    case CUDNN_ACTIVATION_ELU: return value >= 0 ? 1 : value + coefficient;
    case CUDNN_ACTIVATION_SWISH: return swish_slope(value, swish_beta);
    default: return 1;
  }
}

Activation activation_of(cudnnActivationDescriptor_t descriptor) { return activations.at(descriptor); }

cudnnStatus_t cudnnCreateActivationDescriptor(cudnnActivationDescriptor_t* d) { return activations.create(d); }
cudnnStatus_t cudnnDestroyActivationDescriptor(cudnnActivationDescriptor_t d) { return activations.destroy(d); }

cudnnStatus_t cudnnSetActivationDescriptor(cudnnActivationDescriptor_t d, cudnnActivationMode_t mode,
                                           cudnnNanPropagation_t nan, double coefficient) {
  expect_enumerator("activation mode", mode, CUDNN_ACTIVATION_SWISH);
  propagates(nan);
  return give(&activations.at(d), Activation{mode, nan, coefficient, activations.at(d).swish_beta});
}

cudnnStatus_t cudnnGetActivationDescriptor(cudnnActivationDescriptor_t d, cudnnActivationMode_t* mode,
                                           cudnnNanPropagation_t* nan, double* coefficient) {
  give(mode, activations.at(d).mode);
  give(nan, activations.at(d).nan);
  return give(coefficient, activations.at(d).coefficient);
}

cudnnStatus_t cudnnSetActivationDescriptorSwishBeta(cudnnActivationDescriptor_t d, double beta) {
  return give(&activations.at(d).swish_beta, beta);
}

cudnnStatus_t cudnnGetActivationDescriptorSwishBeta(cudnnActivationDescriptor_t d, double* beta) {
  return give(beta, activations.at(d).swish_beta);
}

cudnnStatus_t cudnnActivationForward(cudnnHandle_t handle, cudnnActivationDescriptor_t descriptor, const void* alpha,
                                     cudnnTensorDescriptor_t x_descriptor, const void* x_at, const void* beta,
                                     cudnnTensorDescriptor_t y_descriptor, void* y_at) {
  Call call = call_on(handle);
  const Activation activation = standalone_activation(descriptor);
  const Array x = tensor_at("x", x_descriptor, x_at);
  const Output y(tensor_at("y", y_descriptor, y_at), alpha, beta);
  expect_alike(y.tensor, x);
  call.reads_in_place(x);
  y.declare(call);
  call.submit(cat("mode=", activation.mode, " ", describe_tensor(x), " ", y.describe()), [=] {
    Values values = x.read();
    for (double& value : values) value = activation.apply(value);
    y.store(std::move(values));
  });
  return success;
}

cudnnStatus_t cudnnActivationBackward(cudnnHandle_t handle, cudnnActivationDescriptor_t descriptor, const void* alpha,
                                      cudnnTensorDescriptor_t y_descriptor, const void* y_at,
                                      cudnnTensorDescriptor_t dy_descriptor, const void* dy_at,
                                      cudnnTensorDescriptor_t x_descriptor, const void* x_at, const void* beta,
                                      cudnnTensorDescriptor_t dx_descriptor, void* dx_at) {
  Call call = call_on(handle);
  const Activation activation = standalone_activation(descriptor);
  const Array x = tensor_at("x", x_descriptor, x_at);
  const Array y = tensor_at("y", y_descriptor, y_at);
  const Array dy = tensor_at("dy", dy_descriptor, dy_at);
  const Output dx(tensor_at("dx", dx_descriptor, dx_at), alpha, beta);
  for (const Array* tensor : {&y, &dy, &dx.tensor}) expect_alike(*tensor, x);
  const Array where = activation.has_slope_by_output() ? y : x;
  call.reads_in_place(where);
  call.reads_in_place(dy);
  dx.declare(call);
  call.submit(cat("mode=", activation.mode, " ", describe_tensor(where), " dy=", dy.place(), " ", dx.describe()), [=] {
    Values gradient = dy.read();
    const Values values = where.read();
    for (std::size_t i = 0; i < gradient.size(); ++i) gradient[i] *= activation.slope(values[i]);
    dx.store(std::move(gradient));
  });
  return success;
}

}  // namespace cushim::sim::dnn
