// Graphs as a whole: their edges, clones, and the objects that they keep alive.
#include <algorithm>
#include <bit>

#include "driver/graph_api.hpp"
#include "platform/files.hpp"

namespace cushim::sim {
namespace {

/// Its destructor runs when the caller's references, and those of graphs and their launches, are all gone.
struct UserObject {
  UserObject(CUhostFn function, void* data) : destroy(function), pointer(data) {}
  UserObject(const UserObject&) = delete;
  UserObject& operator=(const UserObject&) = delete;
  ~UserObject();

  CUhostFn destroy;
  void* pointer;
  std::shared_ptr<UserObject> self;  ///< while the caller has references
  std::uint64_t references = 0;
  CUuserObject handle = reinterpret_cast<CUuserObject>(next_id());
};

std::map<CUuserObject, std::weak_ptr<UserObject>>& user_objects() {
  static auto& objects = *new std::map<CUuserObject, std::weak_ptr<UserObject>>;
  return objects;
}

UserObject::~UserObject() {
  user_objects().erase(handle);
  attempt([this] { run_on_callback_thread([function = destroy, data = pointer] { function(data); }); });
}

std::shared_ptr<UserObject> find_user_object(CUuserObject handle, unsigned count) {
  constexpr unsigned most_references = 0x7fffffff;
  check_value(count > 0 && count <= most_references, "the count must be from 1 to INT_MAX");
  const auto found = user_objects().find(handle);
  check_value(found != user_objects().end(), "the user object was destroyed, or never made");
  return found->second.lock();
}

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
CUresult give_nodes(const std::vector<Node*>& nodes, CUgraphNode* array, std::size_t* count) {
  for (std::size_t i = 0; array && i < pointee(count); ++i) array[i] = i < nodes.size() ? nodes[i]->handle : nullptr;
  return give(count, array ? std::min(pointee(count), nodes.size()) : nodes.size());
}

void write_edge_data(const std::vector<EdgeKind>& kinds, EdgeData* array, std::size_t room, bool wants_nodes) {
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
  if (std::holds_alternative<Conditional>(work)) return static_cast<CUgraphNodeType>(conditional_node_type);
  return CU_GRAPH_NODE_TYPE_KERNEL;  // as a library's call is on a GPU
}

bool has_memory_nodes(const Graph& graph) {
  const std::vector<const Node*> nodes = all_nodes(graph);
  return std::ranges::any_of(nodes, [](const Node* node) {
    return std::holds_alternative<Allocate>(node->contents.work) || std::holds_alternative<Free>(node->contents.work);
  });
}

bool can_be_cloned(const Graph& graph) {
  const std::vector<const Node*> nodes = all_nodes(graph);
  const auto is_conditional = [](const Node* node) { return std::holds_alternative<Conditional>(node->contents.work); };
  return !has_memory_nodes(graph) && std::ranges::none_of(nodes, is_conditional);
}

namespace driver {

CUresult cuGraphCreate(CUgraph* handle, unsigned flags) {
  pointee(handle) = nullptr;
  check_flags(flags, 0);
  return give(handle, add_graph(std::make_shared<Graph>()));
}

CUresult cuGraphDestroy(CUgraph handle) {
  const Graph& graph = find_graph(handle);
  check_value(!graph.is_child, "a child graph goes with its node");
  for (const std::shared_ptr<Capture>& capture : gpu().captures)
    require(capture->graph.get() != &graph, CUDA_ERROR_ILLEGAL_STATE, "the graph is being captured");
  gpu().graphs.remove(handle);
  return CUDA_SUCCESS;
}

CUresult cuGraphClone(CUgraph* copy, CUgraph handle) {
  pointee(copy) = nullptr;
  const Graph& graph = find_graph(handle);
  require(can_be_cloned(graph), CUDA_ERROR_NOT_SUPPORTED, "a graph with memory or conditional nodes cannot be cloned");
  return give(copy, add_graph(clone(graph)));
}

CUresult cuGraphNodeFindInClone(CUgraphNode* cloned, CUgraphNode original, CUgraph copy) {
  find_node(original);
  for (const std::shared_ptr<Node>& node : find_graph(copy).nodes) {
    if (node->original == original) return give(cloned, node->handle);
  }
  fail(CUDA_ERROR_INVALID_VALUE, "the graph has no clone of that node");
}

CUresult cuGraphDestroyNode(CUgraphNode handle) {
  Node& node = find_node(handle);
  check_may_lose_parts(*node.graph);
  remove_node(node);
  return CUDA_SUCCESS;
}

CUresult cuGraphNodeGetType(CUgraphNode handle, CUgraphNodeType* type) {
  return give(type, type_of(find_node(handle).contents.work));
}

CUresult cuGraphGetNodes(CUgraph handle, CUgraphNode* nodes, size_t* count) {
  return give_nodes(pointers_to_nodes(find_graph(handle)), nodes, count);
}

CUresult cuGraphGetRootNodes(CUgraph handle, CUgraphNode* nodes, size_t* count) {
  std::vector<Node*> roots = pointers_to_nodes(find_graph(handle));
  std::erase_if(roots, [](const Node* node) { return !node->dependencies.empty(); });
  return give_nodes(roots, nodes, count);
}

CUresult cuGraphGetEdges_v2(CUgraph handle, CUgraphNode* from, CUgraphNode* to, EdgeData* data, size_t* count) {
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
  write_edge_data(kinds, data, room, from != nullptr);
  give_nodes(sources, from, &room);
  return give_nodes(targets, to, count);
}

CUresult cuGraphNodeGetDependencies_v2(CUgraphNode handle, CUgraphNode* nodes, EdgeData* data, size_t* count) {
  const Node& node = find_node(handle);
  std::vector<EdgeKind> kinds;
  kinds.reserve(node.dependencies.size());
  for (const Node* dependency : node.dependencies) kinds.push_back(data_of_edge(*dependency, node));
  write_edge_data(kinds, data, pointee(count), nodes != nullptr);
  return give_nodes(node.dependencies, nodes, count);
}

CUresult cuGraphNodeGetDependentNodes_v2(CUgraphNode handle, CUgraphNode* nodes, EdgeData* data, size_t* count) {
  const Node& node = find_node(handle);
  std::vector<EdgeKind> kinds;
  kinds.reserve(node.dependents.size());
  for (const Node* dependent : node.dependents) kinds.push_back(data_of_edge(node, *dependent));
  write_edge_data(kinds, data, pointee(count), nodes != nullptr);
  return give_nodes(node.dependents, nodes, count);
}

CUresult cuGraphAddDependencies_v2(CUgraph handle, const CUgraphNode* from, const CUgraphNode* to, const EdgeData* data,
                                   size_t count) {
  const Graph& graph = find_graph(handle);
  check_value(count == 0 || (from && to), "a list is null");
  for (std::size_t i = 0; i < count; ++i) {
    const CUgraphNode pair[] = {from[i], to[i]};
    const std::vector<Node*> ends = nodes_in(graph, pair, 2);
    check_value(!has_edge(*ends[0], *ends[1]), "the graph has that edge already");
    add_edge(*ends[0], *ends[1], data ? data + i : nullptr);
  }
  return CUDA_SUCCESS;
}

CUresult cuGraphRemoveDependencies_v2(CUgraph handle, const CUgraphNode* from, const CUgraphNode* to,
                                      const EdgeData* data, size_t count) {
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
  return CUDA_SUCCESS;
}

CUresult cuGraphGetEdges(CUgraph graph, CUgraphNode* from, CUgraphNode* to, size_t* count) {
  return driver::cuGraphGetEdges_v2(graph, from, to, nullptr, count);
}
CUresult cuGraphNodeGetDependencies(CUgraphNode node, CUgraphNode* nodes, size_t* count) {
  return driver::cuGraphNodeGetDependencies_v2(node, nodes, nullptr, count);
}
CUresult cuGraphNodeGetDependentNodes(CUgraphNode node, CUgraphNode* nodes, size_t* count) {
  return driver::cuGraphNodeGetDependentNodes_v2(node, nodes, nullptr, count);
}
CUresult cuGraphAddDependencies(CUgraph graph, const CUgraphNode* from, const CUgraphNode* to, size_t count) {
  return driver::cuGraphAddDependencies_v2(graph, from, to, nullptr, count);
}
CUresult cuGraphRemoveDependencies(CUgraph graph, const CUgraphNode* from, const CUgraphNode* to, size_t count) {
  return driver::cuGraphRemoveDependencies_v2(graph, from, to, nullptr, count);
}

CUresult cuGraphDebugDotPrint(CUgraph handle, const char* path, unsigned) {
  const Graph& graph = find_graph(handle);
  std::map<const Node*, std::size_t> numbers;
  std::string dot = "digraph dot {\n";
  for (const std::shared_ptr<Node>& node : graph.nodes) {
    const std::size_t number = numbers.emplace(node.get(), numbers.size()).first->second;
    dot += cat("  node", number, " [label=\"", dot_label(*node), "\"];\n");
  }
  for (const std::shared_ptr<Node>& node : graph.nodes) {
    for (const Node* dependency : node->dependencies)
      dot += cat("  node", numbers[dependency], " -> node", numbers[node.get()], ";\n");
  }
  const bool written = platform::append_to_file(&pointee(path), dot + "}\n", platform::Existing::discard);
  require(written, CUDA_ERROR_OPERATING_SYSTEM, cat("cannot write ", path));
  return CUDA_SUCCESS;
}

CUresult cuUserObjectCreate(CUuserObject* handle, void* pointer, CUhostFn destroy, unsigned count, unsigned flags) {
  check_value(handle && destroy && count > 0 && flags == CU_USER_OBJECT_NO_DESTRUCTOR_SYNC,
              "it needs a destructor, a reference, and CU_USER_OBJECT_NO_DESTRUCTOR_SYNC");
  const auto object = std::make_shared<UserObject>(destroy, pointer);
  object->self = object;
  object->references = count;
  user_objects()[object->handle] = object;
  return give(handle, object->handle);
}

CUresult cuUserObjectRetain(CUuserObject handle, unsigned count) {
  const std::shared_ptr<UserObject> object = find_user_object(handle, count);
  object->self = object;
  object->references += count;
  return CUDA_SUCCESS;
}

CUresult cuUserObjectRelease(CUuserObject handle, unsigned count) {
  const std::shared_ptr<UserObject> object = find_user_object(handle, count);
  check_value(count <= object->references, "the caller has fewer references than that");
  object->references -= count;
  if (object->references == 0) object->self.reset();
  return CUDA_SUCCESS;
}

CUresult cuGraphRetainUserObject(CUgraph graph_handle, CUuserObject handle, unsigned count, unsigned flags) {
  Graph& graph = find_graph(graph_handle);
  const std::shared_ptr<UserObject> object = find_user_object(handle, count);
  check_flags(flags, CU_GRAPH_USER_OBJECT_MOVE);
  if (flags == CU_GRAPH_USER_OBJECT_MOVE) driver::cuUserObjectRelease(handle, count);
  graph.user_objects[object] += count;
  return CUDA_SUCCESS;
}

CUresult cuGraphReleaseUserObject(CUgraph graph_handle, CUuserObject handle, unsigned count) {
  auto& references = find_graph(graph_handle).user_objects;
  const auto found = references.find(find_user_object(handle, count));
  check_value(found != references.end() && count <= found->second, "the graph has fewer references than that");
  found->second -= count;
  if (found->second == 0) references.erase(found);
  return CUDA_SUCCESS;
}

}  // namespace driver
}  // namespace cushim::sim
