// Streams, guards, events and graphs.
#include "support/gpu.hpp"

TEST_CASE_FIXTURE(Gpu, "guards nest, are per thread, and redirect every handle and workspace") {
  const Stream outer = device.create_stream().value(), inner = device.create_stream(-100).value();
  const auto everything = [] {
    return std::set<void*>{blas().value().get(), dnn().value().get(), blas_lt_workspace().value().get().data,
                           dnn_workspace().value().get().data};
  };
  std::set<void*> all = everything();
  const StreamGuard first(outer);
  {
    const StreamGuard second(inner);
    CHECK(current_stream().value() == inner);
    all.merge(everything());
    cudaStream_t of_blas = nullptr, of_dnn = nullptr;
    MUST(api::blas().cublasGetStream(blas().value().get(), &of_blas) |
         int{api::dnn().cudnnGetStream(dnn().value().get(), &of_dnn)});
    CHECK((of_blas == inner.native() && of_dnn == inner.native()));
    std::thread([&] { CHECK(device.stream() == device.default_stream()); }).join();
  }
  CHECK(all.size() == 8);
  CHECK(device.stream() == outer);
  int priority = 0;
  MUST(cu().cuStreamGetPriority(inner.native(), &priority));
  CHECK(priority < 0);
}

TEST_CASE_FIXTURE(Gpu, "a borrowed stream is one Stream, and stays the host's") {
  CUstream native = nullptr;
  MUST(cu().cuStreamCreate(&native, CU_STREAM_NON_BLOCKING));
  CHECK(device.borrow_stream(native).value() == device.borrow_stream(native).value());
  void* handle = device.borrow_stream(native).value().blas().value().get();
  CHECK(device.borrow_stream(native).value().blas().value().get() == handle);
  CHECK(device.borrow_stream(nullptr).value() == device.default_stream());
  CHECK(device.borrow_stream(CU_STREAM_LEGACY).value() == device.default_stream());
  CHECK(outcome(device.borrow_stream(CU_STREAM_PER_THREAD)) == "invalid_argument");
  MUST(cu().cuStreamDestroy(native));
  std::vector<Stream> many;
  many.reserve(20);
  for (int i = 0; i < 20; ++i) many.push_back(device.create_stream().value());
  CHECK(device.borrow_stream(many[0].native()).value() == many[0]);
  many.clear();  // which evicts the borrowed one's handle, after its stream is gone
}

TEST_CASE_FIXTURE(Gpu, "short-lived threads share a few streams") {
  std::set<CUstream> natives;
  const int count = platform::is_windows || under_tsan || platform::environment("CUSHIM_TEST_WRAPPER") ? 300 : 10000;
  for (int i = 0; i < count; ++i) {
    std::thread([&] { natives.insert(device.thread_stream().value().native()); }).join();
  }
  CHECK(natives.size() == 1);
  CHECK(device.thread_stream().value() == device.thread_stream().value());
}

TEST_CASE_FIXTURE(Gpu, "a recycled stream has zeroed workspaces and cuBLAS's default modes") {
  Workspace used;
  {
    const Stream stream = device.create_stream().value();
    used = stream.dnn_workspace().value().get();
    MUST(cu().cuMemsetD8Async(reinterpret_cast<CUdeviceptr>(used.data), 7, 4, stream.native()));
    MUST(api::blas().cublasSetPointerMode(stream.blas().value().get(), CUBLAS_POINTER_MODE_DEVICE));
  }
  const Stream stream = device.create_stream().value();
  REQUIRE(stream.dnn_workspace().value().get() == used);
  int word = 1;
  MUST(cu().cuMemcpyDtoHAsync(&word, reinterpret_cast<CUdeviceptr>(used.data), 4, stream.native()));
  REQUIRE_OK(stream.synchronize());
  CHECK(word == 0);
  cublasPointerMode_t mode{};
  MUST(api::blas().cublasGetPointerMode(stream.blas().value().get(), &mode));
  CHECK(mode == CUBLAS_POINTER_MODE_HOST);
}

TEST_CASE_FIXTURE(Gpu, "fork and wait order the work, and events time it") {
  const Buffer value = Buffer::from(Floats{1}).value();
  const Event start = Event::record(device.stream()).value();
  REQUIRE_OK(add_to(value, 10));
  const Stream side = device.stream().fork().value();
  {
    const StreamGuard guard(side);
    CHECK(value.to_vector<float>().value() == Floats{11});
    REQUIRE_OK(add_to(value, 100));
  }
  REQUIRE_OK(device.stream().wait(side));
  const Event end = Event::record(device.stream()).value();
  CHECK(end.elapsed_since(start).value().count() > 0);
  CHECK(end.is_done().value());
  CHECK(value.to_vector<float>().value() == Floats{111});
}

TEST_CASE_FIXTURE(Gpu, "16 threads run split-K GEMMs on one stream and on their own") {
  constexpr int m = 16, n = 16, k = 4096;
  for (const bool own_streams : {false, true}) {
    on_threads(16, [&](int thread) {
      const StreamGuard guard(own_streams ? device.thread_stream().value() : device.default_stream());
      const Floats a = pattern(std::size_t{m} * k, thread), b = pattern(std::size_t{k} * n, thread + 1),
                   expected = product_on_cpu(a, b, m, n, k);
      const Buffer left = Buffer::from(a).value(), right = Buffer::from(b).value(),
                   c = Buffer::allocate(sizeof(float) * m * n).value();
      for (int round = 0; round < (is_simulated() ? 1 : 50); ++round) {
        REQUIRE_OK(c.zero());
        CHECK(lt_product(left, right, c, m, n, k) > 0);
        CHECK(c.to_vector<float>().value() == expected);
      }
    });
  }
}

TEST_CASE_FIXTURE(
    Gpu, "a graph of kernel, GEMM and convolution is captured cold while another thread makes and drops streams") {
  constexpr int n = 16;
  std::atomic<bool> churning = false, done = false;
  std::thread churn([&] {
    while (!done) {
      std::vector<Stream> streams;
      for (int i = 0; i < 10; ++i) {
        CHECK(streams.emplace_back(device.create_stream().value()).allocate(256));
        if (i < 2) CHECK(streams.back().blas());
      }
      churning = true;
      std::this_thread::sleep_for(20ms);
    }
  });
  wait_for(churning);
  const Stream stream = device.stream().fork().value();
  const StreamGuard guard(stream);
  Floats a = pattern(std::size_t{n} * n, 1);
  const Floats b = pattern(a.size(), 2);
  const Buffer left = Buffer::from(a).value(), right = Buffer::from(b).value(),
               y = Buffer::allocate(left.size()).value();
  const Result<Graph> graph = stream.capture([&] {
    const Buffer product = Buffer::allocate(left.size()).value(), weight = Buffer::from(Floats{3}).value();
    REQUIRE_OK(add_to(left, 1));
    CHECK(blas());
    lt_product(left, right, product, n, n, n);
    convolve({{1, 1, n, n}, {1, 1, 1, 1}, {0, 0}, {1, 1}, {1, 1}}, product, weight, y);
    std::this_thread::sleep_for(60ms);
  });
  done = true;
  churn.join();
  REQUIRE_OK(graph);
  CHECK(left.to_vector<float>().value() == a);
  for (int replay = 0; replay < 3; ++replay) {
    REQUIRE_OK(graph->launch());
    for (float& value : a) ++value;
    Floats expected = product_on_cpu(a, b, n, n, n);
    for (float& value : expected) value *= 3;
    CHECK(y.to_vector<float>().value() == expected);
  }
}

TEST_CASE_FIXTURE(Gpu, "a capture may fork and join") {
  const Stream stream = device.create_stream().value();
  const Buffer value = Buffer::from(Floats{0}).value();
  const Graph graph = stream
                          .capture([&](const Stream& captured) {
                            const Stream side = captured.fork().value();
                            const StreamGuard guard(side);
                            REQUIRE_OK(add_to(value, 1));
                            return captured.wait(side);
                          })
                          .value();
  REQUIRE_OK(graph.launch());
  REQUIRE_OK(graph.launch());
  REQUIRE_OK(stream.synchronize());
  CHECK(value.to_vector<float>().value() == Floats{2});
}

TEST_CASE_FIXTURE(Gpu, "a capture that fails or throws ends cleanly") {
  const Stream stream = device.create_stream().value();
  CHECK_HAS(explanation(device.default_stream().capture([] {})), "fork()");
  CHECK_HAS(
      explanation(stream.capture([]() -> Result<void> { return Error(Reason::call_failed, Library::dnn, "mine"); })),
      "mine");
  CHECK_THROWS_AS((void)stream.capture([] { throw std::logic_error("mine"); }), std::logic_error);
  CHECK(stream.capture([&] { CHECK_FALSE(stream.synchronize()); }).error().code() ==
        CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
  CHECK(stream.capture([&] { CHECK(outcome(stream.capture([] {})) == "invalid_argument"); }));
  std::thread([&] { CHECK(stream.synchronize()); }).join();
}

TEST_CASE_FIXTURE(Gpu, "a capture survives waiting for other streams and their events") {
  const Stream stream = device.create_stream().value(), other = device.create_stream().value();
  const Event earlier = Event::record(other).value();
  REQUIRE_OK(stream.capture([&] {
    CHECK(other.synchronize());
    CHECK(earlier.is_done().value());
    CHECK(earlier.elapsed_since(earlier));
  }));
}

TEST_CASE_FIXTURE(Gpu, "a graph may use a buffer on its own stream, which joined the capture") {
  const Stream stream = device.create_stream().value(), side = device.create_stream().value();
  const StreamGuard guard(side);
  const Buffer value = side.allocate(4).value();
  REQUIRE_OK(value.zero());
  const Result<Graph> graph = stream.capture([&] {
    REQUIRE_OK(side.wait(stream));
    const StreamGuard joined(side);
    REQUIRE_OK(add_to(value, 1));
    return stream.wait(side);
  });
  REQUIRE_OK(graph.value().launch());
  REQUIRE_OK(stream.synchronize());
  CHECK(value.to_vector<float>().value() == Floats{1});
}

TEST_CASE_FIXTURE(Gpu, "the host's own capture survives what is borrowed and dropped inside it") {
  CUstream native = nullptr;
  MUST(cu().cuStreamCreate(&native, CU_STREAM_NON_BLOCKING));
  const Buffer value = Buffer::from(Floats{0}).value();
  MUST(cu().cuStreamBeginCapture(native, CU_STREAM_CAPTURE_MODE_GLOBAL));
  std::set<void*> workspaces;
  for (int i = 0; i < 20; ++i) {
    const StreamGuard guard(device.borrow_stream(native).value());
    workspaces.insert(blas_lt_workspace().value().get().data);
    CHECK((Buffer::allocate(4) && PinnedBuffer::allocate(4)));
    REQUIRE_OK(add_to(value, 1));
  }
  CHECK(workspaces.size() == 1);
  CUgraph graph = nullptr;
  CUgraphExec executable = nullptr;
  MUST(cu().cuStreamEndCapture(native, &graph));
  MUST(cu().cuGraphInstantiateWithFlags(&executable, graph, 0));
  MUST(cu().cuGraphLaunch(executable, native));
  REQUIRE_OK(device.borrow_stream(native).value().synchronize());
  CHECK(value.to_vector<float>().value() == Floats{20});
  MUST(cu().cuGraphExecDestroy(executable) | cu().cuGraphDestroy(graph) | cu().cuStreamDestroy(native));
}
