// What only the simulated GPU can show of the runtime: two devices, injected failures, and the order of calls.
#include "support/scope.hpp"

TEST_CASE_FIXTURE(Simulated, "each device has its own context, streams and kernels") {
  std::vector<std::optional<Context>> devices(8);
  on_threads(8, [&](int i) { devices[i] = context(i % 2).value(); });
  const Context first = *devices[0], second = *devices[1];
  CHECK((first == devices[2] && first != second && first.info().uuid != second.info().uuid));
  const Buffer on_first = Buffer::from(Floats{1}).value();
  const StreamGuard guard(second.create_stream().value());
  CHECK(first.stream() == first.default_stream());
  const Buffer on_second = Buffer::from(Floats{1}).value();
  REQUIRE_OK(add_to(on_second, 1));
  CHECK(on_second.to_vector<float>().value() == Floats{2});
  CHECK(on_first.to_vector<float>().value() == Floats{1});
  CHECK(outcome(add_to(on_first, 1)) == "context_mismatch");
  CHECK(outcome(BlasLt::create(first).value().native_stream(second.stream())) == "context_mismatch");
  CHECK(outcome(first.borrow_stream(second.stream().native())) == "context_mismatch");
}

TEST_CASE_FIXTURE(Simulated, "a copy between devices is ordered with the streams of both") {
  const Stream reader = context(0)->create_stream().value(), writer = context(1)->create_stream().value();
  const Buffer target = writer.allocate(2 * sizeof(float)).value();
  REQUIRE_OK(target.zero());
  {
    const StreamGuard guard(reader);
    const Buffer source = Buffer::from(Floats{1}).value();
    REQUIRE_OK(add_to(source, 1));
    REQUIRE_OK(target.copy_from(source, sizeof(float)));
    CHECK(outcome(target.copy_from(source, 5)) == "invalid_argument");
    REQUIRE_OK(add_to(source, 1));
    CHECK(source.to_vector<float>().value() == Floats{3});
    CHECK(outcome(reader.capture([&] { return target.copy_from(source); })) == "context_mismatch");
  }
  CHECK(target.to_vector<float>().value() == Floats{0, 2});
}

TEST_CASE("the singletons, and the calls with no ordinal, are those of the default device") {
  CHECK(outcome(configure({.default_device = -1})) == "invalid_argument");
  REQUIRE_OK(configure({.default_device = 1}));
  const Simulated gpu;
  CHECK(current_stream()->context().ordinal() == 1);
  CHECK(blas()->get() == context(1)->default_stream().blas()->get());
  CHECK_FALSE(cached_context(0));
  CHECK(context()->ordinal() == 1);
  CHECK(cached_context() == context(1).value());
}

TEST_CASE_FIXTURE(Simulated, "a lack of memory or a busy device is not cached") {
  scope.fail("cuDevicePrimaryCtxRetain", CUDA_ERROR_OUT_OF_MEMORY);
  scope.fail("cuDevicePrimaryCtxRetain", CUDA_ERROR_DEVICE_UNAVAILABLE, 2);
  CHECK(outcome(context()) == "out_of_memory");
  CHECK(outcome(context()) == "device_busy");
  scope.fail("cublasCreate_v2", CUBLAS_STATUS_ALLOC_FAILED);
  CHECK(outcome(blas()) == "out_of_memory");
  CHECK(outcome(blas()) == "ok");
  scope.fail("cuModuleLoadDataEx", CUDA_ERROR_OUT_OF_MEMORY);
  const Buffer value = Buffer::from(Floats{0}).value();
  CHECK(outcome(add_to(value, 1)) == "out_of_memory");
  CHECK(outcome(add_to(value, 1)) == "ok");
  scope.limit_memory(1000);
  CHECK(outcome(dnn_workspace()) == "out_of_memory");
  scope.limit_memory(1 << 30);
  CHECK(outcome(dnn_workspace()) == "ok");
}

TEST_CASE("a failed release is one line for the sink") {
  std::vector<std::string> lines;
  REQUIRE_OK(configure({.log_sink = [&](std::string_view line) { lines.emplace_back(line); }}));
  Simulated gpu;
  std::optional buffer = Buffer::allocate(8).value();
  const auto address = buffer->native();
  gpu.scope.fail("cuMemFreeAsync", CUDA_ERROR_UNKNOWN);
  lines.clear();
  buffer.reset();
  CHECK(lines == std::vector{cat("cuMemFreeAsync(0x", hex(address), ") failed with code 999")});
  CHECK(gpu.scope.finish() == std::vector<std::string>{"leak: buffer1 (8 bytes) was never freed"});
}

TEST_CASE_FIXTURE(Simulated, "dropped streams hold bounded memory") {
  const auto free_memory = [] {
    std::size_t free = 0, total = 0;
    cu().cuMemGetInfo(&free, &total);
    return free;
  };
  const Context device = context().value();
  const std::size_t before = free_memory();
  std::vector<Stream> streams;
  for (int i = 0; i < 100; ++i) CHECK(streams.emplace_back(device.create_stream().value()).dnn_workspace());
  streams.clear();
  CHECK(before - free_memory() == 8 * (std::size_t{32} << 20));
}

TEST_CASE_FIXTURE(Simulated, "a lease may outlive its stream") {
  const auto lease = context().value().create_stream().value().blas().value();
  CHECK(context()->create_stream().value().blas().value().get() != lease.get());
}

TEST_CASE_FIXTURE(Simulated, "set-up inside a capture is not recorded, and a graph keeps its buffers") {
  const Stream stream = context().value().create_stream().value();
  std::optional<Graph> graph;
  {
    const Buffer value = Buffer::from(Floats{0}).value();
    graph = stream
                .capture([&] {
                  return blas() && dnn() && dnn_workspace() ? add_to(value, 1)
                                                            : Error(Reason::call_failed, Library::dnn, "no handle");
                })
                .value();
  }
  REQUIRE_OK(graph->launch());
  CHECK(scope.calls().back().to_text() == "cuGraphLaunch on stream1: nodes=1");
  CHECK(scope.live_allocations().size() == 1);
  graph.reset();
  CHECK(scope.live_allocations().empty());
}

TEST_CASE_FIXTURE(Simulated, "a buffer that another stream still uses is freed after that work") {
  const Stream side = context().value().create_stream().value();
  {
    const Buffer value = Buffer::from(Floats{1}).value();
    const StreamGuard guard(side);
    REQUIRE_OK(add_to(value, 1));
  }
  REQUIRE_OK(context()->default_stream().synchronize());
  CHECK(side.synchronize());
}

TEST_CASE_FIXTURE(Simulated, "pinned memory waits for every device that used it") {
  std::optional pinned = PinnedBuffer::allocate(4).value();
  *static_cast<float*>(pinned->data()) = 5;
  const Buffer on_second = context(1).value().create_stream().value().allocate(4).value();
  REQUIRE_OK(on_second.upload_async(*pinned));
  REQUIRE_OK(context(1)->create_stream().value().capture([&] {
    pinned.reset();
    CHECK(scope.live_allocations().size() == 2);
  }));
  CHECK(scope.live_allocations().size() == 1);
  CHECK(on_second.to_vector<float>().value() == Floats{5});
}

TEST_CASE_FIXTURE(Simulated, "what is dropped in the host's capture is freed when its stream is next seen") {
  const Stream stream = context().value().create_stream().value();
  MUST(cu().cuStreamBeginCapture(stream.native(), CU_STREAM_CAPTURE_MODE_GLOBAL));
  CHECK(stream.allocate(4));
  CUgraph graph = nullptr;
  MUST(cu().cuStreamEndCapture(stream.native(), &graph));
  MUST(cu().cuGraphDestroy(graph));
  CHECK(scope.live_allocations().size() == 1);
  REQUIRE_OK(stream.synchronize());
  CHECK(scope.live_allocations().empty());
}

TEST_CASE_FIXTURE(Simulated, "a buffer is freed after the replay of a graph that used it on its own stream") {
  const Stream stream = context().value().create_stream().value(), side = context()->create_stream().value();
  {
    const Buffer value = side.allocate(4).value();
    const Result<Graph> graph = stream.capture([&] {
      const StreamGuard guard(side);
      CHECK((side.wait(stream) && value.zero() && stream.wait(side)));
    });
    REQUIRE_OK(graph.value().launch());
  }
  CHECK((side.synchronize() && stream.synchronize()));
}

TEST_CASE_FIXTURE(Simulated, "a borrowed stream keeps its handles while only a lease holds it") {
  CUstream native = nullptr;
  const Context device = context().value();
  MUST(cu().cuStreamCreate(&native, CU_STREAM_NON_BLOCKING));
  {
    const auto lease = device.borrow_stream(native).value().blas().value();
    CHECK(device.borrow_stream(native).value().blas().value().get() == lease.get());
  }
  MUST(cu().cuStreamDestroy(native));
}

TEST_CASE("the runtime works on a 12.0 driver and an older GPU") {
  const Simulated gpu({.gpu = "T4", .driver = Version{12, 0}, .without = {Library::dnn}});
  CHECK(availability().value().version == Version{12, 0});
  const Event start = Event::record(current_stream().value()).value();
  const Buffer value = Buffer::from(Floats{1}).value();
  const Graph graph = current_stream()->fork().value().capture([&] { return add_to(value, 1); }).value();
  CHECK(graph.launch());
  CHECK(Event::record(current_stream().value()).value().elapsed_since(start));
  CHECK(blas_lt_workspace().value().get().size == 4 << 20);
  CHECK(outcome(dnn()) == "not_found");
  CHECK(calibration_key().value() == "simulated-tesla-t4-sm75x40-cuda12.0");
  void* function = &function;
  MUST(cu().cuGetProcAddress("cuFuncGetParamInfo", &function, 12000, 0, nullptr));
  CHECK(function == nullptr);
}

TEST_CASE_FIXTURE(Simulated, "staying on one stream needs no event") {
  const Stream stream = context()->create_stream().value();
  const Buffer on_default = Buffer::from(Floats{1}).value(), on_own = stream.allocate(4).value();
  scope.fail("cuEventRecord", CUDA_ERROR_UNKNOWN);
  CHECK((on_default.zero() && add_to(on_default, 1) && on_default.data() && on_default.to_vector<float>()));
  CHECK((on_own.zero() && on_own.to_vector<float>()));
  CHECK(outcome(add_to(on_own, 1)) == "call_failed");
}

TEST_CASE_FIXTURE(Simulated, "captures that always overlap do not starve the releases that must wait for them") {
  constexpr std::size_t size = 1 << 20;
  scope.limit_memory(16 * size);
  std::atomic<int> begun = 0;
  on_threads(2, [&](int) {
    const Stream stream = context()->create_stream().value();
    for (int i = 0; i < 30; ++i) {
      // Each capture stays open until the other thread has begun one, or is seen to hold back.
      CHECK(stream.capture([&] {
        const int mine = ++begun;
        for (int tick = 0; tick < 10 && begun == mine; ++tick) std::this_thread::sleep_for(1ms);
        return Buffer::allocate(size).transform([](const Buffer&) {});
      }));
    }
  });
}

TEST_CASE_FIXTURE(Simulated, "an allocation that fails waits for the releases that a capture has deferred") {
  constexpr std::size_t size = 1 << 20;
  scope.limit_memory(3 * size);
  const Stream stream = context()->create_stream().value();
  std::optional holds_memory = stream.capture([] { CHECK(Buffer::allocate(2 * size)); }).value();
  std::atomic<bool> capturing = false;
  std::thread other([&] {
    CHECK(stream.capture([&] {
      holds_memory.reset();
      capturing = true;
      std::this_thread::sleep_for(100ms);
    }));
  });
  wait_for(capturing);
  CHECK(outcome(Buffer::allocate(2 * size)) == "ok");
  other.join();
}
