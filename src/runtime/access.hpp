// The library's own way into the public classes, which keeps their insides out of the API.
#pragma once

#include <utility>

#include "cushim/buffer.hpp"
#include "cushim/event.hpp"

namespace cushim::detail {

struct Access {
  template <class Public, class... Arguments>
  static Public make(Arguments&&... arguments) {
    return Public(std::forward<Arguments>(arguments)...);
  }

  static Device& device(const Context& context) { return *context.device_; }
  static const std::shared_ptr<StreamState>& state(const Stream& stream) { return stream.state_; }
  static const std::shared_ptr<EventState>& state(const Event& event) { return event.state_; }
  static const std::shared_ptr<Allocation>& memory(const BufferView& buffer) { return buffer.memory_; }
  static const std::shared_ptr<Allocation>& memory(const PinnedBuffer& buffer) { return buffer.memory_; }
  static void* const& pointer(const BufferView& buffer) { return buffer.data_; }
  static const Stream& stream(const StreamGuard& guard) { return guard.stream_; }
  static StreamGuard* outer(const StreamGuard& guard) { return guard.outer_; }
};

}  // namespace cushim::detail
