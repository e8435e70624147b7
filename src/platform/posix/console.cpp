#include "platform/console.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __linux__
#include <sys/prctl.h>
#endif

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include "platform/files.hpp"
#include "platform/process.hpp"

extern char** environ;

namespace cushim::platform {
namespace {

constexpr int forwarded_signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGABRT};
std::atomic<pid_t> running_command = 0;

void forward_signal(int signal, siginfo_t* origin, void*) {
  const bool from_the_terminal =
      origin->si_pid == 0 && (signal == SIGINT || signal == SIGQUIT);  // the command got it too
  if (!from_the_terminal) kill(running_command, signal);
}

void forward_signals_to(pid_t command) {
  running_command = command;
  struct sigaction forward{};
  forward.sa_sigaction = forward_signal;
  forward.sa_flags = SA_SIGINFO;  // with SA_RESTART, TSan would hold the signal back until the wait ends
  for (const int signal : forwarded_signals) sigaction(signal, &forward, nullptr);
}

std::vector<char*> null_terminated(const std::vector<std::string>& command) {
  std::vector<char*> words(command.size() + 1);
  for (std::size_t i = 0; i < command.size(); ++i) words[i] = const_cast<char*>(command[i].c_str());
  return words;
}

StartFailure start_failure(int error) { return {error == ENOENT, std::strerror(error)}; }

/// SIGKILL cannot be forwarded.
void die_with([[maybe_unused]] pid_t parent) {
#ifdef __linux__
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) std::raise(SIGKILL);
#endif
}

/// `blocked` are the signals that the command starts with blocked.
std::variant<pid_t, StartFailure> start(const std::vector<std::string>& command, const sigset_t& blocked) {
  // A failed exec sends its errno through the pipe, and one that succeeds closes it.
  int ends[2];
  if (pipe(ends) != 0) return start_failure(errno);
  const auto [reader, writer] = ends;
  fcntl(reader, F_SETFD, FD_CLOEXEC);
  fcntl(writer, F_SETFD, FD_CLOEXEC);
  const std::vector<char*> words = null_terminated(command);
  const pid_t parent = getpid();
  const pid_t child = fork();
  int error = errno;
  if (child == 0) {
    die_with(parent);
    sigprocmask(SIG_SETMASK, &blocked, nullptr);
    execvp(words[0], words.data());
    error = errno;
    [[maybe_unused]] const ssize_t sent = write(writer, &error, sizeof error);
    std::_Exit(EXIT_FAILURE);
  }
  close(writer);
  const bool has_failed = child < 0 || read(reader, &error, sizeof error) > 0;
  close(reader);
  if (!has_failed) return child;
  if (child > 0) waitpid(child, nullptr, 0);
  return start_failure(error);
}

}  // namespace

std::vector<std::string> arguments(int count, char** values) { return {values + (count > 0), values + count}; }

bool stdout_takes_color() { return isatty(STDOUT_FILENO) == 1 && environment("TERM") != "dumb"; }

std::variant<Ending, StartFailure> run_to_end(const std::vector<std::string>& command) {
  std::signal(SIGCHLD, SIG_DFL);  // if it were ignored, the exit status would be lost
  // Signals wait until there is a command to pass them to.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, &before);
  const std::variant<pid_t, StartFailure> started = start(command, before);
  const pid_t* child = std::get_if<pid_t>(&started);
  if (child) forward_signals_to(*child);
  sigprocmask(SIG_SETMASK, &before, nullptr);
  if (!child) return std::get<StartFailure>(started);

  int status = 0;
  while (waitpid(*child, &status, 0) < 0) {
    if (errno != EINTR) return start_failure(errno);
  }
  return WIFSIGNALED(status) ? Ending{.signal = WTERMSIG(status)} : Ending{.status = WEXITSTATUS(status)};
}

void end_like(const Ending& ending) {
  if (ending.signal == 0) std::_Exit(ending.status);
  const rlimit no_core{};  // it would take the place of the command's
  setrlimit(RLIMIT_CORE, &no_core);
  std::signal(ending.signal, SIG_DFL);
  std::raise(ending.signal);
  std::_Exit(128 + ending.signal);  // as a shell would, if the signal is blocked
}

ListablePath::ListablePath(const std::string& folder) {
  if (folder.find_first_of(":;") == std::string::npos) {
    path_ = folder;
    return;
  }
  // Not in TMPDIR, which tests clean.
  std::string home = "/tmp/cushim-XXXXXX";
  if (!mkdtemp(home.data())) return;
  const std::string link = join(home, "link");
  is_link_ = chmod(home.c_str(), 0755) == 0 && symlink(folder.c_str(), link.c_str()) == 0;
  if (is_link_) {
    path_ = link;
  } else {
    rmdir(home.c_str());
  }
}

ListablePath::~ListablePath() {
  if (!is_link_) return;
  unlink(path_.c_str());
  rmdir(parent(path_).c_str());
}

}  // namespace cushim::platform
