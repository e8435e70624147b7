// Batch normalisation, with the addition and activation that its Ex forms fuse.
#include "dnn/activation.hpp"
#include "dnn/normalization.hpp"
#include "dnn/tensors.hpp"

namespace cushim::sim::dnn {
namespace {

Shape statistics_shape(const Array& x, cudnnBatchNormMode_t mode) {
  expect_enumerator("batch normalisation mode", mode, CUDNN_BATCHNORM_SPATIAL_PERSISTENT);
  expect(x.axes.size() == 4 || x.axes.size() == 5, "x has ", x.axes.size(), " dimensions, and must have 4 or 5");
  if (mode != CUDNN_BATCHNORM_PER_ACTIVATION) return per_channel(x);
  Shape shape = x.shape();
  shape[0] = 1;
  return shape;
}

/// The tensor x, and the descriptor that the scale, the bias and the statistics share.
class BatchNormalization : public Normalization {
 public:
  BatchNormalization(cudnnBatchNormMode_t mode, Array input, cudnnTensorDescriptor_t descriptor, double epsilon)
      : Normalization{input.shape(), statistics_shape(input, mode), statistics_shape(input, mode)},
        x(std::move(input)),
        mode_(mode),
        parameters_(tensor_at("the scale", descriptor)),
        epsilon_(epsilon) {
    expect_shape(parameters_, parameters);
    const Element wanted = x.element == f64 ? f64 : f32;
    expect(parameters_.element == wanted, "the scale is of ", parameters_.element.name, ", and must be of ",
           wanted.name);
    expect(epsilon >= CUDNN_BN_MIN_EPSILON, "epsilon is ", math::describe(epsilon),
           ", and must be at least CUDNN_BN_MIN_EPSILON");
  }

  Array parameter(const char* what, const void* pointer) const {
    return {what, pointer, parameters_.element, parameters_.axes};
  }

  std::optional<Array> optional_parameter(const char* what, const void* pointer) const {
    if (!pointer) return std::nullopt;
    return parameter(what, pointer);
  }

  std::string describe() const {
    return cat("mode=", mode_, " ", describe_tensor(x), " epsilon=", math::describe(epsilon_));
  }

  Array x;

 private:
  cudnnBatchNormMode_t mode_;
  Array parameters_;
  double epsilon_;
};

/// The activation that is fused, if any.
std::optional<Activation> fused_activation(cudnnBatchNormMode_t mode, cudnnBatchNormOps_t operations, const Array& x,
                                           cudnnActivationDescriptor_t descriptor, Purpose purpose) {
  expect_enumerator("set of batch normalisation operations", operations, CUDNN_BATCHNORM_OPS_BN_ADD_ACTIVATION);
  statistics_shape(x, mode);
  if (operations == CUDNN_BATCHNORM_OPS_BN) return std::nullopt;
  if (mode != CUDNN_BATCHNORM_SPATIAL_PERSISTENT || x.axes[1].stride != 1)
    decline(purpose, not_supported, "a fused activation needs CUDNN_BATCHNORM_SPATIAL_PERSISTENT and an NHWC x");
  const Activation activation = activation_of(descriptor);
  if (activation.mode != CUDNN_ACTIVATION_RELU) decline(purpose, not_supported, "the fused activation must be ReLU");
  return activation;
}

/// No simulated normalisation needs a workspace or a reserve space.
cudnnStatus_t give_no_bytes(cudnnHandle_t handle, cudnnBatchNormMode_t mode, cudnnBatchNormOps_t operations,
                            cudnnTensorDescriptor_t x, cudnnActivationDescriptor_t activation, size_t* size) {
  session_of(handle);
  if (operations == CUDNN_BATCHNORM_OPS_BN_ADD_ACTIVATION)
    fused_activation(mode, operations, tensor_at("x", x), activation, Purpose::query);
  return give(size, 0);
}

void update_running(const std::optional<Array>& running, Values latest, double factor) {
  if (!running) return;
  blend(latest, factor, 1 - factor, *running);
  running->write(latest);
}

}  // namespace

cudnnStatus_t cudnnDeriveBNTensorDescriptor(cudnnTensorDescriptor_t derived, cudnnTensorDescriptor_t x_descriptor,
                                            cudnnBatchNormMode_t mode) {
  const Array x = tensor_at("x", x_descriptor);
  set_packed_tensor(derived, x.element == f64 ? CUDNN_DATA_DOUBLE : CUDNN_DATA_FLOAT, statistics_shape(x, mode));
  return success;
}

cudnnStatus_t cudnnGetBatchNormalizationForwardTrainingExWorkspaceSize(
    cudnnHandle_t handle, cudnnBatchNormMode_t mode, cudnnBatchNormOps_t operations, cudnnTensorDescriptor_t x,
    cudnnTensorDescriptor_t, cudnnTensorDescriptor_t, cudnnTensorDescriptor_t, cudnnActivationDescriptor_t activation,
    size_t* size) {
  return give_no_bytes(handle, mode, operations, x, activation, size);
}

cudnnStatus_t cudnnGetBatchNormalizationBackwardExWorkspaceSize(cudnnHandle_t handle, cudnnBatchNormMode_t mode,
                                                                cudnnBatchNormOps_t operations,
                                                                cudnnTensorDescriptor_t x, cudnnTensorDescriptor_t,
                                                                cudnnTensorDescriptor_t, cudnnTensorDescriptor_t,
                                                                cudnnTensorDescriptor_t, cudnnTensorDescriptor_t,
                                                                cudnnActivationDescriptor_t activation, size_t* size) {
  return give_no_bytes(handle, mode, operations, x, activation, size);
}

cudnnStatus_t cudnnGetBatchNormalizationTrainingExReserveSpaceSize(cudnnHandle_t handle, cudnnBatchNormMode_t mode,
                                                                   cudnnBatchNormOps_t operations,
                                                                   cudnnActivationDescriptor_t activation,
                                                                   cudnnTensorDescriptor_t x, size_t* size) {
  return give_no_bytes(handle, mode, operations, x, activation, size);
}

cudnnStatus_t cudnnBatchNormalizationForwardInference(cudnnHandle_t handle, cudnnBatchNormMode_t mode,
                                                      const void* alpha, const void* beta,
                                                      cudnnTensorDescriptor_t x_descriptor, const void* x_at,
                                                      cudnnTensorDescriptor_t y_descriptor, void* y_at,
                                                      cudnnTensorDescriptor_t parameters, const void* scale_at,
                                                      const void* bias_at, const void* mean_at, const void* variance_at,
                                                      double epsilon) {
  Call call = call_on(handle);
  const BatchNormalization norm(mode, tensor_at("x", x_descriptor, x_at), parameters, epsilon);
  const Output y(tensor_at("y", y_descriptor, y_at), alpha, beta);
  expect_alike(y.tensor, norm.x);
  const Array scale = norm.parameter("the scale", scale_at);
  const Array bias = norm.parameter("the bias", bias_at);
  const Array mean = norm.parameter("the mean", mean_at);
  const Array variance = norm.parameter("the variance", variance_at);
  call.reads_in_place(norm.x);
  for (const Array* input : {&scale, &bias, &mean, &variance}) call.reads(*input);
  y.declare(call);
  call.submit(cat(norm.describe(), " ", y.describe()), [=] {
    const Statistics statistics{mean.read(), inverse_deviations(variance.read(), epsilon)};
    y.store(norm.scaled(norm.standardised(norm.x.read(), statistics), scale.read(), bias.read()));
  });
  return success;
}

cudnnStatus_t cudnnBatchNormalizationForwardTrainingEx(
    cudnnHandle_t handle, cudnnBatchNormMode_t mode, cudnnBatchNormOps_t operations, const void* alpha,
    const void* beta, cudnnTensorDescriptor_t x_descriptor, const void* x_at, cudnnTensorDescriptor_t z_descriptor,
    const void* z_at, cudnnTensorDescriptor_t y_descriptor, void* y_at, cudnnTensorDescriptor_t parameters,
    const void* scale_at, const void* bias_at, double factor, void* running_mean_at, void* running_variance_at,
    double epsilon, void* saved_mean_at, void* saved_inverse_at, cudnnActivationDescriptor_t activation_descriptor,
    void* workspace, size_t workspace_size, void* reserve, size_t reserve_size) {
  Call call = call_on(handle);
  const BatchNormalization norm(mode, tensor_at("x", x_descriptor, x_at), parameters, epsilon);
  const Output y(tensor_at("y", y_descriptor, y_at), alpha, beta);
  expect_alike(y.tensor, norm.x);
  const auto activation = fused_activation(mode, operations, norm.x, activation_descriptor, Purpose::run);
  std::optional<Array> z;
  if (operations == CUDNN_BATCHNORM_OPS_BN_ADD_ACTIVATION) {
    z = tensor_at("z", z_descriptor, z_at);
    expect_alike(*z, norm.x);
    call.reads_in_place(*z);
  }
  expect(!saved_mean_at == !saved_inverse_at, "the saved mean and inverse variance must both be given, or neither");
  const Array scale = norm.parameter("the scale", scale_at);
  const Array bias = norm.parameter("the bias", bias_at);
  const auto running_mean = norm.optional_parameter("the running mean", running_mean_at);
  const auto running_variance = norm.optional_parameter("the running variance", running_variance_at);
  const auto saved_mean = norm.optional_parameter("the saved mean", saved_mean_at);
  const auto saved_inverse = norm.optional_parameter("the saved inverse variance", saved_inverse_at);
  call.uses({workspace, workspace_size});
  check(services().check_device_range(reserve, reserve_size, "the reserve space"), bad_param);
  call.reads_in_place(norm.x);
  call.reads(scale);
  call.reads(bias);
  y.declare(call);
  if (running_mean) call.blends_into(*running_mean, 1 - factor);
  if (running_variance) call.blends_into(*running_variance, 1 - factor);
  if (saved_mean) call.writes(*saved_mean);
  if (saved_inverse) call.writes(*saved_inverse);

  call.submit(cat(norm.describe(), " operations=", operations, " ", y.describe()), [=] {
    const Values x = norm.x.read();
    const Values mean = norm.means(x);
    const Values variance = norm.variances(x, mean);
    const Statistics statistics{mean, inverse_deviations(variance, epsilon)};
    Values result = norm.scaled(norm.standardised(x, statistics), scale.read(), bias.read());
    if (z) blend(result, 1, 1, *z);
    if (activation) {
      for (double& value : result) value = activation->apply(value);
    }
    y.store(std::move(result));

    update_running(running_mean, mean, factor);
    update_running(running_variance, norm.unbiased(variance), factor);
    if (saved_mean) saved_mean->write(statistics.mean);
    if (saved_inverse) saved_inverse->write(statistics.inverse_deviation);
  });
  return success;
}

cudnnStatus_t cudnnBatchNormalizationForwardTraining(cudnnHandle_t handle, cudnnBatchNormMode_t mode, const void* alpha,
                                                     const void* beta, cudnnTensorDescriptor_t x_descriptor,
                                                     const void* x, cudnnTensorDescriptor_t y_descriptor, void* y,
                                                     cudnnTensorDescriptor_t parameters, const void* scale,
                                                     const void* bias, double factor, void* running_mean,
                                                     void* running_variance, double epsilon, void* saved_mean,
                                                     void* saved_inverse) {
  return dnn::cudnnBatchNormalizationForwardTrainingEx(handle, mode, CUDNN_BATCHNORM_OPS_BN, alpha, beta, x_descriptor,
                                                       x, nullptr, nullptr, y_descriptor, y, parameters, scale, bias,
                                                       factor, running_mean, running_variance, epsilon, saved_mean,
                                                       saved_inverse, nullptr, nullptr, 0, nullptr, 0);
}

cudnnStatus_t cudnnBatchNormalizationBackwardEx(
    cudnnHandle_t handle, cudnnBatchNormMode_t mode, cudnnBatchNormOps_t operations, const void* alpha,
    const void* beta, const void* parameter_alpha, const void* parameter_beta, cudnnTensorDescriptor_t x_descriptor,
    const void* x_at, cudnnTensorDescriptor_t y_descriptor, const void* y_at, cudnnTensorDescriptor_t dy_descriptor,
    const void* dy_at, cudnnTensorDescriptor_t dz_descriptor, void* dz_at, cudnnTensorDescriptor_t dx_descriptor,
    void* dx_at, cudnnTensorDescriptor_t parameters, const void* scale_at, const void* bias_at, void* dscale_at,
    void* dbias_at, double epsilon, const void* saved_mean_at, const void* saved_inverse_at,
    cudnnActivationDescriptor_t activation_descriptor, void* workspace, size_t workspace_size, void* reserve,
    size_t reserve_size) {
  Call call = call_on(handle);
  const BatchNormalization norm(mode, tensor_at("x", x_descriptor, x_at), parameters, epsilon);
  const Array dy = tensor_at("dy", dy_descriptor, dy_at);
  const Output dx(tensor_at("dx", dx_descriptor, dx_at), alpha, beta);
  expect_alike(dy, norm.x);
  expect_alike(dx.tensor, norm.x);
  const auto activation = fused_activation(mode, operations, norm.x, activation_descriptor, Purpose::run);
  // ReLU's slope comes from y where z was added, and otherwise from y computed anew.
  std::optional<Array> y, dz, bias;
  if (operations == CUDNN_BATCHNORM_OPS_BN_ADD_ACTIVATION) {
    y = tensor_at("y", y_descriptor, y_at);
    dz = tensor_at("dz", dz_descriptor, dz_at);
    expect_alike(*y, norm.x);
    expect_alike(*dz, norm.x);
    call.reads_in_place(*y);
    call.writes(*dz);
  } else if (activation) {
    bias = norm.parameter("the bias", bias_at);
    call.reads(*bias);
  }
  expect(!saved_mean_at == !saved_inverse_at, "the saved mean and inverse variance must both be given, or neither");
  const Array scale = norm.parameter("the scale", scale_at);
  const Output dscale(norm.parameter("the scale's gradient", dscale_at), parameter_alpha, parameter_beta);
  const Output dbias(norm.parameter("the bias's gradient", dbias_at), parameter_alpha, parameter_beta);
  const auto saved_mean = norm.optional_parameter("the saved mean", saved_mean_at);
  const auto saved_inverse = norm.optional_parameter("the saved inverse variance", saved_inverse_at);
  call.uses({workspace, workspace_size});
  check(services().check_device_range(reserve, reserve_size, "the reserve space"), bad_param);
  call.reads_in_place(norm.x);
  call.reads_in_place(dy);
  call.reads(scale);
  if (saved_mean) call.reads(*saved_mean);
  if (saved_inverse) call.reads(*saved_inverse);
  for (const Output* output : {&dx, &dscale, &dbias}) output->declare(call);

  call.submit(cat(norm.describe(), " operations=", operations, " dy=", dy.place(), " ", dx.describe()), [=] {
    const Values x = norm.x.read();
    const Statistics statistics =
        saved_mean ? Statistics{saved_mean->read(), saved_inverse->read()} : norm.statistics_of(x, epsilon);
    const Values standardised = norm.standardised(x, statistics);
    Values gradient = dy.read();
    if (activation) {
      const Values output = y ? y->read() : norm.scaled(standardised, scale.read(), bias->read());
      for (std::size_t i = 0; i < gradient.size(); ++i) gradient[i] *= activation->slope(output[i]);
    }
    const Gradients gradients = norm.gradients(standardised, gradient, statistics, scale.read());
    if (dz) dz->write(gradient);
    dx.store(gradients.of_x);
    dscale.store(gradients.of_scale);
    dbias.store(gradients.of_bias);
  });
  return success;
}

cudnnStatus_t cudnnBatchNormalizationBackward(cudnnHandle_t handle, cudnnBatchNormMode_t mode, const void* alpha,
                                              const void* beta, const void* parameter_alpha, const void* parameter_beta,
                                              cudnnTensorDescriptor_t x_descriptor, const void* x,
                                              cudnnTensorDescriptor_t dy_descriptor, const void* dy,
                                              cudnnTensorDescriptor_t dx_descriptor, void* dx,
                                              cudnnTensorDescriptor_t parameters, const void* scale, void* dscale,
                                              void* dbias, double epsilon, const void* saved_mean,
                                              const void* saved_inverse) {
  return dnn::cudnnBatchNormalizationBackwardEx(
      handle, mode, CUDNN_BATCHNORM_OPS_BN, alpha, beta, parameter_alpha, parameter_beta, x_descriptor, x, nullptr,
      nullptr, dy_descriptor, dy, nullptr, nullptr, dx_descriptor, dx, parameters, scale, nullptr, dscale, dbias,
      epsilon, saved_mean, saved_inverse, nullptr, nullptr, 0, nullptr, 0);
}

}  // namespace cushim::sim::dnn
