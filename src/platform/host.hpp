// What surrounds this process: its device nodes, its limits, and the interpreter that it may be.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace cushim::platform {

enum class NodeAccess { granted, missing, denied_by_mode, denied_by_cgroup };

/// Whether a device node could be opened to read and write. It is not opened, since that would wake the GPU.
NodeAccess node_access(const std::string& path);
/// The bytes of `ulimit -v`, where it is set.
std::optional<std::uint64_t> address_space_limit();
long process_id();
/// Whether this process is a forked child that has not called exec, where the OS tells.
bool is_forked_child();
/// True also where the OS does not tell.
bool has_other_threads();

struct Python {
  std::string executable;      ///< sys.executable: in a virtual environment, that environment's own
  std::string version;         ///< such as "3.12.3 (main, …)"
  bool free_threaded = false;  ///< told on Windows only
};

/// The interpreter that runs in this process. Asking needs no GIL.
std::optional<Python> running_python();

}  // namespace cushim::platform
