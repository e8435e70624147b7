// Forward convolution, in two or three dimensions.
#include <array>

#include "dnn/descriptors.hpp"

namespace cushim::sim::dnn {
namespace {

struct Window {
  std::int64_t input = 1, taps = 1, output = 1, padding = 0, stride = 1, dilation = 1;
};

/// A convolution whose descriptors agree. In two dimensions its depth is 1.
class Plan {
 public:
  Plan(const Tensor& x, const Tensor& w, const Convolution& convolution)
      : rank_(convolution.stride.size()), groups_(convolution.groups), flipped_(convolution.mode == CUDNN_CONVOLUTION) {
    require(x.axes.size() == rank_ + 2 && w.axes.size() == rank_ + 2, bad_param,
            "the input, filter and convolution differ in rank");
    require(rank_ == 2 || rank_ == 3, CUDNN_STATUS_NOT_SUPPORTED, "a convolution has two or three spatial dimensions");
    std::tie(batch_, channels_, filters_) = std::tuple(x.axes[0].count, w.axes[1].count, w.axes[0].count);
    require(x.axes[1].count == channels_ * groups_ && filters_ % groups_ == 0, bad_param,
            "the channels of the input and the filter do not agree");
    for (std::size_t i = 0; i < rank_; ++i) {
      Window& window = windows_[3 - rank_ + i];
      window = {x.axes[i + 2].count,    w.axes[i + 2].count,   0,
                convolution.padding[i], convolution.stride[i], convolution.dilation[i]};
      const std::int64_t room = window.input + 2 * window.padding - (window.taps - 1) * window.dilation - 1;
      require(room >= 0, bad_param, "the filter is larger than the padded input");
      window.output = 1 + room / window.stride;
    }
  }

  std::vector<std::int64_t> output_sizes() const {
    std::vector<std::int64_t> sizes{batch_, filters_};
    for (std::size_t i = 3 - rank_; i < 3; ++i) sizes.push_back(windows_[i].output);
    return sizes;
  }

  std::size_t workspace(cudnnConvolutionFwdAlgo_t algorithm) const {
    if (algorithm == CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM) return 0;
    const std::int64_t offsets = channels_ * volume(&Window::taps) * 4;
    if (algorithm == CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM) return static_cast<std::size_t>(offsets);
    require(algorithm == CUDNN_CONVOLUTION_FWD_ALGO_GEMM, CUDNN_STATUS_NOT_SUPPORTED,
            "of the algorithms, only the three GEMMs are simulated");
    return static_cast<std::size_t>(offsets * batch_ * volume(&Window::output));
  }

  std::vector<double> run(const std::vector<double>& x, const std::vector<double>& w) const {
    const std::int64_t pixels = volume(&Window::output), inputs = volume(&Window::input), taps = volume(&Window::taps);
    std::vector<double> y(static_cast<std::size_t>(batch_ * filters_ * pixels));
    for (std::int64_t pixel = 0; pixel < pixels; ++pixel) {
      for (std::int64_t tap = 0; tap < taps; ++tap) {
        const std::int64_t source = input_under(pixel, tap);
        for (std::int64_t plane = 0; source >= 0 && plane < batch_ * filters_; ++plane) {
          const std::int64_t filter = plane % filters_,
                             group = plane / filters_ * groups_ + filter / (filters_ / groups_);
          const double *image = x.data() + group * channels_ * inputs + source,
                       *weights = w.data() + filter * channels_ * taps + tap;
          for (std::int64_t c = 0; c < channels_; ++c)
            y[static_cast<std::size_t>(plane * pixels + pixel)] += image[c * inputs] * weights[c * taps];
        }
      }
    }
    return y;
  }

  std::string describe() const {
    const auto list = [this](const char* name, std::int64_t Window::* field) {
      std::string values;
      for (std::size_t i = 3 - rank_; i < 3; ++i) values += text(values.empty() ? "" : "x", windows_[i].*field);
      return text(" ", name, "=", values);
    };
    return text("n=", batch_, " c=", channels_ * groups_, " k=", filters_, " groups=", groups_,
                list("input", &Window::input), list("filter", &Window::taps), list("padding", &Window::padding),
                list("stride", &Window::stride), list("dilation", &Window::dilation));
  }

 private:
  std::int64_t volume(std::int64_t Window::* field) const {
    return windows_[0].*field * windows_[1].*field * windows_[2].*field;
  }

  /// The index in an input plane, or -1 in the padding.
  std::int64_t input_under(std::int64_t pixel, std::int64_t tap) const {
    std::int64_t index = 0, scale = 1;
    for (auto window = windows_.rbegin(); window != windows_.rend(); ++window) {
      const std::int64_t step = flipped_ ? window->taps - 1 - tap % window->taps : tap % window->taps;
      const std::int64_t at = pixel % window->output * window->stride - window->padding + step * window->dilation;
      if (at < 0 || at >= window->input) return -1;
      index += at * std::exchange(scale, scale * window->input);
      pixel /= window->output;
      tap /= window->taps;
    }
    return index;
  }

  std::size_t rank_;
  std::int64_t groups_, batch_ = 0, channels_ = 0, filters_ = 0;  // channels_ is of one group
  bool flipped_;
  std::array<Window, 3> windows_;
};

using Input = cudnnTensorDescriptor_t;
using Filter = cudnnFilterDescriptor_t;
using Operation = cudnnConvolutionDescriptor_t;

Plan checked_plan(cudnnHandle_t handle, Input x, Filter w, Operation operation, Input y) {
  session_of(handle).check_usable(CUDNN_STATUS_EXECUTION_FAILED);
  const Plan plan(tensor_of(x), filter_of(w), convolution_of(operation));
  const std::vector<std::int64_t> sizes = plan.output_sizes();
  const auto& axes = tensor_of(y).axes;
  require(std::equal(sizes.begin(), sizes.end(), axes.begin(), axes.end(),
                     [](auto size, const auto& axis) { return size == axis.count; }),
          bad_param, "the output's shape is not the convolution's");
  const cudnnDataType_t type = tensor_of(x).type, compute = convolution_of(operation).compute;
  require(filter_of(w).type == type && tensor_of(y).type == type, bad_param,
          "the input, filter and output differ in type");
  require(type == CUDNN_DATA_DOUBLE ? compute == type
                                    : compute == CUDNN_DATA_FLOAT || (compute == type && type == CUDNN_DATA_HALF),
          CUDNN_STATUS_NOT_SUPPORTED, "the compute type does not suit the data");
  return plan;
}

cudnnStatus_t list_algorithms(const Plan& plan, int wanted, int* count, cudnnConvolutionFwdAlgoPerf_t* results) {
  require(wanted > 0 && results, bad_param, "there is no room for a result");
  give(count, 0);
  for (const auto algorithm : {CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM,
                               CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM, CUDNN_CONVOLUTION_FWD_ALGO_GEMM}) {
    if (*count == wanted || services().heuristics_withheld()) break;
    results[(*count)++] = {algorithm,           CUDNN_STATUS_SUCCESS, -1, plan.workspace(algorithm),
                           CUDNN_DETERMINISTIC, CUDNN_DEFAULT_MATH,   {}};
  }
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t give_sizes(const Plan& plan, const std::vector<int*>& places) {
  const std::vector<std::int64_t> sizes = plan.output_sizes();
  require(places.size() == sizes.size(), bad_param, "the rank is not the output's");
  for (std::size_t i = 0; i < sizes.size(); ++i) give(places[i], sizes[i]);
  return CUDNN_STATUS_SUCCESS;
}

}  // namespace

cudnnStatus_t cudnnGetConvolution2dForwardOutputDim(Operation operation, Input x, Filter w, int* n, int* c, int* height,
                                                    int* width) {
  return give_sizes({tensor_of(x), filter_of(w), convolution_of(operation)}, {n, c, height, width});
}

cudnnStatus_t cudnnGetConvolutionNdForwardOutputDim(Operation operation, Input x, Filter w, int rank, int sizes[]) {
  std::vector<int*> places;
  for (int i = 0; sizes && i < std::min(rank, CUDNN_DIM_MAX); ++i) places.push_back(sizes + i);
  return give_sizes({tensor_of(x), filter_of(w), convolution_of(operation)}, places);
}

cudnnStatus_t cudnnGetConvolutionForwardAlgorithmMaxCount(cudnnHandle_t handle, int* count) {
  return session_of(handle), give(count, CUDNN_CONVOLUTION_FWD_ALGO_COUNT);
}

cudnnStatus_t cudnnGetConvolutionForwardAlgorithm_v7(cudnnHandle_t handle, Input x, Filter w, Operation operation,
                                                     Input y, int wanted, int* count,
                                                     cudnnConvolutionFwdAlgoPerf_t* results) {
  return list_algorithms(checked_plan(handle, x, w, operation, y), wanted, count, results);
}

cudnnStatus_t cudnnFindConvolutionForwardAlgorithm(cudnnHandle_t handle, Input x, Filter w, Operation operation,
                                                   Input y, int wanted, int* count,
                                                   cudnnConvolutionFwdAlgoPerf_t* results) {
  check(services().unsafe_during_capture(), CUDNN_STATUS_INTERNAL_ERROR);  // the real one allocates, and times each
  return list_algorithms(checked_plan(handle, x, w, operation, y), wanted, count, results);
}

cudnnStatus_t cudnnGetConvolutionForwardWorkspaceSize(cudnnHandle_t handle, Input x, Filter w, Operation operation,
                                                      Input y, cudnnConvolutionFwdAlgo_t algorithm, size_t* size) {
  return give(size, checked_plan(handle, x, w, operation, y).workspace(algorithm));
}

cudnnStatus_t cudnnConvolutionForward(cudnnHandle_t handle, const void* alpha_at, Input x_descriptor, const void* x_at,
                                      Filter w_descriptor, const void* w_at, Operation operation,
                                      cudnnConvolutionFwdAlgo_t algorithm, void* workspace, size_t workspace_size,
                                      const void* beta_at, Input y_descriptor, void* y_at) {
  const Plan plan = checked_plan(handle, x_descriptor, w_descriptor, operation, y_descriptor);
  const Array x = tensor_of(x_descriptor).at("x", x_at), w = filter_of(w_descriptor).at("w", w_at),
              y = tensor_of(y_descriptor).at("y", y_at);
  const Element scale = x.element == f64 ? f64 : f32;
  const Scalar alpha("alpha", alpha_at, scale, false, bad_param), beta("beta", beta_at, scale, false, bad_param);
  const Scratch scratch{workspace, workspace_size, plan.workspace(algorithm)};
  scratch.check_range(bad_param);
  for (const Array* array : {&x, &w, &y}) array->check_range(bad_param);
  cudaStream_t stream = session_of(handle).stream;
  check(defer(stream,
              [=] {
                scratch.scribble();
                std::vector<double> values = plan.run(x.read(), w.read());
                blend(values, alpha.value(), beta.value(), y);
                y.write(values);
              }),
        CUDNN_STATUS_EXECUTION_FAILED);
  services().log_call(stream, text(plan.describe(), " x=", x.name(), ":", x.element.name, " w=", w.name(),
                                   " y=", y.name(), " ", alpha.describe(), " ", beta.describe()));
  return CUDNN_STATUS_SUCCESS;
}

}  // namespace cushim::sim::dnn
