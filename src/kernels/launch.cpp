#include <algorithm>
#include <climits>

#include "base/text.hpp"
#include "cushim/kernel.hpp"
#include "kernels/module.hpp"
#include "runtime/ordering.hpp"

namespace cushim {
namespace {

bool is_launchable(const Dim3& extents) {
  return std::min({extents.x, extents.y, extents.z}) >= 1 && std::max({extents.x, extents.y, extents.z}) <= INT_MAX;
}

Error launch_error(const detail::Function& function, const LaunchConfig& config, const Error& cause) {
  const auto triple = [](const Dim3& extents) { return cat("(", extents.x, ", ", extents.y, ", ", extents.z, ")"); };
  return {cause.reason(), cause.library(),
          cat("launching ", function.name, " with grid ", triple(config.grid), ", block ", triple(config.block),
              " and ", config.shared_bytes, " shared bytes: ", cause.message()),
          cause.hint(), cause.code()};
}

/// Static and dynamic memory count together against the 48 KiB that needs no opting in, so this asks the driver.
Result<void> allow_shared_bytes(detail::Function& function, std::size_t bytes) {
  constexpr int max_dynamic_shared_size = 8;
  const std::lock_guard lock(function.raising_limit);
  const detail::RelaxedCapture relaxed;
  int limit = 0;
  CUSHIM_TRY(nv::cuFuncGetAttribute(&limit, max_dynamic_shared_size, function.native));
  if (bytes > static_cast<std::size_t>(limit)) {
    limit = static_cast<int>(std::min<std::size_t>(bytes, INT_MAX));
    CUSHIM_TRY(nv::cuFuncSetAttribute(function.native, max_dynamic_shared_size, limit));
  }
  function.shared_limit = static_cast<std::size_t>(limit);
  return {};
}

/// A list that needs the heap only for unusually many arguments.
template <class T>
class ArgumentList {
 public:
  explicit ArgumentList(std::size_t most) : many_(most > few_.size() ? most : 0) {}

  void add(T item) { data()[size_++] = item; }
  T* data() { return many_.empty() ? few_.data() : many_.data(); }
  std::span<const T> items() { return {data(), size_}; }

 private:
  std::array<T, 64> few_;  // left unset: a launch is too quick to pay for clearing it
  std::vector<T> many_;
  std::size_t size_ = 0;
};

Result<void> enqueue_kernel(detail::Function& function, const LaunchConfig& config, CUstream stream, void** arguments) {
  if (config.shared_bytes > function.shared_limit.load(std::memory_order_acquire)) {
    const Result<void> allowed = allow_shared_bytes(function, config.shared_bytes);
    if (!allowed) return launch_error(function, config, allowed.error());
  }
  const auto narrow = [](auto extent) { return static_cast<unsigned>(extent); };
  const int status = nv::cuLaunchKernel.status(
      function.native, narrow(config.grid.x), narrow(config.grid.y), narrow(config.grid.z), narrow(config.block.x),
      narrow(config.block.y), narrow(config.block.z), narrow(config.shared_bytes), stream, arguments, nullptr);
  if (status != 0) return launch_error(function, config, nv::cuLaunchKernel.error(status));
  return {};
}

}  // namespace

Result<void> Kernel::launch_with(const Stream& stream, const LaunchConfig& config,
                                 std::span<const KernelArgument> arguments) const {
  using detail::Access;
  using detail::argument_error;
  detail::Function& function = *function_;
  detail::StreamState& state = *Access::state(stream);
  if (&state.device != &function.module->device)
    return detail::wrong_device("the stream", state.device, function.module->device);
  if (!is_launchable(config.grid) || !is_launchable(config.block)) {
    return launch_error(function, config, argument_error("each extent must be from 1 to 2147483647"));
  }
  const auto& sizes = function.parameter_sizes;
  if (sizes && sizes->size() != arguments.size()) {
    return argument_error(
        cat(function.name, " takes ", sizes->size(), " argument(s), and was given ", arguments.size()));
  }

  ArgumentList<void*> pointers(arguments.size());
  ArgumentList<detail::Allocation*> buffers(arguments.size());
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const KernelArgument& argument = arguments[i];
    if (sizes && (*sizes)[i] != argument.size_) {
      return argument_error(
          cat("argument ", i, " of ", function.name, " takes ", (*sizes)[i], " bytes, and was given ", argument.size_));
    }
    if (!argument.object_) return argument_error(cat("the bytes of argument ", i, " of ", function.name, " are null"));

    const void* bytes = argument.object_;
    detail::Allocation* memory = nullptr;
    if (argument.kind_ == KernelArgument::Kind::buffer) {
      const auto& buffer = *static_cast<const BufferView*>(argument.object_);
      memory = Access::memory(buffer).get();
      bytes = &Access::pointer(buffer);
      if (memory && &memory->device() != &state.device)
        return detail::wrong_device("a buffer", memory->device(), state.device);
    } else if (argument.kind_ == KernelArgument::Kind::pinned) {
      static void* const no_memory = nullptr;
      memory = Access::memory(*static_cast<const PinnedBuffer*>(argument.object_)).get();
      bytes = memory ? &memory->data : &no_memory;
    }
    pointers.add(const_cast<void*>(bytes));
    if (memory) buffers.add(memory);
  }
  if (detail::open_recording) detail::open_recording->kept.insert(function_);
  return submit(state, buffers.items(),
                [&] { return enqueue_kernel(function, config, state.native, pointers.data()); });
}

const std::string& Kernel::name() const noexcept { return function_->name; }
Context Kernel::context() const noexcept { return detail::Access::make<Context>(function_->module->device); }
CUfunction Kernel::native() const noexcept { return function_->native; }
CUmodule Kernel::native_module() const noexcept { return function_->module->native; }

}  // namespace cushim
