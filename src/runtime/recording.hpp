// What lies behind a Graph.
#pragma once

#include <memory>
#include <set>
#include <vector>

#include "runtime/device.hpp"

namespace cushim::detail {

struct Recording {
  explicit Recording(const Stream& capturing) : stream(capturing) {}
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording();

  /// Takes `other` into the capture, after `event`. It stays out of the pool, since the graph may use its workspaces.
  Result<void> join(const Stream& other, CUevent event);
  /// Keeps a buffer alive, and orders each replay with its other uses.
  void add_buffer(Allocation& memory);

  const Stream stream;
  std::vector<Stream> joined;
  std::set<std::shared_ptr<const void>> kept;
  std::vector<Allocation*> buffers;  ///< those among `kept`
  bool uses_leases = false;
  CUgraphExec executable = nullptr;
};

/// The graph that this thread is capturing, or null.
inline constinit thread_local Recording* open_recording = nullptr;

}  // namespace cushim::detail
