// Where the program names no stream, cushim orders the work. A lease and a capture hold up only what they must.
#include <latch>
#include <mutex>
#include <set>

#include "support/gpu.hpp"

namespace {

/// Gives the current stream a backlog, so that on a real GPU whatever is not ordered after it overtakes it.
void stall() {
  if (is_simulated()) return;  // the simulated GPU runs nothing until it has to
  const auto sleep = [](void*) { std::this_thread::sleep_for(50ms); };
  MUST(cu().cuLaunchHostFunc(current_stream()->native(), sleep, nullptr));
}

Buffer made_under_guard(const Stream& stream, const Floats& values) {
  const StreamGuard guard(stream);
  return Buffer::from(values).value();
}

void add_late_on(const Stream& stream, const BufferView& values, float term) {
  const StreamGuard guard(stream);
  stall();
  REQUIRE_OK(add_to(values, term));
}

void double_with_blas(float* values, int count) {
  const float two = 2;
  MUST(api::blas().cublasSscal(blas()->get(), count, &two, values, 1));
}

Floats floats_of(const BufferView& buffer) { return buffer.to_vector<float>().value(); }

}  // namespace

TEST_CASE_FIXTURE(Gpu, "a buffer that was made under a guard behaves as the default stream's afterwards") {
  const Buffer value = made_under_guard(device.create_stream().value(), {1});
  stall();
  REQUIRE_OK(add_to(value, 20));
  CHECK(floats_of(value) == Floats{21});

  auto* pointer = static_cast<float*>(value.data());
  const PinnedBuffer host = PinnedBuffer::allocate(value.size()).value();
  for (const float expected : {42.0F, 84.0F}) {
    stall();
    double_with_blas(pointer, 1);
    REQUIRE_OK(value.download_async(host));
    REQUIRE_OK(current_stream()->synchronize());
    CHECK(host.as<float>()[0] == expected);
  }
}

TEST_CASE_FIXTURE(Gpu, "with no guard, a copy, a launch and a pointer come after the work of every other stream") {
  const Buffer values = Buffer::from(Floats{1, 2}).value();
  add_late_on(device.create_stream().value(), values.view(0, 4).value(), 10);
  add_late_on(device.create_stream(-1).value(), values.view(4, 4).value(), 20);
  CHECK(floats_of(values) == Floats{11, 22});
  add_late_on(device.create_stream().value(), values, 1);
  REQUIRE_OK(add_to(values, 100));
  CHECK(floats_of(values) == Floats{112, 123});
  add_late_on(device.create_stream().value(), values, 1);
  double_with_blas(static_cast<float*>(values.data()), 2);
  CHECK(floats_of(values) == Floats{226, 248});
}

TEST_CASE_FIXTURE(Gpu, "with no guard, a pointer is ordered on the stream whose handle the thread has leased") {
  const Buffer value = Buffer::from(Floats{1}).value();
  const Stream side = device.create_stream().value();
  std::optional outer = device.create_stream()->blas_lt().value();
  add_late_on(device.default_stream(), value, 1);
  {
    const auto handle = side.blas().value();
    outer.reset();
    const float two = 2;
    MUST(api::blas().cublasSscal(handle.get(), 1, &two, static_cast<float*>(value.data()), 1));
  }
  CHECK(floats_of(value) == Floats{4});
}

TEST_CASE_FIXTURE(Gpu, "work is ordered after a stream that has since been destroyed") {
  const Buffer value = Buffer::from(Floats{0}).value();
  CUstream native = nullptr;
  MUST(cu().cuStreamCreate(&native, CU_STREAM_NON_BLOCKING));
  add_late_on(device.borrow_stream(native).value(), value, 1);
  CHECK(floats_of(value) == Floats{1});
  {
    const StreamGuard guard(device.borrow_stream(native).value());
    auto* pointer = static_cast<float*>(value.data());
    double_with_blas(pointer, 1);
    stall();
    double_with_blas(pointer, 1);
  }
  MUST(cu().cuStreamDestroy(native));
  CHECK(floats_of(value) == Floats{4});

  std::vector<Stream> streams;
  streams.reserve(20);
  for (int i = 0; i < 20; ++i) streams.push_back(device.create_stream().value());
  add_late_on(streams[0], value, 1);
  streams.clear();  // more than the pool holds
  CHECK(floats_of(value) == Floats{5});
}

TEST_CASE_FIXTURE(Gpu, "pinned memory is ordered between the streams that copy it") {
  const Stream first = device.create_stream().value(), second = device.create_stream().value();
  const Buffer source = made_under_guard(first, {1}), target = second.allocate(4).value();
  const PinnedBuffer staging = PinnedBuffer::allocate(4).value();
  add_late_on(first, source, 1);
  REQUIRE_OK(source.download_async(staging));
  REQUIRE_OK(target.upload_async(staging));
  CHECK(floats_of(target) == Floats{2});
}

TEST_CASE_FIXTURE(Gpu, "a graph's replay is ordered with the work on its buffers, and with a guard's stream") {
  const Stream captured = device.create_stream().value(), other = device.create_stream().value();
  const Buffer value = Buffer::from(Floats{1}).value();
  const Graph doubling = captured.capture([&] { double_with_blas(static_cast<float*>(value.data()), 1); }).value();
  add_late_on(device.default_stream(), value, 1);
  REQUIRE_OK(doubling.launch());
  CHECK(floats_of(value) == Floats{4});

  add_late_on(other, value, 1);
  const StreamGuard guard(other);
  REQUIRE_OK(doubling.launch());
  CHECK(floats_of(value) == Floats{10});
  for (const Stream& stream : {other, captured}) {
    CHECK_HAS(explanation(stream.capture([&] { return doubling.launch(); })), "cannot be part of a capture");
  }
}

TEST_CASE_FIXTURE(Gpu, "a graph keeps the buffers whose pointers it took") {
  const Stream stream = device.create_stream().value();
  const Buffer out = stream.allocate(4).value();
  const PinnedBuffer result = PinnedBuffer::allocate(4).value();
  std::optional in = Buffer::from(Floats{21}).value();
  std::optional term = PinnedBuffer::allocate(4).value();
  term->as<float>()[0] = 5;
  const Result<Graph> graph = stream.capture([&]() -> Result<void> {
    MUST(cu().cuMemcpyDtoDAsync(out.native(), in->native(), 4, stream.native()));
    CUSHIM_TRY(out.download(result.as<float>()));
    return out.upload(term->as<float>());
  });
  in.reset();
  term.reset();
  const Buffer successor = Buffer::from(Floats{-1}).value();
  REQUIRE_OK(graph->launch());
  CHECK(floats_of(out) == Floats{5});
  CHECK(result.as<float>()[0] == 21);
}

TEST_CASE_FIXTURE(Gpu, "a capture refuses pageable memory, and goes on") {
  const Buffer value = Buffer::from(Floats{1}).value();
  const Result<Graph> graph = device.create_stream()->capture([&] {
    Floats host{7};
    CHECK_HAS(explanation(value.upload(host)), "PinnedBuffer");
    CHECK(outcome(value.download(host)) == "invalid_argument");
    return add_to(value, 1);
  });
  REQUIRE_OK(graph->launch());
  CHECK(floats_of(value) == Floats{2});
}

TEST_CASE_FIXTURE(Gpu,
                  "another thread's capture holds up neither a wait for its stream nor a read of its earlier work") {
  const Stream stream = device.create_stream().value();
  const Buffer value = Buffer::from(Floats{1}).value();
  add_late_on(stream, value, 1);
  REQUIRE_OK(stream.capture([&] {
    std::thread([&] {
      CHECK(floats_of(value) == Floats{2});
      CHECK(device.create_stream()->wait(stream));
    }).join();
    return stream.wait(device.default_stream());
  }));
}

TEST_CASE_FIXTURE(Gpu, "a view has a buffer's copies and launches, and keeps it alive") {
  const BufferView middle = Buffer::from(Floats{1, 2, 3, 4, 5})->view(4, 12).value();
  const BufferView last = middle.view(8, 4).value();
  REQUIRE_OK(add_to(last, 10));
  REQUIRE_OK(middle.copy_from(last));
  CHECK(floats_of(middle) == Floats{14, 3, 14});
  CHECK(last.native() == middle.native() + 8);
  CHECK(outcome(middle.view(8, 5)) == "invalid_argument");
  CHECK(outcome(middle.view(4, SIZE_MAX)) == "invalid_argument");
  CHECK(outcome(last.upload(Floats{1, 2})) == "invalid_argument");
  CHECK_HAS(explanation(middle.copy_from(middle.view(4, 8).value())), "overlap");
  CHECK(floats_of(middle.view(12, 0).value()).empty());
  CHECK(Buffer().view(0, 0)->data() == nullptr);
}

TEST_CASE("a lease holds up no allocation, copy, launch or wait") {
  const Gpu gpu;
  for (const Stream& stream : {gpu.device.default_stream(), gpu.device.create_stream().value()}) {
    const auto lease = stream.blas_lt().value();
    std::thread([&] {
      const StreamGuard guard(stream);
      const Buffer value = Buffer::from(Floats{1}).value();
      CHECK(add_to(value, 1));
      CHECK(stream.fork()->wait(stream));
      CHECK((Event::record(stream) && stream.synchronize()));
      CHECK(floats_of(value) == Floats{2});
    }).join();
  }
}

TEST_CASE_FIXTURE(Gpu, "a replay waits for a lease only if its capture took one") {
  const Stream stream = device.create_stream().value();
  const Buffer value = Buffer::from(Floats{1}).value();
  const Graph plain = stream.capture([&] { return add_to(value, 1); }).value();
  const Graph leasing = stream.capture([&] { double_with_blas(static_cast<float*>(value.data()), 1); }).value();
  std::optional lease = stream.blas().value();
  std::thread([&] { CHECK(plain.launch()); }).join();
  std::thread waiting([&] { CHECK(leasing.launch()); });
  std::this_thread::sleep_for(50ms);
  CHECK(floats_of(value) == Floats{2});
  lease.reset();
  waiting.join();
  CHECK(floats_of(value) == Floats{4});
}

TEST_CASE_FIXTURE(Gpu, "threads that lease streams in a circle can wait for them, and one is refused the next lease") {
  const std::vector streams{device.create_stream().value(), device.create_stream().value(),
                            device.create_stream().value()};
  std::latch all_hold_one(3);
  std::multiset<std::string> outcomes;
  std::mutex mutex;
  on_threads(3, [&](int thread) {
    const Stream &mine = streams[thread], &next = streams[(thread + 1) % 3];
    const auto lease = mine.blas_lt().value();
    all_hold_one.arrive_and_wait();
    CHECK(mine.wait(next));
    const std::string second = outcome(next.blas_lt());
    const std::lock_guard lock(mutex);
    outcomes.insert(second);
  });
  CHECK(outcomes == std::multiset<std::string>{"device_busy", "ok", "ok"});
}

TEST_CASE_FIXTURE(Gpu, "buffers and graphs are freed while another thread's capture stays open") {
  const std::size_t eighth = device.memory()->free / 8;
  const Stream stream = device.create_stream().value();
  std::optional early = stream.allocate(5 * eighth).value();
  const auto allocate_and_drop = [&] {
    early.reset();
    const Stream side = device.create_stream().value();
    for (int i = 0; i < 10; ++i) {
      const Buffer large = Buffer::allocate(4 * eighth).value();
      const BufferView word = large.view(0, 4).value();
      CHECK(side.capture([&] { return word.zero(); })->launch());
    }
  };
  REQUIRE_OK(stream.capture([&] { std::thread(allocate_and_drop).join(); }));
}
