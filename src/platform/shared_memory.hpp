// Memory that a process shares with all of its descendants, which need only its name: no file and no descriptor.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace cushim::platform {

class SharedMemory {
 public:
  /// It reads as 0 at first, and is aligned for any number.
  explicit SharedMemory(std::size_t size);
  SharedMemory(const SharedMemory&) = delete;
  SharedMemory& operator=(const SharedMemory&) = delete;
  ~SharedMemory();

  /// Null if the OS gave none.
  void* data() const { return data_; }
  const std::string& name() const { return name_; }

 private:
  std::intptr_t handle_ = -1;
  void* data_ = nullptr;
  std::string name_;
};

/// Maps it for the rest of this process's life. Null if there is none of that name and size.
void* attach_shared_memory(const std::string& name, std::size_t size);

}  // namespace cushim::platform
