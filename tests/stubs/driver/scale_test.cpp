// The simulated GPU under loads that are small for a real one.
#include <thread>

#include "stubs/driver/fixture.hpp"
#include "support/heap.hpp"

namespace {

struct Scale : DriverApi {
  Scale() {
    if (!is_simulated()) skip("it is about the simulated GPU's own costs");
  }

  static std::size_t peak_resident_mib() {
    const std::string status = platform::read_file("/proc/self/status", 1 << 16).value_or("");
    const std::size_t field = status.find("VmHWM:");
    if (field == std::string::npos || under_sanitizer) skip("the process's own memory cannot be measured");
    if (platform::environment("CUSHIM_TEST_WRAPPER")) skip("an emulator takes memory for each page that is reserved");
    return std::stoul(status.substr(field + std::strlen("VmHWM:"))) / 1024;
  }
};

}  // namespace

TEST_CASE_FIXTURE(Scale, "scale: a chain of 40,000 streams runs in order") {
  const CUevent event = new_event();
  // Nothing can run until the whole chain is queued.
  DO(cuStreamWaitValue32(stream, words + 4, 1, CU_STREAM_WAIT_VALUE_EQ));
  MUST(launch("append", stream, words, 1));
  for (int i = 0; i < 40'000; ++i) {
    DO(cuEventRecord(event, stream));
    DO(cuStreamCreate(&stream, 0));
    DO(cuStreamWaitEvent(stream, event, 0));
  }
  MUST(launch("append", stream, words, 2));
  DO(cuStreamWriteValue32(other, words + 4, 1, 0));
  DO(cuStreamSynchronize(stream));
  CHECK(read(words)[0] == 12);
}

TEST_CASE_FIXTURE(Scale, "scale: a graph that is a chain of 40,000 nodes") {
  CUgraph graph = nullptr;
  CUgraphExec executable = nullptr;
  DO(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  for (unsigned i = 1; i <= 40'000; ++i) DO(cuMemsetD32Async(words, i, 1, stream));
  DO(cuStreamEndCapture(stream, &graph));
  DO(cuGraphInstantiateWithFlags(&executable, graph, 0));
  DO(cuGraphDestroy(graph));
  DO(cuGraphLaunch(executable, stream));
  DO(cuGraphExecDestroy(executable));
  CHECK(read(words)[0] == 40'000);
}

TEST_CASE_FIXTURE(Scale, "scale: 20 GB that are barely touched cost the host little") {
  constexpr std::size_t size = 20'000'000'000;
  CUdeviceptr large = 0;
  DO(cuMemAlloc(&large, size));
  MUST(launch("store", stream, large + size / 2, 3));
  CHECK(read(large + size / 2, 2) == Ints{3, -1});
  DO(cuMemsetD8(large, 0, size));
  CHECK(read(large + size - 4)[0] == 0);
  CHECK(read(large + size / 2)[0] == 0);
  CHECK(peak_resident_mib() < 200);
}

TEST_CASE_FIXTURE(Scale, "scale: 2,000 queued uploads of a megabyte cost the host little") {
  Ints host(1 << 18);
  const CUdeviceptr target = zeroed(host.size());
  for (int i = 1; i <= 2000; ++i) {
    host[0] = i;
    DO(cuMemcpyHtoDAsync(target, host.data(), host.size() * sizeof(int), stream));
  }
  CHECK(read(target)[0] == 2000);
  CHECK(peak_resident_mib() < 200);
}

TEST_CASE_FIXTURE(Scale, "scale: half of the GPU's memory is allocated and freed any number of times") {
  std::size_t free = 0;
  std::size_t total = 0;
  DO(cuMemGetInfo(&free, &total));
  int failures = 0;
  for (int round = 0; round < 10'000; ++round) {
    CUdeviceptr half = 0;
    failures += cu().cuMemAlloc(&half, total / 2) != CUDA_SUCCESS || cu().cuMemFree(half) != CUDA_SUCCESS ? 1 : 0;
  }
  CHECK(failures == 0);
  MUST(launch("store", stream, words, 5));
  CHECK(read(words)[0] == 5);  // what has lived all along was never handed out again
}

TEST_CASE_FIXTURE(Scale, "scale: a terabyte of addresses is reserved and freed any number of times") {
  constexpr std::size_t size = std::size_t{1} << 40;
  for (int round = 0; round < 1000; ++round) {
    CUdeviceptr start = 0;
    DO(cuMemAddressReserve(&start, size, 0, 0, 0));
    DO(cuMemAddressFree(start, size));
  }
}

TEST_CASE_FIXTURE(Scale, "scale: more host functions than the queue holds run in order") {
  constexpr int count = 20'000;
  struct Step {
    int* last;
    int number;
  };
  const CUhostFn take_step = [](void* data) {
    const Step& step = *static_cast<Step*>(data);
    if (*step.last == step.number - 1) *step.last = step.number;
  };
  int last = 0;
  std::vector<Step> steps;
  steps.reserve(count);
  for (int number = 1; number <= count; ++number)
    DO(cuLaunchHostFunc(stream, take_step, &steps.emplace_back(Step{&last, number})));
  DO(cuStreamSynchronize(stream));
  CHECK(last == count);
}

TEST_CASE_FIXTURE(Scale, "scale: 30,000 short-lived streams cost the host little") {
  constexpr unsigned count = 30'000;
  const CUdeviceptr results = zeroed(count);
  for (unsigned i = 0; i < count; ++i) {
    CUstream brief = nullptr;
    DO(cuStreamCreate(&brief, 0));
    MUST(launch("store", brief, results + i * sizeof(int), i));
    DO(cuStreamDestroy(brief));
  }
  CHECK(read(results, count).back() == static_cast<int>(count) - 1);
  CHECK(peak_resident_mib() < 150);
}

TEST_CASE_FIXTURE(Scale, "scale: the default stream of a thread that has ended is freed") {
  if (!heap_in_use()) skip("the heap's size is known only from glibc");
  constexpr std::size_t count = 1000;
  constexpr std::size_t less_than_a_stream = 64;  // in bytes
  std::size_t failures = 0;
  const auto use_own_stream = [&] {
    const ContextGuard on_this_thread = device.bind().value();
    if (cu().cuMemsetD32Async(words, 7, 1, CU_STREAM_PER_THREAD) != CUDA_SUCCESS) ++failures;
    if (cu().cuStreamSynchronize(CU_STREAM_PER_THREAD) != CUDA_SUCCESS) ++failures;
  };
  const auto heap_after_threads = [&] {
    for (std::size_t i = 0; i < count; ++i) std::thread(use_own_stream).join();
    return *heap_in_use();
  };
  const std::size_t settled = heap_after_threads();
  CHECK(heap_after_threads() < settled + count * less_than_a_stream);
  CHECK(failures == 0);
  CHECK(read(words)[0] == 7);
}
