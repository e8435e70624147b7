#include "dnn/descriptors.hpp"

#include <span>

#include "common/exports.hpp"

namespace cushim::sim::dnn {
namespace {

constinit Objects<cudnnHandle_t, Session, bad_param> handles("cuDNN handle");
constinit Objects<cudnnTensorDescriptor_t, Tensor, bad_param> tensors("cuDNN tensor descriptor");
constinit Objects<cudnnFilterDescriptor_t, Tensor, bad_param> filters("cuDNN filter descriptor");
constinit Objects<cudnnConvolutionDescriptor_t, Convolution, bad_param> convolutions("cuDNN convolution descriptor");

Element element_of(cudnnDataType_t type) {
  if (type == CUDNN_DATA_HALF) return f16;
  if (type == CUDNN_DATA_BFLOAT16) return bf16;
  if (type == CUDNN_DATA_FLOAT) return f32;
  if (type == CUDNN_DATA_DOUBLE) return f64;
  reject(CUDNN_STATUS_NOT_SUPPORTED, text("data type ", type, " is not simulated; f16, bf16, f32 and f64 are"));
}

std::vector<int> list_of(int count, const int* values, int least) {
  require(values && count >= 1 && count <= CUDNN_DIM_MAX, bad_param, "a list is null, or its length is out of range");
  for (const int value : std::span(values, static_cast<std::size_t>(count)))
    require(value >= least, bad_param, text("a size or stride is below ", least));
  return {values, values + count};
}

Tensor strided(cudnnDataType_t type, int rank, const int* sizes, const int* strides) {
  element_of(type);
  Tensor tensor{type, {}};
  const std::vector<int> counts = list_of(rank, sizes, 1), steps = list_of(rank, strides, 1);
  for (std::size_t i = 0; i < counts.size(); ++i) tensor.axes.push_back({counts[i], steps[i]});
  return tensor;
}

Tensor packed(cudnnDataType_t type, cudnnTensorFormat_t format, int rank, const int* sizes) {
  if (format != CUDNN_TENSOR_NCHW && format != CUDNN_TENSOR_NHWC)
    reject(CUDNN_STATUS_NOT_SUPPORTED, "vectorised layouts are not simulated");
  require(rank >= 3, bad_param, "a tensor has at least three dimensions");
  Tensor tensor = strided(type, rank, sizes, sizes);
  std::int64_t stride = 1;
  const auto lay_out = [&](std::size_t axis) {
    tensor.axes[axis].stride = std::exchange(stride, stride * tensor.axes[axis].count);
    require(stride < (1LL << 31), CUDNN_STATUS_NOT_SUPPORTED, "the tensor has 2^31 elements or more");
  };
  if (format == CUDNN_TENSOR_NHWC) lay_out(1);
  for (std::size_t axis = tensor.axes.size() - 1; axis >= 2; --axis) lay_out(axis);
  if (format == CUDNN_TENSOR_NCHW) lay_out(1);
  lay_out(0);
  return tensor;
}

template <class Object>
Object& once_set(Object& object, bool is_set) {
  require(is_set, bad_param, "a descriptor was created, and never set");
  return object;
}

}  // namespace

Array Tensor::at(const char* what, const void* pointer) const { return {what, pointer, element_of(type), axes}; }

const Session& session_of(cudnnHandle_t handle) { return handles.at(handle); }
const Tensor& tensor_of(cudnnTensorDescriptor_t d) { return once_set(tensors.at(d), !tensors.at(d).axes.empty()); }
const Tensor& filter_of(cudnnFilterDescriptor_t d) { return once_set(filters.at(d), !filters.at(d).axes.empty()); }
const Convolution& convolution_of(cudnnConvolutionDescriptor_t d) {
  return once_set(convolutions.at(d), !convolutions.at(d).stride.empty());
}

size_t cudnnGetVersion() { return CUDNN_VERSION; }
size_t cudnnGetCudartVersion() { return CUDART_VERSION; }
const char* cudnnGetErrorString(cudnnStatus_t status) {
  return status_name(status) ? status_name(status) : "CUDNN_UNKNOWN_STATUS";
}

void cudnnGetLastErrorString(char* message, size_t size) {
  if (message) std::snprintf(message, size, "%s", services().last_message());
}

cudnnStatus_t cudnnGetProperty(libraryPropertyType type, int* value) {
  constexpr int parts[] = {CUDNN_MAJOR, CUDNN_MINOR, CUDNN_PATCHLEVEL};
  require(type <= PATCH_LEVEL, bad_param, "there is no such property");
  return give(value, parts[type]);
}

cudnnStatus_t cudnnCreate(cudnnHandle_t* handle) {
  const Session session = Session::begin("dnn", CUDNN_STATUS_NOT_INITIALIZED);
  check(services().unsafe_during_capture(), CUDNN_STATUS_INTERNAL_ERROR);
  return handles.add(handle, session), CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) {
  services().synchronize_context(handles.at(handle).context);
  return handles.remove(handle), CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream) {
  Session{handles.at(handle).context, stream}.check_usable(bad_param);
  return give(&handles.at(handle).stream, stream);
}

cudnnStatus_t cudnnGetStream(cudnnHandle_t handle, cudaStream_t* stream) {
  return give(stream, handles.at(handle).stream);
}

cudnnStatus_t cudnnCreateTensorDescriptor(cudnnTensorDescriptor_t* d) { return tensors.add(d), CUDNN_STATUS_SUCCESS; }

cudnnStatus_t cudnnDestroyTensorDescriptor(cudnnTensorDescriptor_t d) {
  if (d) tensors.remove(d);
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnCreateFilterDescriptor(cudnnFilterDescriptor_t* d) { return filters.add(d), CUDNN_STATUS_SUCCESS; }

cudnnStatus_t cudnnDestroyFilterDescriptor(cudnnFilterDescriptor_t d) {
  if (d) filters.remove(d);
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnCreateConvolutionDescriptor(cudnnConvolutionDescriptor_t* d) {
  return convolutions.add(d), CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnDestroyConvolutionDescriptor(cudnnConvolutionDescriptor_t d) {
  if (d) convolutions.remove(d);
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetTensorNdDescriptor(cudnnTensorDescriptor_t d, cudnnDataType_t type, int rank, const int sizes[],
                                         const int strides[]) {
  return give(&tensors.at(d), strided(type, rank, sizes, strides));
}

cudnnStatus_t cudnnSetTensorNdDescriptorEx(cudnnTensorDescriptor_t d, cudnnTensorFormat_t format, cudnnDataType_t type,
                                           int rank, const int sizes[]) {
  return give(&tensors.at(d), packed(type, format, rank, sizes));
}

cudnnStatus_t cudnnSetTensor4dDescriptor(cudnnTensorDescriptor_t d, cudnnTensorFormat_t format, cudnnDataType_t type,
                                         int n, int c, int h, int w) {
  const int sizes[] = {n, c, h, w};
  return give(&tensors.at(d), packed(type, format, 4, sizes));
}

cudnnStatus_t cudnnSetTensor4dDescriptorEx(cudnnTensorDescriptor_t d, cudnnDataType_t type, int n, int c, int h, int w,
                                           int n_stride, int c_stride, int h_stride, int w_stride) {
  const int sizes[] = {n, c, h, w}, strides[] = {n_stride, c_stride, h_stride, w_stride};
  return give(&tensors.at(d), strided(type, 4, sizes, strides));
}

cudnnStatus_t cudnnGetTensorNdDescriptor(cudnnTensorDescriptor_t d, int wanted, cudnnDataType_t* type, int* rank,
                                         int sizes[], int strides[]) {
  const Tensor& tensor = tensor_of(d);
  for (int i = 0; i < wanted && i < std::ssize(tensor.axes); ++i) {
    give(sizes ? sizes + i : nullptr, tensor.axes[static_cast<std::size_t>(i)].count);
    give(strides ? strides + i : nullptr, tensor.axes[static_cast<std::size_t>(i)].stride);
  }
  return give(type, tensor.type), give(rank, tensor.axes.size());
}

cudnnStatus_t cudnnGetTensorSizeInBytes(cudnnTensorDescriptor_t d, size_t* size) {
  std::size_t elements = 1;
  for (const auto [count, stride] : tensor_of(d).axes) elements += static_cast<std::size_t>((count - 1) * stride);
  return give(size, elements * element_of(tensor_of(d).type).size);
}

cudnnStatus_t cudnnSetFilterNdDescriptor(cudnnFilterDescriptor_t d, cudnnDataType_t type, cudnnTensorFormat_t format,
                                         int rank, const int sizes[]) {
  return give(&filters.at(d), packed(type, format, rank, sizes));
}

cudnnStatus_t cudnnSetFilter4dDescriptor(cudnnFilterDescriptor_t d, cudnnDataType_t type, cudnnTensorFormat_t format,
                                         int k, int c, int h, int w) {
  const int sizes[] = {k, c, h, w};
  return give(&filters.at(d), packed(type, format, 4, sizes));
}

cudnnStatus_t cudnnSetConvolutionNdDescriptor(cudnnConvolutionDescriptor_t d, int rank, const int padding[],
                                              const int stride[], const int dilation[], cudnnConvolutionMode_t mode,
                                              cudnnDataType_t compute) {
  Convolution& was = convolutions.at(d);
  return give(&was, Convolution{list_of(rank, padding, 0), list_of(rank, stride, 1), list_of(rank, dilation, 1), mode,
                                compute, was.math, was.groups});
}

cudnnStatus_t cudnnSetConvolution2dDescriptor(cudnnConvolutionDescriptor_t d, int pad_h, int pad_w, int u, int v,
                                              int dilation_h, int dilation_w, cudnnConvolutionMode_t mode,
                                              cudnnDataType_t compute) {
  const int padding[] = {pad_h, pad_w}, stride[] = {u, v}, dilation[] = {dilation_h, dilation_w};
  return dnn::cudnnSetConvolutionNdDescriptor(d, 2, padding, stride, dilation, mode, compute);
}

cudnnStatus_t cudnnSetConvolutionGroupCount(cudnnConvolutionDescriptor_t d, int groups) {
  require(groups >= 1, bad_param, "the group count is below 1");
  return give(&convolutions.at(d).groups, groups);
}

cudnnStatus_t cudnnGetConvolutionGroupCount(cudnnConvolutionDescriptor_t d, int* groups) {
  return give(groups, convolutions.at(d).groups);
}

cudnnStatus_t cudnnSetConvolutionMathType(cudnnConvolutionDescriptor_t d, cudnnMathType_t math) {
  return give(&convolutions.at(d).math, math);
}

cudnnStatus_t cudnnGetConvolutionMathType(cudnnConvolutionDescriptor_t d, cudnnMathType_t* math) {
  return give(math, convolutions.at(d).math);
}

}  // namespace cushim::sim::dnn
