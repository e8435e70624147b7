#include "platform/exit.hpp"

#include <cstdio>
#include <cstdlib>

#include "platform/windows/win32.hpp"

namespace cushim::platform {

void filter_exit_status(ExitHandler handler) {
  static ExitHandler waiting = nullptr;
  waiting = handler;
  std::atexit([] {
    const int wanted = waiting(0);
    if (wanted == 0) return;
    std::fflush(nullptr);
    TerminateProcess(GetCurrentProcess(), static_cast<UINT>(wanted));  // ExitProcess is already under way
  });
}

bool threads_run_during_exit() { return false; }

}  // namespace cushim::platform
