#include "driver/tensors/entry.hpp"

namespace cushim::sim {

int enter_tensor_hook(const char* name, detail::FunctionRef<void()> body) noexcept {
  const std::function<Outcome()> run = [body] {
    body();
    return Outcome{};
  };
  return services().call({name, CUDA_ERROR_NOT_SUPPORTED}, &run);
}

Context& tensor_context(int device) {
  start_driver();
  Context& context = primary_context(device);
  if (!context.legacy) retain(context);
  context.fault_is_transient = true;
  if (ThreadState& thread = this_thread(); thread.depth == 0) {
    thread.stack[0] = context.handle;
    thread.depth = 1;
  }
  return context;
}

Stream& tensor_stream(int device, CUstream handle) {
  const Context& context = tensor_context(device);
  return handle ? find_stream(handle) : *context.legacy;
}

std::uint8_t* written_flags(const Allocation& allocation, std::uint64_t address, std::size_t size) {
  ptx::Region region{address, size, allocation.bytes(address, size)};
  if (gpu().monitor) gpu().monitor->annotate(allocation, region);
  return region.written;
}

}  // namespace cushim::sim
