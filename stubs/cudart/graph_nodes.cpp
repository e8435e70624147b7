// The nodes whose parameters cudart spells otherwise than the driver: kernels, copies and memsets.
#include <cstring>

#include "cudart/contexts.hpp"
#include "cudart/copies.hpp"
#include "cudart/registry.hpp"

namespace cushim::sim::cudart {
namespace {

/// Each side has two revisions of the structure, with the same fields.
template <class Driver = CUDA_KERNEL_NODE_PARAMS_v2, class Runtime>
Driver driver_kernel(const Runtime* parameters) {
  const Runtime& given = pointee(parameters);
  Driver kernel{};
  kernel.func = function_of(given.func);
  kernel.gridDimX = given.gridDim.x;
  kernel.gridDimY = given.gridDim.y;
  kernel.gridDimZ = given.gridDim.z;
  kernel.blockDimX = given.blockDim.x;
  kernel.blockDimY = given.blockDim.y;
  kernel.blockDimZ = given.blockDim.z;
  kernel.sharedMemBytes = given.sharedMemBytes;
  kernel.kernelParams = given.kernelParams;
  kernel.extra = given.extra;
  return kernel;
}

#if CUDA_VERSION >= 12020
/// The other kinds of node are laid out alike.
CUgraphNodeParams driver_node(const cudaGraphNodeParams* parameters) {
  static_assert(sizeof(CUgraphNodeParams) == sizeof(cudaGraphNodeParams));
  const cudaGraphNodeParams& given = pointee(parameters);
  CUgraphNodeParams node;
  std::memcpy(&node, &given, sizeof node);
  if (given.type == cudaGraphNodeTypeKernel) {
    node.kernel = driver_kernel<CUDA_KERNEL_NODE_PARAMS_v3>(&given.kernel);
  } else if (given.type == cudaGraphNodeTypeMemcpy) {
    node.memcpy = {given.memcpy.flags, 0, bind_context(), driver_copy(&given.memcpy.copyParams)};
  } else if (given.type == cudaGraphNodeTypeMemset) {
    node.memset.ctx = bind_context();
  }
#if CUDA_VERSION >= 12030
  if (given.type == cudaGraphNodeTypeConditional) node.conditional.ctx = bind_context();
#endif
  return node;
}

/// `add` is given the driver's parameters, in which it leaves an allocation's address or a conditional's bodies.
template <class Add>
cudaError_t add_node(cudaGraphNodeParams* parameters, const Add& add) {
  CUgraphNodeParams node = driver_node(parameters);
  check(add(&node));
  if (parameters->type == cudaGraphNodeTypeMemAlloc) parameters->alloc.dptr = pointer_to(node.alloc.dptr);
#if CUDA_VERSION >= 12030
  if (parameters->type == cudaGraphNodeTypeConditional)
    parameters->conditional.phGraph_out = node.conditional.phGraph_out;
#endif
  return cudaSuccess;
}
#endif

}  // namespace

cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                                   size_t after_count, const cudaKernelNodeParams* parameters) {
  const auto kernel = driver_kernel(parameters);
  return as_error(cuGraphAddKernelNode_v2(node, graph, after, after_count, &kernel));
}

cudaError_t cudaGraphKernelNodeSetParams(cudaGraphNode_t node, const cudaKernelNodeParams* parameters) {
  const auto kernel = driver_kernel(parameters);
  return as_error(cuGraphKernelNodeSetParams_v2(node, &kernel));
}

cudaError_t cudaGraphExecKernelNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                             const cudaKernelNodeParams* parameters) {
  const auto kernel = driver_kernel(parameters);
  return as_error(cuGraphExecKernelNodeSetParams_v2(executable, node, &kernel));
}

cudaError_t cudaGraphKernelNodeGetParams(cudaGraphNode_t node, cudaKernelNodeParams* parameters) {
  expect(parameters != nullptr);
  CUDA_KERNEL_NODE_PARAMS_v2 kernel{};
  const CUresult status = cuGraphKernelNodeGetParams_v2(node, &kernel);
  // The node is a call of cuBLAS or cuDNN. Programs know those by this error, since cudart never registered their
  // kernels.
  expect(status != CUDA_ERROR_NOT_SUPPORTED, cudaErrorInvalidDeviceFunction);
  check(status);
  const void* source = source_of(kernel.func);
  if (!source) source = kernel.kern;
  expect(source != nullptr, cudaErrorInvalidDeviceFunction);
  *parameters = {const_cast<void*>(source),
                 {kernel.gridDimX, kernel.gridDimY, kernel.gridDimZ},
                 {kernel.blockDimX, kernel.blockDimY, kernel.blockDimZ},
                 kernel.sharedMemBytes,
                 kernel.kernelParams,
                 kernel.extra};
  return cudaSuccess;
}

cudaError_t cudaGraphAddMemsetNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                                   size_t after_count, const CUDA_MEMSET_NODE_PARAMS* parameters) {
  return as_error(cuGraphAddMemsetNode(node, graph, after, after_count, parameters, bind_context()));
}

cudaError_t cudaGraphExecMemsetNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                             const CUDA_MEMSET_NODE_PARAMS* parameters) {
  return as_error(cuGraphExecMemsetNodeSetParams(executable, node, parameters, bind_context()));
}

cudaError_t cudaGraphMemcpyNodeGetParams(cudaGraphNode_t node, cudaMemcpy3DParms* parameters) {
  CUDA_MEMCPY3D copy{};
  check(cuGraphMemcpyNodeGetParams(node, &copy));
  pointee(parameters) = runtime_copy(copy);
  return cudaSuccess;
}

cudaError_t cudaGraphAddMemcpyNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                                   size_t after_count, const cudaMemcpy3DParms* parameters) {
  const CUDA_MEMCPY3D copy = driver_copy(parameters);
  return as_error(cuGraphAddMemcpyNode(node, graph, after, after_count, &copy, bind_context()));
}

cudaError_t cudaGraphAddMemcpyNode1D(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                                     size_t after_count, void* to, const void* from, size_t count,
                                     cudaMemcpyKind kind) {
  const cudaMemcpy3DParms box = LinearCopy{to, from, count, kind}.as_box();
  return cudaGraphAddMemcpyNode(node, graph, after, after_count, &box);
}

cudaError_t cudaGraphAddMemcpyNodeToSymbol(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                                           size_t after_count, const void* symbol, const void* from, size_t count,
                                           size_t offset, cudaMemcpyKind kind) {
  const cudaMemcpy3DParms box = to_symbol(symbol, from, count, offset, kind).as_box();
  return cudaGraphAddMemcpyNode(node, graph, after, after_count, &box);
}

cudaError_t cudaGraphAddMemcpyNodeFromSymbol(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                                             size_t after_count, void* to, const void* symbol, size_t count,
                                             size_t offset, cudaMemcpyKind kind) {
  const cudaMemcpy3DParms box = from_symbol(to, symbol, count, offset, kind).as_box();
  return cudaGraphAddMemcpyNode(node, graph, after, after_count, &box);
}

cudaError_t cudaGraphMemcpyNodeSetParams(cudaGraphNode_t node, const cudaMemcpy3DParms* parameters) {
  const CUDA_MEMCPY3D copy = driver_copy(parameters);
  return as_error(cuGraphMemcpyNodeSetParams(node, &copy));
}

cudaError_t cudaGraphMemcpyNodeSetParams1D(cudaGraphNode_t node, void* to, const void* from, size_t count,
                                           cudaMemcpyKind kind) {
  const cudaMemcpy3DParms box = LinearCopy{to, from, count, kind}.as_box();
  return cudaGraphMemcpyNodeSetParams(node, &box);
}

cudaError_t cudaGraphMemcpyNodeSetParamsToSymbol(cudaGraphNode_t node, const void* symbol, const void* from,
                                                 size_t count, size_t offset, cudaMemcpyKind kind) {
  const cudaMemcpy3DParms box = to_symbol(symbol, from, count, offset, kind).as_box();
  return cudaGraphMemcpyNodeSetParams(node, &box);
}

cudaError_t cudaGraphMemcpyNodeSetParamsFromSymbol(cudaGraphNode_t node, void* to, const void* symbol, size_t count,
                                                   size_t offset, cudaMemcpyKind kind) {
  const cudaMemcpy3DParms box = from_symbol(to, symbol, count, offset, kind).as_box();
  return cudaGraphMemcpyNodeSetParams(node, &box);
}

cudaError_t cudaGraphExecMemcpyNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                             const cudaMemcpy3DParms* parameters) {
  const CUDA_MEMCPY3D copy = driver_copy(parameters);
  return as_error(cuGraphExecMemcpyNodeSetParams(executable, node, &copy, bind_context()));
}

cudaError_t cudaGraphExecMemcpyNodeSetParams1D(cudaGraphExec_t executable, cudaGraphNode_t node, void* to,
                                               const void* from, size_t count, cudaMemcpyKind kind) {
  const cudaMemcpy3DParms box = LinearCopy{to, from, count, kind}.as_box();
  return cudaGraphExecMemcpyNodeSetParams(executable, node, &box);
}

cudaError_t cudaGraphExecMemcpyNodeSetParamsToSymbol(cudaGraphExec_t executable, cudaGraphNode_t node,
                                                     const void* symbol, const void* from, size_t count, size_t offset,
                                                     cudaMemcpyKind kind) {
  const cudaMemcpy3DParms box = to_symbol(symbol, from, count, offset, kind).as_box();
  return cudaGraphExecMemcpyNodeSetParams(executable, node, &box);
}

cudaError_t cudaGraphExecMemcpyNodeSetParamsFromSymbol(cudaGraphExec_t executable, cudaGraphNode_t node, void* to,
                                                       const void* symbol, size_t count, size_t offset,
                                                       cudaMemcpyKind kind) {
  const cudaMemcpy3DParms box = from_symbol(to, symbol, count, offset, kind).as_box();
  return cudaGraphExecMemcpyNodeSetParams(executable, node, &box);
}

#if CUDA_VERSION >= 12020
cudaError_t cudaGraphAddNode_12(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                                size_t after_count, cudaGraphNodeParams* parameters) {
  return add_node(parameters,
                  [&](CUgraphNodeParams* added) { return cuGraphAddNode(node, graph, after, after_count, added); });
}

cudaError_t cudaGraphNodeSetParams(cudaGraphNode_t node, cudaGraphNodeParams* parameters) {
  CUgraphNodeParams converted = driver_node(parameters);
  return as_error(cuGraphNodeSetParams(node, &converted));
}

cudaError_t cudaGraphExecNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                       cudaGraphNodeParams* parameters) {
  CUgraphNodeParams converted = driver_node(parameters);
  return as_error(cuGraphExecNodeSetParams(executable, node, &converted));
}
#endif

#if CUDA_VERSION >= 12030
cudaError_t cudaGraphConditionalHandleCreate(cudaGraphConditionalHandle* handle, cudaGraph_t graph, unsigned initial,
                                             unsigned flags) {
  auto* created = reinterpret_cast<CUgraphConditionalHandle*>(handle);
  return as_error(cuGraphConditionalHandleCreate(created, graph, bind_context(), initial, flags));
}

cudaError_t cudaGraphAddNode_13(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                                const CUgraphEdgeData* edges, size_t after_count, cudaGraphNodeParams* parameters) {
  return add_node(parameters, [&](CUgraphNodeParams* added) {
    return cuGraphAddNode_v2(node, graph, after, edges, after_count, added);
  });
}
#endif

}  // namespace cushim::sim::cudart
