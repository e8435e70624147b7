#include "device/caller.hpp"

#include <cctype>
#include <cstring>

#include "device/code.hpp"
#include "device/gpu.hpp"

namespace cushim::sim {
namespace {

struct LaunchWatcher {
  void (*describe)() = nullptr;
  void* (*knows_thread)() = nullptr;
  std::map<std::uint64_t, std::shared_ptr<const Caller>> answers;  ///< by thread
};

constinit Immortal<LaunchWatcher> launch_watcher;

/// The client takes a lock of its own, whose holder may be waiting for the driver's.
void call_without_lock(void (*function)()) {
  const int depth = std::exchange(this_thread().lock_depth, 0);
  gpu().mutex.unlock();
  function();
  gpu().mutex.lock();
  this_thread().lock_depth = depth;
}

/// "buffer1" is not in "buffer12".
bool mentions(std::string_view report, std::string_view name) {
  for (std::size_t at = report.find(name); at != std::string_view::npos; at = report.find(name, at + 1)) {
    const std::size_t end = at + name.size();
    if (end == report.size() || std::isdigit(static_cast<unsigned char>(report[end])) == 0) return true;
  }
  return false;
}

/// "argument 1", or nothing if the kernel was not given that address.
std::string argument_at(const KernelLaunch& launch, std::uint64_t address) {
  const std::vector<ptx::Parameter>& parameters = launch.function->kernel().parameters;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const bool is_given = parameters[i].size == sizeof address &&
                          std::memcmp(&launch.parameters[parameters[i].offset], &address, sizeof address) == 0;
    if (is_given) return cat("argument ", i, " of the kernel");
  }
  return {};
}

}  // namespace

void watch_launches(void (*describe)(), void* (*knows_thread)()) {
  launch_watcher->describe = describe;
  launch_watcher->knows_thread = knows_thread;
}

void set_launch_caller(Caller caller) {
  launch_watcher->answers[this_thread().id] = std::make_shared<Caller>(std::move(caller));
}

std::shared_ptr<const Caller> ask_for_launch_caller() {
  LaunchWatcher& watcher = *launch_watcher;
  if (!watcher.describe || !watcher.knows_thread()) return nullptr;
  call_without_lock(watcher.describe);
  const auto answer = watcher.answers.extract(this_thread().id);
  return answer ? answer.mapped() : nullptr;
}

std::string caller_note(std::string_view report) {
  const Operation* running = gpu().scheduler.running();
  const auto* launch = running ? std::get_if<KernelLaunch>(&running->work) : nullptr;
  const auto* call = running ? std::get_if<LibraryCall>(&running->work) : nullptr;
  if (!launch && !call) return {};
  const Caller* caller = launch ? launch->caller.get() : call->caller.get();
  if (!caller) return {};

  std::string note;
  std::set<std::string_view> explained;
  for (const Caller::Tensor& tensor : caller->tensors) {
    if (!mentions(report, tensor.allocation)) continue;
    const bool is_named = !tensor.name.empty();
    const bool is_first_mention = explained.insert(tensor.allocation).second;
    if (!is_named && !is_first_mention) continue;
    const std::string name = is_named || !launch ? tensor.name : argument_at(*launch, tensor.address);
    note += cat("\n  ", tensor.allocation, " is ", name, name.empty() ? "" : ", ", tensor.description);
  }
  if (caller->place.empty()) return note;
  const std::string action = launch ? "launched" : cat(running->origin.call, " was called");
  return cat(note, "\n  ", action, " at ", caller->place);
}

}  // namespace cushim::sim
