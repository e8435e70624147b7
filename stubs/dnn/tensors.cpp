#include "dnn/tensors.hpp"

#include "common/registry.hpp"

namespace cushim::sim::dnn {
namespace {

struct Layout {
  cudnnDataType_t type{};
  std::vector<Array::Axis> axes;  ///< empty until it is set
  cudnnTensorFormat_t format = CUDNN_TENSOR_NCHW;

  Shape each(std::int64_t Array::Axis::* field) const {
    Shape values;
    for (const Array::Axis& axis : axes) values.push_back(axis.*field);
    return values;
  }

  Array at(const char* what, const void* pointer) const {
    expect(!axes.empty(), "the descriptor of ", what, " was created, and never set");
    return {what, pointer, element_of(type), axes};
  }

  std::uint64_t size_in_bytes() const { return at("the tensor", nullptr).range(Range::Use::read).extent(); }
};

constinit Registry<cudnnTensorDescriptor_t, Layout, bad_param> tensors("cuDNN tensor descriptor");
constinit Registry<cudnnFilterDescriptor_t, Layout, bad_param> filters("cuDNN filter descriptor");

Layout strided_layout(cudnnDataType_t type, const Shape& counts, const Shape& strides) {
  expect_enumerator("data type for this descriptor:", type, CUDNN_DATA_BFLOAT16);
  element_of(type);
  Layout layout{type, {}};
  for (std::size_t i = 0; i < counts.size(); ++i) layout.axes.push_back({counts[i], strides[i]});
  return layout;
}

Layout packed_layout(cudnnDataType_t type, cudnnTensorFormat_t format, const Shape& counts) {
  Layout layout = strided_layout(type, counts, counts);
  expect(format == CUDNN_TENSOR_NCHW || format == CUDNN_TENSOR_NHWC, "the format is ", format,
         ", and must be NCHW or NHWC for this data type");
  expect(counts.size() >= 3, "nbDims is ", counts.size(), ", and must be at least 3");
  layout.format = format;
  std::int64_t stride = 1;
  const auto lay_out = [&](std::size_t axis) {
    if (stride >= std::int64_t{1} << 31) fail_and_explain(not_supported, "a stride of the tensor is 2^31 or more");
    layout.axes[axis].stride = stride;
    stride *= counts[axis];
  };
  if (format == CUDNN_TENSOR_NHWC) lay_out(1);
  for (std::size_t axis = counts.size() - 1; axis >= 2; --axis) lay_out(axis);
  if (format == CUDNN_TENSOR_NCHW) lay_out(1);
  lay_out(0);
  return layout;
}

Shape dimensions(int rank, const int* sizes) { return list_of("the dimensions", rank, sizes, 1); }

}  // namespace

Array tensor_at(const char* what, cudnnTensorDescriptor_t descriptor, const void* pointer) {
  expect(descriptor != nullptr, "the descriptor of ", what, " is null");
  return tensors.at(descriptor).at(what, pointer);
}

Array filter_at(const char* what, cudnnFilterDescriptor_t descriptor, const void* pointer) {
  return filters.at(descriptor).at(what, pointer);
}

void set_packed_tensor(cudnnTensorDescriptor_t descriptor, cudnnDataType_t type, const Shape& shape) {
  tensors.at(descriptor) = packed_layout(type, CUDNN_TENSOR_NCHW, shape);
}

bool is_channels_last(const Array& tensor) {
  const Shape shape = tensor.shape();
  return shape.size() > 2 && shape[1] > 1 && tensor.axes[1].stride == 1 && volume({shape.begin() + 2, shape.end()}) > 1;
}

Shape per_channel(const Array& tensor) {
  expect(tensor.axes.size() >= 2, tensor.what, " has no channels");
  Shape shape(tensor.axes.size(), 1);
  shape[1] = tensor.axes[1].count;
  return shape;
}

Shape list_of(const char* what, int count, const int* values, int least) {
  expect(count >= 1 && count <= CUDNN_DIM_MAX, "the length of ", what, " is ", count, ", and must be from 1 to ",
         CUDNN_DIM_MAX);
  expect(values != nullptr, "the list of ", what, " is null");
  Shape list(values, values + count);
  for (const std::int64_t value : list)
    expect(value >= least, "one of ", what, " is ", value, ", and must be at least ", least);
  return list;
}

void give_list(int room, int* places, const Shape& values) {
  for (int i = 0; i < room && i < std::ssize(values); ++i)
    give(places ? places + i : nullptr, values[static_cast<std::size_t>(i)]);
}

cudnnStatus_t give_each(std::initializer_list<int*> places, const Shape& values) {
  expect(places.size() == values.size(), "the descriptor has ", values.size(), " dimensions, and this call is for ",
         places.size());
  auto value = values.begin();
  for (int* const place : places) give(place, *value++);
  return success;
}

void expect_shape(const Array& tensor, const Shape& shape) {
  expect(tensor.shape() == shape, "the shape of ", tensor.what, " is ", describe(tensor.shape()), ", and must be ",
         describe(shape));
}

void expect_same_type(const Array& tensor, const Array& model) {
  expect(tensor.element == model.element, tensor.what, " is of ", tensor.element.name, ", and ", model.what, " of ",
         model.element.name);
}

void expect_alike(const Array& tensor, const Array& model) {
  expect_shape(tensor, model.shape());
  expect_same_type(tensor, model);
}

double factor_for(const Array& tensor, const char* what, const void* pointer) {
  if (tensor.element == s32)
    fail_and_explain(not_supported, cat(tensor.what, " is of int32, which this call does not take"));
  return Parameter(packed_array(what, pointer, tensor.element == f64 ? f64 : f32, 1, Side::host), bad_param).value();
}

cudnnStatus_t cudnnCreateTensorDescriptor(cudnnTensorDescriptor_t* d) { return tensors.create(d); }
cudnnStatus_t cudnnDestroyTensorDescriptor(cudnnTensorDescriptor_t d) { return tensors.destroy(d); }

cudnnStatus_t cudnnSetTensorNdDescriptor(cudnnTensorDescriptor_t d, cudnnDataType_t type, int rank, const int sizes[],
                                         const int strides[]) {
  return give(&tensors.at(d), strided_layout(type, dimensions(rank, sizes), list_of("the strides", rank, strides, 1)));
}

cudnnStatus_t cudnnSetTensorNdDescriptorEx(cudnnTensorDescriptor_t d, cudnnTensorFormat_t format, cudnnDataType_t type,
                                           int rank, const int sizes[]) {
  return give(&tensors.at(d), packed_layout(type, format, dimensions(rank, sizes)));
}

cudnnStatus_t cudnnSetTensor4dDescriptor(cudnnTensorDescriptor_t d, cudnnTensorFormat_t format, cudnnDataType_t type,
                                         int n, int c, int h, int w) {
  const int sizes[] = {n, c, h, w};
  return dnn::cudnnSetTensorNdDescriptorEx(d, format, type, 4, sizes);
}

cudnnStatus_t cudnnSetTensor4dDescriptorEx(cudnnTensorDescriptor_t d, cudnnDataType_t type, int n, int c, int h, int w,
                                           int n_stride, int c_stride, int h_stride, int w_stride) {
  const int sizes[] = {n, c, h, w};
  const int strides[] = {n_stride, c_stride, h_stride, w_stride};
  return dnn::cudnnSetTensorNdDescriptor(d, type, 4, sizes, strides);
}

cudnnStatus_t cudnnGetTensorNdDescriptor(cudnnTensorDescriptor_t d, int room, cudnnDataType_t* type, int* rank,
                                         int sizes[], int strides[]) {
  const Layout& layout = tensors.at(d);
  give_list(room, sizes, layout.each(&Array::Axis::count));
  give_list(room, strides, layout.each(&Array::Axis::stride));
  give(type, layout.type);
  return give(rank, layout.axes.size());
}

cudnnStatus_t cudnnGetTensor4dDescriptor(cudnnTensorDescriptor_t d, cudnnDataType_t* type, int* n, int* c, int* h,
                                         int* w, int* n_stride, int* c_stride, int* h_stride, int* w_stride) {
  const Layout& layout = tensors.at(d);
  give_each({n, c, h, w}, layout.each(&Array::Axis::count));
  give_each({n_stride, c_stride, h_stride, w_stride}, layout.each(&Array::Axis::stride));
  return give(type, layout.type);
}

cudnnStatus_t cudnnGetTensorSizeInBytes(cudnnTensorDescriptor_t d, size_t* size) {
  return give(size, tensors.at(d).size_in_bytes());
}

cudnnStatus_t cudnnCreateFilterDescriptor(cudnnFilterDescriptor_t* d) { return filters.create(d); }
cudnnStatus_t cudnnDestroyFilterDescriptor(cudnnFilterDescriptor_t d) { return filters.destroy(d); }

cudnnStatus_t cudnnSetFilterNdDescriptor(cudnnFilterDescriptor_t d, cudnnDataType_t type, cudnnTensorFormat_t format,
                                         int rank, const int sizes[]) {
  return give(&filters.at(d), packed_layout(type, format, dimensions(rank, sizes)));
}

cudnnStatus_t cudnnSetFilter4dDescriptor(cudnnFilterDescriptor_t d, cudnnDataType_t type, cudnnTensorFormat_t format,
                                         int k, int c, int h, int w) {
  const int sizes[] = {k, c, h, w};
  return dnn::cudnnSetFilterNdDescriptor(d, type, format, 4, sizes);
}

cudnnStatus_t cudnnGetFilterNdDescriptor(cudnnFilterDescriptor_t d, int room, cudnnDataType_t* type,
                                         cudnnTensorFormat_t* format, int* rank, int sizes[]) {
  const Layout& layout = filters.at(d);
  give_list(room, sizes, layout.each(&Array::Axis::count));
  give(type, layout.type);
  give(format, layout.format);
  return give(rank, layout.axes.size());
}

cudnnStatus_t cudnnGetFilter4dDescriptor(cudnnFilterDescriptor_t d, cudnnDataType_t* type, cudnnTensorFormat_t* format,
                                         int* k, int* c, int* h, int* w) {
  const Layout& layout = filters.at(d);
  give_each({k, c, h, w}, layout.each(&Array::Axis::count));
  give(type, layout.type);
  return give(format, layout.format);
}

cudnnStatus_t cudnnGetFilterSizeInBytes(cudnnFilterDescriptor_t d, size_t* size) {
  return give(size, filters.at(d).size_in_bytes());
}

}  // namespace cushim::sim::dnn
