// Refused launches, wrapped offsets, and graphs that outlive their host memory.
#include "platform/pages.hpp"
#include "simulator/device/fixture.hpp"

namespace {

struct Diagnoses : SimulatedDevice {
  /// The explanation of a launch that is refused with `status`.
  std::string refusal(CUlaunchConfig config, CUresult status = CUDA_ERROR_INVALID_VALUE) {
    CUfunction function = nullptr;
    MUST(cu().cuModuleGetFunction(&function, modules.back(), "store"));
    int offset = 0;
    void* arguments[] = {&a, &offset};
    GIVES(status, cuLaunchKernelEx(&config, function, arguments, nullptr));
    return problem();
  }

  static CUlaunchConfig shape(unsigned grid_y, unsigned block_x, unsigned block_y = 1, unsigned shared_bytes = 0) {
    return {1, grid_y, 1, block_x, block_y, 1, shared_bytes, nullptr, nullptr, 0};
  }

  CUgraphExec captured_upload(const void* source, std::size_t size) const {
    CUgraph graph = nullptr;
    CUgraphExec executable = nullptr;
    MUST(cu().cuStreamBeginCapture(first, CU_STREAM_CAPTURE_MODE_GLOBAL));
    MUST(cu().cuMemcpyHtoDAsync(a, source, size, first));
    MUST(cu().cuStreamEndCapture(first, &graph));
    MUST(cu().cuGraphInstantiateWithFlags(&executable, graph, 0));
    MUST(cu().cuGraphDestroy(graph));
    return executable;
  }

  void run(CUgraphExec executable, CUresult expected) const {
    MUST(cu().cuGraphLaunch(executable, first));
    GIVES(expected, cuStreamSynchronize(first));
  }
};

CUgraphExec captured_upload_of_a_local(const Diagnoses& test) {
  const int values[256] = {};
  return test.captured_upload(values, sizeof values);
}

CUgraph host_node_with_a_local() {
  int argument[512] = {};
  const CUDA_HOST_NODE_PARAMS parameters{[](void*) {}, argument};
  CUgraph graph = nullptr;
  CUgraphNode node = nullptr;
  MUST(cu().cuGraphCreate(&graph, 0));
  MUST(cu().cuGraphAddHostNode(&node, graph, nullptr, 0, &parameters));
  return graph;
}

}  // namespace

TEST_CASE_FIXTURE(Diagnoses, "a refused launch names the kernel and the limit") {
  CHECK(refusal(shape(65536, 1)) ==
        "cuLaunchKernelEx: kernel store is not launched: its grid is (1,65536,1), and must be from (1,1,1) to "
        "(2147483647,65535,65535)");
  CHECK_HAS(refusal(shape(0, 1)), "its grid is (1,0,1)");
  CHECK_HAS(refusal(shape(1, 1025)), "its block is (1025,1,1), and must be from (1,1,1) to (1024,1024,64)");
  CHECK_HAS(refusal(shape(1, 64, 32)), "has 2048 threads, and a GPU allows 1024");
  CHECK_HAS(refusal(shape(1, 513)), "__launch_bounds__ (.maxntid) allow 512");
  CHECK_HAS(refusal(shape(1, 1, 1, 49153)), "49153 bytes of dynamic shared memory, and it has opted in to only 49152");
  CHECK_HAS(refusal(shape(1, 1, 1, 1 << 20)), "this GPU has 232448 for a block");

  CUlaunchAttribute cooperative{};
  cooperative.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE;
  cooperative.value.cooperative = 1;
  CUlaunchConfig config = shape(529, 512);
  config.attrs = &cooperative;
  config.numAttrs = 1;
  CHECK_HAS(refusal(config, CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE), "529 blocks, and only 528 can be resident");
}

TEST_CASE_FIXTURE(Diagnoses, "an offset that overflows 32 bits names the buffer that it was meant for") {
  CUdeviceptr large = 0;
  MUST(cu().cuMemAlloc(&large, 3'000'000'000));
  store(large, 1, static_cast<int>(2'500'000'000U));
  CHECK_HAS(problem_of_work(), "would have been meant for offset 2500000000 of buffer5 (3000000000 bytes)");
}

TEST_CASE_FIXTURE(Diagnoses, "a negative index that is taken as unsigned names the buffer that it was meant for") {
  store(b + std::uint64_t{0xffffffff} * sizeof(int), 1);
  CHECK_HAS(problem_of_work(), "would have been meant for offset -4 of buffer2");
}

TEST_CASE_FIXTURE(Diagnoses, "a graph that outlives its pinned memory is reported, though the address is used again") {
  void* source = nullptr;
  MUST(cu().cuMemAllocHost(&source, 64));
  CUgraphExec executable = captured_upload(source, 64);
  run(executable, CUDA_SUCCESS);
  MUST(cu().cuMemFreeHost(source));
  MUST(cu().cuMemAllocHost(&source, 64));
  run(executable, CUDA_ERROR_ILLEGAL_ADDRESS);
  CHECK_HAS(problem(), "a graph's copy uses pinned2 (64 bytes, freed)");
}

TEST_CASE_FIXTURE(Diagnoses, "a graph that outlives its pageable memory is reported") {
  if (platform::environment("CUSHIM_TEST_WRAPPER")) skip("an emulator may not say which pages exist");
  void* source = platform::reserve_pages(bytes);
  REQUIRE(platform::commit_pages(source, bytes));
  CUgraphExec executable = captured_upload(source, bytes);
  run(executable, CUDA_SUCCESS);
  platform::release_pages(source, bytes);
  run(executable, CUDA_ERROR_ILLEGAL_ADDRESS);
  CHECK_HAS(problem(), "the source of a graph's copy is host memory that was freed");
}

TEST_CASE_FIXTURE(Diagnoses, "a graph that outlives a local variable is reported, and one that does not is not") {
  const int values[256] = {};
  CUgraphExec alive = captured_upload(values, sizeof values);
  run(alive, CUDA_SUCCESS);
  MUST(cu().cuGraphExecDestroy(alive));
  if (platform::is_windows || platform::is_macos || under_sanitizer) skip("it needs Linux, and locals on the stack");

  const volatile auto not_inlined = captured_upload_of_a_local;
  CUgraphExec dead = not_inlined(*this);
  GIVES(CUDA_ERROR_INVALID_VALUE, cuGraphLaunch(dead, first));
  CHECK_HAS(problem(), "is a local variable of a function that has returned");
  MUST(cu().cuGraphExecDestroy(dead));

  const volatile auto make_graph = host_node_with_a_local;
  CUgraph graph = make_graph();
  MUST(cu().cuGraphInstantiateWithFlags(&dead, graph, 0));
  GIVES(CUDA_ERROR_INVALID_VALUE, cuGraphLaunch(dead, first));
  CHECK_HAS(problem(), "the argument of a graph's host function is a local variable");
  MUST(cu().cuGraphExecDestroy(dead));
  MUST(cu().cuGraphDestroy(graph));
}
