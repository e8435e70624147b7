#include "device/context.hpp"

#include "device/code.hpp"
#include "device/gpu.hpp"

namespace cushim::sim {

Device& device_at(CUdevice ordinal) {
  require(ordinal >= 0 && ordinal < std::ssize(gpu().devices), CUDA_ERROR_INVALID_DEVICE, "there is no such device");
  return gpu().devices[static_cast<std::size_t>(ordinal)];
}

Context& create_context(CUdevice device) {
  const Profile* profile = device_at(device).profile;
  const auto handle = reinterpret_cast<CUcontext>(next_id());
  Context& context = gpu().contexts[handle];
  context.handle = handle;
  context.device = device;
  context.profile = profile;
  return context;
}

Context& primary_context(CUdevice device) {
  Context*& primary = device_at(device).primary;
  if (!primary) {
    primary = &create_context(device);
    primary->primary = true;
  }
  return *primary;
}

void retain(Context& context) {
  ++context.references;
  if (context.legacy) return;
  context.legacy = make_stream(context, 0, 0);
  context.limits = {{CU_LIMIT_STACK_SIZE, 1024},
                    {CU_LIMIT_PRINTF_FIFO_SIZE, 1 << 20},
                    {CU_LIMIT_MALLOC_HEAP_SIZE, 8 << 20},
                    {CU_LIMIT_DEV_RUNTIME_SYNC_DEPTH, 2},
                    {CU_LIMIT_DEV_RUNTIME_PENDING_LAUNCH_COUNT, 2048},
                    {CU_LIMIT_MAX_L2_FETCH_GRANULARITY, 64},
                    {CU_LIMIT_PERSISTING_L2_CACHE_SIZE, 0}};
}

void clear(Context& context) {
  Gpu& state = gpu();
  finish_work(context);
  for (const std::shared_ptr<Capture>& capture : std::vector(state.captures)) {
    if (capture->origin().context == &context) end_capture(capture);
  }
  const auto is_owned = [&context](const auto& object) { return object->context == &context; };
  forget_code(context);
  state.streams.remove_if(is_owned);
  state.events.remove_if(is_owned);
  state.executables.remove_if(is_owned);

  std::vector<std::shared_ptr<Allocation>> owned;
  for (const auto& [address, allocation] : state.memory.all()) {
    if (is_owned(allocation)) owned.push_back(allocation);
  }
  for (const std::shared_ptr<Allocation>& allocation : owned) state.memory.release(*allocation);
  context.heap_used = 0;

  for (auto& [handle, other] : state.contexts) other.peers.erase(&context);
  context.peers.clear();
  context.legacy.reset();
  context.per_thread.clear();
}

Context& live_context(CUcontext handle) {
  const auto found = gpu().contexts.find(handle);
  require(found != gpu().contexts.end(), CUDA_ERROR_INVALID_CONTEXT, "no context is current, or the handle is not one");
  require(found->second.legacy != nullptr, CUDA_ERROR_CONTEXT_IS_DESTROYED, "the context was destroyed");
  return found->second;
}

CUcontext current_handle() {
  const ThreadState& thread = this_thread();
  return thread.depth > 0 ? thread.stack[thread.depth - 1] : nullptr;
}

Context& current_context_even_if_faulted() { return live_context(current_handle()); }

Context& current_context() {
  Context& context = current_context_even_if_faulted();
  check_fault(context);
  return context;
}

void check_fault(const Context& context) {
  if (!context.fault_is_transient) check(context.fault, context.fault.status);
}

void check_fault_after_wait(Context& context) {
  const Outcome fault = context.fault;
  if (context.fault_is_transient) context.fault = {};
  check(fault, fault.status);
}

}  // namespace cushim::sim
