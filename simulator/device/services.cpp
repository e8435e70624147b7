// What every entry point runs through, and what the library stand-ins ask of the driver.
#include "common/services.hpp"

#include <atomic>
#include <cstdio>

#include "device/execute.hpp"
#include "device/gpu.hpp"
#include "device/verdict.hpp"
#include "platform/process.hpp"

namespace cushim::sim {
namespace {

constinit std::atomic<bool> forked = false;

template <class Function>
auto reply(const Function& function) noexcept {
  Reply<decltype(function())> answer;
  answer.outcome = attempt([&] { answer.value = function(); });
  return answer;
}

bool works_before_init(std::string_view name) {
  return is_one_of(name, {"cuInit", "cuDriverGetVersion", "cuGetProcAddress", "cuGetExportTable"}) ||
         name.starts_with("cuGetError") || name.starts_with("cuLogs");
}

std::optional<int> injected_status(std::string_view name) {
  std::optional<int> status;
  for (Overrides::InjectedFailure& failure : gpu().overrides.failures) {
    if (failure.function != name) continue;
    --failure.calls_to_go;
    if (failure.calls_to_go == 0) status = failure.status;
  }
  std::erase_if(gpu().overrides.failures, [](const auto& failure) { return failure.calls_to_go == 0; });
  return status;
}

Outcome report_refusal(ProblemKind kind, int status, const char* why) {
  services().report(kind, why);
  return {status, why};
}

Outcome run_entry(const Entry& entry, const std::function<Outcome()>* body) {
  Gpu& state = gpu();
  const bool of_driver = is_driver_function(entry.name);
  if (const std::optional<int> status = injected_status(entry.name))
    return {*status, "the test asked for this failure"};
  if (entry.since > state.config.driver_version)
    return {entry.not_supported, cat("it needs driver ", entry.since / 1000, ".", entry.since % 1000 / 10)};
  const bool only_names_an_error = std::string_view(entry.name).starts_with("cuGetError");
  if (!body) return report_refusal(ProblemKind::not_simulated, entry.not_supported, "it is not simulated");
  if (this_thread().work_depth > 0 && !only_names_an_error) {
    const int status = of_driver ? CUDA_ERROR_NOT_PERMITTED : entry.not_supported;
    return report_refusal(ProblemKind::misuse, status, "a host function or host kernel may not call CUDA");
  }
  if (of_driver && (!state.started || state.started->status != 0) && !works_before_init(entry.name))
    return {CUDA_ERROR_NOT_INITIALIZED, "cuInit has not succeeded"};
  return (*body)();
}

/// A child that is forked once the driver has started cannot use it.
void watch_for_forks() {
  static constinit bool watching = false;
  if (!gpu().started || watching) return;
  watching = true;
  platform::on_fork_in_child([] { forked = true; });
}

Range range_at(const void* pointer, std::size_t size, std::string_view what) {
  return {address_of(pointer), size, {}, Range::Use::read, std::string(what)};
}

class DriverServices final : public Services {
  Reply<ContextInfo> current_context() noexcept override {
    return reply([] {
      start_driver();
      if (ThreadState& thread = this_thread(); thread.depth == 0) {
        retain(primary_context(0));
        thread.stack[0] = primary_context(0).handle;
        thread.depth = 1;
      }
      Context& bound = gpu().contexts.at(current_handle());
      if (bound.primary && !bound.legacy) retain(bound);  // after a reset
      const Context& context = sim::current_context();
      return ContextInfo{context.handle, context.device, context.profile->sm};
    });
  }

  Reply<StreamInfo> stream_info(CUstream handle) noexcept override {
    return reply([&] {
      const Stream& stream = find_stream(handle);
      return StreamInfo{stream.context->handle, stream.capture != nullptr};
    });
  }

  int driver_version() noexcept override { return gpu().config.driver_version; }
  bool provides(const char* library) noexcept override { return !gpu().config.without.contains(library); }

  std::vector<InstalledDevice> installed_devices() noexcept override {
    const DriverLock lock;
    const Config& config = gpu().config;
    std::vector<InstalledDevice> installed;
    for (int index = 0; index < config.count; ++index) {
      const std::size_t capacity = config.capacity_at(index);
      installed.push_back(
          {&config.profile_at(index), uuid_text_of_gpu(index), pci_bus_of_gpu(index), capacity, capacity});
    }
    for (const Device& device : gpu().devices)
      installed[static_cast<std::size_t>(device.index)].free_bytes = device.free_bytes();
    return installed;
  }

  Reply<std::byte*> device_bytes(const void* pointer, std::size_t size, std::string_view what) noexcept override {
    return reply([&]() -> std::byte* {
      if (size == 0) return nullptr;
      const Allocation& allocation = gpu().memory.check(range_at(pointer, size, what), &sim::current_context());
      return allocation.freed ? nullptr : library_bytes(address_of(pointer), size);  // a graph's, outside its work
    });
  }

  Outcome check_device_range(const void* pointer, std::size_t size, std::string_view what) noexcept override {
    return attempt([&] {
      if (size > 0) gpu().memory.check(range_at(pointer, size, what), &sim::current_context());
    });
  }

  Reply<std::byte*> host_bytes(const void* pointer, std::size_t size, std::string_view what) noexcept override {
    return reply([&] {
      gpu().memory.check_host(range_at(pointer, size, what));
      return static_cast<std::byte*>(const_cast<void*>(pointer));
    });
  }

  Outcome enqueue(CUstream handle, std::vector<Range> ranges, std::function<Outcome()> work) noexcept override {
    return attempt([&] { sim::enqueue(own_stream(handle), LibraryCall{std::move(ranges), std::move(work)}); });
  }

  void touch(const Range& range) noexcept override { sim::touch(range); }

  Outcome synchronize(CUstream handle) noexcept override {
    return attempt([&] { sim::synchronize(find_stream(handle)); });
  }

  Outcome synchronize_context(CUcontext context) noexcept override {
    return attempt([&] { sim::synchronize(gpu().contexts.at(context)); });
  }

  Outcome unsafe_during_capture() noexcept override { return attempt(sim::unsafe_during_capture); }

  std::uint64_t track(std::string_view kind) noexcept override {
    const std::uint64_t id = next_id();
    attempt([&] { sim::track(id, kind); });
    return id;
  }

  void untrack(std::uint64_t id) noexcept override { sim::untrack(id); }

  void log_call(CUstream handle, std::string_view details) noexcept override {
    attempt([&] { log_entry(find_stream(handle), testing::Call::Kind::library, std::string(details)); });
  }

  std::string pointer_name(const void* pointer) noexcept override { return gpu().memory.name_of(address_of(pointer)); }

  void report(ProblemKind kind, std::string_view problem) noexcept override {
    const DriverLock lock;
    const ThreadState& thread = this_thread();
    const char* subject = thread.work_depth > 0 || !thread.entry ? "enqueued work" : thread.entry->name;
    if (thread.runtime_function && thread.work_depth == 0) subject = thread.runtime_function;
    // Work that has been queued can no longer be refused.
    if (kind == ProblemKind::refused && thread.work_depth > 0) kind = ProblemKind::fault;
    attempt([&] { report_problem(problem_of_call(kind, subject, cat(subject, ": ", problem))); });
  }

  bool heuristics_withheld() noexcept override { return gpu().overrides.heuristics_withheld; }
  bool detects_races() noexcept override { return gpu().detect.contains(testing::Detect::races); }
  bool detects_precision() noexcept override { return gpu().detect.contains(testing::Detect::precision); }

  int call(const Entry& entry, const std::function<Outcome()>* body) noexcept override {
    // The lock may have been held when the process forked.
    if (forked) {
      const bool has_driver_statuses = is_driver_function(entry.name) || this_thread().runtime_function;
      return has_driver_statuses ? CUDA_ERROR_NOT_INITIALIZED : entry.not_supported;
    }
    const DriverLock lock;
    gpu().scheduler.note_call();
    check_again_at_exit();
    ThreadState& thread = this_thread();
    const Entry* outer = std::exchange(thread.entry, &entry);
    Outcome outcome;
    Outcome thrown = attempt([&] { outcome = run_entry(entry, body); });
    if (thrown.status != 0) outcome = std::move(thrown);
    if (outcome.status != 0) std::snprintf(thread.message, sizeof thread.message, "%s", outcome.message.c_str());
    thread.entry = outer;
    watch_for_forks();
    return outcome.status;
  }

  const char* last_message() noexcept override { return this_thread().message; }
};

}  // namespace

Services& driver_services() {
  static constinit DriverServices services;
  return services;
}

bool is_forked_child() { return forked; }

}  // namespace cushim::sim
