// Builds and runs graphs through cuDNN's backend API.
#pragma once

#include <map>

#include "stubs/math/images.hpp"

using Longs = std::vector<std::int64_t>;

class Backend {
 public:
  explicit Backend(cudnnBackendDescriptorType_t kind) {
    cudnnBackendDescriptor_t made = nullptr;
    MUST(cudnnBackendCreateDescriptor(kind, &made));
    descriptor_.reset(made, cudnnBackendDestroyDescriptor);
  }

  cudnnBackendDescriptor_t get() const { return descriptor_.get(); }

  template <class T>
  Backend& with(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, const T& value) {
    MUST(cudnnBackendSetAttribute(get(), name, type, 1, &value));
    return *this;
  }

  Backend& with(cudnnBackendAttributeName_t name, const Longs& values) {
    MUST(cudnnBackendSetAttribute(get(), name, CUDNN_TYPE_INT64, std::ssize(values), values.data()));
    return *this;
  }

  Backend& with(cudnnBackendAttributeName_t name, const Backend& other) {
    held_.push_back(other);
    return with(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, other.get());
  }

  Backend finalized() const {
    MUST(cudnnBackendFinalize(get()));
    return *this;
  }

 private:
  std::shared_ptr<void> descriptor_;
  std::vector<Backend> held_;
};

/// With the second axis innermost: NHWC for an image, and column-major for a batch of matrices.
inline Longs channels_last_strides(const Ints& sizes) {
  Longs strides(sizes.size(), 1);
  std::int64_t stride = sizes[1];
  for (std::size_t axis = sizes.size() - 1; axis >= 2; --axis) {
    strides[axis] = stride;
    stride *= sizes[axis];
  }
  strides[0] = stride;
  return strides;
}

inline Doubles to_channels_last(const Doubles& values, const Ints& sizes) {
  const int count = static_cast<int>(values.size());
  const int pixels = count / sizes[0] / sizes[1];
  return tabulated(count, [&](int i) {
    return values[(i / sizes[1] / pixels * sizes[1] + i % sizes[1]) * pixels + i / sizes[1] % pixels];
  });
}

/// All its tensors are channels-last.
class OperationGraph {
 public:
  explicit OperationGraph(const DnnHandle& library) : dnn_(library) {}

  Backend tensor(const Ints& sizes, const Numbers& numbers) {
    return add_tensor(sizes, numbers.type, numbers.at(), false);
  }
  Backend by_value(const Ints& ones, const float& value) { return add_tensor(ones, f32, &value, true); }
  Backend virtual_tensor(const Ints& sizes, const Type& type = f32) { return add_tensor(sizes, type, nullptr, false); }

  void add(const Backend& operation) { operations_.push_back(operation.finalized()); }

  static Backend convolution_settings(std::int64_t stride) {
    return Backend(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)
        .with(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT)
        .with(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, CUDNN_CROSS_CORRELATION)
        .with(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, Longs{2})
        .with(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, Longs{1, 1})
        .with(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, Longs{1, 1})
        .with(CUDNN_ATTR_CONVOLUTION_DILATIONS, Longs{1, 1})
        .with(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, Longs{stride, stride})
        .finalized();
  }

  void convolution(const Backend& x, const Backend& w, const Backend& y, int stride = 1) {
    add(Backend(CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR)
            .with(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC, convolution_settings(stride))
            .with(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA, CUDNN_TYPE_FLOAT, 1.0F)
            .with(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA, CUDNN_TYPE_FLOAT, 0.0F)
            .with(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, x)
            .with(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W, w)
            .with(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y, y));
  }

  void matmul(const Backend& a, const Backend& b, const Backend& c) {
    const Backend settings = Backend(CUDNN_BACKEND_MATMUL_DESCRIPTOR)
                                 .with(CUDNN_ATTR_MATMUL_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT)
                                 .finalized();
    add(Backend(CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR)
            .with(CUDNN_ATTR_OPERATION_MATMUL_DESC, settings)
            .with(CUDNN_ATTR_OPERATION_MATMUL_ADESC, a)
            .with(CUDNN_ATTR_OPERATION_MATMUL_BDESC, b)
            .with(CUDNN_ATTR_OPERATION_MATMUL_CDESC, c));
  }

  /// The inputs are x, b and t; or for a gradient x and dy.
  void pointwise(cudnnPointwiseMode_t mode, const std::vector<Backend>& inputs, const Backend& output) {
    const bool is_gradient = mode >= CUDNN_POINTWISE_RELU_BWD && mode < CUDNN_POINTWISE_CMP_EQ;
    const Backend settings = Backend(CUDNN_BACKEND_POINTWISE_DESCRIPTOR)
                                 .with(CUDNN_ATTR_POINTWISE_MODE, CUDNN_TYPE_POINTWISE_MODE, mode)
                                 .with(CUDNN_ATTR_POINTWISE_MATH_PREC, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT)
                                 .finalized();
    Backend operation(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR);
    operation.with(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, settings);
    operation.with(CUDNN_ATTR_OPERATION_POINTWISE_XDESC, inputs[0]);
    if (inputs.size() > 1)
      operation.with(is_gradient ? CUDNN_ATTR_OPERATION_POINTWISE_DYDESC : CUDNN_ATTR_OPERATION_POINTWISE_BDESC,
                     inputs[1]);
    if (inputs.size() > 2) operation.with(CUDNN_ATTR_OPERATION_POINTWISE_TDESC, inputs[2]);
    add(operation.with(is_gradient ? CUDNN_ATTR_OPERATION_POINTWISE_DXDESC : CUDNN_ATTR_OPERATION_POINTWISE_YDESC,
                       output));
  }

  void reduction(cudnnReduceTensorOp_t kind, const Backend& x, const Backend& y) {
    const Backend settings = Backend(CUDNN_BACKEND_REDUCTION_DESCRIPTOR)
                                 .with(CUDNN_ATTR_REDUCTION_OPERATOR, CUDNN_TYPE_REDUCTION_OPERATOR_TYPE, kind)
                                 .with(CUDNN_ATTR_REDUCTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT)
                                 .finalized();
    add(Backend(CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR)
            .with(CUDNN_ATTR_OPERATION_REDUCTION_DESC, settings)
            .with(CUDNN_ATTR_OPERATION_REDUCTION_XDESC, x)
            .with(CUDNN_ATTR_OPERATION_REDUCTION_YDESC, y));
  }

  /// Not finalized yet.
  Backend descriptor() const {
    std::vector<cudnnBackendDescriptor_t> list;
    list.reserve(operations_.size());
    for (const Backend& operation : operations_) list.push_back(operation.get());
    Backend graph(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
    MUST(cudnnBackendSetAttribute(graph.get(), CUDNN_ATTR_OPERATIONGRAPH_OPS, CUDNN_TYPE_BACKEND_DESCRIPTOR,
                                  std::ssize(list), list.data()));
    return graph.with(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, dnn_.handle);
  }

  /// The first of the heuristics' engines that makes a plan.
  Backend plan() const {
    Backend graph = descriptor().finalized();
    for (const cudnnBackendHeurMode_t mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK}) {
      const Backend heuristics = Backend(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR)
                                     .with(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph)
                                     .with(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, mode)
                                     .finalized();
      std::vector<Backend> configurations;
      std::vector<cudnnBackendDescriptor_t> list(8);
      for (auto& place : list) place = configurations.emplace_back(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR).get();
      std::int64_t count = 0;
      MUST(cudnnBackendGetAttribute(heuristics.get(), CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR, 8,
                                    &count, list.data()));
      for (std::int64_t i = 0; i < std::min<std::int64_t>(count, 8); ++i) {
        Backend found = Backend(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR)
                            .with(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, dnn_.handle)
                            .with(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, configurations[i]);
        if (cudnnBackendFinalize(found.get()) == CUDNN_STATUS_SUCCESS) return found;
      }
    }
    FAIL("no engine runs the graph");
    return graph;
  }

  cudnnStatus_t execute(const Backend& with) const {
    Longs ids;
    std::vector<const void*> addresses;
    for (const auto& [id, pointer] : pointers) {
      ids.push_back(id);
      addresses.push_back(pointer);
    }
    Backend pack(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
    MUST(cudnnBackendSetAttribute(pack.get(), CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR,
                                  std::ssize(ids), addresses.data()));
    pack.with(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, ids)
        .with(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, dnn_.workspace.data());
    return cudnnBackendExecute(dnn_.handle, with.get(), pack.finalized().get());
  }

  void run() const {
    const Backend made = plan();
    MUST(execute(made));
    REQUIRE_OK(current_stream()->synchronize());
  }

  /// By unique ID, which counts from 1.
  std::map<std::int64_t, const void*> pointers;

 private:
  Backend add_tensor(const Ints& sizes, const Type& type, const void* pointer, bool is_by_value) {
    const std::int64_t id = ++last_id_;
    if (pointer) pointers[id] = pointer;
    return Backend(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
        .with(CUDNN_ATTR_TENSOR_UNIQUE_ID, Longs{id})
        .with(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, type.dnn)
        .with(CUDNN_ATTR_TENSOR_DIMENSIONS, Longs(sizes.begin(), sizes.end()))
        .with(CUDNN_ATTR_TENSOR_STRIDES, channels_last_strides(sizes))
        .with(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, Longs{16})
        .with(CUDNN_ATTR_TENSOR_IS_VIRTUAL, CUDNN_TYPE_BOOLEAN, pointer == nullptr)
        .with(CUDNN_ATTR_TENSOR_IS_BY_VALUE, CUDNN_TYPE_BOOLEAN, is_by_value)
        .finalized();
  }

  const DnnHandle& dnn_;
  std::int64_t last_id_ = 0;
  std::vector<Backend> operations_;
};
