// System V's shared memory, since POSIX's is a file, and takes a descriptor to open.
#include "platform/shared_memory.hpp"

#include <sys/shm.h>
#include <unistd.h>

#include <chrono>

#include "base/text.hpp"
#include "platform/system.hpp"

namespace cushim::platform {
namespace {

/// Each segment starts with a stamp, which its name has too. A process that outlives its segment may find another
/// under the same number, and must not write there.
using Stamp = std::uint64_t;

Stamp* map_segment(int id) {
  void* start = shmat(id, nullptr, 0);
  return reinterpret_cast<std::intptr_t>(start) == -1 ? nullptr : static_cast<Stamp*>(start);
}

}  // namespace

SharedMemory::SharedMemory(std::size_t size) {
  const int mode = geteuid() == 0 ? 0666 : 0600;  // only root's descendants can become another user
  const int id = shmget(IPC_PRIVATE, sizeof(Stamp) + size, IPC_CREAT | mode);
  if (id < 0) return;
  Stamp* stamp = map_segment(id);
  // Linux lets others attach until the last has let go, so even SIGKILL leaves nothing behind.
  if (is_linux || !stamp) {
    shmctl(id, IPC_RMID, nullptr);
  } else {
    handle_ = id;
  }
  if (!stamp) return;
  *stamp = static_cast<Stamp>(std::chrono::system_clock::now().time_since_epoch().count());
  name_ = cat(id, "-", hex(*stamp));
  data_ = stamp + 1;
}

SharedMemory::~SharedMemory() {
  if (data_) shmdt(static_cast<Stamp*>(data_) - 1);
  if (handle_ >= 0) shmctl(static_cast<int>(handle_), IPC_RMID, nullptr);
}

void* attach_shared_memory(const std::string& name, std::size_t size) {
  const std::optional<std::uint64_t> number = parse_number(name.substr(0, name.find('-')));
  if (!number) return nullptr;
  const int id = static_cast<int>(*number);
  shmid_ds facts{};
  if (shmctl(id, IPC_STAT, &facts) != 0 || facts.shm_segsz < sizeof(Stamp) + size) return nullptr;
  Stamp* stamp = map_segment(id);
  if (!stamp) return nullptr;
  if (name == cat(id, "-", hex(*stamp))) return stamp + 1;
  shmdt(stamp);
  return nullptr;
}

}  // namespace cushim::platform
