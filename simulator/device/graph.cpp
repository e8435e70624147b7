#include "device/graph.hpp"

#include <algorithm>
#include <unordered_map>

#include "device/gpu.hpp"
#include "platform/pages.hpp"

namespace cushim::sim {
namespace {

constinit Immortal<std::unordered_map<CUgraphNode, Node*>> nodes_by_handle;
constinit Immortal<std::map<std::uint64_t, std::weak_ptr<Condition>>> conditions_by_handle;

void forget_children(const Node& node) {
  for (const std::shared_ptr<Graph>& child : children_of(node.contents.work)) gpu().graphs.remove(child->handle);
}

void note_allocation(Allocation& allocation) {
  if (!allocation.freeing) return;
  allocation.freeing = false;
  Usage& usage = device_at(allocation.device).graph_memory;
  usage.set(usage.current + allocation.size);
}

/// The first dependency with a programmatic edge, or null.
const Node* primary_of(const Node& node) {
  for (const Node* dependency : node.dependencies) {
    const auto data = node.edge_data.find(dependency);
    if (data != node.edge_data.end() && data->second.type == EdgeKind::programmatic) return dependency;
  }
  return nullptr;
}

/// Queues the operations of one launch.
class Launcher {
 public:
  Launcher(StreamLabel stream, Context& context) : stream_(stream), context_(context) {}

  /// Gives the operations that nothing in the graph waits for.
  Operations queue(const Graph& graph, const Operations& start) {
    std::unordered_map<const Node*, std::shared_ptr<Operation>> ends;
    Operations leaves;
    for (const Node* node : in_dependency_order(graph)) {
      Operations after = node->dependencies.empty() ? start : Operations{};
      for (const Node* dependency : node->dependencies) after.push_back(ends.at(dependency));
      ends[node] = queue(*node, std::move(after));
      if (const Node* primary = primary_of(*node); primary && ends[node]->is_kernel && ends.at(primary)->is_kernel)
        ends[node]->primary = ends.at(primary);
      if (node->dependents.empty()) leaves.push_back(ends[node]);
    }
    return leaves.empty() ? start : leaves;
  }

 private:
  std::shared_ptr<Operation> queue(const Node& node, Operations after) {
    const Work& work = node.contents.work;
    const Origin origin{node.contents.call, stream_, count_++};
    Context& context = node.contents.context ? *node.contents.context : context_;
    const auto add = [&](Work added) { return gpu().scheduler.add(std::move(added), origin, context, after); };

    if (!node.enabled) return add(Marker{});
    if (const auto* child = std::get_if<ChildGraph>(&work)) {
      after = queue(*child->graph, {add(Marker{})});
      return add(Marker{});
    }
    if (const auto* wait = std::get_if<WaitForEvent>(&work)) {
      after.push_back(wait->event->recorded);
      return add(Marker{});
    }
    if (const auto* record = std::get_if<RecordEvent>(&work)) {
      record->event->set_recorded(add(Marker{}));
      return record->event->recorded;
    }
    if (const auto* batch = std::get_if<MemoryBatch>(&work)) {
      for (const auto& step : batch->steps) after = {std::visit(add, step)};
      return add(Marker{});
    }
    // Its bodies are queued later, by when the executable may have been updated.
    if (std::holds_alternative<Conditional>(work)) return add(clone(node.contents).work);
    if (const auto* allocate = std::get_if<Allocate>(&work)) note_allocation(*allocate->allocation);
    if (const auto* free = std::get_if<Free>(&work)) note_free(*free->allocation);
    return add(work);
  }

  StreamLabel stream_;
  Context& context_;
  int count_ = 0;
};

/// The graph, and those within it.
std::vector<const Graph*> all_graphs(const Graph& graph) {
  std::vector<const Graph*> graphs{&graph};
  for (std::size_t next = 0; next < graphs.size(); ++next) {
    for (const std::shared_ptr<Node>& node : graphs[next]->nodes) {
      for (const std::shared_ptr<Graph>& child : children_of(node->contents.work)) graphs.push_back(child.get());
    }
  }
  return graphs;
}

/// Null for none.
const Graph* body_to_run(const Conditional& conditional) {
  const unsigned value = conditional.condition->value;
  if (conditional.type == Conditional::Type::loop) return value != 0 ? conditional.bodies[0].get() : nullptr;
  const std::size_t branch = value != 0 ? 0 : 1;
  const std::size_t index = conditional.type == Conditional::Type::choice ? value : branch;
  return !conditional.has_run && index < conditional.bodies.size() ? conditional.bodies[index].get() : nullptr;
}

void check_allocations(const Executable& executable) {
  std::set<const Allocation*> allocated;
  const std::vector<const Node*> nodes = all_nodes(*executable.graph);
  for (const Node* node : nodes) {
    const auto* allocate = std::get_if<Allocate>(&node->contents.work);
    if (!allocate) continue;
    allocated.insert(allocate->allocation.get());
    if (!allocate->allocation->freeing && (executable.flags & CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH) == 0)
      fail(CUDA_ERROR_INVALID_VALUE, cat(allocate->allocation->name, " has not been freed since the last launch"));
  }
  for (const Node* node : nodes) {
    const auto* free = std::get_if<Free>(&node->contents.work);
    if (free && free->allocation->freeing && !allocated.contains(free->allocation.get()))
      fail(CUDA_ERROR_INVALID_VALUE, cat("the graph frees ", free->allocation->name, ", which is not allocated"));
  }
}

/// The stack that the driver's own functions are using now can hold no variable of the program.
void check_is_no_dead_local(std::uint64_t address, std::size_t size, const std::string& what) {
  constexpr std::string_view stand_ins[] = {"libcuda.so", "libcudart.so"};
  if (!platform::overlaps_stack_frames_of(stand_ins, address, size)) return;
  reject(CUDA_ERROR_INVALID_VALUE,
         cat(what, " is a local variable of a function that has returned", dead_host_memory_hint));
}

void check_host_memory(const Graph& graph) {
  for (const Node* node : all_nodes(graph)) {
    if (const auto* host = std::get_if<HostFunction>(&node->contents.work))
      check_is_no_dead_local(address_of(host->data), 1, "the argument of a graph's host function");
    const auto* copy = std::get_if<Copy>(&node->contents.work);
    if (!copy || !node->enabled) continue;
    for (const Range* end : {&copy->to, &copy->from}) {
      if (is_pageable(*end)) check_is_no_dead_local(end->address, end->extent(), end->what + " of a graph's copy");
    }
  }
}

}  // namespace

Node::Node() : handle(reinterpret_cast<CUgraphNode>(next_id())) { nodes_by_handle->emplace(handle, this); }

Node::~Node() { nodes_by_handle->erase(handle); }

Graph::~Graph() {
  for (const auto& [number, condition] : conditions) {
    if (condition.use_count() == 1) conditions_by_handle->erase(number);
  }
  for (const std::shared_ptr<Node>& node : nodes) {
    node->graph = nullptr;
    forget_children(*node);
  }
}

Node& find_node(CUgraphNode handle) {
  require(handle != nullptr, CUDA_ERROR_INVALID_VALUE, "the node is null");
  const auto found = nodes_by_handle->find(handle);
  if (found == nodes_by_handle->end() || !found->second->graph)
    reject(CUDA_ERROR_INVALID_VALUE, "the node was destroyed, or never made");
  return *found->second;
}

std::shared_ptr<Node> add_node(Graph& graph, Work work, Context* context) {
  auto node = std::make_shared<Node>();
  node->graph = &graph;
  node->contents = {std::move(work), context, "", {}};
  if (const Entry* entry = this_thread().entry) node->contents.call = entry->name;
  graph.nodes.push_back(node);
  return node;
}

void add_edge(Node& from, Node& to) {
  require(from.graph == to.graph, CUDA_ERROR_INVALID_VALUE, "a dependency is not in the graph");
  from.dependents.push_back(&to);
  to.dependencies.push_back(&from);
}

void remove_edge(Node& from, Node& to) {
  std::erase(from.dependents, &to);
  std::erase(to.dependencies, &from);
  to.edge_data.erase(&from);
}

void remove_node(Node& node) {
  for (Node* dependency : std::vector(node.dependencies)) remove_edge(*dependency, node);
  for (Node* dependent : std::vector(node.dependents)) remove_edge(node, *dependent);
  forget_children(node);
  auto& nodes = node.graph->nodes;
  node.graph = nullptr;
  nodes.erase(std::ranges::find_if(nodes, [&node](const auto& other) { return other.get() == &node; }));
}

std::vector<std::shared_ptr<Graph>> children_of(const Work& work) {
  if (const auto* child = std::get_if<ChildGraph>(&work)) return {child->graph};
  if (const auto* conditional = std::get_if<Conditional>(&work)) return conditional->bodies;
  return {};
}

Node::Contents clone(const Node::Contents& contents) {
  const auto replace = [](std::shared_ptr<Graph>& child) {
    child = clone(*child);
    child->is_child = true;
  };
  Node::Contents copy = contents;
  if (auto* child = std::get_if<ChildGraph>(&copy.work)) replace(child->graph);
  if (auto* conditional = std::get_if<Conditional>(&copy.work)) std::ranges::for_each(conditional->bodies, replace);
  return copy;
}

std::shared_ptr<Graph> clone(const Graph& graph) {
  auto copy = std::make_shared<Graph>();
  copy->user_objects = graph.user_objects;
  copy->conditions = graph.conditions;
  std::unordered_map<const Node*, Node*> clones;
  for (const std::shared_ptr<Node>& node : graph.nodes) {
    Node& cloned = *add_node(*copy, Marker{}, nullptr);
    cloned.contents = clone(node->contents);
    cloned.original = node->handle;
    clones[node.get()] = &cloned;
  }
  for (const std::shared_ptr<Node>& node : graph.nodes) {
    Node& cloned = *clones[node.get()];
    for (const Node* dependency : node->dependencies) add_edge(*clones[dependency], cloned);
    for (const auto& [dependency, data] : node->edge_data) cloned.edge_data[clones[dependency]] = data;
  }
  return copy;
}

std::vector<Node*> in_dependency_order(const Graph& graph) {
  std::vector<Node*> order;
  std::unordered_map<const Node*, std::size_t> met;
  for (const std::shared_ptr<Node>& node : graph.nodes) {
    if (node->dependencies.empty()) order.push_back(node.get());
  }
  for (std::size_t next = 0; next < order.size(); ++next) {
    for (Node* dependent : order[next]->dependents) {
      if (++met[dependent] == dependent->dependencies.size()) order.push_back(dependent);
    }
  }
  return order;
}

std::vector<const Node*> all_nodes(const Graph& graph) {
  std::vector<const Node*> nodes;
  for (const Graph* part : all_graphs(graph)) {
    for (const std::shared_ptr<Node>& node : part->nodes) nodes.push_back(node.get());
  }
  return nodes;
}

void launch(Executable& executable, Stream& stream) {
  check_allocations(executable);
  check_host_memory(*executable.graph);
  ResetConditions resets;
  Marker end;
  for (const Graph* part : all_graphs(*executable.graph)) {
    for (const auto& [handle, condition] : part->conditions) resets.conditions.push_back(condition);
    for (const auto& [object, references] : part->user_objects) end.keeps.push_back(object);
  }
  enqueue(stream, Marker{}, {executable.last_launch});
  if (!resets.conditions.empty()) enqueue(stream, std::move(resets));
  Operations ends = Launcher(stream.label(), *stream.context).queue(*executable.graph, {stream.last});
  enqueue(stream, std::move(end), std::move(ends));
  executable.last_launch = stream.last;
}

bool queue_body(Operation& conditional) {
  auto& work = std::get<Conditional>(conditional.work);
  const Graph* body = body_to_run(work);
  if (!body) return false;
  work.has_run = true;
  conditional.after = Launcher(conditional.origin.stream, *conditional.context).queue(*body, conditional.after);
  return true;
}

std::uint64_t add_condition(Graph& graph, std::optional<unsigned> at_launch) {
  const std::uint64_t handle = next_id();
  graph.conditions[handle] = std::make_shared<Condition>(Condition{0, at_launch});
  (*conditions_by_handle)[handle] = graph.conditions[handle];
  return handle;
}

std::shared_ptr<Condition> find_condition(std::uint64_t handle) {
  const auto found = conditions_by_handle->find(handle);
  return found == conditions_by_handle->end() ? nullptr : found->second.lock();
}

std::shared_ptr<Allocation> make_graph_allocation(int device, std::size_t size) {
  if (size > device_at(device).capacity)
    fail(CUDA_ERROR_OUT_OF_MEMORY, cat("the device has no room for ", size, " bytes"));
  auto allocation = std::make_shared<Allocation>();
  allocation->address = gpu().memory.reserve(size);
  allocation->size = size;
  allocation->device = device;
  allocation->of_graph = true;
  allocation->freeing = true;
  allocation->freed = true;
  gpu().memory.map(allocation);
  return allocation;
}

Free make_graph_free(std::uint64_t address) {
  Allocation* found = gpu().memory.find(address);
  if (!found || !found->of_graph || found->address != address)
    fail_and_explain(CUDA_ERROR_INVALID_VALUE,
                     cat("a graph frees only what a graph allocates, not ", gpu().memory.name_of(address)));
  return {found->shared_from_this()};
}

void note_free(Allocation& allocation) {
  if (allocation.freeing) return;
  allocation.freeing = true;
  if (allocation.pool) allocation.pool->used.current -= allocation.size;
  if (allocation.of_graph) device_at(allocation.device).graph_memory.current -= allocation.size;
}

}  // namespace cushim::sim
