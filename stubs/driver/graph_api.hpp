// What the driver's files on graphs share.
#pragma once

#include "driver/work.hpp"

namespace cushim::sim::driver {

static_assert(sizeof(EdgeData) == sizeof(EdgeKind));

inline Graph& find_graph(CUgraph handle) { return *gpu().graphs.at(handle); }

inline Executable& find_executable(CUgraphExec handle) { return *gpu().executables.at(handle); }

inline CUgraph add_graph(const std::shared_ptr<Graph>& graph) {
  graph->handle = gpu().graphs.add(graph);
  return graph->handle;
}

/// A child graph gets its handle when it is first asked for. It goes with its node, and so is no leak.
inline CUgraph handle_of_child(const std::shared_ptr<Graph>& child) {
  if (!child->handle) child->handle = gpu().graphs.add_owned(child);
  return child->handle;
}

/// Fails for a node of another type.
template <class Kind>
Kind& work_of(CUgraphNode handle) {
  auto* work = std::get_if<Kind>(&find_node(handle).contents.work);
  check_value(work != nullptr, "the node is of another type");
  return *work;
}

/// Fails unless each is in the graph, and listed once.
std::vector<Node*> nodes_in(const Graph& graph, const CUgraphNode* handles, std::size_t count);
/// In the order in which they were added.
std::map<const Node*, std::size_t> positions_in(const Graph& graph);
/// `data` may be null.
void add_edge(Node& from, Node& to, const EdgeData* data);

CUgraphNodeType type_of(const Work& work);
bool has_memory_nodes(const Graph& graph);
/// Not with memory nodes or conditionals, whose addresses and handles the copy would share.
bool can_be_cloned(const Graph& graph);

/// The executable's own copy of a node.
Node& instance_of(CUgraphExec executable, CUgraphNode original);
/// Whether an executable's node may take other work of the same type.
bool can_update(const Work& old, const Work& wanted);
CUgraphExecUpdateResultInfo compare_graphs(const Graph& old, const Graph& wanted);
/// Once they have been compared.
void update_graph(Graph& graph, const Graph& wanted);

}  // namespace cushim::sim::driver
