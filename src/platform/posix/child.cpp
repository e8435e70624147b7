#include "platform/child.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef __APPLE__
#include <sys/prctl.h>
#endif
#ifdef __GLIBC__
#include <gnu/libc-version.h>
#endif

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>

#include "base/exceptions.hpp"
#include "base/text.hpp"
#include "platform/library.hpp"
#include "platform/lifetime.hpp"
#include "platform/posix/descriptors.hpp"

namespace cushim::platform {
namespace {

using namespace std::chrono_literals;

void send_to_parent(int file, std::string_view bytes) {
  if (!write_all(file, bytes)) _exit(1);  // nobody is listening
}

/// Makes a crash of this child quick and quiet, whatever handlers the host program has set.
void isolate(pid_t parent_process) {
  for (const int number : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGINT, SIGTERM, SIGPIPE}) {
    std::signal(number, SIG_DFL);
  }
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
#ifndef __APPLE__
  prctl(PR_SET_PDEATHSIG, SIGKILL);
#endif
  if (getppid() != parent_process) _exit(1);
  const int nowhere = open("/dev/null", O_RDWR);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(nowhere, stream);
}

using Fork = pid_t (*)();

#ifdef __GLIBC__
bool may_load_second_libc() {
  if (find_symbol(RTLD_DEFAULT, "__tsan_init")) return false;  // ThreadSanitizer must see every fork
  // Before glibc 2.35, dlmopen crashes under an audit module, such as that of `cushim simulate` (bug 28062).
  return !std::getenv("LD_AUDIT") || strverscmp(gnu_get_libc_version(), "2.35") >= 0;
}
#endif

/// Fork handlers are registered with the C library, so the fork() of a second copy of it knows none. Unlike _Fork(),
/// that still frees the dynamic loader's locks in the child.
Fork fork_without_handlers() {
#ifdef __GLIBC__
  static constinit std::atomic<Fork> known = nullptr;
  if (!known && may_load_second_libc()) {
    void* second_copy = dlmopen(LM_ID_NEWLM, "libc.so.6", RTLD_LAZY);
    if (second_copy) known = reinterpret_cast<Fork>(find_symbol(second_copy, "fork"));
    dlerror();
  }
  if (known) return known;
#endif
  return ::fork;
}

/// It hangs or dies if a thread that the child lacks was inside the allocator, stdio or the dynamic loader.
void exercise_c_library() {
  if (std::FILE* file = std::fopen("/dev/null", "r")) {
    std::fgetc(file);  // which allocates more than a thread's own cache holds
    std::fclose(file);
  }
  can_load_libraries();
  dlopen(nullptr, RTLD_LAZY);
}

std::unique_ptr<Child> fork_with_pipe(Fork fork_process, detail::FunctionRef<void(int)> body) {
  int ends[2];
  if (pipe(ends) != 0) return nullptr;
  for (const int end : ends) fcntl(end, F_SETFD, FD_CLOEXEC);
  const pid_t parent_process = getpid();
  const pid_t process = fork_process();
  if (process == 0) {
    close(ends[0]);
    const int output = fcntl(ends[1], F_DUPFD_CLOEXEC, 3);  // a daemon's pipe may have a standard stream's number
    isolate(parent_process);
    try {
      body(output);
    } catch (...) {
      _exit(1);
    }
    _exit(0);
  }
  close(ends[1]);
  if (process > 0) return std::make_unique<Child>(process, ends[0]);
  close(ends[0]);
  return nullptr;
}

}  // namespace

std::unique_ptr<Child> Child::fork(detail::FunctionRef<void(Send)> body) {
  return fork_with_pipe(::fork,
                        [&](int output) { body([output](std::string_view bytes) { send_to_parent(output, bytes); }); });
}

std::unique_ptr<Child> Child::fork_unnoticed(detail::FunctionRef<void(Send)> body, Clock::time_point deadline) {
  const auto serve = [&](int output) {
    exercise_c_library();
    send_to_parent(output, "+");
    body([output](std::string_view bytes) { send_to_parent(output, bytes); });
  };
  auto patience = 100ms;
  while (Clock::now() < deadline) {
    std::unique_ptr<Child> child = fork_with_pipe(fork_without_handlers(), serve);
    if (!child) return nullptr;
    const std::optional<std::string> greeting = child->read(std::min(deadline, Clock::now() + patience), 1);
    if (greeting == "+") return child;
    if (!greeting) patience += patience / 4;  // the machine may only be busy
    std::this_thread::sleep_for(1ms);
  }
  return nullptr;
}

std::unique_ptr<Child> Child::start(const std::vector<std::string>& command) {
  std::vector<char*> words(command.size() + 1);  // the last stays null
  for (std::size_t i = 0; i < command.size(); ++i) words[i] = const_cast<char*>(command[i].c_str());
  return fork_with_pipe(::fork, [&](int output) {
    dup2(output, STDOUT_FILENO);
    execv(words[0], words.data());
    _exit(127);
  });
}

bool Child::has_ended() {
  if (!ending_.empty()) return true;
  int status = 0;
  const pid_t ended = waitpid(static_cast<pid_t>(process_), &status, WNOHANG);
  if (ended == 0) return false;
  if (ended < 0) {
    ending_ = "an unknown status";  // the host program reaps its own children, or ignores SIGCHLD
  } else if (WIFSIGNALED(status)) {
    ending_ = cat("signal ", WTERMSIG(status), " (", strsignal(WTERMSIG(status)), ")");
  } else {
    ending_ = cat("exit status ", WEXITSTATUS(status));
  }
  return true;
}

std::optional<std::string> Child::read(Clock::time_point deadline, std::size_t most_bytes) {
  // The end of the pipe proves nothing: any process forked meanwhile holds it open too.
  while (true) {
    const bool ended = has_ended();
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
    pollfd waiting{static_cast<int>(pipe_), POLLIN, 0};
    if (poll(&waiting, 1, ended ? 0 : static_cast<int>(std::clamp(left, 0ms, 20ms).count())) > 0) {
      char bytes[4096];
      const ssize_t count = ::read(waiting.fd, bytes, std::min(most_bytes, sizeof bytes));
      if (count > 0) return std::string(bytes, static_cast<std::size_t>(count));
      if (!ended) std::this_thread::sleep_for(1ms);
    }
    if (ended) return "";
    if (left <= 0ms) return std::nullopt;
  }
}

Child::~Child() {
  close(static_cast<int>(pipe_));
  if (has_ended()) return;
  const auto process = static_cast<pid_t>(process_);
  kill(process, SIGKILL);
  for (const auto patience = Clock::now() + 1s; Clock::now() < patience; std::this_thread::sleep_for(200us)) {
    if (has_ended()) return;
  }
  // Stuck inside the kernel module, it dies only when that call returns.
  ignore_exceptions([process] {  // with no thread, init reaps it in the end
    pin_own_binary();
    std::thread([process] { waitpid(process, nullptr, 0); }).detach();
  });
}

void serve_parent(detail::FunctionRef<void(Send)> body) {
  const int output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
  dup2(STDERR_FILENO, STDOUT_FILENO);
  body([output](std::string_view bytes) { send_to_parent(output, bytes); });
}

}  // namespace cushim::platform
