// Graphs as a whole: their nodes, edges and clones.
#include <algorithm>
#include <bit>

#include "driver/graph_api.hpp"
#include "platform/files.hpp"

namespace cushim::sim::driver {
namespace {

bool has_edge(const Node& from, const Node& to) {
  const bool from_has_fewer = from.dependents.size() < to.dependencies.size();
  const std::vector<Node*>& list = from_has_fewer ? from.dependents : to.dependencies;
  return std::ranges::find(list, from_has_fewer ? &to : &from) != list.end();
}

EdgeKind kind_of(const EdgeData* data) { return data ? std::bit_cast<EdgeKind>(*data) : EdgeKind{}; }

EdgeKind data_of_edge(const Node& from, const Node& to) {
  const auto found = to.edge_data.find(&from);
  return found == to.edge_data.end() ? EdgeKind{} : found->second;
}

/// With no array it only counts. The rest of an array that is too long is cleared.
void store_nodes(const std::vector<Node*>& nodes, CUgraphNode* array, std::size_t* count) {
  if (!array) return store(count, nodes.size());
  const std::size_t room = pointee(count);
  for (std::size_t i = 0; i < room; ++i) array[i] = i < nodes.size() ? nodes[i]->handle : nullptr;
  *count = std::min(room, nodes.size());
}

void store_edge_data(const std::vector<EdgeKind>& kinds, EdgeData* array, std::size_t room, bool wants_nodes) {
  check_value(wants_nodes || !array, "edge data comes only with the nodes");
#if CUDA_VERSION >= 12030
  const bool has_data = std::ranges::any_of(kinds, [](const EdgeKind& kind) { return kind != EdgeKind{}; });
  require(array || !wants_nodes || !has_data, CUDA_ERROR_LOSSY_QUERY, "an edge has data that would be left out");
#endif
  for (std::size_t i = 0; array && i < room; ++i)
    array[i] = std::bit_cast<EdgeData>(i < kinds.size() ? kinds[i] : EdgeKind{});
}

std::vector<Node*> pointers_to_nodes(const Graph& graph) {
  std::vector<Node*> nodes;
  nodes.reserve(graph.nodes.size());
  for (const std::shared_ptr<Node>& node : graph.nodes) nodes.push_back(node.get());
  return nodes;
}

void check_may_lose_parts(const Graph& graph) {
  require(!has_memory_nodes(graph), CUDA_ERROR_NOT_SUPPORTED, "nothing can be removed from a graph with memory nodes");
}

std::string dot_label(const Node& node) {
  constexpr const char* type_names[] = {"KERNEL",    "MEMCPY",     "MEMSET",       "HOST",       "GRAPH",
                                        "EMPTY",     "EVENT_WAIT", "EVENT_RECORD", "",           "",
                                        "MEM_ALLOC", "MEM_FREE",   "BATCH_MEM_OP", "CONDITIONAL"};
  const Work& work = node.contents.work;
  if (const auto* launch = std::get_if<KernelLaunch>(&work)) return launch->function->kernel().name;
  return std::holds_alternative<LibraryCall>(work) ? node.contents.call : type_names[type_of(work)];
}

}  // namespace

std::vector<Node*> nodes_in(const Graph& graph, const CUgraphNode* handles, std::size_t count) {
  std::vector<Node*> nodes;
  for (CUgraphNode handle : list_of(handles, count)) {
    nodes.push_back(&find_node(handle));
    check_value(nodes.back()->graph == &graph, "a node is in another graph");
  }
  check_value(std::set(nodes.begin(), nodes.end()).size() == count, "a node is listed twice");
  return nodes;
}

std::map<const Node*, std::size_t> positions_in(const Graph& graph) {
  std::map<const Node*, std::size_t> positions;
  for (const std::shared_ptr<Node>& node : graph.nodes) positions.emplace(node.get(), positions.size());
  return positions;
}

void add_edge(Node& from, Node& to, const EdgeData* data) {
  add_edge(from, to);
  if (kind_of(data) != EdgeKind{}) to.edge_data[&from] = kind_of(data);
}

CUgraphNodeType type_of(const Work& work) {
  if (std::holds_alternative<Marker>(work)) return CU_GRAPH_NODE_TYPE_EMPTY;
  if (std::holds_alternative<Copy>(work)) return CU_GRAPH_NODE_TYPE_MEMCPY;
  if (std::holds_alternative<Memset>(work)) return CU_GRAPH_NODE_TYPE_MEMSET;
  if (std::holds_alternative<MemoryBatch>(work)) return CU_GRAPH_NODE_TYPE_BATCH_MEM_OP;
  if (std::holds_alternative<HostFunction>(work)) return CU_GRAPH_NODE_TYPE_HOST;
  if (std::holds_alternative<Allocate>(work)) return CU_GRAPH_NODE_TYPE_MEM_ALLOC;
  if (std::holds_alternative<Free>(work)) return CU_GRAPH_NODE_TYPE_MEM_FREE;
  if (std::holds_alternative<RecordEvent>(work)) return CU_GRAPH_NODE_TYPE_EVENT_RECORD;
  if (std::holds_alternative<WaitForEvent>(work)) return CU_GRAPH_NODE_TYPE_WAIT_EVENT;
  if (std::holds_alternative<ChildGraph>(work)) return CU_GRAPH_NODE_TYPE_GRAPH;
  if (std::holds_alternative<Conditional>(work)) return static_cast<CUgraphNodeType>(newer::conditional_node);
  return CU_GRAPH_NODE_TYPE_KERNEL;  // as a library's call is on a GPU
}

bool has_memory_nodes(const Graph& graph) {
  return std::ranges::any_of(all_nodes(graph), [](const Node* node) {
    return std::holds_alternative<Allocate>(node->contents.work) || std::holds_alternative<Free>(node->contents.work);
  });
}

bool can_be_cloned(const Graph& graph) {
  const auto is_conditional = [](const Node* node) { return std::holds_alternative<Conditional>(node->contents.work); };
  return !has_memory_nodes(graph) && std::ranges::none_of(all_nodes(graph), is_conditional);
}

void cuGraphCreate(CUgraph* handle, unsigned flags) {
  pointee(handle) = nullptr;
  check_flags(flags, 0);
  store(handle, add_graph(std::make_shared<Graph>()));
}

void cuGraphDestroy(CUgraph handle) {
  const Graph& graph = find_graph(handle);
  check_value(!graph.is_child, "a child graph goes with its node");
  for (const std::shared_ptr<Capture>& capture : gpu().captures)
    require(capture->graph.get() != &graph, CUDA_ERROR_ILLEGAL_STATE, "the graph is being captured");
  gpu().graphs.remove(handle);
}

void cuGraphClone(CUgraph* copy, CUgraph handle) {
  pointee(copy) = nullptr;
  const Graph& graph = find_graph(handle);
  require(can_be_cloned(graph), CUDA_ERROR_NOT_SUPPORTED, "a graph with memory or conditional nodes cannot be cloned");
  store(copy, add_graph(clone(graph)));
}

void cuGraphNodeFindInClone(CUgraphNode* cloned, CUgraphNode original, CUgraph copy) {
  find_node(original);
  for (const std::shared_ptr<Node>& node : find_graph(copy).nodes) {
    if (node->original == original) return store(cloned, node->handle);
  }
  fail(CUDA_ERROR_INVALID_VALUE, "the graph has no clone of that node");
}

void cuGraphDestroyNode(CUgraphNode handle) {
  Node& node = find_node(handle);
  check_may_lose_parts(*node.graph);
  remove_node(node);
}

void cuGraphNodeGetType(CUgraphNode handle, CUgraphNodeType* type) {
  store(type, type_of(find_node(handle).contents.work));
}

void cuGraphGetNodes(CUgraph handle, CUgraphNode* nodes, size_t* count) {
  store_nodes(pointers_to_nodes(find_graph(handle)), nodes, count);
}

void cuGraphGetRootNodes(CUgraph handle, CUgraphNode* nodes, size_t* count) {
  std::vector<Node*> roots = pointers_to_nodes(find_graph(handle));
  std::erase_if(roots, [](const Node* node) { return !node->dependencies.empty(); });
  store_nodes(roots, nodes, count);
}

void cuGraphGetEdges_v2(CUgraph handle, CUgraphNode* from, CUgraphNode* to, EdgeData* data, size_t* count) {
  std::vector<Node*> sources;
  std::vector<Node*> targets;
  std::vector<EdgeKind> kinds;
  for (const std::shared_ptr<Node>& node : find_graph(handle).nodes) {
    for (Node* dependency : node->dependencies) {
      sources.push_back(dependency);
      targets.push_back(node.get());
      kinds.push_back(data_of_edge(*dependency, *node));
    }
  }
  check_value(!from == !to, "only one of the two lists is null");
  std::size_t room = pointee(count);
  store_edge_data(kinds, data, room, from != nullptr);
  store_nodes(sources, from, &room);
  store_nodes(targets, to, count);
}

void cuGraphNodeGetDependencies_v2(CUgraphNode handle, CUgraphNode* nodes, EdgeData* data, size_t* count) {
  const Node& node = find_node(handle);
  std::vector<EdgeKind> kinds;
  kinds.reserve(node.dependencies.size());
  for (const Node* dependency : node.dependencies) kinds.push_back(data_of_edge(*dependency, node));
  store_edge_data(kinds, data, pointee(count), nodes != nullptr);
  store_nodes(node.dependencies, nodes, count);
}

void cuGraphNodeGetDependentNodes_v2(CUgraphNode handle, CUgraphNode* nodes, EdgeData* data, size_t* count) {
  const Node& node = find_node(handle);
  std::vector<EdgeKind> kinds;
  kinds.reserve(node.dependents.size());
  for (const Node* dependent : node.dependents) kinds.push_back(data_of_edge(node, *dependent));
  store_edge_data(kinds, data, pointee(count), nodes != nullptr);
  store_nodes(node.dependents, nodes, count);
}

void cuGraphAddDependencies_v2(CUgraph handle, const CUgraphNode* from, const CUgraphNode* to, const EdgeData* data,
                               size_t count) {
  const Graph& graph = find_graph(handle);
  check_value(count == 0 || (from && to), "a list is null");
  for (std::size_t i = 0; i < count; ++i) {
    const CUgraphNode pair[] = {from[i], to[i]};
    const std::vector<Node*> ends = nodes_in(graph, pair, 2);
    check_value(!has_edge(*ends[0], *ends[1]), "the graph has that edge already");
    add_edge(*ends[0], *ends[1], data ? data + i : nullptr);
  }
}

void cuGraphRemoveDependencies_v2(CUgraph handle, const CUgraphNode* from, const CUgraphNode* to, const EdgeData* data,
                                  size_t count) {
  const Graph& graph = find_graph(handle);
  check_may_lose_parts(graph);
  check_value(count == 0 || (from && to), "a list is null");
  for (std::size_t i = 0; i < count; ++i) {
    const CUgraphNode pair[] = {from[i], to[i]};
    const std::vector<Node*> ends = nodes_in(graph, pair, 2);
    const EdgeKind kind = kind_of(data ? data + i : nullptr);
    check_value(has_edge(*ends[0], *ends[1]) && data_of_edge(*ends[0], *ends[1]) == kind, "the graph has no such edge");
    remove_edge(*ends[0], *ends[1]);
  }
}

void cuGraphDebugDotPrint(CUgraph handle, const char* path, unsigned) {
  const Graph& graph = find_graph(handle);
  const std::map<const Node*, std::size_t> positions = positions_in(graph);
  std::string dot = "digraph dot {\n";
  for (const Node* node : pointers_to_nodes(graph))
    dot += cat("  node", positions.at(node), " [label=\"", dot_label(*node), "\"];\n");
  for (const Node* node : pointers_to_nodes(graph)) {
    for (const Node* dependency : node->dependencies)
      dot += cat("  node", positions.at(dependency), " -> node", positions.at(node), ";\n");
  }
  const bool written = platform::append_to_file(&pointee(path), dot + "}\n", platform::Existing::discard);
  require(written, CUDA_ERROR_OPERATING_SYSTEM, cat("cannot write ", path));
}

}  // namespace cushim::sim::driver
