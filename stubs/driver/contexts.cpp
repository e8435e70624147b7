// Primary and created contexts, and each thread's stack of them.
#include "driver/scheduler.hpp"

namespace cushim::sim {
namespace {

Context& new_context(CUdevice device) {
  check_device(device);
  const auto handle = reinterpret_cast<CUcontext>(next_id());
  Context& context = gpu().contexts[handle];
  context.handle = handle;
  context.device = device;
  return context;
}

Context& primary_of(CUdevice device) {
  check_device(device);
  CUcontext& handle = gpu().primaries[device];
  if (!handle) handle = new_context(device).handle;
  Context& context = gpu().contexts.at(handle);
  context.primary = true;
  return context;
}

void reference(Context& context) {
  ++context.references;
  if (!context.legacy) context.legacy = make_stream(context, 0, 0);
}

Context& live_context(CUcontext handle) {
  const auto found = gpu().contexts.find(handle);
  require(found != gpu().contexts.end(), CUDA_ERROR_INVALID_CONTEXT, "no context is current, or the handle is not one");
  require(found->second.legacy != nullptr, CUDA_ERROR_CONTEXT_IS_DESTROYED, "the context was destroyed");
  return found->second;
}

/// Releases all that the context owns. Its fault stays, as on a real GPU.
void clear(Context& context) {
  Gpu& state = gpu();
  run_all(context);
  for (const std::shared_ptr<Capture>& capture : std::vector(state.captures)) {
    if (capture->graph.context == &context) dissolve(capture);
  }
  const auto owned = [&context](const auto& object) { return object.context == &context; };
  state.functions.remove_if([&](const Function& function) { return owned(*function.module); });
  state.modules.remove_if(owned);
  state.streams.remove_if(owned);
  state.events.remove_if(owned);
  state.executables.remove_if(owned);
  std::vector<std::uint64_t> addresses;
  for (const auto& [address, allocation] : state.memory.all()) {
    if (owned(allocation) && !allocation.freed && !allocation.pooled) addresses.push_back(address);
  }
  for (const std::uint64_t address : addresses) state.memory.release(*state.memory.find(address));
  context.legacy.reset();
  context.per_thread.clear();
  context.streams.clear();
}

CUcontext top_of_stack() {
  const ThreadState& thread = this_thread();
  return thread.depth > 0 ? thread.stack[thread.depth - 1] : nullptr;
}

CUresult push(CUcontext handle) {
  ThreadState& thread = this_thread();
  live_context(handle);
  if (thread.depth == std::ssize(thread.stack))
    reject(CUDA_ERROR_OUT_OF_MEMORY, "64 contexts were pushed, and none popped");
  thread.stack[thread.depth++] = handle;
  return CUDA_SUCCESS;
}

CUresult create_context(CUcontext* handle, unsigned flags, CUdevice device, bool has_parameters) {
  if (has_parameters) reject(CUDA_ERROR_NOT_SUPPORTED, "execution affinity and graphics contexts are not simulated");
  out(handle) = nullptr;
  Context& context = new_context(device);
  context.flags = flags;
  reference(context);
  track(reinterpret_cast<std::uint64_t>(context.handle), "context");
  return push(*handle = context.handle);
}

Context& given_or_current(CUcontext handle) { return live_context(handle ? handle : top_of_stack()); }

}  // namespace

Context& current_context_even_if_faulted() { return live_context(top_of_stack()); }

Context& current_context() {
  Context& context = current_context_even_if_faulted();
  check_fault(context);
  return context;
}

void check_fault(const Context& context) { check(context.fault, context.fault.status); }

Context& retain_primary(int device) {
  reference(primary_of(device));
  return primary_of(device);
}

namespace driver {

CUresult cuDevicePrimaryCtxRetain(CUcontext* handle, CUdevice device) {
  out(handle) = nullptr;
  return give(handle, retain_primary(device).handle);
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device) {
  Context& context = primary_of(device);
  require(context.references > 0, CUDA_ERROR_INVALID_CONTEXT, "the primary context is not retained");
  if (--context.references == 0) clear(context);
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxReset_v2(CUdevice device) {
  clear(primary_of(device));
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned* flags, int* active) {
  out(flags) = primary_of(device).flags;
  return give(active, primary_of(device).legacy != nullptr);
}

CUresult cuDevicePrimaryCtxSetFlags_v2(CUdevice device, unsigned flags) {
  return give(&primary_of(device).flags, flags);
}

CUresult cuCtxCreate_v2(CUcontext* handle, unsigned flags, CUdevice device) {
  return create_context(handle, flags, device, false);
}

CUresult cuCtxCreate_v3(CUcontext* handle, CUexecAffinityParam*, int count, unsigned flags, CUdevice device) {
  return create_context(handle, flags, device, count != 0);
}

#if CUDA_VERSION >= 12050
CUresult cuCtxCreate_v4(CUcontext* handle, CUctxCreateParams* parameters, unsigned flags, CUdevice device) {
  return create_context(handle, flags, device,
                        parameters && (parameters->numExecAffinityParams != 0 || parameters->cigParams));
}
#endif

CUresult cuCtxDestroy_v2(CUcontext handle) {
  require(handle != nullptr, CUDA_ERROR_INVALID_VALUE, "the context is null");
  Context& context = live_context(handle);
  require(!context.primary, CUDA_ERROR_INVALID_CONTEXT, "a primary context is released, not destroyed");
  clear(context);
  untrack(reinterpret_cast<std::uint64_t>(handle));
  if (top_of_stack() == handle) --this_thread().depth;
  return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent_v2(CUcontext handle) {
  require(handle != nullptr, CUDA_ERROR_INVALID_VALUE, "the context is null");
  return push(handle);
}

CUresult cuCtxPopCurrent_v2(CUcontext* handle) {
  require(top_of_stack() != nullptr, CUDA_ERROR_INVALID_CONTEXT, "no context is current");
  if (handle) *handle = top_of_stack();
  --this_thread().depth;
  return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext handle) {
  if (handle) live_context(handle);
  if (top_of_stack()) --this_thread().depth;
  return handle ? push(handle) : CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext* handle) { return give(handle, top_of_stack()); }

CUresult cuCtxGetDevice(CUdevice* device) { return give(device, given_or_current(nullptr).device); }

CUresult cuCtxGetDevice_v2(CUdevice* device, CUcontext handle) { return give(device, given_or_current(handle).device); }

CUresult cuCtxGetFlags(unsigned* flags) { return give(flags, current_context().flags); }

CUresult cuCtxGetId(CUcontext handle, unsigned long long* id) {
  return give(id, reinterpret_cast<std::uintptr_t>(given_or_current(handle).handle));
}

CUresult cuCtxGetApiVersion(CUcontext handle, unsigned* version) {
  given_or_current(handle);
  return give(version, 3020);
}

CUresult cuCtxSynchronize() { return synchronize(current_context()), CUDA_SUCCESS; }

CUresult cuCtxSynchronize_v2(CUcontext handle) { return synchronize(given_or_current(handle)), CUDA_SUCCESS; }

CUresult cuCtxGetStreamPriorityRange(int* least, int* greatest) {
  current_context();
  if (least) *least = 0;
  if (greatest) *greatest = -5;
  return CUDA_SUCCESS;
}

}  // namespace driver
}  // namespace cushim::sim
