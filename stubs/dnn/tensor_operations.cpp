// Element-wise work on whole tensors, and their reduction.
#include "common/registry.hpp"
#include "dnn/broadcast.hpp"
#include "dnn/tensors.hpp"

namespace cushim::sim::dnn {
namespace {

struct Elementwise {
  cudnnOpTensorOp_t operation = CUDNN_OP_TENSOR_ADD;
  cudnnDataType_t compute = CUDNN_DATA_FLOAT;
  cudnnNanPropagation_t nan{};

  bool is_unary() const { return operation == CUDNN_OP_TENSOR_SQRT || operation == CUDNN_OP_TENSOR_NOT; }

  double apply(double a, double b) const {
    switch (operation) {
      case CUDNN_OP_TENSOR_ADD: return a + b;
      case CUDNN_OP_TENSOR_MUL: return a * b;
      case CUDNN_OP_TENSOR_MIN: return lesser_of(a, b, propagates(nan));
      case CUDNN_OP_TENSOR_MAX: return greater_of(a, b, propagates(nan));
      case CUDNN_OP_TENSOR_SQRT: return std::sqrt(a);
      default: return 1 - a;
    }
  }
};

struct Reduction {
  cudnnReduceTensorOp_t operation = CUDNN_REDUCE_TENSOR_ADD;
  cudnnDataType_t compute = CUDNN_DATA_FLOAT;
  cudnnNanPropagation_t nan{};
  cudnnReduceTensorIndices_t indices{};
  cudnnIndicesType_t index_type{};

  bool gives_indices() const {
    return indices == CUDNN_REDUCE_TENSOR_FLATTENED_INDICES &&
           (operation == CUDNN_REDUCE_TENSOR_MIN || operation == CUDNN_REDUCE_TENSOR_MAX ||
            operation == CUDNN_REDUCE_TENSOR_AMAX);
  }

  /// For each result, the first of its terms that it equals, counted among those terms.
  Values indices_of(const Values& results, const Shape& small, const Values& values, const Shape& large) const {
    Values found(results.size(), -1);
    Values seen(results.size());
    const std::vector<std::size_t> groups = broadcast_indices(small, large);
    for (std::size_t i = 0; i < values.size(); ++i) {
      const std::size_t group = groups[i];
      const double term = operation == CUDNN_REDUCE_TENSOR_AMAX ? std::abs(values[i]) : values[i];
      const bool is_result = term == results[group] || (std::isnan(term) && std::isnan(results[group]));
      if (is_result && found[group] < 0) found[group] = seen[group];
      ++seen[group];
    }
    return found;
  }
};

constinit Registry<cudnnOpTensorDescriptor_t, Elementwise, bad_param> elementwise("cuDNN tensor operation descriptor");
constinit Registry<cudnnReduceTensorDescriptor_t, Reduction, bad_param> reductions("cuDNN reduction descriptor");

void check_compute_type(cudnnDataType_t compute, const Array& output) {
  const Element wanted = output.element == f64 ? f64 : f32;
  if (element_of(compute) != wanted)
    fail_and_explain(not_supported,
                     cat("the compute type is ", element_of(compute).name, ", and must be ", wanted.name));
}

cudnnStatus_t copy_into(Call call, const Array& input, const Output& output) {
  call.reads_in_place(input);
  output.declare(call);
  call.submit(cat(describe_tensor(input), " ", output.describe()),
              [=] { output.store(broadcast(input.read(), input.shape(), output.tensor.shape())); });
  return success;
}

}  // namespace

cudnnStatus_t cudnnAddTensor(cudnnHandle_t handle, const void* alpha, cudnnTensorDescriptor_t a_descriptor,
                             const void* a_at, const void* beta, cudnnTensorDescriptor_t c_descriptor, void* c_at) {
  const Array a = tensor_at("A", a_descriptor, a_at);
  const Array c = tensor_at("C", c_descriptor, c_at);
  expect_broadcast(a, c);
  expect_same_type(a, c);
  return copy_into(call_on(handle), a, {c, alpha, beta});
}

cudnnStatus_t cudnnTransformTensor(cudnnHandle_t handle, const void* alpha, cudnnTensorDescriptor_t x_descriptor,
                                   const void* x_at, const void* beta, cudnnTensorDescriptor_t y_descriptor,
                                   void* y_at) {
  const Array x = tensor_at("x", x_descriptor, x_at);
  const Array y = tensor_at("y", y_descriptor, y_at);
  expect_shape(y, x.shape());
  return copy_into(call_on(handle), x, {y, alpha, beta});
}

cudnnStatus_t cudnnSetTensor(cudnnHandle_t handle, cudnnTensorDescriptor_t descriptor, void* y_at,
                             const void* value_at) {
  Call call = call_on(handle);
  const Array y = tensor_at("y", descriptor, y_at);
  const Parameter value(packed_array("value", value_at, y.element, 1, Side::host), bad_param);
  call.writes(y);
  call.submit(cat(describe_tensor(y), " ", value.describe()),
              [=] { y.write(Values(volume(y.shape()), value.value())); });
  return success;
}

cudnnStatus_t cudnnScaleTensor(cudnnHandle_t handle, cudnnTensorDescriptor_t descriptor, void* y_at,
                               const void* alpha_at) {
  Call call = call_on(handle);
  const Array y = tensor_at("y", descriptor, y_at);
  const double alpha = factor_for(y, "alpha", alpha_at);
  call.updates(y);
  call.submit(cat(describe_tensor(y), " alpha=", describe(alpha)), [=] {
    Values values = y.read();
    for (double& value : values) value *= alpha;
    y.write(values);
  });
  return success;
}

cudnnStatus_t cudnnCreateOpTensorDescriptor(cudnnOpTensorDescriptor_t* d) { return elementwise.create(d); }
cudnnStatus_t cudnnDestroyOpTensorDescriptor(cudnnOpTensorDescriptor_t d) { return elementwise.destroy(d); }

cudnnStatus_t cudnnSetOpTensorDescriptor(cudnnOpTensorDescriptor_t d, cudnnOpTensorOp_t operation,
                                         cudnnDataType_t compute, cudnnNanPropagation_t nan) {
  expect_enumerator("tensor operation", operation, CUDNN_OP_TENSOR_NOT);
  propagates(nan);
  return give(&elementwise.at(d), Elementwise{operation, compute, nan});
}

cudnnStatus_t cudnnGetOpTensorDescriptor(cudnnOpTensorDescriptor_t d, cudnnOpTensorOp_t* operation,
                                         cudnnDataType_t* compute, cudnnNanPropagation_t* nan) {
  give(operation, elementwise.at(d).operation);
  give(compute, elementwise.at(d).compute);
  return give(nan, elementwise.at(d).nan);
}

cudnnStatus_t cudnnOpTensor(cudnnHandle_t handle, cudnnOpTensorDescriptor_t descriptor, const void* alpha1_at,
                            cudnnTensorDescriptor_t a_descriptor, const void* a_at, const void* alpha2_at,
                            cudnnTensorDescriptor_t b_descriptor, const void* b_at, const void* beta_at,
                            cudnnTensorDescriptor_t c_descriptor, void* c_at) {
  Call call = call_on(handle);
  const Elementwise operation = elementwise.at(descriptor);
  const Array a = tensor_at("A", a_descriptor, a_at);
  const Array b = operation.is_unary() ? a : tensor_at("B", b_descriptor, b_at);
  const Array c = tensor_at("C", c_descriptor, c_at);
  expect_shape(a, c.shape());
  expect_broadcast(b, c);
  expect_same_type(b, a);
  check_compute_type(operation.compute, c);
  const double alpha1 = factor_for(c, "alpha1", alpha1_at);
  const double alpha2 = operation.is_unary() ? 0 : factor_for(c, "alpha2", alpha2_at);
  const double beta = factor_for(c, "beta", beta_at);
  call.reads_in_place(a);
  call.reads_in_place(b);
  call.blends_into(c, beta);
  call.submit(
      cat("operation=", operation.operation, " ", describe_tensor(a), " ", describe_tensor(b), " C=", c.place()), [=] {
        Values values = a.read();
        const Values others = broadcast(b.read(), b.shape(), c.shape());
        for (std::size_t i = 0; i < values.size(); ++i)
          values[i] = operation.apply(alpha1 * values[i], alpha2 * others[i]);
        blend(values, 1, beta, c);
        c.write(values);
      });
  return success;
}

cudnnStatus_t cudnnCreateReduceTensorDescriptor(cudnnReduceTensorDescriptor_t* d) { return reductions.create(d); }
cudnnStatus_t cudnnDestroyReduceTensorDescriptor(cudnnReduceTensorDescriptor_t d) { return reductions.destroy(d); }

cudnnStatus_t cudnnSetReduceTensorDescriptor(cudnnReduceTensorDescriptor_t d, cudnnReduceTensorOp_t operation,
                                             cudnnDataType_t compute, cudnnNanPropagation_t nan,
                                             cudnnReduceTensorIndices_t indices, cudnnIndicesType_t index_type) {
  expect_enumerator("reduction", operation, CUDNN_REDUCE_TENSOR_MUL_NO_ZEROS);
  expect_enumerator("kind of indices", indices, CUDNN_REDUCE_TENSOR_FLATTENED_INDICES);
  propagates(nan);
  const Reduction reduction{operation, compute, nan, indices, index_type};
  if (reduction.gives_indices() && index_type != CUDNN_32BIT_INDICES)
    fail_not_simulated(not_supported, "indices must be of 32 bits");
  return give(&reductions.at(d), reduction);
}

cudnnStatus_t cudnnGetReduceTensorDescriptor(cudnnReduceTensorDescriptor_t d, cudnnReduceTensorOp_t* operation,
                                             cudnnDataType_t* compute, cudnnNanPropagation_t* nan,
                                             cudnnReduceTensorIndices_t* indices, cudnnIndicesType_t* index_type) {
  const Reduction& reduction = reductions.at(d);
  give(operation, reduction.operation);
  give(compute, reduction.compute);
  give(nan, reduction.nan);
  give(indices, reduction.indices);
  return give(index_type, reduction.index_type);
}

cudnnStatus_t cudnnGetReductionIndicesSize(cudnnHandle_t handle, cudnnReduceTensorDescriptor_t d,
                                           cudnnTensorDescriptor_t a, cudnnTensorDescriptor_t c, size_t* size) {
  session_of(handle);
  expect_broadcast(tensor_at("C", c), tensor_at("A", a));
  const bool has_indices = reductions.at(d).indices == CUDNN_REDUCE_TENSOR_FLATTENED_INDICES;
  return give(size, has_indices ? volume(tensor_at("C", c).shape()) * s32.size : 0);
}

cudnnStatus_t cudnnGetReductionWorkspaceSize(cudnnHandle_t handle, cudnnReduceTensorDescriptor_t d,
                                             cudnnTensorDescriptor_t a, cudnnTensorDescriptor_t c, size_t* size) {
  session_of(handle);
  reductions.at(d);
  expect_broadcast(tensor_at("C", c), tensor_at("A", a));
  return give(size, 0);
}

cudnnStatus_t cudnnReduceTensor(cudnnHandle_t handle, cudnnReduceTensorDescriptor_t descriptor, void* indices_at,
                                size_t indices_size, void* workspace, size_t workspace_size, const void* alpha,
                                cudnnTensorDescriptor_t a_descriptor, const void* a_at, const void* beta,
                                cudnnTensorDescriptor_t c_descriptor, void* c_at) {
  Call call = call_on(handle);
  const Reduction reduction = reductions.at(descriptor);
  const Array a = tensor_at("A", a_descriptor, a_at);
  const Output c(tensor_at("C", c_descriptor, c_at), alpha, beta);
  const Shape shape = c.tensor.shape();
  expect_broadcast(c.tensor, a);
  const std::size_t index_count = reduction.gives_indices() ? volume(shape) : 0;
  expect(indices_size >= index_count * s32.size, "indicesSizeInBytes is ", indices_size, ", and must be at least ",
         index_count * s32.size);
  const Array indices = packed_array("indices", indices_at, s32, static_cast<std::int64_t>(index_count));
  call.uses({workspace, workspace_size});
  call.reads_in_place(a);
  c.declare(call);
  call.writes(indices);
  call.submit(cat("operation=", reduction.operation, " ", describe_tensor(a), " ", c.describe()), [=] {
    const Values values = a.read();
    const Values results = reduce(reduction.operation, values, a.shape(), shape, propagates(reduction.nan));
    if (reduction.gives_indices()) indices.write(reduction.indices_of(results, shape, values, a.shape()));
    c.store(results);
  });
  return success;
}

}  // namespace cushim::sim::dnn
