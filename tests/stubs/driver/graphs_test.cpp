// Graphs that are built by node, queried, cloned and updated.
#include "stubs/driver/fixture.hpp"

namespace {

using Nodes = std::vector<CUgraphNode>;

struct Graphs : DriverApi {
  static CUgraph new_graph() {
    CUgraph made = nullptr;
    DO(cuGraphCreate(&made, 0));
    return made;
  }

  CUDA_KERNEL_NODE_PARAMS appending(Arguments& arguments, unsigned threads = 1) const {
    return {kernel("append"), 1, 1, 1, threads, 1, 1, 0, arguments.pointers, nullptr, nullptr, nullptr};
  }

  CUgraphNode add_append(CUgraph to, unsigned digit, const Nodes& after = {}, CUdeviceptr address = 0) const {
    Arguments arguments(address != 0 ? address : words, digit);
    const CUDA_KERNEL_NODE_PARAMS parameters = appending(arguments);
    CUgraphNode added = nullptr;
    DO(cuGraphAddKernelNode(&added, to, after.data(), after.size(), &parameters));
    return added;
  }

  static CUDA_MEMCPY3D download(int* to, CUdeviceptr from) {
    CUDA_MEMCPY3D copy{};
    copy.srcMemoryType = CU_MEMORYTYPE_DEVICE;
    copy.srcDevice = from;
    copy.dstMemoryType = CU_MEMORYTYPE_HOST;
    copy.dstHost = to;
    copy.WidthInBytes = sizeof(int);
    copy.Height = 1;
    copy.Depth = 1;
    return copy;
  }

  CUgraphNode add_allocation(CUdeviceptr& address) const {
    CUDA_MEM_ALLOC_NODE_PARAMS parameters{};
    parameters.poolProps.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
    parameters.poolProps.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    parameters.bytesize = 256;
    CUgraphNode added = nullptr;
    DO(cuGraphAddMemAllocNode(&added, graph, nullptr, 0, &parameters));
    address = parameters.dptr;
    return added;
  }

  static Nodes nodes_of(CUgraph of) {
    std::size_t count = 0;
    DO(cuGraphGetNodes(of, nullptr, &count));
    Nodes nodes(count);
    if (count > 0) DO(cuGraphGetNodes(of, nodes.data(), &count));
    return nodes;
  }

  static int type_of(CUgraphNode of) {
    CUgraphNodeType type{};
    DO(cuGraphNodeGetType(of, &type));
    return type;
  }

  static CUgraphExec instantiate(CUgraph from, unsigned flags = 0) {
    CUgraphExec made = nullptr;
    DO(cuGraphInstantiateWithFlags(&made, from, flags));
    return made;
  }

  /// Gives words[0], which starts at 0.
  int run(CUgraphExec launched) const {
    DO(cuMemsetD32Async(words, 0, 1, stream));
    DO(cuGraphLaunch(launched, stream));
    return read(words)[0];
  }

  CUgraph graph = new_graph();
  CUgraphNode node = nullptr;
  CUgraphExec executable = nullptr;
};

}  // namespace

TEST_CASE_FIXTURE(Graphs, "graphs: a memset, kernels, a copy and a host function run in the order of their edges") {
  int* host = pinned(2);
  const CUDA_MEMSET_NODE_PARAMS memset{words, 0, 7, 4, 1, 1};
  DO(cuGraphAddMemsetNode(&node, graph, nullptr, 0, &memset, device.native()));
  const CUgraphNode last = add_append(graph, 2, {add_append(graph, 1, {node})});
  const CUDA_MEMCPY3D copy = download(host, words);
  CUgraphNode copied = nullptr;
  DO(cuGraphAddMemcpyNode(&copied, graph, &last, 1, &copy, device.native()));
  const CUDA_HOST_NODE_PARAMS sum{[](void* data) { static_cast<int*>(data)[1] += *static_cast<int*>(data); }, host};
  CUgraphNode summed = nullptr;
  DO(cuGraphAddHostNode(&summed, graph, &copied, 1, &sum));

  executable = instantiate(graph);
  DO(cuGraphLaunch(executable, stream));
  DO(cuGraphLaunch(executable, other));
  DO(cuStreamSynchronize(other));
  CHECK(host[1] == 2 * 712);

  CUDA_MEMSET_NODE_PARAMS memset_back{};
  CUDA_MEMCPY3D copy_back{};
  CUDA_HOST_NODE_PARAMS host_back{};
  CUDA_KERNEL_NODE_PARAMS kernel_back{};
  DO(cuGraphMemsetNodeGetParams(node, &memset_back));
  DO(cuGraphMemcpyNodeGetParams(copied, &copy_back));
  DO(cuGraphHostNodeGetParams(summed, &host_back));
  DO(cuGraphKernelNodeGetParams(last, &kernel_back));
  CHECK(memset_back.value == 7);
  CHECK(copy_back.srcDevice == words);
  CHECK(host_back.userData == host);
  CHECK(kernel_back.func == kernel("append"));
  CHECK(*static_cast<int*>(kernel_back.kernelParams[1]) == 2);
  GIVES(CUDA_ERROR_INVALID_VALUE, cuGraphKernelNodeGetParams(node, &kernel_back));
  GIVES(CUDA_ERROR_INVALID_VALUE, cuGraphMemsetNodeSetParams(last, &memset));
}

TEST_CASE_FIXTURE(Graphs, "graphs: a graph, its clone and its executable change apart") {
  node = add_append(graph, 2, {add_append(graph, 1)});
  CUgraph copy = nullptr;
  CUgraphNode twin = nullptr;
  DO(cuGraphClone(&copy, graph));
  DO(cuGraphNodeFindInClone(&twin, node, copy));
  executable = instantiate(graph);

  Arguments arguments(words, 3);
  const CUDA_KERNEL_NODE_PARAMS parameters = appending(arguments);
  DO(cuGraphKernelNodeSetParams(twin, &parameters));
  arguments.number = 4;
  DO(cuGraphKernelNodeSetParams(node, &parameters));
  CHECK(run(executable) == 12);
  CHECK(run(instantiate(copy)) == 13);
  CHECK(run(instantiate(graph)) == 14);

  // A launch that is queued keeps the parameters that it was launched with.
  DO(cuMemsetD32Async(words, 0, 1, stream));
  DO(cuGraphLaunch(executable, stream));
  arguments.number = 5;
  DO(cuGraphExecKernelNodeSetParams(executable, node, &parameters));
  DO(cuGraphLaunch(executable, stream));
  CHECK(read(words)[0] == 1215);
  GIVES(CUDA_ERROR_INVALID_VALUE, cuGraphExecKernelNodeSetParams(executable, twin, &parameters));

  DO(cuGraphNodeSetEnabled(executable, node, 0));
  CHECK(run(executable) == 1);
  DO(cuGraphDestroyNode(node));
  CHECK(nodes_of(graph).size() == 1);
}

TEST_CASE_FIXTURE(Graphs, "graphs: a node's parameters may be read, changed in place and set again") {
  if (is_simulated()) expect_output("its block is (1025,1,1)");
  node = add_append(graph, 1);
  CUDA_KERNEL_NODE_PARAMS parameters{};
  DO(cuGraphKernelNodeGetParams(node, &parameters));
  parameters.blockDimX = 3;
  DO(cuGraphKernelNodeSetParams(node, &parameters));
  run(instantiate(graph));
  CHECK(read(words, 4) == Ints{1, 1, 1, 0});
  parameters.blockDimX = 1025;
  GIVES(CUDA_ERROR_INVALID_VALUE, cuGraphAddKernelNode(&node, graph, nullptr, 0, &parameters));
}

TEST_CASE_FIXTURE(Graphs, "graphs: an update takes another graph's parameters, and says why it cannot") {
  add_append(graph, 2, {add_append(graph, 1)});
  executable = instantiate(graph);
  CUgraph captured = nullptr;
  DO(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  MUST(launch("append", stream, words, 8));
  MUST(launch("append", stream, words, 9));
  DO(cuStreamEndCapture(stream, &captured));
  CUgraphExecUpdateResultInfo info{};
  DO(cuGraphExecUpdate(executable, captured, &info));
  CHECK(run(executable) == 89);

  const CUgraph retyped = new_graph();
  const CUgraphNode first = add_append(retyped, 1);
  DO(cuGraphAddEmptyNode(&node, retyped, &first, 1));
  GIVES(CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE, cuGraphExecUpdate(executable, retyped, &info));
  CHECK(info.result == CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED);
  CHECK(info.errorNode == node);
  add_append(captured, 1);
  GIVES(CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE, cuGraphExecUpdate(executable, captured, &info));
  CHECK(info.result == CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED);
  CHECK(run(executable) == 89);
}

TEST_CASE_FIXTURE(Graphs, "graphs: a capture has the real edges of a fork and a join") {
  const CUevent event = new_event();
  DO(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  DO(cuMemsetD32Async(words, 1, 2, stream));
  DO(cuEventRecord(event, stream));
  DO(cuStreamWaitEvent(other, event, 0));
  MUST(launch("append", stream, words, 2));
  MUST(launch("append", other, words + 4, 3));
  DO(cuEventRecord(event, other));
  DO(cuStreamWaitEvent(stream, event, 0));
  DO(cuMemcpyDtoDAsync(words + 8, words, 8, stream));
  DO(cuStreamEndCapture(stream, &graph));

  Ints types;
  for (CUgraphNode each : nodes_of(graph)) types.push_back(type_of(each));
  CHECK(types == Ints{2, 0, 0, 1});
  std::size_t edges = 0;
#if CUDA_VERSION >= 13000
  DO(cuGraphGetEdges(graph, nullptr, nullptr, nullptr, &edges));
#else
  DO(cuGraphGetEdges(graph, nullptr, nullptr, &edges));
#endif
  CHECK(edges == 4);
  CUDA_MEMCPY3D copy{};
  DO(cuGraphMemcpyNodeGetParams(nodes_of(graph)[3], &copy));
  CHECK(copy.dstDevice == words + 8);
  CHECK(copy.WidthInBytes == 8);
  run(instantiate(graph));
  CHECK(read(words, 4) == Ints{12, 13, 12, 13});
}

TEST_CASE_FIXTURE(Graphs, "graphs: a child graph is a clone, which can be edited and updated") {
  const CUgraph child = new_graph();
  add_append(child, 2);
  const CUgraphNode first = add_append(graph, 1);
  DO(cuGraphAddChildGraphNode(&node, graph, &first, 1, child));
  add_append(graph, 4, {node});
  add_append(child, 9, nodes_of(child));
  CHECK(run(instantiate(graph)) == 124);

  CUgraph embedded = nullptr;
  DO(cuGraphChildGraphNodeGetGraph(node, &embedded));
  add_append(embedded, 3, nodes_of(embedded));
  executable = instantiate(graph);
  CHECK(run(executable) == 1234);
  DO(cuGraphExecChildGraphNodeSetParams(executable, node, child));
  CHECK(run(executable) == 1294);
  GIVES(CUDA_ERROR_INVALID_VALUE, cuGraphDestroy(embedded));
}

TEST_CASE_FIXTURE(Graphs, "graphs: event nodes order a graph with other streams") {
  const CUevent before = new_event();
  const CUevent after = new_event();
  DO(cuGraphAddEventWaitNode(&node, graph, nullptr, 0, before));
  const CUgraphNode middle = add_append(graph, 2, {node});
  DO(cuGraphAddEventRecordNode(&node, graph, &middle, 1, after));
  CUevent recorded = nullptr;
  DO(cuGraphEventRecordNodeGetEvent(node, &recorded));
  CHECK(recorded == after);
  executable = instantiate(graph);

  MUST(launch("append", other, words, 1));
  DO(cuEventRecord(before, other));
  DO(cuGraphLaunch(executable, stream));
  DO(cuStreamWaitEvent(other, after, 0));
  MUST(launch("append", other, words, 3));
  DO(cuStreamSynchronize(other));
  CHECK(read(words)[0] == 123);
}

TEST_CASE_FIXTURE(Graphs, "graphs: memory that a graph allocates and frees is there at each launch") {
  allow_output();
  CUdeviceptr scratch = 0;
  int* host = pinned(1);
  const CUgraphNode allocated = add_allocation(scratch);
  const CUDA_MEMSET_NODE_PARAMS memset{scratch, 0, 4, 4, 1, 1};
  DO(cuGraphAddMemsetNode(&node, graph, &allocated, 1, &memset, device.native()));
  const CUgraphNode appended = add_append(graph, 2, {node}, scratch);
  const CUDA_MEMCPY3D copy = download(host, scratch);
  CUgraphNode copied = nullptr;
  DO(cuGraphAddMemcpyNode(&copied, graph, &appended, 1, &copy, device.native()));
  DO(cuGraphAddMemFreeNode(&node, graph, &copied, 1, scratch));
  executable = instantiate(graph);
  for (int round = 0; round < 2; ++round) {
    *host = 0;
    run(executable);
    CHECK(*host == 42);
  }

  CUgraph clone = nullptr;
  CUgraphExec second = nullptr;
  GIVES(CUDA_ERROR_INVALID_VALUE, cuGraphAddMemFreeNode(&node, graph, &copied, 1, scratch));
  GIVES(CUDA_ERROR_INVALID_VALUE, cuGraphAddMemFreeNode(&node, graph, &copied, 1, words));
  GIVES(CUDA_ERROR_NOT_SUPPORTED, cuGraphClone(&clone, graph));
  GIVES(CUDA_ERROR_NOT_SUPPORTED, cuGraphInstantiateWithFlags(&second, graph, 0));
  GIVES(CUDA_ERROR_NOT_SUPPORTED, cuGraphDestroyNode(copied));
}

TEST_CASE_FIXTURE(Graphs, "graphs: memory that a graph leaves allocated must be freed before the next launch") {
  CUdeviceptr kept = 0;
  add_allocation(kept);
  executable = instantiate(graph);
  DO(cuGraphLaunch(executable, stream));
  DO(cuMemsetD32Async(kept, 5, 1, stream));
  CHECK(read(kept)[0] == 5);
  GIVES(CUDA_ERROR_INVALID_VALUE, cuGraphLaunch(executable, stream));
  DO(cuMemFreeAsync(kept, stream));
  DO(cuGraphLaunch(executable, stream));
  DO(cuGraphExecDestroy(executable));
  DO(cuStreamSynchronize(stream));
  DO(cuMemFree(kept));

  executable = instantiate(graph, CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH);
  DO(cuGraphLaunch(executable, stream));
  DO(cuGraphLaunch(executable, stream));
  DO(cuCtxSynchronize());
}

TEST_CASE_FIXTURE(Graphs, "graphs: stream-ordered memory is captured as nodes") {
  CUdeviceptr scratch = 0;
  DO(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  DO(cuMemAllocAsync(&scratch, 64, stream));
  MUST(launch("store", stream, scratch, 6));
  DO(cuMemcpyDtoDAsync(words, scratch, 4, stream));
  DO(cuMemFreeAsync(scratch, stream));
  DO(cuStreamEndCapture(stream, &graph));
  CUDA_MEM_ALLOC_NODE_PARAMS parameters{};
  DO(cuGraphMemAllocNodeGetParams(nodes_of(graph)[0], &parameters));
  CHECK(parameters.dptr == scratch);
  CHECK(type_of(nodes_of(graph)[3]) == CU_GRAPH_NODE_TYPE_MEM_FREE);
  executable = instantiate(graph);
  CHECK(run(executable) == 6);
  CHECK(run(executable) == 6);
}

TEST_CASE_FIXTURE(Graphs, "graphs: a user object lives until the last graph that holds it has gone") {
  std::atomic<bool> destroyed = false;
  CUuserObject object = nullptr;
  const CUhostFn destroy = [](void* flag) { *static_cast<std::atomic<bool>*>(flag) = true; };
  DO(cuUserObjectCreate(&object, &destroyed, destroy, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC));
  DO(cuGraphRetainUserObject(graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE));
  add_append(graph, 1);
  executable = instantiate(graph);
  DO(cuGraphDestroy(graph));
  CHECK(run(executable) == 1);
  CHECK(!destroyed);
  DO(cuGraphExecDestroy(executable));
  wait_for(destroyed);
}

#if CUDA_VERSION >= 13000
TEST_CASE_FIXTURE(Graphs,
                  "graphs: a node of any type tells its parameters, though the headers may be older than that") {
  void* const found = function_or_skip("cuGraphNodeGetParams", 13, 2);
  const auto get = reinterpret_cast<CUresult (*)(CUgraphNode, CUgraphNodeParams*)>(found);
  const CUDA_MEMSET_NODE_PARAMS memset{words, 0, 7, 4, 1, 1};
  DO(cuGraphAddMemsetNode(&node, graph, nullptr, 0, &memset, device.native()));
  CUgraphNodeParams parameters{};
  MUST(get(node, &parameters));
  CHECK(parameters.type == CU_GRAPH_NODE_TYPE_MEMSET);
  CHECK(parameters.memset.ctx == device.native());
  parameters.memset.value += 1;
  DO(cuGraphNodeSetParams(node, &parameters));
  CHECK(run(instantiate(graph)) == 8);
}

TEST_CASE_FIXTURE(Graphs, "graphs: conditional nodes branch and loop on what kernels set") {
  // It takes 1 from a counter, and sets the condition to what is left.
  constexpr const char* count_down = R"(.version 8.0
    .target sm_75
    .address_size 64
    .extern .func cudaGraphSetConditional(.param .b64 handle, .param .b32 value);
    .visible .entry count_down(.param .u64 counter, .param .u64 condition) {
      .reg .b32 %x; .reg .b64 %at, %handle;
      ld.param.u64 %at, [counter]; ld.param.u64 %handle, [condition];
      ld.u32 %x, [%at]; sub.u32 %x, %x, 1; st.u32 [%at], %x;
      { .param .b64 handle; .param .b32 value;
        st.param.b64 [handle], %handle; st.param.b32 [value], %x;
        call.uni cudaGraphSetConditional, (handle, value); }
    })";
  CUmodule counting = nullptr;
  CUfunction function = nullptr;
  DO(cuModuleLoadData(&counting, count_down));
  DO(cuModuleGetFunction(&function, counting, "count_down"));

  CUgraphConditionalHandle handle = 0;
  const auto add_conditional = [&](CUgraphConditionalNodeType type, unsigned value, unsigned bodies) {
    DO(cuGraphConditionalHandleCreate(&handle, graph, device.native(), value, CU_GRAPH_COND_ASSIGN_DEFAULT));
    CUgraphNodeParams parameters{};
    parameters.type = CU_GRAPH_NODE_TYPE_CONDITIONAL;
    parameters.conditional = {handle, type, bodies, nullptr, device.native()};
    const CUgraphNode previous = node;
    DO(cuGraphAddNode(&node, graph, &previous, nullptr, previous ? 1 : 0, &parameters));
    for (unsigned i = 0; i < bodies; ++i) add_append(parameters.conditional.phGraph_out[i], i + 1);
    return parameters.conditional.phGraph_out[0];
  };
  add_conditional(CU_GRAPH_COND_TYPE_IF, 0, 2);
  add_conditional(CU_GRAPH_COND_TYPE_IF, 0, 1);
  add_conditional(CU_GRAPH_COND_TYPE_SWITCH, 3, 5);
  add_conditional(CU_GRAPH_COND_TYPE_SWITCH, 2, 2);
  const CUgraph loop = add_conditional(CU_GRAPH_COND_TYPE_WHILE, 1, 1);
  CUdeviceptr counter = words + 4;
  void* arguments[] = {&counter, &handle};
  DO(cuStreamBeginCaptureToGraph(other, loop, nullptr, nullptr, 0, CU_STREAM_CAPTURE_MODE_GLOBAL));
  DO(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, other, arguments, nullptr));
  CUgraph ended = nullptr;
  DO(cuStreamEndCapture(other, &ended));
  add_append(graph, 9, {node});

  executable = instantiate(graph);
  DO(cuMemsetD32Async(counter, 3, 1, stream));
  CHECK(run(executable) == 241119);
  DO(cuMemsetD32Async(counter, 1, 1, stream));
  CHECK(run(executable) == 2419);
  GIVES(CUDA_ERROR_NOT_SUPPORTED, cuGraphClone(&ended, graph));
}
#endif
