// The classic API's convolutions, and their queries for algorithms and workspaces.
#include "dnn/activation.hpp"
#include "dnn/broadcast.hpp"
#include "dnn/convolution_plan.hpp"

namespace cushim::sim::dnn {
namespace {

// Short names, for the signatures below.
using Tensor = cudnnTensorDescriptor_t;
using Filter = cudnnFilterDescriptor_t;
using Settings = cudnnConvolutionDescriptor_t;

ConvolutionPlan query(cudnnHandle_t handle, Direction direction, Settings settings, Tensor x, Filter w, Tensor y) {
  return {handle, direction, settings, tensor_at("x", x), filter_at("w", w), tensor_at("y", y), Purpose::query};
}

template <class Result>
cudnnStatus_t list_algorithms(const ConvolutionPlan& plan, int wanted, int* count, Result* results,
                              std::size_t most_workspace = SIZE_MAX) {
  expect(wanted > 0, "requestedAlgoCount is ", wanted, ", and must be positive");
  expect(results != nullptr, "perfResults is null");
  give(count, 0);
  for (const int algorithm : plan.algorithms()) {
    if (*count == wanted || plan.workspace(algorithm) > most_workspace) continue;
    Result& result = results[*count];
    result = {};
    result.algo = static_cast<decltype(result.algo)>(algorithm);
    result.time = -1;
    result.memory = plan.workspace(algorithm);
    result.determinism = CUDNN_DETERMINISTIC;
    result.mathType = plan.math();
    ++*count;
  }
  return success;
}

/// The real search runs and times each algorithm.
template <class Result>
cudnnStatus_t find_algorithms(const ConvolutionPlan& plan, int wanted, int* count, Result* results,
                              std::size_t most_workspace = SIZE_MAX) {
  check(services().unsafe_during_capture(), CUDNN_STATUS_INTERNAL_ERROR);
  return list_algorithms(plan, wanted, count, results, most_workspace);
}

/// With the caller's own tensors and workspace, which are checked and left as they are.
template <class Result>
cudnnStatus_t find_algorithms_with(cudnnHandle_t handle, Direction direction, Settings settings, const Array& x,
                                   const Array& w, const Array& y, const Workspace& workspace, int wanted, int* count,
                                   Result* results) {
  const ConvolutionPlan plan(handle, direction, settings, x, w, y, Purpose::query);
  for (const Array* tensor : {&x, &w, &y}) tensor->check(bad_param);
  workspace.check(bad_param);
  return find_algorithms(plan, wanted, count, results, workspace.given);
}

cudnnStatus_t convolve(Call call, const ConvolutionPlan& plan, int algorithm, void* workspace,
                       std::size_t workspace_size, const Output& output) {
  call.uses({workspace, workspace_size, plan.workspace(algorithm)});
  const std::function<Values()> result = plan.prepare(call, algorithm);
  output.declare(call);
  call.submit(cat(plan.describe(), " ", output.describe()), [=] { output.store(result()); });
  return success;
}

}  // namespace

cudnnStatus_t cudnnGetConvolutionForwardAlgorithmMaxCount(cudnnHandle_t handle, int* count) {
  session_of(handle);
  return give(count, CUDNN_CONVOLUTION_FWD_ALGO_COUNT);
}

cudnnStatus_t cudnnGetConvolutionForwardAlgorithm_v7(cudnnHandle_t handle, Tensor x, Filter w, Settings settings,
                                                     Tensor y, int wanted, int* count,
                                                     cudnnConvolutionFwdAlgoPerf_t* results) {
  return list_algorithms(query(handle, Direction::forward, settings, x, w, y), wanted, count, results);
}

cudnnStatus_t cudnnFindConvolutionForwardAlgorithm(cudnnHandle_t handle, Tensor x, Filter w, Settings settings,
                                                   Tensor y, int wanted, int* count,
                                                   cudnnConvolutionFwdAlgoPerf_t* results) {
  return find_algorithms(query(handle, Direction::forward, settings, x, w, y), wanted, count, results);
}

cudnnStatus_t cudnnFindConvolutionForwardAlgorithmEx(cudnnHandle_t handle, Tensor x, const void* x_at, Filter w,
                                                     const void* w_at, Settings settings, Tensor y, void* y_at,
                                                     int wanted, int* count, cudnnConvolutionFwdAlgoPerf_t* results,
                                                     void* workspace, size_t workspace_size) {
  return find_algorithms_with(handle, Direction::forward, settings, tensor_at("x", x, x_at), filter_at("w", w, w_at),
                              tensor_at("y", y, y_at), {workspace, workspace_size}, wanted, count, results);
}

cudnnStatus_t cudnnGetConvolutionForwardWorkspaceSize(cudnnHandle_t handle, Tensor x, Filter w, Settings settings,
                                                      Tensor y, cudnnConvolutionFwdAlgo_t algorithm, size_t* size) {
  return give(size, query(handle, Direction::forward, settings, x, w, y).workspace(algorithm));
}

cudnnStatus_t cudnnGetConvolutionBackwardDataAlgorithmMaxCount(cudnnHandle_t handle, int* count) {
  session_of(handle);
  return give(count, CUDNN_CONVOLUTION_BWD_DATA_ALGO_COUNT);
}

cudnnStatus_t cudnnGetConvolutionBackwardDataAlgorithm_v7(cudnnHandle_t handle, Filter w, Tensor y, Settings settings,
                                                          Tensor x, int wanted, int* count,
                                                          cudnnConvolutionBwdDataAlgoPerf_t* results) {
  return list_algorithms(query(handle, Direction::backward_data, settings, x, w, y), wanted, count, results);
}

cudnnStatus_t cudnnFindConvolutionBackwardDataAlgorithm(cudnnHandle_t handle, Filter w, Tensor y, Settings settings,
                                                        Tensor x, int wanted, int* count,
                                                        cudnnConvolutionBwdDataAlgoPerf_t* results) {
  return find_algorithms(query(handle, Direction::backward_data, settings, x, w, y), wanted, count, results);
}

cudnnStatus_t cudnnFindConvolutionBackwardDataAlgorithmEx(cudnnHandle_t handle, Filter w, const void* w_at, Tensor y,
                                                          const void* y_at, Settings settings, Tensor x, void* x_at,
                                                          int wanted, int* count,
                                                          cudnnConvolutionBwdDataAlgoPerf_t* results, void* workspace,
                                                          size_t workspace_size) {
  return find_algorithms_with(handle, Direction::backward_data, settings, tensor_at("x", x, x_at),
                              filter_at("w", w, w_at), tensor_at("y", y, y_at), {workspace, workspace_size}, wanted,
                              count, results);
}

cudnnStatus_t cudnnGetConvolutionBackwardDataWorkspaceSize(cudnnHandle_t handle, Filter w, Tensor y, Settings settings,
                                                           Tensor x, cudnnConvolutionBwdDataAlgo_t algorithm,
                                                           size_t* size) {
  return give(size, query(handle, Direction::backward_data, settings, x, w, y).workspace(algorithm));
}

cudnnStatus_t cudnnGetConvolutionBackwardFilterAlgorithmMaxCount(cudnnHandle_t handle, int* count) {
  session_of(handle);
  return give(count, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_COUNT);
}

cudnnStatus_t cudnnGetConvolutionBackwardFilterAlgorithm_v7(cudnnHandle_t handle, Tensor x, Tensor y, Settings settings,
                                                            Filter w, int wanted, int* count,
                                                            cudnnConvolutionBwdFilterAlgoPerf_t* results) {
  return list_algorithms(query(handle, Direction::backward_filter, settings, x, w, y), wanted, count, results);
}

cudnnStatus_t cudnnFindConvolutionBackwardFilterAlgorithm(cudnnHandle_t handle, Tensor x, Tensor y, Settings settings,
                                                          Filter w, int wanted, int* count,
                                                          cudnnConvolutionBwdFilterAlgoPerf_t* results) {
  return find_algorithms(query(handle, Direction::backward_filter, settings, x, w, y), wanted, count, results);
}

cudnnStatus_t cudnnFindConvolutionBackwardFilterAlgorithmEx(cudnnHandle_t handle, Tensor x, const void* x_at, Tensor y,
                                                            const void* y_at, Settings settings, Filter w, void* w_at,
                                                            int wanted, int* count,
                                                            cudnnConvolutionBwdFilterAlgoPerf_t* results,
                                                            void* workspace, size_t workspace_size) {
  return find_algorithms_with(handle, Direction::backward_filter, settings, tensor_at("x", x, x_at),
                              filter_at("w", w, w_at), tensor_at("y", y, y_at), {workspace, workspace_size}, wanted,
                              count, results);
}

cudnnStatus_t cudnnGetConvolutionBackwardFilterWorkspaceSize(cudnnHandle_t handle, Tensor x, Tensor y,
                                                             Settings settings, Filter w,
                                                             cudnnConvolutionBwdFilterAlgo_t algorithm, size_t* size) {
  return give(size, query(handle, Direction::backward_filter, settings, x, w, y).workspace(algorithm));
}

cudnnStatus_t cudnnConvolutionForward(cudnnHandle_t handle, const void* alpha, Tensor x, const void* x_at, Filter w,
                                      const void* w_at, Settings settings, cudnnConvolutionFwdAlgo_t algorithm,
                                      void* workspace, size_t workspace_size, const void* beta, Tensor y, void* y_at) {
  const Array output = tensor_at("y", y, y_at);
  const ConvolutionPlan plan(handle, Direction::forward, settings, tensor_at("x", x, x_at), filter_at("w", w, w_at),
                             output, Purpose::run);
  return convolve(call_on(handle), plan, algorithm, workspace, workspace_size, {output, alpha, beta});
}

cudnnStatus_t cudnnConvolutionBackwardData(cudnnHandle_t handle, const void* alpha, Filter w, const void* w_at,
                                           Tensor dy, const void* dy_at, Settings settings,
                                           cudnnConvolutionBwdDataAlgo_t algorithm, void* workspace,
                                           size_t workspace_size, const void* beta, Tensor dx, void* dx_at) {
  const Array output = tensor_at("dx", dx, dx_at);
  const ConvolutionPlan plan(handle, Direction::backward_data, settings, output, filter_at("w", w, w_at),
                             tensor_at("dy", dy, dy_at), Purpose::run);
  return convolve(call_on(handle), plan, algorithm, workspace, workspace_size, {output, alpha, beta});
}

cudnnStatus_t cudnnConvolutionBackwardFilter(cudnnHandle_t handle, const void* alpha, Tensor x, const void* x_at,
                                             Tensor dy, const void* dy_at, Settings settings,
                                             cudnnConvolutionBwdFilterAlgo_t algorithm, void* workspace,
                                             size_t workspace_size, const void* beta, Filter dw, void* dw_at) {
  const Array output = filter_at("dw", dw, dw_at);
  const ConvolutionPlan plan(handle, Direction::backward_filter, settings, tensor_at("x", x, x_at), output,
                             tensor_at("dy", dy, dy_at), Purpose::run);
  return convolve(call_on(handle), plan, algorithm, workspace, workspace_size, {output, alpha, beta});
}

cudnnStatus_t cudnnConvolutionBackwardBias(cudnnHandle_t handle, const void* alpha, Tensor dy_descriptor,
                                           const void* dy_at, const void* beta, Tensor db_descriptor, void* db_at) {
  Call call = call_on(handle);
  const Array dy = tensor_at("dy", dy_descriptor, dy_at);
  const Output db(tensor_at("db", db_descriptor, db_at), alpha, beta);
  expect_shape(db.tensor, per_channel(dy));
  expect_same_type(db.tensor, dy);
  call.reads(dy);
  db.declare(call);
  call.submit(cat(describe_tensor(dy), " ", db.describe()),
              [=] { db.store(reduce(CUDNN_REDUCE_TENSOR_ADD, dy.read(), dy.shape(), db.tensor.shape())); });
  return success;
}

// y = activation(alpha1 * convolution + alpha2 * z + bias)
cudnnStatus_t cudnnConvolutionBiasActivationForward(cudnnHandle_t handle, const void* alpha1_at, Tensor x_descriptor,
                                                    const void* x_at, Filter w, const void* w_at, Settings settings,
                                                    cudnnConvolutionFwdAlgo_t algorithm, void* workspace,
                                                    size_t workspace_size, const void* alpha2_at, Tensor z_descriptor,
                                                    const void* z_at, Tensor bias_descriptor, const void* bias_at,
                                                    cudnnActivationDescriptor_t activation_descriptor,
                                                    Tensor y_descriptor, void* y_at) {
  Call call = call_on(handle);
  const Array x = tensor_at("x", x_descriptor, x_at);
  const Array y = tensor_at("y", y_descriptor, y_at);
  const Array z = tensor_at("z", z_descriptor, z_at);
  const Array bias = tensor_at("bias", bias_descriptor, bias_at);
  const ConvolutionPlan plan(handle, Direction::forward, settings, x, filter_at("w", w, w_at), y, Purpose::run);
  const Activation activation = activation_of(activation_descriptor);
  if (activation.mode != CUDNN_ACTIVATION_RELU && activation.mode != CUDNN_ACTIVATION_IDENTITY)
    fail_and_explain(not_supported, "the activation must be CUDNN_ACTIVATION_RELU or CUDNN_ACTIVATION_IDENTITY");
  if (bias.shape() != per_channel(y))
    fail_and_explain(unsupported_shape,
                     cat("the shape of bias is ", describe(bias.shape()), ", and must be ", describe(per_channel(y))));
  if (z.shape() != y.shape()) fail_and_explain(unsupported_shape, "z and y differ in shape");
  const Element bias_element = x.element == s8 ? f32 : y.element;
  if (bias.element != bias_element || z.element != y.element)
    fail_and_explain(unsupported_type, cat("bias must be of ", bias_element.name, ", and z of ", y.element.name));
  const double alpha1 = factor_for(y, "alpha1", alpha1_at);
  const double alpha2 = factor_for(y, "alpha2", alpha2_at);

  call.uses({workspace, workspace_size, plan.workspace(algorithm)});
  const std::function<Values()> result = plan.prepare(call, algorithm);
  if (alpha2 != 0) call.reads_in_place(z);
  call.reads(bias);
  call.writes(y);
  call.submit(cat(plan.describe(), " z=", z.place(), " bias=", bias.place(), " y=", y.place(),
                  " alpha1=", describe(alpha1), " alpha2=", describe(alpha2), " activation=", activation.mode),
              [=] {
                Values values = result();
                blend(values, alpha1, alpha2, z);
                const Values terms = broadcast(bias.read(), bias.shape(), y.shape());
                for (std::size_t i = 0; i < values.size(); ++i) values[i] = activation.apply(values[i] + terms[i]);
                y.write(values);
              });
  return success;
}

}  // namespace cushim::sim::dnn
