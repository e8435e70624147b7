// What the simulated libraries say of a mistake, and what they leave unsaid of its correct twin.
#include "stubs/math/graphs.hpp"
#include "support/scope.hpp"

namespace {

using testing::Detect;

/// An 8 by 8 GEMM whose matrices have a leading dimension of 16, so that two of them interleave.
cublasStatus_t gemm_of(const float* a, const float* b, float beta, float* c) {
  return cublasSgemm(blas().value().get(), CUBLAS_OP_N, CUBLAS_OP_N, 8, 8, 8, &one, a, 16, b, 16, &beta, c, 16);
}

float* floats_in(const Buffer& buffer) { return static_cast<float*>(buffer.data()); }

}  // namespace

TEST_CASE_FIXTURE(Simulated, "a refused argument is named") {
  const Numbers a(Doubles(64, 1));
  CHECK(cublasSgemm(blas().value().get(), CUBLAS_OP_N, CUBLAS_OP_N, 4, 4, 4, &one, a.at(), 4, a.at(), 3, &zero,
                    a.at() + 16, 4) == CUBLAS_STATUS_INVALID_VALUE);
  CHECK_HAS(problem(), "ldb is 3, and must be at least 4");
  CHECK(gemm_of(a.at(), a.at(), 0, a.at()) == CUBLAS_STATUS_INVALID_VALUE);
  CHECK_HAS(problem(), "buffer1");
}

TEST_CASE_FIXTURE(Simulated,
                  "a GEMM whose output overlaps an input is a race, and one that interleaves with it is not") {
  scope.detect({Detect::races});
  const Numbers a(Doubles(128, 1));
  MUST(gemm_of(a.at(), a.at(), 0, a.at() + 8));
  a.read();
  CHECK(scope.take_problems().empty());
  MUST(gemm_of(a.at(), a.at(), 0, a.at() + 7));
  a.read();
  CHECK_HAS(problem(), "overlaps");
}

TEST_CASE_FIXTURE(Simulated, "library calls on two streams race where they share bytes") {
  scope.detect({Detect::races});
  const Numbers a(Doubles(128, 1)), c(Doubles(128, 0));
  const Stream streams[] = {context()->create_stream().value(), context()->create_stream().value()};
  const Lease<cublasHandle_t> lease = blas().value();
  const auto write_both = [&](int distance) {
    MUST(cu().cuCtxSynchronize());
    for (const int i : {0, 1}) {
      MUST(cublasSetStream(lease.get(), streams[i].native()));
      MUST(cublasSgemm(lease.get(), CUBLAS_OP_N, CUBLAS_OP_N, 8, 8, 8, &one, a.at(), 16, a.at(), 16, &zero,
                       c.at() + std::ptrdiff_t{i} * distance, 16));
    }
    MUST(cu().cuCtxSynchronize());
  };
  write_both(8);
  CHECK(scope.take_problems().empty());
  write_both(7);
  CHECK_HAS(problem(), "race condition");
}

TEST_CASE_FIXTURE(Simulated, "a library call that reads unwritten memory is reported, unless beta is 0") {
  scope.detect({Detect::uninitialized});
  const Numbers a(Doubles(128, 1));
  const Buffer c = Buffer::allocate(512).value();
  MUST(gemm_of(a.at(), a.at(), 0, floats_in(c)));
  MUST(gemm_of(a.at(), a.at(), 1, floats_in(c)));
  MUST(cu().cuCtxSynchronize());
  CHECK(scope.take_problems().empty());
  MUST(gemm_of(a.at(), a.at(), 1, floats_in(c) + 8));
  MUST(cu().cuCtxSynchronize());
  CHECK_HAS(problem(), "uninitiali");
}

TEST_CASE_FIXTURE(Simulated, "under --detect precision a convolution uses TF32, unless its math type forbids it") {
  const DnnHandle library;
  const double fine = 1 + std::ldexp(1.0, -12);
  const Image x({1, 1, 1, 1}, {fine}), w({1, 1, 3, 3}, Doubles(9, 1)), y({1, 1, 1, 1});
  const auto filter = CREATED(Filter);
  const auto settings = CREATED(Convolution);
  MUST(cudnnSetFilter4dDescriptor(filter.get(), CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW, 1, 1, 3, 3));
  MUST(cudnnSetConvolution2dDescriptor(settings.get(), 1, 1, 1, 1, 1, 1, CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT));
  const auto classic = [&] {
    MUST(cudnnConvolutionForward(library.handle, &one, x.shape(), x.at(), filter.get(), w.at(), settings.get(),
                                 CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM, nullptr, 0, &zero, y.shape(), y.at()));
    return y.read()[0];
  };
  OperationGraph graph(library);
  graph.convolution(graph.tensor({1, 1, 1, 1}, x), graph.tensor({1, 1, 3, 3}, w), graph.tensor({1, 1, 1, 1}, y));
  const auto through_graph = [&] {
    graph.run();
    return y.read()[0];
  };
  scope.detect({Detect::races});
  CHECK(classic() == fine);
  CHECK(through_graph() == fine);
  scope.detect({Detect::precision});
  CHECK(classic() == 1);
  CHECK(through_graph() == 1);
  MUST(cudnnSetConvolutionMathType(settings.get(), CUDNN_FMA_MATH));
  CHECK(classic() == fine);
}

TEST_CASE_FIXTURE(Simulated, "a graph's mistakes name the tensor") {
  const DnnHandle library;
  const Numbers x(Doubles(8, -1)), y(Doubles(8, 0));
  OperationGraph graph(library);
  const Backend input = graph.tensor({1, 4, 1}, x);
  const Backend output = graph.tensor({1, 4, 1}, y);
  graph.pointwise(CUDNN_POINTWISE_ABS, {input}, output);
  const Backend plan = graph.plan();
  scope.clear_log();
  MUST(graph.execute(plan));
  CHECK_HAS(scope.log(), "operations=ABS 1=buffer");
  graph.pointers[2] = y.at() + 1;
  CHECK(graph.execute(plan) != CUDNN_STATUS_SUCCESS);
  CHECK_HAS(problem(), "tensor 2 is misaligned");
  graph.pointers.erase(2);
  CHECK(graph.execute(plan) == CUDNN_STATUS_BAD_PARAM);
  CHECK_HAS(problem(), "no pointer for tensor 2");

  OperationGraph unfed(library);
  unfed.pointwise(CUDNN_POINTWISE_ABS, {unfed.virtual_tensor({1, 4, 1})}, output);
  CHECK(cudnnBackendFinalize(unfed.descriptor().get()) == CUDNN_STATUS_BAD_PARAM);
  CHECK_HAS(problem(), "tensor 1 is virtual, and no operation computes it");
  graph.pointwise(CUDNN_POINTWISE_ABS, {output}, input);
  CHECK(cudnnBackendFinalize(graph.descriptor().get()) == CUDNN_STATUS_BAD_PARAM);
  CHECK_HAS(problem(), "cycle");
  CHECK(cudnnBackendFinalize(Backend(CUDNN_BACKEND_MATMUL_DESCRIPTOR).get()) == CUDNN_STATUS_BAD_PARAM);
  CHECK_HAS(problem(), "CUDNN_ATTR_MATMUL_COMP_TYPE is not set");
  cudnnBackendDescriptor_t other = nullptr;
  CHECK(cudnnBackendCreateDescriptor(CUDNN_BACKEND_OPERATION_SIGNAL_DESCRIPTOR, &other) == CUDNN_STATUS_NOT_SUPPORTED);
  CHECK_HAS(problem(), "is not simulated");
}

TEST_CASE_FIXTURE(Simulated, "a saved plan that is cut short or changed is refused, or is still a plan") {
  const DnnHandle library;
  const Numbers x(Doubles(4, 1)), y(Doubles(4, 0));
  OperationGraph graph(library);
  graph.matmul(graph.tensor({1, 2, 2}, x), graph.tensor({1, 2, 2}, x), graph.tensor({1, 2, 2}, y));
  constexpr auto saved = CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION;
  std::string json(4096, '\0');
  std::int64_t size = 0;
  MUST(cudnnBackendGetAttribute(graph.plan().get(), saved, CUDNN_TYPE_CHAR, 4096, &size, json.data()));
  const auto load = [&](const std::string& text, std::int64_t length) {
    const Backend plan(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
    MUST(cudnnBackendSetAttribute(plan.get(), saved, CUDNN_TYPE_CHAR, length, text.data()));
    return cudnnBackendFinalize(plan.get());
  };
  for (std::int64_t at = 1; at < size - 1; ++at) {
    CHECK(load(json, at) != CUDNN_STATUS_SUCCESS);
    for (const char digit : {'0', '9'}) {
      std::string changed = json;
      changed[at] = digit;
      CHECK(load(changed, size) != CUDNN_STATUS_INTERNAL_ERROR);
    }
  }
  CHECK_FALSE(scope.take_problems().empty());
}
