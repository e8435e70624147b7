// Executable graphs: instantiating, updating as a whole, and launching.
#include <algorithm>

#include "driver/graph_api.hpp"

namespace cushim::sim::driver {
namespace {

/// By the handles of the graph that it was made from, those of child graphs too.
void index_nodes(Executable& executable, const Graph& graph) {
  for (const std::shared_ptr<Node>& node : graph.nodes) {
    executable.by_original[node->original] = node;
    for (const std::shared_ptr<Graph>& child : children_of(node->contents.work)) index_nodes(executable, *child);
  }
}

bool has_cycle(const Graph& graph) {
  for (const std::shared_ptr<Node>& node : graph.nodes) {
    for (const std::shared_ptr<Graph>& child : children_of(node->contents.work)) {
      if (has_cycle(*child)) return true;
    }
  }
  return in_dependency_order(graph).size() != graph.nodes.size();
}

CUgraphExecUpdateResult compare_work(const Work& old, const Work& wanted) {
  if (type_of(old) != type_of(wanted)) return CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED;
  const auto* launch = std::get_if<KernelLaunch>(&old);
  const auto* wanted_launch = std::get_if<KernelLaunch>(&wanted);
  if (launch && wanted_launch) {
    if (launch->function->module->context != wanted_launch->function->module->context)
      return CU_GRAPH_EXEC_UPDATE_ERROR_UNSUPPORTED_FUNCTION_CHANGE;
    if (launch->shape.cooperative != wanted_launch->shape.cooperative)
      return CU_GRAPH_EXEC_UPDATE_ERROR_ATTRIBUTES_CHANGED;
  }
  return can_update(old, wanted) ? CU_GRAPH_EXEC_UPDATE_SUCCESS : CU_GRAPH_EXEC_UPDATE_ERROR_PARAMETERS_CHANGED;
}

int device_holding(const Range& range) {
  const Allocation* found = gpu().memory.find(range.address);
  return found && !found->on_host() ? found->device : CU_DEVICE_CPU;
}

bool stays_on_its_device(const Range& old, const Range& wanted) {
  const bool is_forgotten = AddressSpace::is_device_address(old.address) && !gpu().memory.find(old.address);
  return is_forgotten || device_holding(old) == device_holding(wanted);
}

/// For a node that is to be enabled or disabled.
Node& switchable_node(CUgraphExec executable, CUgraphNode original) {
  Node& node = instance_of(executable, original);
  check_value(type_of(node.contents.work) <= CU_GRAPH_NODE_TYPE_MEMSET,
              "only kernels, copies and memsets can be disabled");
  return node;
}

}  // namespace

bool can_update(const Work& old, const Work& wanted) {
  if (const auto* copy = std::get_if<Copy>(&old)) {
    const Copy& other = std::get<Copy>(wanted);
    return stays_on_its_device(copy->to, other.to) && stays_on_its_device(copy->from, other.from);
  }
  if (const auto* memset = std::get_if<Memset>(&old)) {
    const Range& to = std::get<Memset>(wanted).to;
    const bool is_flat = memset->to.axes.empty() && to.axes.empty();
    return is_flat || (memset->to.width == to.width && memset->to.row_count() == to.row_count());
  }
  if (const auto* conditional = std::get_if<Conditional>(&old)) {
    const auto& other = std::get<Conditional>(wanted);
    return conditional->type == other.type && conditional->bodies.size() == other.bodies.size();
  }
  return true;
}

// Nodes pair off in the order in which they were added.
CUgraphExecUpdateResultInfo compare_graphs(const Graph& old, const Graph& wanted) {
  if (old.nodes.size() != wanted.nodes.size()) return {CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED, nullptr, nullptr};
  const auto positions = positions_in(wanted);
  for (std::size_t i = 0; i < old.nodes.size(); ++i) {
    const Node& before = *old.nodes[i];
    const Node& after = *wanted.nodes[i];
    if (before.dependencies.size() != after.dependencies.size())
      return {CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED, after.handle, nullptr};
    for (std::size_t edge = 0; edge < after.dependencies.size(); ++edge) {
      const Node* dependency = after.dependencies[edge];
      if (old.nodes[positions.at(dependency)].get() != before.dependencies[edge])
        return {CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED, after.handle, dependency->handle};
    }
    if (const auto result = compare_work(before.contents.work, after.contents.work))
      return {result, after.handle, nullptr};
    const auto old_children = children_of(before.contents.work);
    const auto wanted_children = children_of(after.contents.work);
    for (std::size_t child = 0; child < old_children.size(); ++child) {
      const CUgraphExecUpdateResultInfo inner = compare_graphs(*old_children[child], *wanted_children[child]);
      if (inner.result != CU_GRAPH_EXEC_UPDATE_SUCCESS) return inner;
    }
  }
  return {};
}

void update_graph(Graph& graph, const Graph& wanted) {
  graph.user_objects = wanted.user_objects;
  graph.conditions = wanted.conditions;
  for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
    Node::Contents& contents = graph.nodes[i]->contents;
    const Node::Contents& wanted_contents = wanted.nodes[i]->contents;
    const auto children = children_of(contents.work);
    const auto wanted_children = children_of(wanted_contents.work);
    for (std::size_t child = 0; child < children.size(); ++child)
      update_graph(*children[child], *wanted_children[child]);
    if (auto* conditional = std::get_if<Conditional>(&contents.work))
      conditional->condition = std::get<Conditional>(wanted_contents.work).condition;
    if (children.empty()) contents = wanted_contents;
  }
}

Node& instance_of(CUgraphExec executable, CUgraphNode original) {
  const auto& nodes = find_executable(executable).by_original;
  const auto found = nodes.find(find_node(original).handle);
  check_value(found != nodes.end(), "the node was not in the graph when that was instantiated");
  return *found->second;
}

void cuGraphInstantiateWithFlags(CUgraphExec* handle, CUgraph graph_handle, unsigned long long flags) {
  Context& context = current_context();
  pointee(handle) = nullptr;
  Graph& graph = find_graph(graph_handle);
  unsafe_during_capture();
  if ((flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH) != 0)
    fail_not_simulated(CUDA_ERROR_NOT_SUPPORTED, "launching a graph from a kernel is not simulated");
  check_flags(flags, CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH | CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY);
  check_value(!has_cycle(graph), "the graph has a cycle");
  require(graph.instance.expired() || can_be_cloned(graph), CUDA_ERROR_NOT_SUPPORTED,
          "a graph with memory or conditional nodes has one executable at a time");
  auto executable = std::make_shared<Executable>();
  executable->context = &context;
  executable->graph = clone(graph);
  executable->flags = flags;
  index_nodes(*executable, *executable->graph);
  graph.instance = executable;
  store(handle, gpu().executables.add(std::move(executable)));
}

void cuGraphInstantiateWithParams(CUgraphExec* executable, CUgraph graph, CUDA_GRAPH_INSTANTIATE_PARAMS* parameters) {
  pointee(parameters).hErrNode_out = nullptr;
  parameters->result_out = CUDA_GRAPH_INSTANTIATE_ERROR;
  if (has_cycle(find_graph(graph))) parameters->result_out = CUDA_GRAPH_INSTANTIATE_INVALID_STRUCTURE;
  driver::cuGraphInstantiateWithFlags(executable, graph,
                                      parameters->flags & ~cuuint64_t{CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD});
  parameters->result_out = CUDA_GRAPH_INSTANTIATE_SUCCESS;
}

void cuGraphInstantiate_v2(CUgraphExec* executable, CUgraph graph, CUgraphNode* error_node, char* log, size_t room) {
  if (error_node) *error_node = nullptr;
  if (log && room > 0) *log = '\0';
  driver::cuGraphInstantiateWithFlags(executable, graph, 0);
}

void cuGraphExecGetFlags(CUgraphExec handle, cuuint64_t* flags) { store(flags, find_executable(handle).flags); }

void cuGraphExecDestroy(CUgraphExec handle) {
  find_executable(handle);
  gpu().executables.remove(handle);
}

// An executable graph is ready to run as it is.
void cuGraphUpload(CUgraphExec handle, CUstream stream) {
  find_executable(handle);
  forbid_capture(usable_stream(stream), "a graph's upload cannot be captured");
}

void cuGraphLaunch(CUgraphExec handle, CUstream stream_handle) {
  Executable& executable = find_executable(handle);
  Stream& stream = usable_stream(stream_handle);
  forbid_capture(stream, "a graph's launch cannot be captured");
  launch(executable, stream);
  log_entry(stream, testing::Call::Kind::library, cat("nodes=", executable.graph->nodes.size()));
}

void cuGraphExecUpdate_v2(CUgraphExec handle, CUgraph graph_handle, CUgraphExecUpdateResultInfo* info) {
  Graph& graph = *find_executable(handle).graph;
  const Graph& wanted = find_graph(graph_handle);
  pointee(info) = compare_graphs(graph, wanted);
  require(info->result == CU_GRAPH_EXEC_UPDATE_SUCCESS, CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE,
          "the graph differs in more than an update may change");
  update_graph(graph, wanted);
}

void cuGraphExecUpdate(CUgraphExec handle, CUgraph graph, CUgraphNode* error_node, CUgraphExecUpdateResult* result) {
  CUgraphExecUpdateResultInfo info = compare_graphs(*find_executable(handle).graph, find_graph(graph));
  if (error_node) *error_node = info.errorNode;
  pointee(result) = info.result;
  driver::cuGraphExecUpdate_v2(handle, graph, &info);
}

void cuGraphNodeGetEnabled(CUgraphExec executable, CUgraphNode node, unsigned* enabled) {
  store(enabled, switchable_node(executable, node).enabled);
}

void cuGraphNodeSetEnabled(CUgraphExec executable, CUgraphNode node, unsigned enabled) {
  switchable_node(executable, node).enabled = enabled != 0;
}

}  // namespace cushim::sim::driver
