// A device's streams, other than its default one.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "cushim/function_ref.hpp"
#include "runtime/stream_state.hpp"

namespace cushim::detail {

/// Destroying a handle synchronises the device and making one costs 64 MiB, so dropped streams wait here for reuse.
class StreamPool {
 public:
  explicit StreamPool(Device& device) : device_(device) {}

  // The device's context must be current.
  Result<std::shared_ptr<StreamState>> create(int priority);
  Result<std::shared_ptr<StreamState>> borrow(CUstream native);

 private:
  static constexpr std::size_t most_idle = 8;

  StreamState* take_idle(FunctionRef<bool(StreamState*)> suits);
  StreamState* add(CUstream native, const StreamState::Kind& kind);
  std::shared_ptr<StreamState> share(StreamState* stream);
  void retire(StreamState* stream) noexcept;

  Device& device_;
  std::recursive_mutex mutex_;  // a shared_ptr that fails to be made retires its stream at once
  std::map<StreamState*, std::shared_ptr<StreamState>> owned_;
  std::map<CUstream, std::weak_ptr<StreamState>> in_use_;
  std::vector<StreamState*> idle_;
};

}  // namespace cushim::detail
