// Batch normalisation, with the addition and activation that its Ex forms fuse. The plain forms of training are in
// codegen/forwards.py.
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

/// What the forward pass may keep for the backward one.
struct SavedStatistics {
  Array mean;
  Array inverse_deviation;

  Statistics read() const { return {mean.read(), inverse_deviation.read()}; }
};

/// It knows the descriptor that the scale, the bias and the statistics share.
class BatchNormalization : public Normalization {
 public:
  BatchNormalization(cudnnBatchNormMode_t mode, const Array& x, cudnnTensorDescriptor_t descriptor, double epsilon)
      : Normalization{x.shape(), statistics_shape(x, mode), statistics_shape(x, mode)},
        description(cat("mode=", mode, " ", describe_tensor(x), " epsilon=", describe(epsilon))),
        parameters_(tensor_at("the scale", descriptor)) {
    expect_shape(parameters_, parameters);
    const Element wanted = f32_or_f64(x.element);
    expect(parameters_.element == wanted, "the scale is of ", parameters_.element.name, ", and must be of ",
           wanted.name);
    expect(epsilon >= CUDNN_BN_MIN_EPSILON, "epsilon is ", describe(epsilon),
           ", and must be at least CUDNN_BN_MIN_EPSILON");
  }

  Array parameter(const char* what, const void* pointer) const {
    return {what, pointer, parameters_.element, parameters_.axes};
  }

  std::optional<SavedStatistics> saved_statistics(const void* mean, const void* inverse) const {
    expect(!mean == !inverse, "the saved mean and inverse variance must both be given, or neither");
    if (!mean) return std::nullopt;
    return SavedStatistics{parameter("the saved mean", mean), parameter("the saved inverse variance", inverse)};
  }

  std::string description;  ///< for the log

 private:
  Array parameters_;
};

/// The activation that is fused, if any.
std::optional<Activation> fused_activation(cudnnBatchNormMode_t mode, cudnnBatchNormOps_t operations, const Array& x,
                                           cudnnActivationDescriptor_t descriptor, Purpose purpose) {
  expect_enumerator("set of batch normalisation operations", operations, CUDNN_BATCHNORM_OPS_BN_ADD_ACTIVATION);
  statistics_shape(x, mode);
  if (operations == CUDNN_BATCHNORM_OPS_BN) return std::nullopt;
  expect_supported(purpose, mode == CUDNN_BATCHNORM_SPATIAL_PERSISTENT && x.axes[1].stride == 1,
                   "a fused activation needs CUDNN_BATCHNORM_SPATIAL_PERSISTENT and an NHWC x");
  const Activation activation = activation_of(descriptor);
  expect_supported(purpose, activation.mode == CUDNN_ACTIVATION_RELU, "the fused activation must be ReLU");
  return activation;
}

/// No simulated normalisation needs a workspace or a reserve space, so these are only checked.
void check_spaces(Call& call, const Workspace& workspace, const Workspace& reserve) {
  call.uses(workspace);
  check(services().check_device_range(reserve.pointer, reserve.given, "the reserve space"), bad_param);
}

void give_no_bytes(cudnnBatchNormMode_t mode, cudnnBatchNormOps_t operations, cudnnTensorDescriptor_t x,
                   cudnnActivationDescriptor_t activation, size_t* size) {
  if (operations == CUDNN_BATCHNORM_OPS_BN_ADD_ACTIVATION)
    fused_activation(mode, operations, tensor_at("x", x), activation, Purpose::query);
  give(size, 0);
}

}  // namespace

void cudnnDeriveBNTensorDescriptor(cudnnTensorDescriptor_t derived, const Array& x, cudnnBatchNormMode_t mode) {
  set_packed_tensor(derived, x.element == f64 ? CUDNN_DATA_DOUBLE : CUDNN_DATA_FLOAT, statistics_shape(x, mode));
}

void cudnnGetBatchNormalizationForwardTrainingExWorkspaceSize(const Session&, cudnnBatchNormMode_t mode,
                                                              cudnnBatchNormOps_t operations, cudnnTensorDescriptor_t x,
                                                              cudnnTensorDescriptor_t, cudnnTensorDescriptor_t,
                                                              cudnnTensorDescriptor_t,
                                                              cudnnActivationDescriptor_t activation, size_t* size) {
  give_no_bytes(mode, operations, x, activation, size);
}

void cudnnGetBatchNormalizationBackwardExWorkspaceSize(const Session&, cudnnBatchNormMode_t mode,
                                                       cudnnBatchNormOps_t operations, cudnnTensorDescriptor_t x,
                                                       cudnnTensorDescriptor_t, cudnnTensorDescriptor_t,
                                                       cudnnTensorDescriptor_t, cudnnTensorDescriptor_t,
                                                       cudnnTensorDescriptor_t, cudnnActivationDescriptor_t activation,
                                                       size_t* size) {
  give_no_bytes(mode, operations, x, activation, size);
}

void cudnnGetBatchNormalizationTrainingExReserveSpaceSize(const Session&, cudnnBatchNormMode_t mode,
                                                          cudnnBatchNormOps_t operations,
                                                          cudnnActivationDescriptor_t activation,
                                                          cudnnTensorDescriptor_t x, size_t* size) {
  give_no_bytes(mode, operations, x, activation, size);
}

void cudnnBatchNormalizationForwardInference(Call& call, cudnnBatchNormMode_t mode, const void* alpha, const void* beta,
                                             const Array& x, const Array& y, cudnnTensorDescriptor_t parameters,
                                             const void* scale_at, const void* bias_at, const void* mean_at,
                                             const void* variance_at, double epsilon) {
  const BatchNormalization norm(mode, x, parameters, epsilon);
  const Output output(y, alpha, beta);
  expect_alike(y, x);
  const Array scale = norm.parameter("the scale", scale_at);
  const Array bias = norm.parameter("the bias", bias_at);
  const Array mean = norm.parameter("the mean", mean_at);
  const Array variance = norm.parameter("the variance", variance_at);
  call.reads_in_place(x);
  for (const Array* input : {&scale, &bias, &mean, &variance}) call.reads(*input);
  output.submit(call, norm.description, [=] {
    const Statistics statistics{mean.read(), inverse_deviations(variance.read(), epsilon)};
    return norm.forward(x.read(), statistics, scale.read(), bias.read());
  });
}

void cudnnBatchNormalizationForwardTrainingEx(Call& call, cudnnBatchNormMode_t mode, cudnnBatchNormOps_t operations,
                                              const void* alpha, const void* beta, const Array& x,
                                              cudnnTensorDescriptor_t z_descriptor, const void* z_at, const Array& y,
                                              cudnnTensorDescriptor_t parameters, const void* scale_at,
                                              const void* bias_at, double factor, void* running_mean_at,
                                              void* running_variance_at, double epsilon, void* saved_mean_at,
                                              void* saved_inverse_at, cudnnActivationDescriptor_t activation_descriptor,
                                              const Workspace& workspace, const Workspace& reserve) {
  const BatchNormalization norm(mode, x, parameters, epsilon);
  const Output output(y, alpha, beta);
  expect_alike(y, x);
  const auto activation = fused_activation(mode, operations, x, activation_descriptor, Purpose::run);
  std::optional<Array> z;
  if (operations == CUDNN_BATCHNORM_OPS_BN_ADD_ACTIVATION) {
    z = tensor_like(x, "z", z_descriptor, z_at);
    call.reads_in_place(*z);
  }
  const auto saved = norm.saved_statistics(saved_mean_at, saved_inverse_at);
  const Array scale = norm.parameter("the scale", scale_at);
  const Array bias = norm.parameter("the bias", bias_at);
  const Array running_mean = norm.parameter("the running mean", running_mean_at);
  const Array running_variance = norm.parameter("the running variance", running_variance_at);
  check_spaces(call, workspace, reserve);
  call.reads_in_place(x);
  call.reads(scale);
  call.reads(bias);
  if (running_mean_at) call.blends_into(running_mean, 1 - factor);
  if (running_variance_at) call.blends_into(running_variance, 1 - factor);
  if (saved) call.writes(saved->mean);
  if (saved) call.writes(saved->inverse_deviation);

  output.submit(call, cat(norm.description, " operations=", operations), [=] {
    const Values input = x.read();
    const Values mean = norm.means(input);
    const Values variance = norm.variances(input, mean);
    const Statistics statistics{mean, inverse_deviations(variance, epsilon)};
    Values result = norm.forward(input, statistics, scale.read(), bias.read());
    if (z) result = blended(std::move(result), 1, 1, *z);
    if (activation) result = activation->forward(std::move(result));

    if (running_mean_at) running_mean.blend(mean, factor, 1 - factor);
    if (running_variance_at) running_variance.blend(norm.unbiased(variance), factor, 1 - factor);
    if (saved) saved->mean.write(statistics.mean);
    if (saved) saved->inverse_deviation.write(statistics.inverse_deviation);
    return result;
  });
}

void cudnnBatchNormalizationBackwardEx(Call& call, cudnnBatchNormMode_t mode, cudnnBatchNormOps_t operations,
                                       const void* alpha, const void* beta, const void* parameter_alpha,
                                       const void* parameter_beta, const Array& x, cudnnTensorDescriptor_t y_descriptor,
                                       const void* y_at, const Array& dy, cudnnTensorDescriptor_t dz_descriptor,
                                       void* dz_at, const Array& dx, cudnnTensorDescriptor_t parameters,
                                       const void* scale_at, const void* bias_at, void* dscale_at, void* dbias_at,
                                       double epsilon, const void* saved_mean_at, const void* saved_inverse_at,
                                       cudnnActivationDescriptor_t activation_descriptor, const Workspace& workspace,
                                       const Workspace& reserve) {
  const BatchNormalization norm(mode, x, parameters, epsilon);
  const Output output(dx, alpha, beta);
  expect_alike(dy, x);
  expect_alike(dx, x);
  const auto activation = fused_activation(mode, operations, x, activation_descriptor, Purpose::run);
  // ReLU's slope comes from y where z was added, and otherwise from y computed anew.
  const Array bias = norm.parameter("the bias", bias_at);
  std::optional<Array> y, dz;
  if (operations == CUDNN_BATCHNORM_OPS_BN_ADD_ACTIVATION) {
    y = tensor_like(x, "y", y_descriptor, y_at);
    dz = tensor_like(x, "dz", dz_descriptor, dz_at);
    call.reads_in_place(*y);
    call.writes(*dz);
  } else if (activation) {
    call.reads(bias);
  }
  const auto saved = norm.saved_statistics(saved_mean_at, saved_inverse_at);
  const Array scale = norm.parameter("the scale", scale_at);
  const Output dscale(norm.parameter("the scale's gradient", dscale_at), parameter_alpha, parameter_beta);
  const Output dbias(norm.parameter("the bias's gradient", dbias_at), parameter_alpha, parameter_beta);
  check_spaces(call, workspace, reserve);
  call.reads_in_place(x);
  call.reads_in_place(dy);
  call.reads(scale);
  if (saved) call.reads(saved->mean);
  if (saved) call.reads(saved->inverse_deviation);
  dscale.declare(call);
  dbias.declare(call);

  output.submit(call, cat(norm.description, " operations=", operations, " dy=", dy.place()), [=] {
    const Values input = x.read();
    const Statistics statistics = saved ? saved->read() : norm.statistics_of(input, epsilon);
    Values gradient = dy.read();
    if (activation)
      gradient =
          activation->backward(y ? y->read() : norm.forward(input, statistics, scale.read(), bias.read()), gradient);
    const Gradients gradients = norm.backward(input, gradient, statistics, scale.read());
    if (dz) dz->write(gradient);
    dscale.store(gradients.of_scale);
    dbias.store(gradients.of_bias);
    return gradients.of_x;
  });
}

}  // namespace cushim::sim::dnn
