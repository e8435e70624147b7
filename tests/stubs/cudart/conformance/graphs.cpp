#include "show.hpp"

namespace {

/// The parameters of a launch of `add` on four threads.
struct Addition {
  Addition(int* values, int amount) : values(values), amount(amount) {
    node.func = reinterpret_cast<void*>(add);
    node.gridDim = 1;
    node.blockDim = 4;
    node.kernelParams = arguments;
  }

  cudaError_t launch(cudaStream_t stream) { return cudaLaunchKernel(node.func, 1, 4, arguments, 0, stream); }

  int* values;
  int amount;
  void* arguments[2] = {&values, &amount};
  cudaKernelNodeParams node = {};
};

void show_shape(cudaGraph_t graph) {
  size_t nodes = 0, roots = 0, edges = 0;
  MUST(cudaGraphGetNodes(graph, nullptr, &nodes));
  MUST(cudaGraphGetRootNodes(graph, nullptr, &roots));
#if CUDART_VERSION >= 13000
  MUST(cudaGraphGetEdges(graph, nullptr, nullptr, nullptr, &edges));
#else
  MUST(cudaGraphGetEdges(graph, nullptr, nullptr, &edges));
#endif
  std::printf("%zu nodes, %zu roots, %zu edges\n", nodes, roots, edges);
}

void run(cudaGraphExec_t executable) {
  MUST(cudaGraphLaunch(executable, nullptr));
  MUST(cudaDeviceSynchronize());
}

}  // namespace

SECTION(capture) {
  int* values = zeroed(4);
  cudaStream_t origin, branch;
  cudaEvent_t fork, join;
  MUST(cudaStreamCreate(&origin));
  MUST(cudaStreamCreate(&branch));
  MUST(cudaEventCreate(&fork));
  MUST(cudaEventCreate(&join));
  SHOW(cudaStreamBeginCapture(origin, cudaStreamCaptureModeGlobal));
  SHOW(Addition(values, 1).launch(origin));
  MUST(cudaEventRecord(fork, origin));
  MUST(cudaStreamWaitEvent(branch, fork));
  SHOW(cudaMemsetAsync(values, 0, 4, branch));
  SHOW(cudaMemcpyAsync(values + 3, values + 2, 4, cudaMemcpyDeviceToDevice, origin));
  MUST(cudaEventRecord(join, branch));
  MUST(cudaStreamWaitEvent(origin, join));
  cudaStreamCaptureStatus state;
  cudaGraph_t graph, captured;
  SHOW(cudaStreamGetCaptureInfo(origin, &state, nullptr, &captured));
  SHOW(state);
  SHOW(cudaStreamEndCapture(origin, &graph));
  SHOW(graph == captured);
  show_shape(graph);
  cudaGraphExec_t executable;
  SHOW(cudaGraphInstantiate(&executable, graph, 0));
  run(executable);
  run(executable);
  show_device("after two replays", values, 4);
  SHOW(cudaGraphExecDestroy(executable));
  SHOW(cudaGraphDestroy(graph));

  SHOW(cudaStreamBeginCapture(cudaStreamLegacy, cudaStreamCaptureModeGlobal));
  SHOW(cudaStreamBeginCapture(origin, cudaStreamCaptureModeGlobal));
  SHOW(cudaMalloc(&values, 4));
  SHOW(cudaStreamIsCapturing(origin, &state));
  SHOW(state);
  SHOW(cudaStreamEndCapture(origin, &graph));
}

SECTION(graph_nodes) {
  int* values = zeroed(4);
  static int host[4];
  cudaGraph_t graph;
  cudaGraphNode_t set, kernel, copy, call;
  SHOW(cudaGraphCreate(&graph, 0));
  cudaMemsetParams sevens = {values, 0, 7, 4, 4, 1};
  SHOW(cudaGraphAddMemsetNode(&set, graph, nullptr, 0, &sevens));
  Addition one(values, 1), ten(values, 10);
  SHOW(cudaGraphAddKernelNode(&kernel, graph, &set, 1, &one.node));
  SHOW(cudaGraphAddMemcpyNode1D(&copy, graph, &kernel, 1, host, values, 16, cudaMemcpyDeviceToHost));
  const cudaHostNodeParams print = {[](void*) { std::printf("host node sees %d\n", host[3]); }, nullptr};
  SHOW(cudaGraphAddHostNode(&call, graph, &copy, 1, &print));
  show_shape(graph);

  cudaKernelNodeParams launch = {};
  SHOW(cudaGraphKernelNodeGetParams(kernel, &launch));
  SHOW(launch.func == one.node.func);
  SHOW(launch.blockDim.x);
  SHOW(*static_cast<int*>(launch.kernelParams[1]));
  SHOW(cudaGraphKernelNodeGetParams(copy, &launch));
  cudaMemcpy3DParms transfer = {};
  SHOW(cudaGraphMemcpyNodeGetParams(copy, &transfer));
  SHOW(transfer.kind);
  SHOW(transfer.extent.width);
  SHOW(transfer.srcPtr.ptr == values && transfer.dstPtr.ptr == host);
  SHOW(cudaGraphMemcpyNodeSetParams(copy, &transfer));
  cudaGraphNodeType type;
  SHOW(cudaGraphNodeGetType(call, &type));
  SHOW(type);

  cudaGraphExec_t executable;
  SHOW(cudaGraphInstantiateWithFlags(&executable, graph, 0));
  run(executable);
  SHOW(cudaGraphExecKernelNodeSetParams(executable, kernel, &ten.node));
  run(executable);
  sevens.value = 70;
  SHOW(cudaGraphExecMemsetNodeSetParams(executable, set, &sevens));
  run(executable);
  SHOW(cudaGraphNodeSetEnabled(executable, kernel, 0));
  run(executable);
  SHOW(cudaGraphNodeSetEnabled(executable, kernel, 1));

  cudaGraph_t clone;
  cudaGraphNode_t twin;
  cudaGraphExecUpdateResultInfo update;
  SHOW(cudaGraphClone(&clone, graph));
  SHOW(cudaGraphNodeFindInClone(&twin, kernel, clone));
  Addition hundred(values, 100);
  SHOW(cudaGraphKernelNodeSetParams(twin, &hundred.node));
  SHOW(cudaGraphExecUpdate(executable, clone, &update));
  run(executable);
  SHOW(cudaGraphAddEmptyNode(&twin, clone, nullptr, 0));
  SHOW(cudaGraphExecUpdate(executable, clone, &update));
  SHOW(update.result);
}

SECTION(graph_children_and_allocation) {
  int* result = zeroed(4);
  cudaGraph_t parent, child;
  MUST(cudaGraphCreate(&parent, 0));
  MUST(cudaGraphCreate(&child, 0));
  cudaGraphNode_t allocate, set, copy, nested, inner, release;
  cudaMemAllocNodeParams request = {};
  request.poolProps.allocType = cudaMemAllocationTypePinned;
  request.poolProps.location = {cudaMemLocationTypeDevice, 0};
  request.bytesize = 16;
  SHOW(cudaGraphAddMemAllocNode(&allocate, parent, nullptr, 0, &request));
  const cudaMemsetParams threes = {request.dptr, 0, 3, 4, 4, 1};
  MUST(cudaGraphAddMemsetNode(&set, parent, &allocate, 1, &threes));
  SHOW(cudaGraphAddMemcpyNode1D(&copy, parent, &set, 1, result, request.dptr, 16, cudaMemcpyDefault));
  SHOW(cudaGraphAddMemFreeNode(&release, parent, &copy, 1, request.dptr));
  Addition two(result, 2);
  MUST(cudaGraphAddKernelNode(&inner, child, nullptr, 0, &two.node));
  SHOW(cudaGraphAddChildGraphNode(&nested, parent, &copy, 1, child));

  cudaGraphNodeParams generic = {};
  generic.type = cudaGraphNodeTypeKernel;
  generic.kernel.func = two.node.func;
  generic.kernel.gridDim = 1;
  generic.kernel.blockDim = 2;
  generic.kernel.kernelParams = two.arguments;
#if CUDART_VERSION >= 13000
  show("cudaGraphAddNode", cudaGraphAddNode(&inner, parent, &nested, nullptr, 1, &generic));
#else
  show("cudaGraphAddNode", cudaGraphAddNode(&inner, parent, &nested, 1, &generic));
#endif
  cudaGraphExec_t executable;
  cudaGraphInstantiateParams options = {};
  SHOW(cudaGraphInstantiateWithParams(&executable, parent, &options));
  run(executable);
  show_device("result", result, 4);
}

SECTION(user_objects) {
  cudaGraph_t graph;
  cudaUserObject_t object;
  MUST(cudaGraphCreate(&graph, 0));
  const cudaHostFn_t destroy = [](void*) {};
  SHOW(cudaUserObjectCreate(&object, &graph, destroy, 1, cudaUserObjectNoDestructorSync));
  SHOW(cudaGraphRetainUserObject(graph, object, 1, cudaGraphUserObjectMove));
  SHOW(cudaGraphDestroy(graph));
}
