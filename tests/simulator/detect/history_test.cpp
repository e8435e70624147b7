// What the race detector remembers of a run in which the host never waits for everything.
#include "simulator/detect/detecting.hpp"
#include "support/heap.hpp"

using corpus::driver;
using corpus::must;

namespace {

const std::string increment_ptx = R"(.version 7.0
.target sm_80
.address_size 64
.visible .entry increment(.param .u64 to, .param .u64 from) {
  .reg .b32 %x;
  .reg .b64 %to, %from;
  ld.param.u64 %to, [to];
  ld.param.u64 %from, [from];
  ld.global.u32 %x, [%from];
  add.u32 %x, %x, 1;
  st.release.gpu.global.u32 [%to], %x;
})";

/// One stream fills two stages in turn, and another reads them. The host stays two steps ahead.
struct Pipeline : corpus::Rig {
  Pipeline() {
    load(increment_ptx);
    for (CUevent& done : consumed) must(driver().cuEventCreate(&done, CU_EVENT_DISABLE_TIMING));
  }
  ~Pipeline() {
    for (CUevent done : consumed) driver().cuEventDestroy(done);
  }

  void run(unsigned steps) {
    for (unsigned step = 0; step < steps; ++step) {
      const CUdeviceptr stage = a + CUdeviceptr{step % 2} * 256;
      must(driver().cuEventSynchronize(consumed[step % 2]));
      must(driver().cuMemcpyDtoDAsync(stage, c, 256, first));
      order(first, second);
      launch(second, "increment", 1, 1, b, stage);
      must(driver().cuEventRecord(consumed[step % 2], second));
    }
  }

  std::array<CUevent, 2> consumed{};
};

/// Each copies a word of `a` to one of its own in `to`, and nothing waits for it.
void abandon_streams(const corpus::Rig& rig, CUdeviceptr to, unsigned count) {
  for (unsigned index = 0; index < count; ++index) {
    CUstream stream = nullptr;
    must(driver().cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    must(driver().cuMemcpyDtoDAsync(to + index * sizeof(int), rig.a, sizeof(int), stream));
    must(driver().cuStreamDestroy(stream));
  }
}

}  // namespace

TEST_CASE("history: a double-buffered pipeline of ten times the length takes no more memory") {
  if (!heap_in_use()) skip("the heap's size is known only from glibc");
  const auto growth = [](const std::set<testing::Detect>& detect) {
    std::ptrdiff_t bytes = 0;
    const auto body = [&] {
      Pipeline pipeline;
      pipeline.run(400);
      const std::size_t before = *heap_in_use();
      pipeline.run(4000);
      bytes = static_cast<std::ptrdiff_t>(*heap_in_use() - before);
    };
    CHECK(all_of(problems_of(body, detect)) == "");
    return bytes;
  };
  // The scope's log grows either way, and most on its first run. Unpruned, the history takes some 3 MB.
  growth({});
  const std::ptrdiff_t of_log = growth({});
  CHECK(growth({testing::Detect::races}) < of_log + 300'000);
}

TEST_CASE("history: a destroyed stream's work races until thousands more have been abandoned") {
  const auto problems_after = [](unsigned later_streams) {
    return problems_of([&] {
      const corpus::Rig rig;
      abandon_streams(rig, rig.b, 1);
      abandon_streams(rig, rig.c, later_streams);
      must(driver().cuMemsetD8Async(rig.b, 0, 64, rig.first));
      must(driver().cuCtxSynchronize());
    });
  };
  CHECK_HAS(all_of(problems_after(2048)), "write by cuMemcpyDtoDAsync");
  CHECK(all_of(problems_after(4096)) == "");
}

TEST_CASE("history: an access that nothing has waited for still races after a thousand other operations") {
  const Problems problems = problems_of([] {
    Pipeline pipeline;
    pipeline.launch(pipeline.third, "increment", 1, 1, pipeline.b + 512, pipeline.c);
    // A query lets it run, and tells the host nothing for as long as it says "not ready".
    must(driver().cuStreamWaitValue32(pipeline.third, pipeline.b + 1024, 1, CU_STREAM_WAIT_VALUE_EQ));
    for (int query = 0; query < 3; ++query) CHECK(driver().cuStreamQuery(pipeline.third) == CUDA_ERROR_NOT_READY);
    pipeline.run(1000);
    must(driver().cuMemsetD8Async(pipeline.b + 512, 0, 64, pipeline.second));
    must(driver().cuStreamWriteValue32(pipeline.second, pipeline.b + 1024, 1, 0));
  });
  REQUIRE(problems.size() == 1);
  CHECK_HAS(problems[0], "write by kernel increment");
  CHECK_HAS(problems[0], "write by cuMemsetD8Async");
}
