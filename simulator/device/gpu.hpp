// The state of the simulated host's GPUs. All of it is guarded by one lock, which every entry point holds.
#pragma once

#include <cuda.h>

#include <map>
#include <memory>
#include <mutex>

#include "base/numbers.hpp"
#include "common/control.hpp"
#include "device/call_log.hpp"
#include "device/config.hpp"
#include "device/context.hpp"
#include "device/graph.hpp"
#include "device/handles.hpp"
#include "device/memory.hpp"
#include "device/monitor.hpp"
#include "device/problems.hpp"
#include "device/scheduler.hpp"
#include "device/stream.hpp"
#include "device/test_scope.hpp"

namespace cushim::sim {

struct Gpu {
  std::mutex mutex;
  Config config = Config::from_environment();
  bool config_fixed = false;
  std::optional<Outcome> started;  ///< cuInit's answer

  std::vector<Device> devices;
  std::map<CUcontext, Context> contexts;  ///< never erased, so that a pointer to one stays good
  Handles<CUstream, Stream> streams{"stream"};
  Handles<CUevent, Event> events{"event"};
  Handles<CUgraph, Graph, CUDA_ERROR_INVALID_VALUE> graphs{"graph"};
  Handles<CUgraphExec, Executable, CUDA_ERROR_INVALID_VALUE> executables{"executable graph"};
  std::vector<std::shared_ptr<Capture>> captures;
  AddressSpace memory;
  Scheduler scheduler;

  Overrides overrides;
  std::set<testing::Detect> detect;  ///< the configuration's, unless a scope has chosen
  std::unique_ptr<Monitor> monitor;
  std::uint64_t scope_changes = 0;  ///< counts each scope's beginning and end
};

Gpu& gpu();
/// What services() leads to, from every stand-in.
Services& driver_services();

/// Does what cuInit does, and fails as it does.
void start_driver();
/// Whether the process was forked once the driver had started. It cannot use the driver, nor take its lock.
bool is_forked_child();
/// With no work pending.
void start_detecting(const std::set<testing::Detect>& detect);

/// Plain data, since MinGW runs a thread_local's destructor on freed storage.
struct ThreadState {
  std::uint64_t id;
  CUcontext stack[64];
  int depth;
  int capture_mode;
  int lock_depth;
  int owned_depth;  ///< above 0 while cushim makes what it keeps for itself
  int work_depth;   ///< above 0 inside a stream's work
  const Entry* entry;
  const char* runtime_function;  ///< the function of cudart that is calling the driver, or null
  char message[2048];
};

ThreadState& this_thread();

/// Holds Gpu::mutex. One stand-in may call another, so these nest.
class DriverLock {
 public:
  DriverLock();
  DriverLock(const DriverLock&) = delete;
  DriverLock& operator=(const DriverLock&) = delete;
  ~DriverLock();
};

/// True of "cuInit", and false of "cudaFree" and "cublasCreate".
inline bool is_driver_function(std::string_view name) { return name[2] >= 'A' && name[2] <= 'Z'; }

inline std::uint64_t address_of(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

/// Runs `function`, and gives what it threw.
template <class Function>
Outcome attempt(const Function& function) noexcept {  // NOLINT(bugprone-exception-escape): catch_failures runs it
  const auto body = [&function] {
    function();
    return 0;
  };
  return catch_failures(body, CUDA_ERROR_OUT_OF_MEMORY, CUDA_ERROR_UNKNOWN);
}

}  // namespace cushim::sim
