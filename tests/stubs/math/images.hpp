// cuDNN's classic descriptors, and a convolution on the CPU.
#pragma once

#include <memory>

#include "stubs/math/numbers.hpp"

template <class Object>
std::shared_ptr<Object> created(cudnnStatus_t (*create)(Object**), cudnnStatus_t (*destroy)(Object*)) {
  Object* object = nullptr;
  MUST(create(&object));
  return {object, destroy};
}

#define CREATED(kind) created(cudnnCreate##kind##Descriptor, cudnnDestroy##kind##Descriptor)

/// A tensor of four dimensions in NCHW, with its descriptor.
struct Image : Numbers {
  Image(const Ints& sizes, const Doubles& values, const Type& of = f32) : Numbers(values, of) {
    MUST(cudnnSetTensorNdDescriptorEx(shape(), CUDNN_TENSOR_NCHW, of.dnn, 4, sizes.data()));
  }

  /// Full of NaNs, which a call with a beta of 0 must not read.
  explicit Image(const Ints& sizes)
      : Image(sizes, Doubles(std::size_t{1} * sizes[0] * sizes[1] * sizes[2] * sizes[3], NAN)) {}

  cudnnTensorDescriptor_t shape() const { return descriptor.get(); }

  std::shared_ptr<cudnnTensorStruct> descriptor = CREATED(Tensor);
};

/// A 3x3 convolution of square images with a padding of 1, and its two gradients, from one loop over its terms.
struct ConvolutionOnCpu {
  ConvolutionOnCpu(int batch, int channels, int filters, int side, int stride, int groups) {
    const int out = (side - 1) / stride + 1;
    const int depth = channels / groups;
    x_shape = {batch, channels, side, side};
    w_shape = {filters, depth, 3, 3};
    y_shape = {batch, filters, out, out};
    x = small_numbers(batch * channels * side * side, 1);
    w = small_numbers(filters * depth * 9, 2);
    dy = small_numbers(batch * filters * out * out, 3);
    y.resize(dy.size());
    dx.resize(x.size());
    dw.resize(w.size());
    for (int at = 0; at < std::ssize(y); ++at) {
      const int image = at / (out * out) / filters;
      const int filter = at / (out * out) % filters;
      for (int tap = 0; tap < depth * 9; ++tap) {
        const int row = at / out % out * stride + tap / 3 % 3 - 1;
        const int column = at % out * stride + tap % 3 - 1;
        if (row < 0 || row >= side || column < 0 || column >= side) continue;
        const int channel = filter / (filters / groups) * depth + tap / 9;
        const int input = ((image * channels + channel) * side + row) * side + column;
        const int weight = filter * depth * 9 + tap;
        y[at] += x[input] * w[weight];
        dx[input] += dy[at] * w[weight];
        dw[weight] += dy[at] * x[input];
      }
    }
  }

  Ints x_shape, w_shape, y_shape;
  Doubles x, w, dy, y, dx, dw;
};

struct DnnHandle {
  const Lease<cudnnHandle_t> lease = dnn().value();
  cudnnHandle_t handle = lease.get();
  const Buffer workspace = Buffer::allocate(std::size_t{32} << 20).value();
};

struct Dnn : Gpu, DnnHandle {};
