// cushim/testing.hpp, and the mistakes that the simulated GPU catches.
#include "support/scope.hpp"

TEST_CASE("the simulated GPU is never picked up unless it is asked for, and cannot be turned on late") {
  const auto found = availability();
  CHECK((!found || !found->simulated));
  CHECK_HAS(explanation(testing::simulate()), "before any other use");
}

TEST_CASE("a simulation is checked, and then fixed") {
  CHECK_HAS(explanation(testing::simulate({.gpu = "h1000"})), "choose from h100");
  CHECK_HAS(explanation(testing::simulate({.count = -1})), "from 0 to 1024");
  REQUIRE_OK(testing::simulate({.gpu = "a100", .memory = 1 << 20}));
  CHECK(testing::simulate({.gpu = "a100"}));
  CHECK_HAS(explanation(testing::simulate({.gpu = "t4"})), "with other settings");
  CHECK(device_info().value().sm() == 80);
  CHECK(outcome(Buffer::allocate(2 << 20)) == "out_of_memory");
}

TEST_CASE("each scope has the same log, and a kernel's fault ends with its scope") {
  for (int round = 0; round < 2; ++round) {
    expect_output("[cushim] cuMemFreeAsync");
    Simulated gpu;
    const StreamGuard guard(context().value().create_stream().value());
    const Buffer a = Buffer::from(Floats{1, 2}).value(), c = Buffer::allocate(4).value();
    lt_product(a, a, c, 1, 1, 2);
    REQUIRE_OK(with_kernel("add", "add", build_add, [&](const Kernel& kernel, const Stream& stream) {
      return kernel.launch(stream, {1, 2}, a.native() + 4, 0.5F);
    }));
    CHECK(gpu.scope.log() ==
          "cuMemcpyHtoDAsync on stream1: to=buffer1 from=host bytes=8\n"
          "cublasLtMatmul on stream1: m=1 n=1 k=2 batch=1 A=buffer1:f32[1,1] B=buffer1:f32[1,2] D=buffer2:f32[1,1] "
          "C=buffer2 alpha=1 beta=0 epilogue=1 workspace=256\n"
          "launch add on stream1: grid=(1,1,1) block=(2,1,1) shared=0 args=(buffer1+4, 0.5)\n");
    CHECK(gpu.scope.launches().at(0).arguments.at(1).as<float>() == 0.5F);
    CHECK(outcome(c.to_vector<float>()) == "context_lost");
    CHECK_HAS(gpu.problem(), "thread (1,0,0): ld.f32 reads 4 bytes 0 bytes past the end of buffer1 (8 bytes)");
  }
}

TEST_CASE_FIXTURE(Simulated, "leaks are named, and cushim's own are not") {
  REQUIRE((blas() && dnn_workspace() && context()->create_stream() && add_to(Buffer::from(Floats{0}).value(), 1)));
  CUdeviceptr memory = 0;
  cudnnTensorDescriptor_t tensor = nullptr;
  MUST(cu().cuMemAlloc(&memory, 100));
  MUST(api::dnn().cudnnCreateTensorDescriptor(&tensor));
  scope.fail("cuMisspelt", 1);
  CHECK(scope.finish() == std::vector<std::string>{"leak: buffer2 (100 bytes) was never freed",
                                                   "leak: one cuDNN tensor descriptor was never destroyed",
                                                   "the fault for cuMisspelt was never reached"});
}

TEST_CASE_FIXTURE(Simulated, "fresh memory is poisoned, and a missing synchronisation gives the old value") {
  scope.detect({});
  const Buffer value = Buffer::allocate(4).value();
  CHECK(std::isnan(value.to_vector<float>().value()[0]));
  REQUIRE_OK(value.zero());
  const Stream side = context()->stream().fork().value();
  {
    const StreamGuard guard(side);
    REQUIRE_OK(add_to(value, 1));
  }
  const StreamGuard guard(context()->stream());  // with no guard, cushim would order the copies itself
  CHECK(value.to_vector<float>().value() == Floats{0});
  REQUIRE_OK(side.synchronize());
  CHECK(value.to_vector<float>().value() == Floats{1});
}

TEST_CASE_FIXTURE(Simulated, "a use after free and an overrun name the allocation") {
  const auto bound = context().value().bind();
  CUdeviceptr memory = 0;
  MUST(cu().cuMemAlloc(&memory, 64));
  CHECK(cu().cuMemsetD8(memory + 60, 0, 8) == CUDA_ERROR_INVALID_VALUE);
  CHECK(problem() == "cuMemsetD8: the destination overruns its allocation: 8 bytes at offset 60 of buffer1 (64 bytes)");
  MUST(cu().cuMemFree(memory));
  const float two = 2;
  CHECK(api::blas().cublasSscal(blas()->get(), 4, &two, reinterpret_cast<float*>(memory), 1) ==
        CUBLAS_STATUS_INVALID_VALUE);
  CHECK(problem() == "cublasSscal: x is used after free: it is at offset 0 of buffer1 (64 bytes, freed)");
}

TEST_CASE_FIXTURE(Simulated, "a handle or a stream of another context is refused") {
  const Buffer value = Buffer::allocate(4).value();
  cublasHandle_t handle = blas().value().get();
  const Stream foreign = context(1).value().create_stream().value();
  CHECK(api::dnn().cudnnSetStream(dnn()->get(), foreign.native()) == CUDNN_STATUS_BAD_PARAM);
  CHECK_HAS(problem(), "the stream belongs to another context");
  const auto bound = context(1)->bind();
  const float two = 2;
  CHECK(api::blas().cublasSscal(handle, 1, &two, static_cast<float*>(value.data()), 1) ==
        CUBLAS_STATUS_EXECUTION_FAILED);
  CHECK_HAS(problem(), "the handle was made in another context");
}

TEST_CASE_FIXTURE(Simulated, "a workspace that is too small is refused, and heuristics can be withheld") {
  const auto& lt = api::blas_lt();
  const Buffer matrix = Buffer::allocate(64).value(), scratch = Buffer::allocate(128).value();
  cublasLtMatmulDesc_t operation = nullptr;
  cublasLtMatrixLayout_t layout = nullptr;
  cublasLtMatmulPreference_t preference = nullptr;
  const std::size_t plenty = 1 << 20;
  MUST(lt.cublasLtMatmulDescCreate(&operation, CUBLAS_COMPUTE_32F, CUDA_R_32F) |
       lt.cublasLtMatrixLayoutCreate(&layout, CUDA_R_32F, 4, 4, 4) | lt.cublasLtMatmulPreferenceCreate(&preference));
  MUST(lt.cublasLtMatmulPreferenceSetAttribute(preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &plenty,
                                               sizeof plenty));
  cublasLtMatmulHeuristicResult_t best{};
  for (int count = -1; const bool withheld : {true, false}) {
    scope.withhold_heuristics(withheld);
    MUST(lt.cublasLtMatmulAlgoGetHeuristic(blas_lt()->get(), operation, layout, layout, layout, layout, preference, 1,
                                           &best, &count));
    CHECK(count == (withheld ? 0 : 1));
  }
  const float one = 1;
  void* m = matrix.data();
  CHECK(lt.cublasLtMatmul(blas_lt()->get(), operation, &one, m, layout, m, layout, &one, m, layout, m, layout,
                          &best.algo, scratch.data(), 128, nullptr) == CUBLAS_STATUS_INVALID_VALUE);
  CHECK(problem() == "cublasLtMatmul: the workspace, buffer2, is too small: 128 bytes, and the algorithm needs 256");
  MUST(lt.cublasLtMatmulDescDestroy(operation) | lt.cublasLtMatrixLayoutDestroy(layout) |
       lt.cublasLtMatmulPreferenceDestroy(preference));
}

TEST_CASE_FIXTURE(Simulated, "what is not simulated fails, and says which function") {
  REQUIRE(is_available());
  CHECK(cu().cuTexObjectDestroy(1) == CUDA_ERROR_NOT_SUPPORTED);
  CHECK(problem() == "cuTexObjectDestroy: it is not simulated");
}

TEST_CASE_FIXTURE(Simulated, "a compressed fatbin loads") {
  const auto kernel = Kernel::load(context().value(), read_bytes(built("COMPRESSED_FATBIN")), "triple");
  const std::string reason = problem();
  // Neither Windows nor a cross-compiler comes with a decompressor.
  if (reason.find("was not found; install it") != std::string::npos) skip(reason);
  CHECK_MESSAGE(kernel, reason);
}

TEST_CASE_FIXTURE(Simulated, "a host function stands in for a kernel") {
  scope.define_kernel("add", [](const testing::HostLaunch& launch) {
    for (float& x : launch.memory<float>(0)) x *= launch.value<float>(1);
  });
  const Buffer values = Buffer::from(Floats{1, 2}).value();
  REQUIRE_OK(add_to(values, 5));
  CHECK(values.to_vector<float>().value() == Floats{5, 10});
}

#define BUGGY_KERNEL(what, body, status, words)                                                                      \
  TEST_CASE_FIXTURE(Simulated, "a kernel with " what) {                                                              \
    allow_output();                                                                                                  \
    scope.detect({});                                                                                                \
    scope.set_instruction_budget(100000);                                                                            \
    const auto build = [](const PtxTarget& target) {                                                                 \
      return target.header() +                                                                                       \
             ".const .b32 c = 1; .func f() { call f; }\n.entry k(.param .u64 p) { .reg .b64 %d; .reg .b32 %t, %v; "  \
             ".reg .pred %low;"                                                                                      \
             ".shared .align 4 .b32 s[64]; .local .b32 l[2]; ld.param.u64 %d, [p]; mov.u32 %t, %tid.x; setp.lt.u32 " \
             "%low, %t, 32;\n" body "}";                                                                             \
    };                                                                                                               \
    const Buffer buffer = Buffer::allocate(256).value();                                                             \
    const Result<void> ran = with_kernel("k", "k", build, [&](const Kernel& kernel, const Stream& stream) {          \
      const Result<void> launched = kernel.launch(stream, {1, 64}, buffer);                                          \
      return launched ? stream.synchronize() : launched;                                                             \
    });                                                                                                              \
    REQUIRE_FALSE(ran);                                                                                              \
    CHECK(ran.error().code() == (status));                                                                           \
    CHECK_HAS(ran.error().message(), words);                                                                         \
    CHECK_HAS(problem(), words);                                                                                     \
  }

BUGGY_KERNEL(
    "a store before its buffer", "@!%low st.u32 [%d+-4], 1;", 700,
    "kernel k, PTX line 6, block (0,0,0), thread (32,0,0): st.u32 writes 4 bytes 4 bytes before the start of buffer1")
BUGGY_KERNEL("a misaligned vector", "ld.v2.u32 {%t, %v}, [%d+4];", 716, "misaligned address, at offset 4 of buffer1")
BUGGY_KERNEL("an overrun of shared memory", "st.shared.u32 [s+256], 1;", 700,
             "0 bytes past the end of shared s (256 bytes)")
BUGGY_KERNEL("an overrun of local memory", "st.local.u32 [l+8], 1;", 700, "at offset 8 of local memory (8 bytes)")
BUGGY_KERNEL("a missing barrier", "@!%low st.shared.u32 [s], 1; ld.shared.u32 %v, [s]; st.u32 [%d], %v;", 700,
             "that nothing has written, at offset 0 of shared s")
BUGGY_KERNEL("a copy that is not waited for",
             "cp.async.ca.shared.global [s], [%d], 4; bar.sync 0; ld.shared.u32 %v, [s]; st.u32 [%d], %v;", 700,
             "nothing has written")
BUGGY_KERNEL("a store to constant memory", "cvta.const.u64 %d, c; st.u32 [%d], 1;", 700, "read-only")
BUGGY_KERNEL("two barriers that wait for each other", "@%low bar.sync 0; @!%low bar.sync 1;", 702,
             "bar.sync can never complete")
BUGGY_KERNEL("a warp that waits for a lane at a barrier",
             "setp.eq.u32 %low, %t, 0; @%low bar.sync 0; bar.warp.sync -1;", 702, "can never complete")
BUGGY_KERNEL("a runaway loop", "L: bra L;", 702, "budget of 100000 instructions")
BUGGY_KERNEL("endless recursion", "call f;", 700, "overflows the stack")
BUGGY_KERNEL("a wild branch", "T: .branchtargets A; brx.idx %t, T; A: ret;", 718, "has index 1 into 1 labels")
BUGGY_KERNEL("a sparse tensor-core instruction",
             "mma.sp.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {%t, %t}, {%t, %t}, {%t, %t}, {%t, %t}, %t, 0;", 801,
             "f16' at PTX line 6 is not simulated")
