// Legal waits end, deadlocks are explained, and more jobs change no result.
#include "ptx/execute/launch_state.hpp"
#include "simulator/ptx/small_kernel.hpp"

TEST_CASE("a thread may poll with any kind of load for a later lane, warp or block") {
  for (const char* load :
       {"ld.volatile.global.u32 %r0, [%out];", "ld.global.cv.u32 %r0, [%out];", "ld.global.u32 %r0, [%out];",
        "ld.acquire.gpu.u32 %r0, [%out];", "atom.global.or.b32 %r0, [%out], 0;", "atom.cas.b32 %r0, [%out], 9, 9;",
        "ld.relaxed.sys.global.v2.u32 {%r0, %r1}, [%out]; nanosleep.u32 100;",
        "mov.u32 %r1, 0; DELAY: add.u32 %r1, %r1, 1; setp.lt.u32 %p1, %r1, 9; @%p1 bra DELAY; ld.u8 %r0, [%out];"}) {
    for (const int writer : {1, 63, 64 * 20}) {
      INFO(cat(load, " for thread ", writer));
      const std::string body = cat("setp.ne.u32 %p0, %g, 0; @%p0 bra OTHERS; WAIT: ", load,
                                   "setp.eq.u32 %p0, %r0, 0; @%p0 bra WAIT; st.u32 [%out+4], %r0; ret;",
                                   "OTHERS: setp.eq.u32 %p0, %g, ", writer, "; @%p0 st.volatile.u32 [%out], 7;");
      CHECK(SmallKernel{.body = body, .grid = 21, .block = 64}.words(2) == Words{7, 7});
    }
  }
}

TEST_CASE("every thread of several blocks gets a contended lock once") {
  const char* body = R"(TRY: atom.cas.b32 %r0, [%out], 0, 1; setp.ne.u32 %p0, %r0, 0; @%p0 bra TRY;
    ld.volatile.u32 %r1, [%out+4]; add.u32 %r1, %r1, 1; st.volatile.u32 [%out+4], %r1;
    membar.gl; atom.exch.b32 %r0, [%out], 0;)";
  for (const unsigned jobs : {1, 3})
    CHECK(SmallKernel{.body = body, .grid = 6, .block = 40, .jobs = jobs}.words(2) == Words{0, 240});
}

TEST_CASE("blocks pass a value along in either direction") {
  for (const char* turn : {"mov.u32 %r1, %b;", "sub.u32 %r1, 199, %b;"}) {
    const std::string body =
        cat(turn, R"(WAIT: ld.acquire.gpu.u32 %r0, [%out]; setp.ne.u32 %p0, %r0, %r1; @%p0 bra WAIT;
      bar.sync 0; add.u32 %r0, %r0, 1; setp.eq.u32 %p0, %t, 0; @%p0 st.release.gpu.u32 [%out], %r0;)");
    for (const unsigned jobs : {1, 2})
      CHECK(SmallKernel{.body = body, .grid = 200, .block = 33, .jobs = jobs}.words(1) == Words{200});
  }
}

TEST_CASE("the device runtime's grid barrier holds every block, time after time") {
  const char* globals = R"(.extern .func (.param .b64 r) cudaCGGetIntrinsicHandle(.param .b32 a);
    .extern .func (.param .b32 r) cudaCGSynchronize(.param .b64 a, .param .b32 b);)";
  const std::string meet = "call (%r7), cudaCGSynchronize, (%d0, 0);";
  const std::string count = "red.add.u32 [%out+4000], 1;" + meet + "ld.u32 %r0, [%out+4000];" + meet;
  SmallKernel kernel{.body = "call (%d0), cudaCGGetIntrinsicHandle, (1);" + count + count + "st.u32 [%own], %r0;",
                     .grid = 5,
                     .block = 40,
                     .globals = globals,
                     .cooperative = true};
  CHECK(kernel.words(200) == Words(200, 400));
  kernel.cooperative = false;
  CHECK_HAS(kernel.run().fault, "719: ");
}

TEST_CASE("tiles of a warp shuffle apart from each other") {
  for (const std::uint32_t size : {2, 4, 8, 16}) {
    const std::string body = cat("and.b32 %r0, %t, ", 32 - size, "; shl.b32 %r1, ", (1U << size) - 1, ", %r0;",
                                 "AGAIN: shfl.sync.idx.b32 %r2, %t, 1, ", (32 - size) << 8 | 31, ", %r1;",
                                 "sub.s32 %r0, %r0, 1; setp.ge.s32 %p0, %r0, 0; @%p0 bra AGAIN; st.u32 [%own], %r2;");
    Words expected;
    for (std::uint32_t lane = 0; lane < 32; ++lane) expected.push_back(lane / size * size + 1);
    CHECK(SmallKernel{body}.words(32) == expected);
  }
}

TEST_CASE("a deadlock names what each warp waits for") {
  const std::string barriers = SmallKernel{.body = "shr.u32 %r0, %t, 5; bar.sync %r0;", .block = 64}.run().fault;
  CHECK_HAS(barriers, "702: ");
  CHECK_HAS(barriers, "waits at barrier 1, which 1 of 2 warps have reached");
  const char* never = "WAIT: ld.volatile.u32 %r0, [%out]; setp.eq.u32 %p0, %r0, 0; @%p0 bra WAIT;";
  CHECK_HAS((SmallKernel{.body = never, .grid = 2, .budget = 50'000}.run().fault), "polls memory that does not change");
  CHECK_HAS((SmallKernel{.body = "FOREVER: bra FOREVER;", .budget = 50'000}.run().fault), "CUSHIM_SIM_BUDGET");
}

TEST_CASE("more jobs give the same numbers and the same first fault") {
  SmallKernel kernel{.body = R"(mul.lo.u32 %r0, %g, %g; st.u32 [%own+8], %r0; red.add.u32 [%out], %r0;
                                atom.max.s32 %r1, [%out+4], %g;)",
                     .grid = 1000,
                     .block = 4};
  const Words alone = kernel.words(4096);
  CHECK(alone[1] == 3999);
  kernel.jobs = 4;
  CHECK(kernel.words(4096) == alone);
  kernel.grid = 2000;
  CHECK_HAS(kernel.run().fault, "block (1023,0,0), thread (2,0,0)");
}

TEST_CASE("the halves of a warp may wait at two barrier instructions only if those are not aligned") {
  const auto arms = [](const char* barrier) {
    const std::string body = cat("setp.lt.u32 %p0, %t, 16; @%p0 bra LOW;", barrier, "bra DONE; LOW:", barrier, "DONE:");
    return SmallKernel{.body = body, .block = 64, .tracks = true}.run().uses;
  };
  CHECK(arms("barrier.sync 0;").empty());
  for (const char* aligned : {"bar.sync 0;", "barrier.sync.aligned 1, 64;"})
    CHECK_HAS(arms(aligned), "splits its warp");
}

TEST_CASE("by default a block that works may outlast the budget that ends one which only waits") {
  // The instructions that the default allows take too long to run here, so the limits are read instead.
  const auto module = std::get<ptx::Module>(ptx::Module::parse(SmallKernel{""}.source(), {}));
  BareDevice device;
  const ptx::LaunchState launch(module, 0, {}, device);
  CHECK(launch.warp_budget >= 30'000'000 * 30);
  CHECK(launch.block_budget >= 32 * launch.warp_budget);
  CHECK(launch.polling_budget < launch.warp_budget);
}

TEST_CASE("a grid says how far it is, and counts the threads that run each instruction") {
  SmallKernel kernel{.body = "setp.lt.u32 %p0, %t, 3; @%p0 st.u32 [%own], %t;", .grid = 5};
  const auto module = std::get<ptx::Module>(ptx::Module::parse(kernel.source(), {}));
  std::vector<std::atomic<std::uint64_t>> counts(module.instruction_count());
  kernel.thread_counts = counts;
  kernel.words(0);
  const auto from_end = counts.rbegin();
  CHECK(cat(from_end[2].load(), " of ", from_end[3].load()) == "15 of 160");  // two rets come after them

  BareDevice device;
  ptx::Launch launch;
  launch.grid = {3, 2, 1};
  const auto empty = ptx::Module::parse(".version 8.0 .target sm_80 .address_size 64 .entry k() { ret; }", {});
  ptx::Grid grid(std::get<ptx::Module>(empty), 0, launch, device);
  CHECK(grid.progress().ended_blocks == 0);
  REQUIRE(grid.step() == ptx::Grid::Status::finished);
  CHECK(cat(grid.progress().ended_blocks, " of ", grid.progress().blocks, ", ", grid.progress().instructions) ==
        "6 of 6, 6");
}
