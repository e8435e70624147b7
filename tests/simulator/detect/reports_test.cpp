#include "simulator/detect/detecting.hpp"

using corpus::driver;
using corpus::must;
using corpus::Rig;

namespace {

const std::string exchange_ptx = R"(.version 7.0
.target sm_80
.address_size 64
.file 1 "softmax.cu"
.visible .entry _Z7softmaxIfEvPT_(.param .u64 out) {
  .shared .align 4 .b8 row[256];
  .reg .b32 %i, %at, %x;
  .reg .b64 %out;
  .reg .pred %second;
  mov.u32 %i, %tid.x;
  mov.u32 %at, row;
  mad.lo.u32 %at, %i, 4, %at;
  setp.ge.u32 %second, %i, 32;
  .loc 1 14 0
  @%second st.shared.u32 [%at], %i;
  @%second ret;
  .loc 1 17 0
  ld.shared.u32 %x, [%at+128];
  ld.param.u64 %out, [out];
  mad.wide.u32 %out, %i, 4, %out;
  st.global.u32 [%out], %x;
})";

/// A kernel whose body is all on one source line.
std::string store_ptx(const std::string& body) {
  return cat(R"(.version 7.0
.target sm_80
.address_size 64
.file 1 "generated.cu"
.visible .entry kernel(.param .u64 first, .param .u64 second) {
  .reg .b32 %i;
  .reg .b64 %first, %second;
  .loc 1 3 0
  mov.u32 %i, %tid.x;
  ld.param.u64 %first, [first];
  ld.param.u64 %second, [second];
)",
             body, "}");
}

constexpr const char* ordering_kernels = R"(
#include "common.cuh"
extern "C" __global__ void produce(int* data, int* flag, bool fenced) {
  data[TID] = TID + 1;
  if (fenced) __threadfence();
  __syncthreads();
  if (TID == 0) atomicExch(flag, 1);
}
extern "C" __global__ void await(int* flag) {
  while (load_acquire(flag) == 0) continue;
}
extern "C" __global__ void consume(const int* data, int* flag, int* out) {
  while (flag && load_acquire(flag) == 0) continue;
  out[TID] = data[TID];
}
extern "C" __global__ void dependent(int* data, bool waits) {
  if (waits && TID == 0) asm volatile("griddepcontrol.wait;" ::: "memory");
  __syncthreads();
  data[TID] += 1;
}
extern "C" __global__ void count_under_lock(int* data) {
  while (atomicCAS(data, 0, 1) != 0) continue;
  __threadfence();
  data[1] += 1;
  __threadfence();
  atomicExch(data, 0);
}
extern "C" __global__ void all_read_then_one_writes(int* data, int writer, int* out) {
  out[BID * blockDim.x + TID] = load_volatile(data + 1) + data[0];
  __syncthreads();
  if (BID == writer && TID == 0) data[0] = 1;
})";

struct OrderingRig : Rig {
  OrderingRig() {
    static const std::string ptx = corpus::compile(
        {ordering_kernels, {"-DCORRECT=true"}, {{"common.cuh", read_bytes(corpus_folder() + "/common.cuh")}}});
    load(ptx);
  }
};

void run_exchange(int launches) {
  Rig rig;
  rig.load(exchange_ptx);
  for (int i = 0; i < launches; ++i) rig.launch(rig.first, "_Z7softmaxIfEvPT_", 1, 64, rig.a);
}

}  // namespace

TEST_CASE("reports: a race names both accesses, once however often it is run") {
  const Problems expected{
      "race condition in kernel softmax<float>, on shared variable row (offset 128)\n"
      "  write by block (0,0,0) thread (32,0,0) at softmax.cu:14 (PTX line 15)\n"
      "  read by block (0,0,0) thread (0,0,0) at softmax.cu:17 (PTX line 18)\n"
      "  hint: no barrier orders them; 31 more pairs of threads race at these two lines"};
  CHECK(problems_of([] { run_exchange(1); }) == expected);
  CHECK(problems_of([] { run_exchange(5); }, {testing::Detect::races}) == expected);
}

TEST_CASE("reports: a race between streams reads the same whichever ran first") {
  for (const bool second_first : {false, true}) {
    const Problems problems = problems_of([&] {
      const Rig rig;
      must(driver().cuMemcpyDtoDAsync(rig.b, rig.a, 64, rig.first));
      must(driver().cuMemsetD8Async(rig.a + 60, 1, 64, rig.second));
      must(driver().cuStreamSynchronize(second_first ? rig.second : rig.first));
    });
    CHECK(problems == Problems{"race condition between operations, on buffer1 (offset 60)\n"
                               "  write by cuMemsetD8Async on stream2\n"
                               "  read by cuMemcpyDtoDAsync on stream1\n"
                               "  hint: no event or synchronization orders the two streams"});
  }
}

TEST_CASE("reports: a second race is not taken for the first") {
  const auto count = [](const std::function<void(Rig&)>& body) {
    return problems_of([&] {
             Rig rig;
             body(rig);
           })
        .size();
  };
  // The same kernel and call, on two buffers.
  CHECK(count([](Rig& rig) {
          rig.load(store_ptx("st.global.u32 [%first], 1;"));
          for (const CUdeviceptr buffer : {rig.a, rig.b}) {
            rig.launch(rig.first, "kernel", 1, 1, buffer, buffer);
            must(driver().cuMemsetD8Async(buffer, 2, 64, rig.second));
          }
        }) == 2);
  // One line on two buffers, which the next launch repeats on others.
  CHECK(count([](Rig& rig) {
          rig.load(store_ptx("st.global.u32 [%first], %i; st.global.u32 [%second], %i;"));
          rig.launch(rig.first, "kernel", 1, 2, rig.a, rig.b);
          rig.launch(rig.first, "kernel", 1, 2, rig.c, rig.fresh);
        }) == 2);
  // Two generated kernels with the same name, file and line.
  CHECK(count([](Rig& rig) {
          for (const char* body : {"st.global.u32 [%first], %i;", "st.global.u32 [%second], %i;"}) {
            rig.load(store_ptx(body));
            rig.launch(rig.first, "kernel", 1, 2, rig.a, rig.b);
          }
        }) == 2);
}

TEST_CASE("reports: a race is reported again once a test has taken it") {
  testing::Scope scope;
  scope.detect({testing::Detect::races});
  for (int test = 0; test < 2; ++test) {
    run_exchange(2);
    CHECK(scope.take_problems().size() == 1);
  }
}

TEST_CASE("reports: each detector speaks only when it is asked for") {
  const auto race = [] {
    const Rig rig;
    for (CUstream stream : {rig.first, rig.second}) must(driver().cuMemsetD8Async(rig.a, 1, 64, stream));
  };
  CHECK(problems_of(race, {}).empty());
  CHECK(problems_of(race, {testing::Detect::uninitialized}).empty());
  CHECK(problems_of(race, {testing::Detect::races}).size() == 1);
}

TEST_CASE("reports: they stop after 100, and say so") {
  const Problems problems = problems_of([] {
    for (int i = 0; i < 120; ++i) {
      const Rig rig;
      for (CUstream stream : {rig.first, rig.second}) must(driver().cuMemsetD8Async(rig.a, 1, 64, stream));
    }
  });
  REQUIRE(problems.size() == 101);
  CHECK_HAS(problems.back(), "more than 100");
}

TEST_CASE("reports: an unrolled loop without source lines gives ten, and says so") {
  std::string ptx = R"(.version 7.0
.target sm_80
.address_size 64
.visible .entry unrolled(.param .u64 out) {
  .reg .b32 %i;
  .reg .b64 %out;
  mov.u32 %i, %tid.x;
  ld.param.u64 %out, [out];
)";
  for (int trip = 0; trip < 20; ++trip) ptx += cat("st.global.u32 [%out+", trip * 4, "], %i;\n");
  const Problems problems = problems_of([&] {
    Rig rig;
    rig.load(ptx + "}");
    rig.launch(rig.first, "unrolled", 1, 2, rig.a);
  });
  REQUIRE(problems.size() == 11);
  CHECK_HAS(problems.back(), "-lineinfo");
}

TEST_CASE("ordering: a flag orders kernels on two streams, and what comes after them") {
  need_compiler();
  const auto run = [](bool fenced, bool in_later_kernel) {
    return problems_of([=] {
      OrderingRig rig;
      if (in_later_kernel) rig.launch(rig.second, "await", 1, 1, rig.b);
      rig.launch(rig.second, "consume", 1, 64, rig.a, in_later_kernel ? 0 : rig.b, rig.c);
      must(driver().cuMemsetD8Async(rig.a, 0, 256, rig.first));
      rig.launch(rig.first, "produce", 1, 64, rig.a, rig.b, fenced);
    });
  };
  CHECK(all_of(run(true, false)) == "");
  CHECK(all_of(run(true, true)) == "");
  CHECK_HAS(all_of(run(false, false)), "race condition between operations");
}

TEST_CASE("ordering: a stream or a kernel may wait for a word that another stream writes") {
  need_compiler();
  CHECK(all_of(problems_of([] {
          OrderingRig rig;
          rig.launch(rig.second, "consume", 1, 64, rig.a, rig.b, rig.c);
          must(driver().cuStreamWaitValue32(rig.third, rig.b, 1, CU_STREAM_WAIT_VALUE_EQ));
          must(driver().cuMemcpyDtoHAsync(rig.pinned, rig.a, 256, rig.third));
          must(driver().cuMemsetD8Async(rig.a, 7, 256, rig.first));
          must(driver().cuStreamWriteValue32(rig.first, rig.b, 1, 0));
        })) == "");
}

TEST_CASE("ordering: an upload may follow whatever fills its pinned source") {
  CHECK(all_of(problems_of([] {
          const Rig rig;
          const CUhostFn fill = [](void* pinned) { *static_cast<int*>(pinned) = 5; };
          must(driver().cuLaunchHostFunc(rig.first, fill, rig.pinned));
          must(driver().cuMemcpyHtoDAsync(rig.a, rig.pinned, 64, rig.first));
          must(driver().cuStreamSynchronize(rig.first));
          must(driver().cuMemcpyDtoHAsync(rig.pinned, rig.b, 64, rig.first));
          must(driver().cuMemcpyHtoDAsync(rig.a, rig.pinned, 64, rig.first));
          rig.pinned[16] = 1;
        })) == "");
}

TEST_CASE("ordering: a host function on another stream does not excuse a rewritten upload") {
  CHECK_HAS(all_of(problems_of([] {
              const Rig rig;
              must(driver().cuLaunchHostFunc(rig.second, [](void*) {}, nullptr));
              must(driver().cuMemcpyHtoDAsync(rig.a, rig.pinned, 64, rig.first));
              must(driver().cuStreamSynchronize(rig.second));
              rig.pinned[3] = 1;
            })),
            "between the host and an upload");
}

TEST_CASE("ordering: a free races with another stream's work, whichever the host waits for") {
  for (const bool waits_for_free : {false, true}) {
    const Problems problems = problems_of([&] {
      const Rig rig;
      CUdeviceptr scratch = 0;
      must(driver().cuMemAllocAsync(&scratch, 64, rig.first));
      rig.order(rig.first, rig.second);
      must(driver().cuMemsetD8Async(scratch, 1, 64, rig.second));
      must(driver().cuMemFreeAsync(scratch, rig.first));
      must(driver().cuStreamSynchronize(waits_for_free ? rig.first : rig.second));
    });
    REQUIRE(problems.size() == 1);
    CHECK_HAS(problems[0], "race condition between operations");
  }
}

TEST_CASE("ordering: a lock passes through a thousand threads") {
  need_compiler();
  int count = 0;
  CHECK(all_of(problems_of([&] {
          OrderingRig rig;
          rig.launch(nullptr, "count_under_lock", 250, 4, rig.a);
          must(driver().cuMemcpyDtoH(&count, rig.a + 4, sizeof count));
        })) == "");
  CHECK(count == 1000);
}

TEST_CASE("ordering: a write races with a crowd of readers, whichever block makes it") {
  need_compiler();
  for (const int writer : {0, 20, 39}) {
    const Problems problems = problems_of([&] {
      OrderingRig rig;
      rig.launch(nullptr, "all_read_then_one_writes", 40, 96, rig.a, writer, rig.b);
    });
    CHECK(problems.size() == 1);
  }
}

TEST_CASE("ordering: a programmatic dependent launch follows the kernel before it only once it has waited") {
  need_compiler();
  const auto run = [](bool waits, bool host_waits) {
    return all_of(problems_of([&] {
      OrderingRig rig;
      must(driver().cuMemsetD8Async(rig.fresh, 0, 64, rig.second));
      rig.launch(rig.first, "produce", 1, 64, rig.a, rig.b, false);
      if (host_waits) must(driver().cuStreamSynchronize(rig.first));
      CUfunction kernel = nullptr;
      must(driver().cuModuleGetFunction(&kernel, rig.modules.back(), "dependent"));
      CUlaunchAttribute attribute{};
      attribute.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
      attribute.value.programmaticStreamSerializationAllowed = 1;
      const CUlaunchConfig config{1, 1, 1, 64, 1, 1, 0, rig.first, &attribute, 1};
      void* arguments[] = {&rig.a, &waits};
      must(driver().cuLaunchKernelEx(&config, kernel, arguments, nullptr));
    }));
  };
  CHECK(run(true, false) == "");
  CHECK(run(false, true) == "");
  CHECK_HAS(run(false, false), "griddepcontrol.wait");
}
