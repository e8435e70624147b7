// The state of the simulated driver. All of it is guarded by Gpu::mutex, which every entry point holds.
#pragma once

#include <cuda.h>

#include <chrono>
#include <deque>
#include <map>
#include <memory>
#include <mutex>

#include "common/control.hpp"
#include "common/services.hpp"
#include "driver/address_space.hpp"
#include "driver/config.hpp"

namespace cushim::sim {

using Work = std::function<Outcome()>;

struct Stream;
struct Capture;

struct Context {
  CUcontext handle = nullptr;
  int device = 0;
  unsigned flags = 0;
  bool primary = false;
  int references = 0;
  Outcome fault;  ///< sticky
  std::shared_ptr<Stream> legacy;
  std::map<std::uint64_t, std::shared_ptr<Stream>> per_thread;
  std::vector<std::shared_ptr<Stream>> streams;  ///< the two above, and destroyed ones that still have work, too
};

/// A point in a stream: the end of its first `position` operations.
struct Marker {
  std::weak_ptr<Stream> stream;
  std::uint64_t position = 0;
};

struct Operation {
  std::vector<Marker> after;
  Work work;
  bool survives_faults = false;
};

/// How many operations of each stream in a capture are known to come before some point.
using CaptureClock = std::map<const Stream*, std::size_t>;

struct Stream : std::enable_shared_from_this<Stream> {
  Context* context = nullptr;
  std::uint64_t id = 0;
  unsigned flags = 0;
  int priority = 0;
  bool destroyed = false;
  std::deque<Operation> pending;
  std::uint64_t finished = 0;
  std::uint64_t polled = 0;  ///< the position up to which a query has said "not ready"
  std::shared_ptr<Capture> capture;
  CaptureClock clock;

  Marker end() { return {weak_from_this(), finished + pending.size()}; }
};

struct Graph {
  Context* context = nullptr;
  std::vector<Work> work;  ///< in an order that respects every dependency
};

struct Capture {
  std::uint64_t id = 0;
  std::uint64_t thread = 0;
  CUstreamCaptureMode mode{};
  bool ruined = false;
  Graph graph;
  std::vector<std::shared_ptr<Stream>> members;  ///< the first began it
};

struct Event {
  Context* context = nullptr;
  unsigned flags = 0;
  std::optional<Marker> marker;
  std::shared_ptr<std::chrono::steady_clock::time_point> time;
  std::optional<std::weak_ptr<Capture>> capture;  ///< set if it was last recorded in one
  CaptureClock clock;
};

struct Module {
  Module(Context* owner, ptx::Module parsed) : context(owner), code(std::move(parsed)) {}

  Context* context;
  ptx::Module code;
  std::vector<std::uint64_t> variable_addresses;
  std::map<std::size_t, CUfunction> functions;
};

struct Function {
  std::shared_ptr<Module> module;
  std::size_t index = 0;
  int max_dynamic_shared = 0;
  int carveout = -1;

  const ptx::Kernel& kernel() const { return module->code.kernels()[index]; }
};

/// A number that has not been given before. Handles are made of them, so a stale one is always noticed.
std::uint64_t next_id();
void track(std::uint64_t id, std::string_view kind);
void untrack(std::uint64_t id);

template <class Handle, class Object>
class Registry {
 public:
  explicit Registry(const char* kind, bool can_leak = true) : kind_(kind), can_leak_(can_leak) {}

  Handle add(std::shared_ptr<Object> object) {
    const auto handle = reinterpret_cast<Handle>(next_id());
    objects_.emplace(handle, std::move(object));
    if (can_leak_) track(reinterpret_cast<std::uint64_t>(handle), kind_);
    return handle;
  }

  const std::shared_ptr<Object>& at(Handle handle, CUresult otherwise = CUDA_ERROR_INVALID_HANDLE) const {
    if (!handle) fail(otherwise, text("the ", kind_, " is null"));
    const auto found = objects_.find(handle);
    if (found == objects_.end()) reject(otherwise, text("the ", kind_, " was destroyed, or never made"));
    return found->second;
  }

  void remove(Handle handle) {
    objects_.erase(handle);
    untrack(reinterpret_cast<std::uint64_t>(handle));
  }

  template <class Predicate>
  void remove_if(Predicate doomed) {
    for (auto next = objects_.begin(); next != objects_.end();) {
      if (const auto& [handle, object] = *next++; doomed(*object)) remove(handle);
    }
  }

 private:
  const char* kind_;
  bool can_leak_;
  std::map<Handle, std::shared_ptr<Object>> objects_;
};

struct Gpu {
  std::recursive_mutex mutex;
  Config config = Config::from_environment();
  bool config_fixed = false;
  std::optional<Outcome> started;  ///< cuInit's answer
  int device_count = 0;

  std::map<CUcontext, Context> contexts;  ///< never erased: one with no references is dead
  std::map<int, CUcontext> primaries;
  Registry<CUstream, Stream> streams{"stream"};
  Registry<CUevent, Event> events{"event"};
  Registry<CUmodule, Module> modules{"module"};
  Registry<CUfunction, Function> functions{"function", false};
  Registry<CUgraph, Graph> graphs{"graph"};
  Registry<CUgraphExec, Graph> executables{"executable graph"};
  std::vector<std::shared_ptr<Capture>> captures;
  AddressSpace memory;
  Orders orders;
};

Gpu& gpu();

/// Plain data, since MinGW runs a thread_local's destructor on freed storage.
struct ThreadState {
  std::uint64_t id;
  CUcontext stack[64];
  int depth;
  int capture_mode;
  int owned_depth;  ///< above 0 while cushim makes what it keeps for itself
  int work_depth;   ///< above 0 inside a stream's work
  const Entry* entry;
  char message[2048];
};

ThreadState& this_thread();

/// The thread's context. It fails if there is none, or it has faulted.
Context& current_context();
Context& current_context_even_if_faulted();
Context& retain_primary(int device);
void check_fault(const Context& context);
void check_device(CUdevice device);
void start_driver();

/// Fails for null.
template <class T>
T& out(T* pointer) {
  require(pointer != nullptr, CUDA_ERROR_INVALID_VALUE, "a pointer argument is null");
  return *pointer;
}

/// Stores a result, for an entry point to return.
template <class T, class Value>
CUresult give(T* pointer, const Value& value) {
  out(pointer) = static_cast<T>(value);
  return CUDA_SUCCESS;
}

}  // namespace cushim::sim
