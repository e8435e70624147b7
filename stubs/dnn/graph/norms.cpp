// Batch, layer, instance and RMS normalisation in a graph.
#include "dnn/broadcast.hpp"
#include "dnn/graph/ports.hpp"
#include "dnn/normalization.hpp"

namespace cushim::sim::dnn::graph {
namespace {

constexpr int rms_norm = 4;  // older headers lack it

Normalization normalization_of(const Descriptor& operation, int mode_attribute, int x_attribute, int scale_attribute,
                               int deviation_attribute) {
  const std::int64_t mode = operation.integer(mode_attribute);
  const Tensor x(operation.child(x_attribute));
  const Tensor scale(operation.child(scale_attribute));
  expect_broadcast(scale.array, x.array);
  Normalization norm{x.shape(), per_channel(x.array), scale.shape(), mode != rms_norm};
  if (mode == CUDNN_INSTANCE_NORM) {
    norm.groups[0] = norm.shape[0];
  } else if (mode == CUDNN_LAYER_NORM || mode == rms_norm) {
    // The axes that are normalised over are those of the scale, unless the statistics say otherwise.
    for (std::size_t i = 0; i < norm.shape.size(); ++i) norm.groups[i] = norm.parameters[i] == 1 ? norm.shape[i] : 1;
    if (operation.has(deviation_attribute)) {
      const Tensor deviation(operation.child(deviation_attribute));
      expect_broadcast(deviation.array, x.array);
      norm.groups = deviation.shape();
    }
  } else if (mode != CUDNN_BATCH_NORM) {
    fail_not_simulated(not_supported,
                       cat("normalisation mode ", mode, " is not simulated; batch, layer, instance and RMS are"));
  }
  return norm;
}

Values value_or_zeros(const Ports::Named& given, int attribute, const Shape& shape) {
  return given.contains(attribute) ? given.at(attribute) : Values(volume(shape));
}

Values moved_towards(Values running, const Values& latest, double factor) {
  for (std::size_t i = 0; i < running.size(); ++i) running[i] += factor * (latest[i] - running[i]);
  return running;
}

}  // namespace

Node norm_forward_node(const Descriptor& operation) {
  static constexpr int x = CUDNN_ATTR_OPERATION_NORM_FWD_XDESC;
  static constexpr int y = CUDNN_ATTR_OPERATION_NORM_FWD_YDESC;
  static constexpr int scale = CUDNN_ATTR_OPERATION_NORM_FWD_SCALE_DESC;
  static constexpr int bias = CUDNN_ATTR_OPERATION_NORM_FWD_BIAS_DESC;
  static constexpr int mean = CUDNN_ATTR_OPERATION_NORM_FWD_MEAN_DESC;
  static constexpr int deviation = CUDNN_ATTR_OPERATION_NORM_FWD_INV_VARIANCE_DESC;
  static constexpr int epsilon = CUDNN_ATTR_OPERATION_NORM_FWD_EPSILON_DESC;
  static constexpr int factor = CUDNN_ATTR_OPERATION_NORM_FWD_EXP_AVG_FACTOR_DESC;
  static constexpr int old_mean = CUDNN_ATTR_OPERATION_NORM_FWD_INPUT_RUNNING_MEAN_DESC;
  static constexpr int old_variance = CUDNN_ATTR_OPERATION_NORM_FWD_INPUT_RUNNING_VAR_DESC;
  static constexpr int new_mean = CUDNN_ATTR_OPERATION_NORM_FWD_OUTPUT_RUNNING_MEAN_DESC;
  static constexpr int new_variance = CUDNN_ATTR_OPERATION_NORM_FWD_OUTPUT_RUNNING_VAR_DESC;

  const Normalization norm = normalization_of(operation, CUDNN_ATTR_OPERATION_NORM_FWD_MODE, x, scale, deviation);
  Ports ports(operation);
  ports.takes(x, norm.shape);
  ports.takes(scale, norm.parameters);
  ports.may_take(bias, norm.parameters);
  ports.gives(y, norm.shape);
  if (operation.integer(CUDNN_ATTR_OPERATION_NORM_FWD_PHASE) == CUDNN_NORM_FWD_INFERENCE &&
      operation.integer(CUDNN_ATTR_OPERATION_NORM_FWD_MODE) == CUDNN_BATCH_NORM) {
    for (const int input : {mean, deviation}) ports.takes(input, norm.groups);
  } else {
    ports.takes_scalar(epsilon);
    for (const int output : {mean, deviation}) ports.may_give(output, norm.groups);
  }
  const bool has_running = operation.has(new_mean) || operation.has(new_variance);
  if (has_running) {
    ports.takes_scalar(factor);
    for (const int input : {old_mean, old_variance}) ports.takes(input, norm.groups);
    for (const int output : {new_mean, new_variance}) ports.gives(output, norm.groups);
  }
  return ports.node([norm, has_running](const Ports::Named& in) {
    const Statistics statistics =
        in.contains(mean) ? Statistics{in.at(mean), in.at(deviation)} : norm.statistics_of(in.at(x), in.at(epsilon)[0]);
    Ports::Named out{{mean, statistics.mean}, {deviation, statistics.inverse_deviation}};
    out[y] =
        norm.scaled(norm.standardised(in.at(x), statistics), in.at(scale), value_or_zeros(in, bias, norm.parameters));
    if (has_running) {
      out[new_mean] = moved_towards(in.at(old_mean), statistics.mean, in.at(factor)[0]);
      out[new_variance] = moved_towards(in.at(old_variance), norm.unbiased(norm.variances(in.at(x), statistics.mean)),
                                        in.at(factor)[0]);
    }
    return out;
  });
}

Node norm_backward_node(const Descriptor& operation) {
  static constexpr int x = CUDNN_ATTR_OPERATION_NORM_BWD_XDESC;
  static constexpr int dy = CUDNN_ATTR_OPERATION_NORM_BWD_DYDESC;
  static constexpr int scale = CUDNN_ATTR_OPERATION_NORM_BWD_SCALE_DESC;
  static constexpr int mean = CUDNN_ATTR_OPERATION_NORM_BWD_MEAN_DESC;
  static constexpr int deviation = CUDNN_ATTR_OPERATION_NORM_BWD_INV_VARIANCE_DESC;
  static constexpr int epsilon = CUDNN_ATTR_OPERATION_NORM_BWD_EPSILON_DESC;
  static constexpr int dx = CUDNN_ATTR_OPERATION_NORM_BWD_DXDESC;
  static constexpr int dscale = CUDNN_ATTR_OPERATION_NORM_BWD_DSCALE_DESC;
  static constexpr int dbias = CUDNN_ATTR_OPERATION_NORM_BWD_DBIAS_DESC;

  const Normalization norm = normalization_of(operation, CUDNN_ATTR_OPERATION_NORM_BWD_MODE, x, scale, deviation);
  Ports ports(operation);
  for (const int input : {x, dy}) ports.takes(input, norm.shape);
  ports.takes(scale, norm.parameters);
  if (operation.has(deviation)) {
    ports.takes(deviation, norm.groups);
    if (norm.centres) ports.takes(mean, norm.groups);
  } else {
    ports.takes_scalar(epsilon);
  }
  ports.gives(dx, norm.shape);
  for (const int output : {dscale, dbias}) ports.may_give(output, norm.parameters);
  return ports.node([norm](const Ports::Named& in) {
    const Statistics statistics = in.contains(deviation)
                                      ? Statistics{value_or_zeros(in, mean, norm.groups), in.at(deviation)}
                                      : norm.statistics_of(in.at(x), in.at(epsilon)[0]);
    const Gradients gradients =
        norm.gradients(norm.standardised(in.at(x), statistics), in.at(dy), statistics, in.at(scale));
    return Ports::Named{{dx, gradients.of_x}, {dscale, gradients.of_scale}, {dbias, gradients.of_bias}};
  });
}

}  // namespace cushim::sim::dnn::graph
