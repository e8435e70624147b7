#include "platform/host.hpp"

#include "base/text.hpp"
#include "platform/library.hpp"
#include "platform/windows/win32.hpp"

namespace cushim::platform {

NodeAccess node_access(const std::string&) { return NodeAccess::missing; }

std::optional<std::uint64_t> address_space_limit() { return std::nullopt; }

long process_id() { return static_cast<long>(GetCurrentProcessId()); }

bool is_forked_child() { return false; }

bool has_other_threads() { return true; }

std::optional<Python> running_python() {
  constexpr int oldest_minor = 8, newest_minor = 30;
  for (int minor = oldest_minor; minor <= newest_minor; ++minor) {
    for (const bool free_threaded : {false, true}) {
      const HMODULE python = GetModuleHandleW(widen(cat("python3", minor, free_threaded ? "t" : "", ".dll")).c_str());
      if (!python) continue;
      const auto is_initialized = reinterpret_cast<int (*)()>(find_symbol(python, "Py_IsInitialized"));
      const auto executable = reinterpret_cast<const wchar_t* (*)()>(find_symbol(python, "Py_GetProgramFullPath"));
      if (!is_initialized || !executable || is_initialized() == 0 || !executable()) continue;
      return Python{narrow(executable()), cat("3.", minor), free_threaded};
    }
  }
  return std::nullopt;
}

}  // namespace cushim::platform
