// cuDNN's classic API, real or simulated, against loops on the CPU.
#include "stubs/math/images.hpp"

namespace {

struct ClassicConvolution : ConvolutionOnCpu {
  ClassicConvolution(int stride, int groups) : ConvolutionOnCpu(2, 4, 6, 13, stride, groups) {
    MUST(cudnnSetFilterNdDescriptor(filter.get(), CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW, 4, w_shape.data()));
    MUST(cudnnSetConvolution2dDescriptor(settings.get(), 1, 1, stride, stride, 1, 1, CUDNN_CROSS_CORRELATION,
                                         CUDNN_DATA_FLOAT));
    MUST(cudnnSetConvolutionGroupCount(settings.get(), groups));
  }

  std::shared_ptr<cudnnFilterStruct> filter = CREATED(Filter);
  std::shared_ptr<cudnnConvolutionStruct> settings = CREATED(Convolution);
};

/// The gradient of sum(dy * f(x)), by central differences.
template <class Function>
Doubles gradient_of(const Function& f, const Doubles& x, const Doubles& dy) {
  constexpr double step = 1e-6;
  return tabulated(static_cast<int>(x.size()), [&](int at) {
    Doubles above = x, below = x;
    above[at] += step;
    below[at] -= step;
    const Doubles high = f(above), low = f(below);
    double sum = 0;
    for (std::size_t i = 0; i < dy.size(); ++i) sum += dy[i] * (high[i] - low[i]) / (2 * step);
    return sum;
  });
}

/// Two images of three channels of 4 by 4, with no two values alike and none near 0 or 1.
struct Layer : Dnn {
  static constexpr int count = 96;
  const Ints shape{2, 3, 4, 4};
  const Doubles input = tabulated(count, [](int i) { return (i * 37 % count - 47.5) / 16; });
  const Doubles output_gradient = small_numbers(count, 1);
  const Image x{shape, input}, dy{shape, output_gradient}, y{shape}, dx{shape};

  template <class Function>
  void check_against(const Function& f) const {
    CHECK_CLOSE(1e-5, y.read(), f(input));
    CHECK_CLOSE(1e-4, dx.read(), gradient_of(f, input, output_gradient));
  }

  static int channel_of(int i) { return i / 16 % 3; }
};

}  // namespace

TEST_CASE_FIXTURE(Dnn, "cuDNN: the gradients of a convolution, with strides and groups") {
  for (const auto& [stride, groups] : {std::pair(1, 1), std::pair(2, 1), std::pair(1, 2)}) {
    const ClassicConvolution c(stride, groups);
    const Image x(c.x_shape, c.x), w(c.w_shape, c.w), dy(c.y_shape, c.dy), dx(c.x_shape), dw(c.w_shape, c.w),
        db({1, 6, 1, 1});
    MUST(cudnnConvolutionBackwardData(handle, &one, c.filter.get(), w.at(), dy.shape(), dy.at(), c.settings.get(),
                                      CUDNN_CONVOLUTION_BWD_DATA_ALGO_1, workspace.data(), workspace.size(), &zero,
                                      dx.shape(), dx.at()));
    CHECK_SAME(dx.read(), c.dx);
    MUST(cudnnConvolutionBackwardFilter(handle, &one, x.shape(), x.at(), dy.shape(), dy.at(), c.settings.get(),
                                        CUDNN_CONVOLUTION_BWD_FILTER_ALGO_1, workspace.data(), workspace.size(), &one,
                                        c.filter.get(), dw.at()));
    CHECK_SAME(dw.read(), tabulated(static_cast<int>(c.w.size()), [&](int i) { return c.w[i] + c.dw[i]; }));
    MUST(cudnnConvolutionBackwardBias(handle, &one, dy.shape(), dy.at(), &zero, db.shape(), db.at()));
    Doubles sums(6);
    for (std::size_t i = 0; i < c.dy.size(); ++i) sums[i / (c.dy.size() / 12) % 6] += c.dy[i];
    CHECK_SAME(db.read(), sums);
  }
}

TEST_CASE_FIXTURE(Dnn, "cuDNN: a convolution fused with an addition, a bias and ReLU") {
  const ClassicConvolution c(1, 1);
  const Doubles terms{1, -2, 3, -4, 5, -6};
  const Image x(c.x_shape, c.x), w(c.w_shape, c.w), y(c.y_shape, c.dy), bias({1, 6, 1, 1}, terms);
  const auto relu = CREATED(Activation);
  MUST(cudnnSetActivationDescriptor(relu.get(), CUDNN_ACTIVATION_RELU, CUDNN_NOT_PROPAGATE_NAN, 0));
  const float two = 2;
  MUST(cudnnConvolutionBiasActivationForward(handle, &two, x.shape(), x.at(), c.filter.get(), w.at(), c.settings.get(),
                                             CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM, workspace.data(),
                                             workspace.size(), &one, y.shape(), y.at(), bias.shape(), bias.at(),
                                             relu.get(), y.shape(), y.at()));
  CHECK_SAME(y.read(), tabulated(static_cast<int>(c.y.size()),
                                 [&](int i) { return std::max(2 * c.y[i] + c.dy[i] + terms[i / 169 % 6], 0.0); }));
}

TEST_CASE_FIXTURE(Layer, "cuDNN: each activation, and its gradient") {
  const std::pair<cudnnActivationMode_t, double (*)(double)> activations[] = {
      {CUDNN_ACTIVATION_SIGMOID, [](double v) { return 1 / (1 + std::exp(-v)); }},
      {CUDNN_ACTIVATION_RELU, [](double v) { return std::max(v, 0.0); }},
      {CUDNN_ACTIVATION_TANH, [](double v) { return std::tanh(v); }},
      {CUDNN_ACTIVATION_CLIPPED_RELU, [](double v) { return std::clamp(v, 0.0, 1.5); }},
      {CUDNN_ACTIVATION_ELU, [](double v) { return v > 0 ? v : 1.5 * std::expm1(v); }},
      {CUDNN_ACTIVATION_SWISH, [](double v) { return v / (1 + std::exp(-2 * v)); }}};
  const auto settings = CREATED(Activation);
  for (const auto& activation : activations) {
    CAPTURE(activation.first);
    MUST(cudnnSetActivationDescriptor(settings.get(), activation.first, CUDNN_PROPAGATE_NAN, 1.5));
    MUST(cudnnSetActivationDescriptorSwishBeta(settings.get(), 2));
    MUST(cudnnActivationForward(handle, settings.get(), &one, x.shape(), x.at(), &zero, y.shape(), y.at()));
    MUST(cudnnActivationBackward(handle, settings.get(), &one, y.shape(), y.at(), dy.shape(), dy.at(), x.shape(),
                                 x.at(), &zero, dx.shape(), dx.at()));
    check_against([&](const Doubles& v) { return tabulated(count, [&](int i) { return activation.second(v[i]); }); });
  }
}

TEST_CASE_FIXTURE(Layer, "cuDNN: each kind of pooling, and its gradient") {
  const auto settings = CREATED(Pooling);
  for (const auto mode :
       {CUDNN_POOLING_MAX, CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING, CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING}) {
    CAPTURE(mode);
    MUST(cudnnSetPooling2dDescriptor(settings.get(), mode, CUDNN_PROPAGATE_NAN, 3, 3, 1, 1, 1, 1));
    MUST(cudnnPoolingForward(handle, settings.get(), &one, x.shape(), x.at(), &zero, y.shape(), y.at()));
    MUST(cudnnPoolingBackward(handle, settings.get(), &one, y.shape(), y.at(), dy.shape(), dy.at(), x.shape(), x.at(),
                              &zero, dx.shape(), dx.at()));
    check_against([&](const Doubles& v) {
      return tabulated(count, [&](int at) {
        double largest = -99, sum = 0, terms = 0;
        for (int i = at / 16 * 16; i < at / 16 * 16 + 16; ++i) {
          if (std::abs(i % 4 - at % 4) > 1 || std::abs(i / 4 - at / 4) > 1) continue;
          largest = std::max(largest, v[i]);
          sum += v[i];
          ++terms;
        }
        return mode == CUDNN_POOLING_MAX ? largest
                                         : sum / (mode == CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING ? 9 : terms);
      });
    });
  }
}

TEST_CASE_FIXTURE(Layer, "cuDNN: softmax and its logarithm, and their gradients") {
  for (const auto algorithm : {CUDNN_SOFTMAX_ACCURATE, CUDNN_SOFTMAX_LOG}) {
    for (const auto mode : {CUDNN_SOFTMAX_MODE_INSTANCE, CUDNN_SOFTMAX_MODE_CHANNEL}) {
      MUST(cudnnSoftmaxForward(handle, algorithm, mode, &one, x.shape(), x.at(), &zero, y.shape(), y.at()));
      MUST(cudnnSoftmaxBackward(handle, algorithm, mode, &one, y.shape(), y.at(), dy.shape(), dy.at(), &zero,
                                dx.shape(), dx.at()));
      const auto group = [mode](int i) { return i / 48 * 16 + (mode == CUDNN_SOFTMAX_MODE_CHANNEL ? i % 16 : 0); };
      check_against([&](const Doubles& v) {
        Doubles sums(32);
        for (int i = 0; i < count; ++i) sums[group(i)] += std::exp(v[i]);
        return tabulated(count, [&](int i) {
          const double share = std::exp(v[i]) / sums[group(i)];
          return algorithm == CUDNN_SOFTMAX_LOG ? std::log(share) : share;
        });
      });
    }
  }
}

TEST_CASE_FIXTURE(Layer, "cuDNN: local response normalisation, and its gradient") {
  const auto settings = CREATED(LRN);
  constexpr auto mode = CUDNN_LRN_CROSS_CHANNEL_DIM1;
  for (const int window : {2, 3}) {
    CAPTURE(window);
    MUST(cudnnSetLRNDescriptor(settings.get(), window, 0.5, 0.75, 2));
    MUST(cudnnLRNCrossChannelForward(handle, settings.get(), mode, &one, x.shape(), x.at(), &zero, y.shape(), y.at()));
    MUST(cudnnLRNCrossChannelBackward(handle, settings.get(), mode, &one, y.shape(), y.at(), dy.shape(), dy.at(),
                                      x.shape(), x.at(), &zero, dx.shape(), dx.at()));
    check_against([&](const Doubles& v) {
      return tabulated(count, [&](int i) {
        double squares = v[i] * v[i];
        if (channel_of(i) > 0 && window == 3) squares += v[i - 16] * v[i - 16];
        if (channel_of(i) < 2) squares += v[i + 16] * v[i + 16];
        return v[i] * std::pow(2 + 0.5 / window * squares, -0.75);
      });
    });
  }
}

TEST_CASE_FIXTURE(Layer, "cuDNN: batch normalisation in training and inference, and its gradients") {
  constexpr auto mode = CUDNN_BATCHNORM_SPATIAL;
  constexpr double epsilon = 0.01;
  const Ints each{1, 3, 1, 1};
  const Doubles factors{1, 2, -3}, terms{0.5, 0, -1};
  const Image scale(each, factors), bias(each, terms), mean(each, {2, 2, 2}), variance(each, {4, 4, 4});
  const Image saved_mean(each), saved_inverse(each), dscale(each), dbias(each);
  const auto moments = [](const Doubles& v, int channel) {
    double sum = 0, squares = 0;
    for (int i = 0; i < count; ++i) {
      sum += channel_of(i) == channel ? v[i] : 0;
      squares += channel_of(i) == channel ? v[i] * v[i] : 0;
    }
    return std::pair(sum / 32, squares / 32 - sum * sum / 1024);
  };
  const auto normalised = [&](const Doubles& v, const Doubles& by, const Doubles& plus) {
    const std::pair<double, double> all[] = {moments(v, 0), moments(v, 1), moments(v, 2)};
    return tabulated(count, [&](int i) {
      const int c = channel_of(i);
      return (v[i] - all[c].first) / std::sqrt(all[c].second + epsilon) * by[c] + plus[c];
    });
  };
  MUST(cudnnBatchNormalizationForwardInference(handle, mode, &one, &zero, x.shape(), x.at(), y.shape(), y.at(),
                                               scale.shape(), scale.at(), bias.at(), mean.at(), variance.at(),
                                               epsilon));
  CHECK_CLOSE(1e-5, y.read(), tabulated(count, [&](int i) {
                return (input[i] - 2) / std::sqrt(4 + epsilon) * factors[channel_of(i)] + terms[channel_of(i)];
              }));
  MUST(cudnnBatchNormalizationForwardTraining(handle, mode, &one, &zero, x.shape(), x.at(), y.shape(), y.at(),
                                              scale.shape(), scale.at(), bias.at(), 0.5, mean.at(), variance.at(),
                                              epsilon, saved_mean.at(), saved_inverse.at()));
  MUST(cudnnBatchNormalizationBackward(handle, mode, &one, &zero, &one, &zero, x.shape(), x.at(), dy.shape(), dy.at(),
                                       dx.shape(), dx.at(), scale.shape(), scale.at(), dscale.at(), dbias.at(), epsilon,
                                       saved_mean.at(), saved_inverse.at()));
  check_against([&](const Doubles& v) { return normalised(v, factors, terms); });
  CHECK_CLOSE(1e-4, dscale.read(),
              gradient_of([&](const Doubles& v) { return normalised(input, v, terms); }, factors, output_gradient));
  CHECK_CLOSE(1e-4, dbias.read(),
              gradient_of([&](const Doubles& v) { return normalised(input, factors, v); }, terms, output_gradient));
  CHECK_CLOSE(1e-5, mean.read(), tabulated(3, [&](int c) { return 1 + moments(input, c).first / 2; }));
  CHECK_CLOSE(1e-5, variance.read(), tabulated(3, [&](int c) { return 2 + moments(input, c).second * 16 / 31; }));
}

TEST_CASE_FIXTURE(Dnn, "cuDNN: a bias, an element-wise product, a change of layout and a reduction") {
  const Image x({1, 2, 1, 3}, {1, 5, 3, 6, 2, 4}), bias({1, 2, 1, 1}, {10, -1}), y({1, 2, 1, 3}), largest({1, 2, 1, 1});
  MUST(cudnnAddTensor(handle, &one, bias.shape(), bias.at(), &one, x.shape(), x.at()));
  CHECK_SAME(x.read(), {11, 15, 13, 5, 1, 3});
  const auto product = CREATED(OpTensor);
  MUST(cudnnSetOpTensorDescriptor(product.get(), CUDNN_OP_TENSOR_MUL, CUDNN_DATA_FLOAT, CUDNN_PROPAGATE_NAN));
  MUST(cudnnOpTensor(handle, product.get(), &one, x.shape(), x.at(), &one, bias.shape(), bias.at(), &zero, y.shape(),
                     y.at()));
  CHECK_SAME(y.read(), {110, 150, 130, -5, -1, -3});
  MUST(cudnnSetTensor4dDescriptor(y.shape(), CUDNN_TENSOR_NHWC, CUDNN_DATA_FLOAT, 1, 2, 1, 3));
  MUST(cudnnTransformTensor(handle, &one, x.shape(), x.at(), &zero, y.shape(), y.at()));
  CHECK_SAME(y.read(), {11, 5, 15, 1, 13, 3});

  const auto maximum = CREATED(ReduceTensor);
  const Numbers indices({9, 9}, s32);
  MUST(cudnnSetReduceTensorDescriptor(maximum.get(), CUDNN_REDUCE_TENSOR_MAX, CUDNN_DATA_FLOAT, CUDNN_PROPAGATE_NAN,
                                      CUDNN_REDUCE_TENSOR_FLATTENED_INDICES, CUDNN_32BIT_INDICES));
  MUST(cudnnReduceTensor(handle, maximum.get(), indices.at(), 8, workspace.data(), workspace.size(), &one, x.shape(),
                         x.at(), &zero, largest.shape(), largest.at()));
  CHECK_SAME(largest.read(), {15, 5});
  CHECK_SAME(indices.read(), {1, 0});
}

TEST_CASE_FIXTURE(Dnn, "cuDNN: bad descriptor arguments get the real statuses") {
  allow_output();
  const ClassicConvolution c(1, 1);
  const Image x(c.x_shape, c.x), w(c.w_shape, c.w), y(c.y_shape);
  const auto set = [&](int padding, int stride, cudnnDataType_t compute) {
    return cudnnSetConvolution2dDescriptor(c.settings.get(), padding, 1, stride, 1, 1, 1, CUDNN_CROSS_CORRELATION,
                                           compute);
  };
  const auto forward = [&](const Image& output) {
    return cudnnConvolutionForward(handle, &one, x.shape(), x.at(), c.filter.get(), w.at(), c.settings.get(),
                                   CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM, nullptr, 0, &zero, output.shape(),
                                   output.at());
  };
  CHECK(forward(x) != CUDNN_STATUS_SUCCESS);
  CHECK(set(-1, 1, CUDNN_DATA_FLOAT) == CUDNN_STATUS_BAD_PARAM);
  CHECK(set(1, 0, CUDNN_DATA_FLOAT) == CUDNN_STATUS_BAD_PARAM);
  CHECK(set(1, 1, CUDNN_DATA_BFLOAT16) == CUDNN_STATUS_BAD_PARAM);
  MUST(set(1, 1, CUDNN_DATA_DOUBLE));
  CHECK(forward(y) == CUDNN_STATUS_NOT_SUPPORTED);
  MUST(cudnnSetConvolutionGroupCount(c.settings.get(), 2));
  int sizes[4];
  CHECK(cudnnGetConvolutionNdForwardOutputDim(c.settings.get(), x.shape(), c.filter.get(), 4, sizes) ==
        CUDNN_STATUS_BAD_PARAM);
  CHECK(cudnnSetTensor4dDescriptor(x.shape(), CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 1, 0, 1, 1) ==
        CUDNN_STATUS_BAD_PARAM);
}
