// Graphs: work with its real edges, whether it was captured or added node by node.
#pragma once

#include "device/stream.hpp"

namespace cushim::sim {

struct Executable;

inline constexpr std::string_view dead_host_memory_hint =
    "\n  hint: a graph uses its host memory at each launch, so keep that alive";

struct Node : std::enable_shared_from_this<Node> {
  Node();
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  ~Node();

  /// What a clone copies, and an update replaces.
  struct Contents {
    Work work;
    Context* context = nullptr;
    const char* call = "";                    ///< that made it
    std::optional<CUDA_MEMCPY3D> copy_given;  ///< as the caller described it
  };

  CUgraphNode handle;
  CUgraphNode original = nullptr;  ///< that it is a clone of
  Graph* graph = nullptr;          ///< null once it is removed
  std::vector<Node*> dependencies;
  std::vector<Node*> dependents;
  /// The ports and type of an edge from a dependency, where they are not the default. Each is run as the default one,
  /// but the detectors know that a kernel at the end of a programmatic one may start early.
  std::map<const Node*, EdgeKind> edge_data;
  Contents contents;
  bool enabled = true;
  std::uint64_t stream_id = 0;  ///< of the stream that it was captured from

  // Lists that a caller has been given, and may read for as long as the node lives.
  std::vector<void*> parameter_pointers;
  std::vector<CUmemAccessDesc> access_descriptions;
  std::vector<CUgraph> body_handles;
};

struct Graph {
  Graph() = default;
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph();

  CUgraph handle = nullptr;
  bool is_child = false;
  std::vector<std::shared_ptr<Node>> nodes;
  std::map<std::shared_ptr<void>, std::uint64_t> user_objects;     ///< with its count of references to each
  std::map<std::uint64_t, std::shared_ptr<Condition>> conditions;  ///< by handle
  std::weak_ptr<Executable> instance;                              ///< the last one
};

struct Executable {
  Context* context = nullptr;
  std::shared_ptr<Graph> graph;
  std::map<CUgraphNode, std::shared_ptr<Node>> by_original;
  std::uint64_t flags = 0;
  std::shared_ptr<Operation> last_launch;
};

/// Fails for a handle that is none.
Node& find_node(CUgraphNode handle);
std::shared_ptr<Node> add_node(Graph& graph, Work work, Context* context);
void add_edge(Node& from, Node& to);
void remove_edge(Node& from, Node& to);
void remove_node(Node& node);

/// A child graph, or a conditional's bodies.
std::vector<std::shared_ptr<Graph>> children_of(const Work& work);
/// Its child graphs are cloned too.
std::shared_ptr<Graph> clone(const Graph& graph);
Node::Contents clone(const Node::Contents& contents);
/// Each comes after its dependencies. Those on a cycle are left out.
std::vector<Node*> in_dependency_order(const Graph& graph);
/// Those of child graphs too.
std::vector<const Node*> all_nodes(const Graph& graph);

void launch(Executable& executable, Stream& stream);
/// For a conditional that waits for nothing more. If it has a body to run, it queues that and waits for it too.
bool queue_body(Operation& conditional);

/// Gives the handle.
std::uint64_t add_condition(Graph& graph, std::optional<unsigned> at_launch);
/// Null for a handle that is none.
std::shared_ptr<Condition> find_condition(std::uint64_t handle);

/// Memory with a fixed address, which is there from each run of its node until it is freed.
std::shared_ptr<Allocation> make_graph_allocation(int device, std::size_t size);
/// Only what a graph has allocated can be freed in one.
Free make_graph_free(std::uint64_t address);
/// Keeps the accounts of a pool or of graphs, for a free that the host has asked for.
void note_free(Allocation& allocation);

}  // namespace cushim::sim
