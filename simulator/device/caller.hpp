// What a client in another language knows of a launch or a library call, for the reports about it.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace cushim::sim {

struct Caller {
  struct Tensor {
    std::uint64_t address = 0;
    std::string allocation;   ///< "buffer3"
    std::string name;         ///< "x"; empty if the client has none for it
    std::string description;  ///< "a tensor of shape (100,) and dtype torch.float32"
  };

  std::string place;  ///< "test_add.py:12 in test_add"
  std::vector<Tensor> tensors;
};

/// `describe` is called before each launch, without the lock, on a thread for which `knows_thread` is not null.
void watch_launches(void (*describe)(), void* (*knows_thread)());
/// What `describe` calls.
void set_launch_caller(Caller caller);
/// Null if nothing watches launches. Other threads may change anything meanwhile.
std::shared_ptr<const Caller> ask_for_launch_caller();

/// The lines to add to a report about the operation that is running: where it was called, and which tensor each
/// allocation in the report is. Each begins with a line break.
std::string caller_note(std::string_view report);

}  // namespace cushim::sim
