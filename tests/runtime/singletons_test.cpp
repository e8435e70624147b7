// Contexts, the singletons, and buffers.
#include <sstream>

#include "support/children.hpp"
#include "support/gpu.hpp"

TEST_CASE("asking makes no context") {
  need(Library::driver);
  const DeviceInfo info = device_info().value();
  CHECK(info.uuid.size() == 40);
  CHECK(info.sm() >= 50);
  CHECK(info.total_memory > 1U << 30);
  unsigned flags = 0;
  int active = 1;
  MUST(cu().cuDevicePrimaryCtxGetState(0, &flags, &active));
  CHECK(active == 0);
  CHECK_FALSE(cached_context());
  CHECK_FALSE(has_current_context());
  const Context made = context().value();
  CHECK(made == cached_context().value());
  CHECK(has_current_context());
  CHECK(outcome(context(device_count())) == "invalid_argument");
}

TEST_CASE_FIXTURE(Gpu, "the context is the primary one, and every thread gets the same singletons") {
  CUcontext primary = nullptr;
  MUST(cu().cuDevicePrimaryCtxRetain(&primary, 0));
  CHECK(device.native() == primary);
  std::vector<std::vector<void*>> seen(8);
  on_threads(8, [&](int i) {
    seen[i] = {blas().value().get(), blas_lt().value().get(), dnn().value().get(),
               blas_lt_workspace().value().get().data, dnn_workspace().value().get().data};
    CHECK(current_context() == primary);
  });
  for (const auto& handles : seen) CHECK(handles == seen[0]);
  CHECK(std::set(seen[0].begin(), seen[0].end()).size() == 5);
  cudaStream_t bound = CU_STREAM_PER_THREAD;
  MUST(api::blas().cublasGetStream(blas().value().get(), &bound));
  CHECK(bound == nullptr);
}

TEST_CASE("workspaces are zeroed, aligned and of the size asked for") {
  REQUIRE_OK(configure({.dnn_workspace_size = 1000}));
  const Gpu gpu;
  const auto lt = blas_lt_workspace().value();
  CHECK(lt.get().size == (gpu.device.info().sm() >= 90 ? 32U : 4U) << 20);
  const Workspace scratch = dnn_workspace().value().get();
  CHECK(scratch.size == 1000);
  CHECK(reinterpret_cast<std::uintptr_t>(scratch.data) % 256 == 0);
  Ints words(250, 1);
  MUST(cu().cuMemcpyDtoH(words.data(), reinterpret_cast<CUdeviceptr>(scratch.data), 1000));
  CHECK(words == Ints(250, 0));
}

TEST_CASE("without cuDNN the rest works") {
  REQUIRE_OK(configure({.disabled = {Library::dnn}}));
  const Gpu gpu;
  CHECK(outcome(dnn()) == "disabled");
  CHECK(outcome(dnn_workspace()) == "disabled");
  CHECK(outcome(blas()) == "ok");
}

TEST_CASE_FIXTURE(Gpu, "the caller's own context comes back after a guard, and after leases that end in any order") {
  CUcontext own = nullptr;
#if CUDA_VERSION >= 13000
  MUST(cu().cuCtxCreate(&own, nullptr, 0, 0));
#else
  MUST(cu().cuCtxCreate(&own, 0, 0));
#endif
  {
    const auto bound = device.bind().value();
    CHECK(current_context() == device.native());
  }
  CHECK(current_context() == own);
  std::optional first = blas_lt().value();
  std::optional second = blas_lt_workspace().value();
  first.reset();
  CHECK(current_context() == device.native());
  second.reset();
  CHECK(Buffer::from(Ints{1}).value().to_vector<int>().value() == Ints{1});
  CHECK(current_context() == own);

  CUstream foreign = nullptr;
  MUST(cu().cuStreamCreate(&foreign, 0));
  CHECK(outcome(device.borrow_stream(foreign)) == "context_mismatch");
}

TEST_CASE_FIXTURE(Gpu, "threads on one stream take turns") {
  int inside = 0, turns = 0;
  on_threads(4, [&](int) {
    for (int i = 0; i < 200; ++i) {
      const auto lease = blas_lt().value();
      CHECK(++inside == 1);
      ++turns;
      --inside;
    }
  });
  CHECK(turns == 800);
}

TEST_CASE_FIXTURE(Gpu, "buffers copy, zero and check their sizes") {
  const Buffer a = Buffer::from(Ints{1, 2, 3, 4}).value(), b = Buffer::allocate(24).value();
  REQUIRE_OK(b.zero());
  REQUIRE_OK(b.copy_from(a, 4));
  CHECK(b.to_vector<int>().value() == Ints{0, 1, 2, 3, 4, 0});
  int word = 9;
  CHECK_HAS(explanation(a.upload(&word, 4, 13)), "4 bytes at offset 13 pass the end of a buffer of 16 bytes");
  CHECK(outcome(a.download(&word, 4, SIZE_MAX)) == "invalid_argument");
  CHECK(outcome(a.copy_from(b)) == "invalid_argument");
  CHECK(outcome(a.upload(nullptr, 4)) == "invalid_argument");
  CHECK(outcome(Buffer::allocate(3).value().to_vector<int>()) == "invalid_argument");
  CHECK(Buffer::allocate(0).value().to_vector<int>().value().empty());
  CHECK(outcome(Buffer::allocate(std::size_t{1} << 45)) == "out_of_memory");
  CHECK(outcome(Buffer::allocate(16)) == "ok");
}

TEST_CASE_FIXTURE(Gpu, "pinned memory is copied while the host goes on") {
  const PinnedBuffer in = PinnedBuffer::allocate(8).value(), out = PinnedBuffer::allocate(8).value();
  in.as<float>()[0] = 1;
  in.as<float>()[1] = 2;
  const Stream stream = device.create_stream().value();
  const Buffer buffer = Buffer::allocate(8).value();
  const StreamGuard guard(stream);
  REQUIRE_OK(buffer.upload_async(in));
  REQUIRE_OK(add_to(buffer, 10));
  REQUIRE_OK(buffer.download_async(out));
  REQUIRE_OK(stream.synchronize());
  CHECK(out.as<float>()[1] == 12);
}

TEST_CASE_FIXTURE(Gpu, "an owning handle moves, checks streams, and may die on another thread") {
  BlasLt made = BlasLt::create(device).value();
  BlasLt handle = std::move(made);
  REQUIRE((handle.native() && blas_lt()));
  CHECK(handle.version() == availability(Library::blas_lt)->version);
  const Stream stream = device.create_stream().value();
  CHECK(handle.native_stream().value() == nullptr);
  CHECK(handle.native_stream(stream).value() == stream.native());
  std::thread([dying = std::move(handle)] {}).join();
  // The real library gives every caller one counted handle, so the singleton must have survived that.
  const Buffer three = Buffer::from(Floats{3}).value(), nine = Buffer::allocate(4).value();
  lt_product(three, three, nine, 1, 1, 1);
  CHECK(nine.to_vector<float>().value() == Floats{9});
  std::ostringstream out;
  out << device << "; " << device.default_stream();
  CHECK(out.str() == "device 0 (" + device.info().name + "); default stream of device 0");
}

TEST_CASE_FIXTURE(Gpu, "what outlives main is dropped in silence, while other threads run") {
  static std::optional<Stream> stream;
  static std::optional<Buffer> buffer;
  static std::optional<Lease<cublasHandle_t>> lease;
  stream = device.create_stream().value();
  buffer = stream->allocate(64).value();
  lease = stream->blas().value();
  static const BlasLt late = BlasLt::create(device).value();
  if (!platform::is_windows) {  // MinGW runs these destructors on freed storage
    std::thread([&] {
      thread_local const Buffer own = device.thread_stream().value().allocate(64).value();
      CHECK(own.size() == 64);
    }).join();
  }
  std::thread([] {
    while (is_available() && cached_context()) std::this_thread::sleep_for(1ms);
  }).detach();
  CHECK(late.native() != nullptr);
}

TEST_CASE_FIXTURE(Gpu, "a forked child drops what it inherited without a call") {
  std::optional buffer = Buffer::from(Ints{5}).value();
  CHECK(in_fork([&] {
          const std::string reasons = outcome(buffer->zero()) + outcome(blas_lt()) + outcome(device.create_stream());
          buffer.reset();
          return reasons;
        }) == "forkedforkedforked");
  CHECK(buffer->to_vector<int>().value() == Ints{5});
}

TEST_CASE("after a probe, forked workers can use the GPU") {
  skip_on_windows("Windows has no fork");
  if (const Report found = probe_isolated(60s); !found.available()) skip(found[Library::driver].error->message());
  for (int worker = 0; worker < 2; ++worker) CHECK(in_fork([] { return explanation(Buffer::from(Ints{1})); }) == "ok");
}

TEST_CASE("warm_up makes the context in the background") {
  warm_up({Library::blas_lt});
  need(Library::blas_lt);
  while (!cached_context()) std::this_thread::sleep_for(1ms);
  CHECK_FALSE(has_current_context());
  CHECK(outcome(blas_lt()) == "ok");
}

TEST_CASE("a program may exit while warm_up runs") {
  warm_up({Library::blas, Library::dnn});
  CHECK_FALSE(configure({}));
}

TEST_CASE("a program may fork while warm_up runs") {
  skip_on_windows("Windows has no fork");
  if (under_tsan) skip("TSan cannot fork beside running threads");
  warm_up({Library::blas, Library::dnn});
  const std::string answer = in_fork([] { return outcome(context()); });
  CHECK((answer == "forked" || answer == outcome(availability())));
}

#if defined(__cpp_lib_format)
TEST_CASE_FIXTURE(Gpu, "std::format writes what to_string does") {
  const Error error(Reason::not_found, Library::dnn, "gone");
  CHECK(std::format("{:>5}|{}|{}|{}", error.library(), error.reason(), Version{13, 2}, error) ==
        "  dnn|not_found|13.2|dnn: not_found: gone");
  CHECK(std::format("{}; {}", device, device.default_stream()) == to_string(device) + "; default stream of device 0");
}
#endif
