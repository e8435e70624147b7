// cuDNN's graph API, real or simulated, against loops on the CPU.
#include "stubs/math/graphs.hpp"

namespace {

constexpr Type truth_value{CUDA_R_8I, CUDNN_DATA_BOOLEAN, 1};

double logistic(double x) { return 1 / (1 + std::exp(-x)); }

}  // namespace

TEST_CASE_FIXTURE(Dnn, "cuDNN graph: convolution, scale, bias and ReLU, given in any order") {
  const ConvolutionOnCpu c(2, 16, 8, 8, 1, 1);
  const Doubles terms = small_numbers(8, 4);
  const Numbers x(to_channels_last(c.x, c.x_shape), f16), w(to_channels_last(c.w, c.w_shape), f16);
  const Numbers bias(terms, f16), y(Doubles(c.y.size()), f16);
  const float half = 0.5;
  OperationGraph graph(*this);
  const Backend sums = graph.virtual_tensor(c.y_shape), scaled = graph.virtual_tensor(c.y_shape),
                biased = graph.virtual_tensor(c.y_shape);
  graph.pointwise(CUDNN_POINTWISE_RELU_FWD, {biased}, graph.tensor(c.y_shape, y));
  graph.convolution(graph.tensor(c.x_shape, x), graph.tensor(c.w_shape, w), sums);
  graph.pointwise(CUDNN_POINTWISE_ADD, {scaled, graph.tensor({1, 8, 1, 1}, bias)}, biased);
  graph.pointwise(CUDNN_POINTWISE_MUL, {sums, graph.by_value({1, 1, 1, 1}, half)}, scaled);
  graph.run();
  const Doubles wanted =
      tabulated(static_cast<int>(c.y.size()), [&](int i) { return std::max(c.y[i] / 2 + terms[i / 64 % 8], 0.0); });
  CHECK_SAME(y.read(), to_channels_last(wanted, c.y_shape));
}

TEST_CASE_FIXTURE(Dnn, "cuDNN graph: the gradients of a grouped and strided convolution") {
  const ConvolutionOnCpu c(2, 16, 16, 8, 2, 2);
  const Numbers x(to_channels_last(c.x, c.x_shape)), w(to_channels_last(c.w, c.w_shape)),
      dy(to_channels_last(c.dy, c.y_shape));
  const Numbers dx(Doubles(c.x.size(), NAN)), dw(Doubles(c.w.size(), 1));
  OperationGraph of_data(*this);
  of_data.add(Backend(CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR)
                  .with(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC, OperationGraph::convolution_settings(2))
                  .with(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA, CUDNN_TYPE_FLOAT, 1.0F)
                  .with(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA, CUDNN_TYPE_FLOAT, 0.0F)
                  .with(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX, of_data.tensor(c.x_shape, dx))
                  .with(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W, of_data.tensor(c.w_shape, w))
                  .with(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY, of_data.tensor(c.y_shape, dy)));
  of_data.run();
  CHECK_SAME(dx.read(), to_channels_last(c.dx, c.x_shape));

  OperationGraph of_filter(*this);
  of_filter.add(
      Backend(CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR)
          .with(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC, OperationGraph::convolution_settings(2))
          .with(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA, CUDNN_TYPE_FLOAT, 2.0F)
          .with(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_BETA, CUDNN_TYPE_FLOAT, 3.0F)
          .with(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X, of_filter.tensor(c.x_shape, x))
          .with(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW, of_filter.tensor(c.w_shape, dw))
          .with(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY, of_filter.tensor(c.y_shape, dy)));
  of_filter.run();
  const Doubles wanted = tabulated(static_cast<int>(c.dw.size()), [&](int i) { return 2 * c.dw[i] + 3; });
  CHECK_SAME(dw.read(), to_channels_last(wanted, c.w_shape));
}

TEST_CASE_FIXTURE(Dnn, "cuDNN graph: a matmul with a shared B, from a plan that was saved and loaded") {
  need_sm(80);
  constexpr int m = 16, n = 8, k = 32;
  const Doubles a = small_numbers(2 * m * k, 1), b = small_numbers(k * n, 2);
  const Numbers left(a, bf16), right(b, bf16), c(Doubles(std::size_t{2} * m * n));
  OperationGraph graph(*this);
  graph.matmul(graph.tensor({2, m, k}, left), graph.tensor({1, k, n}, right), graph.tensor({2, m, n}, c));
  const Backend plan = graph.plan();
  constexpr auto saved = CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION;
  std::int64_t size = 0;
  MUST(cudnnBackendGetAttribute(plan.get(), saved, CUDNN_TYPE_CHAR, 0, &size, nullptr));
  std::string json(size, ' ');
  MUST(cudnnBackendGetAttribute(plan.get(), saved, CUDNN_TYPE_CHAR, size, &size, json.data()));
  Backend loaded(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
  MUST(cudnnBackendSetAttribute(loaded.get(), saved, CUDNN_TYPE_CHAR, size, json.data()));
  MUST(graph.execute(loaded.with(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, handle).finalized()));
  Doubles wanted;
  for (const int batch : {0, 1}) {
    const Doubles part =
        product_of(m, n, k, [&](int i, int j) { return a[(batch * k + j) * m + i]; }, by_columns(b, k));
    wanted.insert(wanted.end(), part.begin(), part.end());
  }
  CHECK_SAME(c.read(), wanted);
}

TEST_CASE_FIXTURE(Dnn, "cuDNN graph: pointwise operations") {
  need_sm(80);
  struct Case {
    cudnnPointwiseMode_t mode;
    std::size_t inputs;
    double (*formula)(double x, double b);
  };
  const Case cases[] = {
      {CUDNN_POINTWISE_ADD_SQUARE, 2, [](double x, double b) { return x + b * b; }},
      {CUDNN_POINTWISE_DIV, 2, [](double x, double b) { return x / b; }},
      {CUDNN_POINTWISE_MOD, 2, [](double x, double b) { return std::fmod(x, b); }},
      {CUDNN_POINTWISE_GELU_FWD, 1, [](double x, double) { return x * (1 + std::erf(x / std::sqrt(2))) / 2; }},
      {CUDNN_POINTWISE_SOFTPLUS_FWD, 1, [](double x, double) { return std::log1p(std::exp(x)); }},
      {CUDNN_POINTWISE_RELU_BWD, 2, [](double x, double dy) { return x > 0 ? dy : 0; }},
      {CUDNN_POINTWISE_TANH_BWD, 2, [](double x, double dy) { return dy / std::pow(std::cosh(x), 2); }},
      {CUDNN_POINTWISE_SIGMOID_BWD, 2, [](double x, double dy) { return dy * logistic(x) * (1 - logistic(x)); }},
      {CUDNN_POINTWISE_ELU_BWD, 2, [](double x, double dy) { return dy * std::exp(std::min(x, 0.0)); }},
  };
  const Ints shape{2, 8, 2, 2};
  const Doubles first = tabulated(64, [](int i) { return (i - 32) / 8.0; });
  const Doubles second = tabulated(64, [](int i) { return 0.75 + i % 3; });
  const Numbers x(first), b(second), y(Doubles(64, NAN));
  for (const Case& each : cases) {
    CAPTURE(each.mode);
    OperationGraph graph(*this);
    std::vector<Backend> inputs{graph.tensor(shape, x)};
    if (each.inputs == 2) inputs.push_back(graph.tensor(shape, b));
    graph.pointwise(each.mode, inputs, graph.tensor(shape, y));
    graph.run();
    CHECK_CLOSE(1e-3, y.read(), tabulated(64, [&](int i) { return each.formula(first[i], second[i]); }));
  }
}

TEST_CASE_FIXTURE(Dnn, "cuDNN graph: a selection by a comparison, and a reduction") {
  need_sm(80);
  const Ints shape{2, 8, 2, 2};
  const Doubles first = small_numbers(64, 1), second = small_numbers(64, 2);
  const Numbers x(first), b(second), sums(Doubles(8, 99));
  OperationGraph graph(*this);
  const Backend left = graph.tensor(shape, x), right = graph.tensor(shape, b);
  const Backend is_greater = graph.virtual_tensor(shape, truth_value), larger = graph.virtual_tensor(shape);
  graph.pointwise(CUDNN_POINTWISE_CMP_GT, {left, right}, is_greater);
  graph.pointwise(CUDNN_POINTWISE_BINARY_SELECT, {left, right, is_greater}, larger);
  graph.reduction(CUDNN_REDUCE_TENSOR_ADD, larger, graph.tensor({1, 8, 1, 1}, sums));
  graph.run();
  Doubles wanted(8);
  for (int i = 0; i < 64; ++i) wanted[i % 8] += std::max(first[i], second[i]);
  CHECK_SAME(sums.read(), wanted);
}
