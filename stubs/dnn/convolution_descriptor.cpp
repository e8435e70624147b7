// The convolution descriptor of the classic API.
#include "common/registry.hpp"
#include "dnn/convolution_plan.hpp"

namespace cushim::sim::dnn {
namespace {

constinit Registry<cudnnConvolutionDescriptor_t, ConvolutionSettings, bad_param> convolutions(
    "cuDNN convolution descriptor");

Shape output_shape_of(cudnnConvolutionDescriptor_t d, cudnnTensorDescriptor_t x, cudnnFilterDescriptor_t w) {
  return settings_of(d).over(tensor_at("x", x), filter_at("w", w)).output_shape();
}

}  // namespace

Convolution ConvolutionSettings::over(const Array& x, const Array& w) const {
  Convolution convolution(geometry, x.shape(), w.shape());
  expect(convolution.groups() == static_cast<std::size_t>(groups), "the input has ", x.axes[1].count,
         " channels, and the filter is for ", groups, " groups of ", w.axes[1].count);
  return convolution;
}

const ConvolutionSettings& settings_of(cudnnConvolutionDescriptor_t descriptor) {
  const ConvolutionSettings& settings = convolutions.at(descriptor);
  expect(!settings.geometry.stride.empty(), "the convolution descriptor was created, and never set");
  return settings;
}

cudnnStatus_t cudnnCreateConvolutionDescriptor(cudnnConvolutionDescriptor_t* d) { return convolutions.create(d); }
cudnnStatus_t cudnnDestroyConvolutionDescriptor(cudnnConvolutionDescriptor_t d) { return convolutions.destroy(d); }

cudnnStatus_t cudnnSetConvolutionNdDescriptor(cudnnConvolutionDescriptor_t d, int rank, const int padding[],
                                              const int stride[], const int dilation[], cudnnConvolutionMode_t mode,
                                              cudnnDataType_t compute) {
  ConvolutionSettings& settings = convolutions.at(d);
  expect_enumerator("convolution mode", mode, CUDNN_CROSS_CORRELATION);
  expect(compute == CUDNN_DATA_FLOAT || compute == CUDNN_DATA_DOUBLE || compute == CUDNN_DATA_HALF ||
             compute == CUDNN_DATA_INT32,
         "the compute type is ", compute, ", and must be float, double, half or int32");
  const Shape paddings = list_of("the paddings", rank, padding, 0);
  settings.geometry = {paddings, paddings, list_of("the strides", rank, stride, 1),
                       list_of("the dilations", rank, dilation, 1), mode};
  settings.compute = compute;
  return success;
}

cudnnStatus_t cudnnSetConvolution2dDescriptor(cudnnConvolutionDescriptor_t d, int pad_h, int pad_w, int u, int v,
                                              int dilation_h, int dilation_w, cudnnConvolutionMode_t mode,
                                              cudnnDataType_t compute) {
  const int padding[] = {pad_h, pad_w};
  const int stride[] = {u, v};
  const int dilation[] = {dilation_h, dilation_w};
  return dnn::cudnnSetConvolutionNdDescriptor(d, 2, padding, stride, dilation, mode, compute);
}

cudnnStatus_t cudnnGetConvolutionNdDescriptor(cudnnConvolutionDescriptor_t d, int room, int* rank, int padding[],
                                              int stride[], int dilation[], cudnnConvolutionMode_t* mode,
                                              cudnnDataType_t* compute) {
  const ConvolutionGeometry& geometry = settings_of(d).geometry;
  give_list(room, padding, geometry.padding);
  give_list(room, stride, geometry.stride);
  give_list(room, dilation, geometry.dilation);
  give(rank, geometry.stride.size());
  give(mode, geometry.mode);
  return give(compute, settings_of(d).compute);
}

cudnnStatus_t cudnnGetConvolution2dDescriptor(cudnnConvolutionDescriptor_t d, int* pad_h, int* pad_w, int* u, int* v,
                                              int* dilation_h, int* dilation_w, cudnnConvolutionMode_t* mode,
                                              cudnnDataType_t* compute) {
  const ConvolutionGeometry& geometry = settings_of(d).geometry;
  give_each({pad_h, pad_w}, geometry.padding);
  give_each({u, v}, geometry.stride);
  give_each({dilation_h, dilation_w}, geometry.dilation);
  give(mode, geometry.mode);
  return give(compute, settings_of(d).compute);
}

cudnnStatus_t cudnnSetConvolutionGroupCount(cudnnConvolutionDescriptor_t d, int groups) {
  expect(groups >= 1, "the group count is ", groups, ", and must be at least 1");
  return give(&convolutions.at(d).groups, groups);
}

cudnnStatus_t cudnnGetConvolutionGroupCount(cudnnConvolutionDescriptor_t d, int* groups) {
  return give(groups, convolutions.at(d).groups);
}

cudnnStatus_t cudnnSetConvolutionMathType(cudnnConvolutionDescriptor_t d, cudnnMathType_t math) {
  expect_enumerator("math type", math, CUDNN_FMA_MATH);
  return give(&convolutions.at(d).math, math);
}

cudnnStatus_t cudnnGetConvolutionMathType(cudnnConvolutionDescriptor_t d, cudnnMathType_t* math) {
  return give(math, convolutions.at(d).math);
}

cudnnStatus_t cudnnGetConvolution2dForwardOutputDim(cudnnConvolutionDescriptor_t d, cudnnTensorDescriptor_t x,
                                                    cudnnFilterDescriptor_t filter, int* n, int* c, int* h, int* w) {
  return give_each({n, c, h, w}, output_shape_of(d, x, filter));
}

cudnnStatus_t cudnnGetConvolutionNdForwardOutputDim(cudnnConvolutionDescriptor_t d, cudnnTensorDescriptor_t x,
                                                    cudnnFilterDescriptor_t w, int rank, int sizes[]) {
  const Shape shape = output_shape_of(d, x, w);
  expect(rank == std::ssize(shape), "nbDims is ", rank, ", and must be ", shape.size());
  give_list(rank, sizes, shape);
  return success;
}

}  // namespace cushim::sim::dnn
