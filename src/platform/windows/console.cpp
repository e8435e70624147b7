#include "platform/console.hpp"

#include "base/text.hpp"
#include "platform/windows/win32.hpp"
// After windows.h, which it needs.
#include <shellapi.h>

namespace cushim::platform {
namespace {

BOOL WINAPI leave_it_to_the_child(DWORD) { return TRUE; }

void set_limits(HANDLE job, DWORD flags) {
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
  limits.BasicLimitInformation.LimitFlags = flags | JOB_OBJECT_LIMIT_BREAKAWAY_OK;
  SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits, sizeof limits);
}

}  // namespace

std::vector<std::string> arguments(int, char**) {
  SetConsoleOutputCP(CP_UTF8);
  int count = 0;
  wchar_t** wide = CommandLineToArgvW(GetCommandLineW(), &count);
  std::vector<std::string> words;
  for (int i = 1; i < count; ++i) words.push_back(narrow(wide[i]));
  LocalFree(static_cast<void*>(wide));
  return words;
}

bool stdout_takes_color() {
  const HANDLE output = GetStdHandle(STD_OUTPUT_HANDLE);
  DWORD mode = 0;
  return GetConsoleMode(output, &mode) && SetConsoleMode(output, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
}

// Ctrl+C reaches the child through the console that they share.
std::variant<Ending, StartFailure> run_to_end(const std::vector<std::string>& command) {
  const std::string program = lowercase(command[0]);
  const bool batch = program.ends_with(".bat") || program.ends_with(".cmd");
  for (const std::string& word : command) {
    if (batch && word.find_first_of("\"%&|<>^!()\r\n") != std::string::npos) {
      return StartFailure{false, cat("cmd.exe would read \"", word, "\" as commands, not as text")};
    }
  }
  STARTUPINFOW startup{};
  GetStartupInfoW(&startup);
  PROCESS_INFORMATION process{};
  if (!CreateProcessW(nullptr, command_line(command).data(), nullptr, nullptr, TRUE, CREATE_SUSPENDED, nullptr, nullptr,
                      &startup, &process)) {
    const DWORD code = GetLastError();
    return StartFailure{code == ERROR_FILE_NOT_FOUND || code == ERROR_PATH_NOT_FOUND, error_text(code)};
  }
  SetConsoleCtrlHandler(leave_it_to_the_child, TRUE);
  // The job's handle closes with this process, however that ends.
  const HANDLE job = CreateJobObjectW(nullptr, nullptr);
  set_limits(job, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE);
  AssignProcessToJobObject(job, process.hProcess);
  ResumeThread(process.hThread);
  WaitForSingleObject(process.hProcess, INFINITE);
  set_limits(job, 0);  // what the command has left running on purpose goes on
  DWORD status = 1;
  GetExitCodeProcess(process.hProcess, &status);
  return Ending{.status = static_cast<int>(status)};
}

void end_like(const Ending& ending) { ExitProcess(static_cast<UINT>(ending.status)); }

// Making a link takes a privilege here.
ListablePath::ListablePath(const std::string& folder) : path_(contains(folder, ";") ? "" : folder) {}

ListablePath::~ListablePath() = default;

}  // namespace cushim::platform
