#include "platform/child.hpp"

#include <fcntl.h>
#include <io.h>

#include <algorithm>
#include <cstdio>

#include "base/text.hpp"
#include "platform/windows/win32.hpp"

namespace cushim::platform {

std::unique_ptr<Child> Child::fork(detail::FunctionRef<void(Send)>) { return nullptr; }

std::unique_ptr<Child> Child::fork_unnoticed(detail::FunctionRef<void(Send)>, Clock::time_point) { return nullptr; }

std::unique_ptr<Child> Child::start(const std::vector<std::string>& command) {
  SECURITY_ATTRIBUTES inherited{sizeof inherited, nullptr, TRUE};
  HANDLE reading = nullptr, writing = nullptr;
  if (!CreatePipe(&reading, &writing, &inherited, 1 << 16)) return nullptr;
  SetHandleInformation(reading, HANDLE_FLAG_INHERIT, 0);
  const HANDLE nowhere = CreateFileW(L"NUL", GENERIC_READ | GENERIC_WRITE, 0, &inherited, OPEN_EXISTING, 0, nullptr);
  STARTUPINFOW startup{};
  startup.cb = sizeof startup;
  startup.dwFlags = STARTF_USESTDHANDLES;
  startup.hStdOutput = writing;
  startup.hStdInput = startup.hStdError = nowhere;
  PROCESS_INFORMATION process{};
  const bool started = CreateProcessW(wide_path(command[0]).c_str(), command_line(command).data(), nullptr, nullptr,
                                      TRUE, 0, nullptr, nullptr, &startup, &process);
  CloseHandle(writing);
  CloseHandle(nowhere);
  CloseHandle(started ? process.hThread : reading);
  if (!started) return nullptr;
  return std::make_unique<Child>(reinterpret_cast<std::intptr_t>(process.hProcess),
                                 reinterpret_cast<std::intptr_t>(reading));
}

bool Child::has_ended() {
  const auto process = reinterpret_cast<HANDLE>(process_);
  if (WaitForSingleObject(process, 0) == WAIT_TIMEOUT) return false;
  DWORD status = 0;
  GetExitCodeProcess(process, &status);
  ending_ = status >= 0x80000000 ? "exception 0x" + hex(status) : cat("exit status ", status);
  return true;
}

// An anonymous pipe cannot be waited for, only peeked at.
std::optional<std::string> Child::read(Clock::time_point deadline, std::size_t most_bytes) {
  const auto pipe = reinterpret_cast<HANDLE>(pipe_);
  for (;; Sleep(2)) {
    const bool ended = has_ended();
    char bytes[4096];
    DWORD count = 0;
    if (PeekNamedPipe(pipe, nullptr, 0, nullptr, &count, nullptr) && count > 0 &&
        ReadFile(pipe, bytes, static_cast<DWORD>(std::min<std::size_t>({count, most_bytes, sizeof bytes})), &count,
                 nullptr)) {
      return std::string(bytes, count);
    }
    if (ended) return "";
    if (Clock::now() >= deadline) return std::nullopt;
  }
}

Child::~Child() {
  const auto process = reinterpret_cast<HANDLE>(process_);
  TerminateProcess(process, 1);
  WaitForSingleObject(process, 1000);
  CloseHandle(process);
  CloseHandle(reinterpret_cast<HANDLE>(pipe_));
}

void serve_parent(detail::FunctionRef<void(Send)> body) {
  SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX);
  const int output = _dup(_fileno(stdout));
  _setmode(output, _O_BINARY);
  _dup2(_fileno(stderr), _fileno(stdout));
  body([output](std::string_view bytes) { _write(output, bytes.data(), static_cast<unsigned>(bytes.size())); });
}

}  // namespace cushim::platform
