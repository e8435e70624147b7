#include "cushim/context.hpp"

#include <algorithm>
#include <map>
#include <ostream>

#include "base/immortal.hpp"
#include "base/text.hpp"
#include "loader/common/settings.hpp"
#include "loader/mapped_driver.hpp"
#include "platform/lifetime.hpp"
#include "runtime/device.hpp"
#include "runtime/guards.hpp"

namespace cushim {
namespace {

using detail::Access;

struct ThreadStreams;
constinit thread_local ThreadStreams* thread_streams = nullptr;

struct ThreadStreams final : platform::ThreadEndHook {
  ~ThreadStreams() override { thread_streams = nullptr; }
  std::map<int, Stream> by_device;
};

}  // namespace

void ContextGuard::restore() noexcept {
  if (detail::may_release()) nv::cuCtxSetCurrent.status(previous_);
}

int Context::ordinal() const noexcept { return device_->info.ordinal; }
const DeviceInfo& Context::info() const noexcept { return device_->info; }
CUcontext Context::native() const noexcept { return device_->context; }
Result<ContextGuard> Context::bind() const { return device_->bind(); }

Result<MemoryInfo> Context::memory() const {
  CUSHIM_LET(bound, bind());
  const detail::RelaxedCapture relaxed;
  MemoryInfo memory;
  CUSHIM_TRY(nv::cuMemGetInfo_v2(&memory.free, &memory.total));
  return memory;
}

Stream Context::default_stream() const noexcept { return Access::make<Stream>(unowned(device_->default_stream)); }

Stream Context::stream() const noexcept {
  const Stream* guarded = detail::guarded_stream(*device_);
  return guarded ? *guarded : default_stream();
}

Result<Stream> Context::thread_stream() const {
  CUSHIM_TRY(device_->check());
  if (!thread_streams) {
    auto made = std::make_unique<ThreadStreams>();
    if (!platform::delete_at_thread_end(made.get())) {
      return Error(Reason::out_of_memory, Library::driver, "the OS has no thread-local slot left");
    }
    thread_streams = made.release();
  }
  auto& streams = thread_streams->by_device;
  if (const auto known = streams.find(ordinal()); known != streams.end()) return known->second;
  CUSHIM_LET(stream, create_stream());
  return streams.emplace(ordinal(), stream).first->second;
}

Result<Stream> Context::create_stream(int priority) const {
  CUSHIM_LET(bound, bind());
  platform::watch_main_thread();
  const int clamped = std::clamp(priority, device_->highest_priority, device_->lowest_priority);
  CUSHIM_LET(state, device_->streams.create(clamped));
  return Access::make<Stream>(std::move(state));
}

Result<Stream> Context::borrow_stream(CUstream native) const {
  constexpr std::uintptr_t stream_legacy = 1, stream_per_thread = 2;
  CUSHIM_LET(bound, bind());
  const auto value = reinterpret_cast<std::uintptr_t>(native);
  if (!native || value == stream_legacy) return default_stream();
  if (value == stream_per_thread) {
    return detail::argument_error("CU_STREAM_PER_THREAD is another stream on each thread, so it cannot own handles",
                                  "use thread_stream()");
  }
  CUSHIM_LET(state, device_->streams.borrow(native));
  device_->releases.resume(native);
  return Access::make<Stream>(std::move(state));
}

std::string to_string(const Context& context) {
  return cat("device ", context.ordinal(), " (", printable(context.info().name), ")");
}

std::ostream& operator<<(std::ostream& out, const Context& context) { return out << to_string(context); }

Result<Context> context() {
  CUSHIM_LET(device, detail::default_device());
  CUSHIM_TRY(device->check());
  return Access::make<Context>(*device);
}

Result<Context> context(int ordinal) {
  CUSHIM_LET(device, detail::find_device(ordinal));
  CUSHIM_TRY(device->check());
  return Access::make<Context>(*device);
}

std::optional<Context> cached_context() noexcept {
  // Reading the settings fixes them, which making a context has done already.
  if (!detail::has_made_a_device()) return std::nullopt;
  const std::optional<int> ordinal = loader::settings().default_device;
  return ordinal ? cached_context(*ordinal) : std::nullopt;
}

std::optional<Context> cached_context(int ordinal) noexcept {
  detail::Device* device = loader::fork_state.forbids_cuda() ? nullptr : detail::cached_device(ordinal);
  if (!device) return std::nullopt;
  return Access::make<Context>(*device);
}

bool has_current_context() noexcept { return loader::thread_has_context(); }

}  // namespace cushim
