// Messages, the stack, and the functions that the driver supplies to device code.
#include "simulator/ptx/small_kernel.hpp"

namespace {

std::string c_string(const char* name, std::string_view letters) {
  std::string bytes;
  for (const char letter : letters) bytes += cat(static_cast<int>(letter), ", ");
  return cat(".global .b8 ", name, "[] = {", bytes, "0};\n");
}

constexpr const char* heap_functions = R"(.extern .func (.param .b64 r) malloc(.param .b64 a);
  .extern .func (.param .b64 r) __cuda_syscall_aligned_malloc(.param .b64 a, .param .b64 b);
  .extern .func free(.param .b64 a);)";

SmallKernel::Outcome run_with_heap(const std::string& body) {
  return SmallKernel{.body = body, .block = 2, .globals = heap_functions}.run();
}

}  // namespace

TEST_CASE("a fault gives the user's line, the thread, the variable and the instruction") {
  const char* body = R"(.loc 1 14 3
    .loc 2 900 1, function_name label, inlined_at 1 14 3
    mov.u32 %r0, _ZZ1fvE3row; mad.lo.u32 %r0, %t, 4, %r0;
    st.shared.u32   [%r0], %t;)";
  const char* globals = R"(.file 1 "/home/ada/softmax.cu" .file 2 "/usr/local/cuda/include/helpers.h"
    .shared .u32 _ZZ1fvE3row[31];)";
  CHECK(SmallKernel{.body = body, .globals = globals}.run().fault ==
        "700: kernel reduce<float>, softmax.cu:14 (PTX line 14), block (0,0,0), thread (31,0,0): st.shared.u32 writes "
        "4 bytes 0 bytes past the end of shared row (124 bytes)\n  PTX: st.shared.u32 [%r0], %t;\n"
        "  hint: an out-of-bounds access; check the index against the array's size");
}

TEST_CASE("an instruction that is not simulated fails only when a thread reaches it") {
  for (const char* instruction : {"vmad.u32.u32.u32 %r0, %t, %t, %t;", "vadd4.u32.u32.u32 %r0.b0, %t, %t.b0123, %t;"}) {
    CHECK(SmallKernel{cat("setp.eq.u32 %p0, %t, 99; @%p0 ", instruction)}.run().fault.empty());
    CHECK_HAS(SmallKernel{instruction}.run().fault, "is not simulated");
  }
}

TEST_CASE("a kernel that names no shared variable has its dynamic shared memory at address 0") {
  SmallKernel kernel{.body = R"(mul.wide.u32 %d0, %t, 4; st.shared.u32 [%d0], %t; bar.sync 0;
                                ld.shared.u32 %r0, [124]; st.u32 [%own], %r0;)",
                     .dynamic_shared_bytes = 128};
  CHECK(kernel.words(1) == Words{31});
  kernel.dynamic_shared_bytes = 124;
  CHECK_HAS(kernel.run().fault, "0 bytes past the end of shared dynamic memory (124 bytes)");
}

TEST_CASE("each thread keeps its frames while its neighbours' stacks grow") {
  const char* globals = R"(.func (.reg .b32 r) sum(.reg .b32 n) { .local .u32 kept[9]; .reg .pred p; .reg .b32 m;
    mov.u32 r, 0; setp.eq.u32 p, n, 0; @p ret;
    st.local.u32 [kept+32], n; sub.u32 m, n, 1; call (r), sum, (m); ld.local.u32 m, [kept+32]; add.u32 r, r, m; ret; })";
  Words expected;
  for (std::uint32_t n = 0; n < 40; ++n) expected.push_back(n * (n + 1) / 2);
  CHECK(SmallKernel{.body = "call (%r0), sum, (%t); st.u32 [%own], %r0;", .block = 40, .globals = globals}.words(40) ==
        expected);
  CHECK_HAS((SmallKernel{.body = "call (%r0), sum, (5000);", .globals = globals}.run().fault), "overflows the stack");
}

TEST_CASE("printf formats as the host's does") {
  const std::string globals = ".extern .func (.param .b32 r) vprintf(.param .b64 a, .param .b64 b);" +
                              c_string("format", "%-4d|%*hhu|%p|%p|%8.3lf|%s|%5c\n") + c_string("word", "hello");
  const char* body = R"(.local .align 8 .b8 list[56]; cvta.global.u64 %d0, word;
    st.local.v2.u32 [list], {-7, 3}; st.local.u32 [list+8], 258; st.local.u64 [list+16], 0; st.local.u64 [list+24], 255;
    st.local.f64 [list+32], 2.5; st.local.u64 [list+40], %d0; st.local.u32 [list+48], 120;
    cvta.global.u64 %d0, format; cvta.local.u64 %d1, list; call (%r0), vprintf, (%d0, %d1);)";
  CHECK(SmallKernel{.body = body, .block = 1, .globals = globals}.run().printed ==
        "-7  |  2|(nil)|0xff|   2.500|hello|    x\n");
}

TEST_CASE("device malloc gives each thread its own memory, until it is freed") {
  const std::string allocate = "call (%d0), malloc, (16); st.u32 [%d0+12], %t;";
  const std::string use = "ld.u32 %r0, [%d0+12]; st.u32 [%own], %r0;";
  const std::string release = "call free, (%d0);";
  const SmallKernel::Outcome good = run_with_heap(allocate + use + release + "call free, (0);");
  CHECK(good.fault.empty());
  CHECK(good.first(2) == Words{0, 1});
  CHECK(run_with_heap("call (%d0), __cuda_syscall_aligned_malloc, (16, 64);" + use + release).fault.empty());
  CHECK_HAS(run_with_heap(allocate + "st.u32 [%d0+16], 0;").fault, "700: ");
  CHECK_HAS(run_with_heap(allocate + release + use).fault, "700: ");
  CHECK_HAS(run_with_heap(allocate + release + release).fault, "only once");
}
